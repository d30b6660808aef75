"""What the gates learn from: vectors, labelled by what followed when they were held."""

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from .build import training_traces
from .config import MealySettings
from .models.holding import Packed, run_holding
from .models.looped import LoopedTransformer
from .task.traces import Traces

DELAYS = range(6)
# Most vectors come long before their position's turn, so only this share of those is kept.
EARLY_SHARE = 0.2
Lessons = tuple[Float[Tensor, "lesson width"], Float[Tensor, "lesson gate"]]


def _lessons(model: LoopedTransformer, traces: Traces, delay: int, with_early: bool) -> Lessons:
    """Holds each position k after loop k + delay.

    A vector is ready if its answer is right. It is safe if it was held and every answer from its
    position on came out right. One from before loop k is unsafe: the next step has not read it.
    """
    count, seen = traces.start.size, []

    def recording(hidden: Packed, positions: Tensor, loop: int) -> Bool[Tensor, " live"]:
        early = (positions > loop) & (torch.rand_like(hidden[:, 0]) < EARLY_SHARE * with_early)
        kept = (early | (positions + delay == loop)) & (positions > 0)
        trace = torch.arange(count, device=hidden.device).repeat_interleave(len(hidden) // count)
        seen.append((hidden[kept], trace[kept], positions[kept] - 1, early[kept]))
        return positions + delay <= loop

    final = run_holding(model, traces, traces.length + delay, recording).hidden
    vectors, trace, step, early = map(torch.cat, zip(*seen, strict=True))
    truth = torch.as_tensor(traces.answers, device=final.device).flatten(0, 1)
    right = model.answers(final[:, :, 1:]).flatten(0, 1) == truth
    right_from_here = right.flip(-1).cummin(-1).values.flip(-1)
    ready, safe = (
        model.answers(vectors) == truth[trace, step],
        right_from_here[trace, step] & ~early,
    )
    return vectors, torch.stack([ready, safe], -1).float()


@torch.no_grad()
def gate_lessons(s: MealySettings, model: LoopedTransformer, seed: int) -> Lessons:
    torch.manual_seed(seed)
    parts = []
    for batch in range(-(-s.gate_traces // (s.batch_machines * s.batch_traces))):
        traces = training_traces(s, np.random.default_rng([seed, batch, 1]), s.length)
        parts += [_lessons(model, traces, delay, delay == DELAYS[-1]) for delay in DELAYS]
    vectors, labels = map(torch.cat, zip(*parts, strict=True))
    return vectors, labels
