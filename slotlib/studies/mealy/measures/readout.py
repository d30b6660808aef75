"""Accuracy by position and loop, and what freezing does to it."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from ..models.interventions import Freeze, read_answers
from ..models.looped import LoopedTransformer
from ..task.traces import OUTPUTS, Traces

Answers = Int[np.ndarray, "loop machine trace step"]
ARRIVAL_ACCURACY = 0.99


def share(right: Bool[np.ndarray, "loop machine trace ..."]) -> Float[np.ndarray, "loop ..."]:
    return right.mean((1, 2))


def by_loop(answers: Answers, traces: Traces) -> pd.DataFrame:
    """A(H, r) as `endpoint`, and T(H, r) as `whole`."""
    right = answers == traces.answers
    columns = {"endpoint": share(right[..., -1]), "whole": share(right.all(-1))}
    return pd.DataFrame({"loop": np.arange(1, len(right) + 1), **columns})


def by_position(answers: Answers, traces: Traces) -> pd.DataFrame:
    """Position k read at loop k, and tau(k), which is 0 where it is never reached."""
    steps = np.arange(traces.length)
    states, outputs = np.divmod(answers, OUTPUTS)
    marginal = np.minimum(share(states == traces.states), share(outputs == traces.outputs))
    arrived = marginal >= ARRIVAL_ACCURACY
    columns = {"frontier": share(answers == traces.answers)[steps, steps]}
    columns["tau"] = np.where(arrived.any(0), arrived.argmax(0) + 1, 0)
    return pd.DataFrame({"position": steps + 1, **columns})


def heat_map(right: Bool[np.ndarray, "loop machine trace step"], name: str) -> pd.DataFrame:
    """A row for each loop and a column for each position, in whole percent to stay small."""
    percent = np.rint(100 * share(right)).astype(int)
    table = pd.DataFrame(percent, columns=[f"k{k + 1}" for k in range(right.shape[-1])])
    table.insert(0, "loop", np.arange(1, len(right) + 1))
    table.insert(0, "map", name)
    return table


def freezing(
    model: LoopedTransformer, traces: Traces, clean: Answers, delays: tuple[int, ...]
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """Cache against freeze. Position k is read at loop k + d in both, so the endpoint at H + d."""
    length, steps = traces.length, np.arange(traces.length)
    rows, maps = [], []

    def score(method: str, delay: int, prefix: int, answers: Answers) -> None:
        right = np.moveaxis(answers[steps + delay, :, :, steps], 0, -1) == traces.answers
        failing = right.mean((0, 1)) < 0.5
        rows.append(
            {"method": method, "delay": delay, "prefix": prefix}
            | {"endpoint": right[..., -1].mean(), "whole": right.all(-1).mean()}
            | {"first_failing": failing.argmax() + 1 if failing.any() else 0}
        )

    score("cache", 0, length, clean)
    for delay in delays:
        answers = read_answers(model, traces, length + delay, Freeze(delay=delay))
        score("freeze", delay, length, answers)
        if delay == delays[0]:
            maps.append(heat_map(answers == traces.answers, "freeze"))
    for prefix in (length // 4, length // 2):
        score(
            "prefix", 0, prefix, read_answers(model, traces, length, Freeze(range(1, prefix + 1)))
        )
    return pd.DataFrame(rows), maps
