"""Traces far past the trained length, each read after as many loops as it has inputs."""

from typing import Any

import torch

from ..models.looped import LoopedTransformer
from ..models.wavefront import follow
from ..task.traces import Traces
from .guesses import likeliest_answer


@torch.no_grad()
def long_traces(model: LoopedTransformer, traces: Traces) -> dict[str, Any]:
    """`updates` is how often a position is updated. `commonest` is the score of a machine's
    likeliest last answer, given its table alone.
    """
    length = traces.length
    if model.band:
        answers = follow(model, traces, length)[-1]
        spans = (model.band.span(loop, length) for loop in range(1, length + 1))
        updates = sum(end - first for _, first, end in spans) / length
    else:
        state = model.advance(model.begin(traces), length)
        answers = model.answers(state.hidden[:, :, 1:]).cpu().numpy()
        updates = float(state.updates) if model.gate else length
    right = answers == traces.answers
    commonest = (likeliest_answer(traces, 0) == traces.answers[..., -1]).mean()
    scores = {"endpoint": right[..., -1].mean(), "whole": right.all(-1).mean()}
    return scores | {"commonest": commonest, "updates": updates}
