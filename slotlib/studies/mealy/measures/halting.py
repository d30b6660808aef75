"""Accuracy against work, for every rule that decides when a position is held."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import torch

from ....lab.timing import median_seconds
from ..models.holding import RULES, Gates, Policy, make_policy, run_holding
from ..models.looped import LoopedTransformer
from ..task.traces import Traces

DELAYS = (0, 1, 2, 3, 4)
THRESHOLDS = (0.5, 0.8, 0.9, 0.99, 0.999)
# On validation machines a rule may lose this much, which leaves room for chance on the test set.
ALLOWED_LOSS = 0.005
TIMED_ROUNDS = 9


def policies(model: LoopedTransformer, gates: Gates) -> Iterator[tuple[str, float, Policy]]:
    """Each rule gets the same number of settings."""
    for rule in RULES:
        for setting in DELAYS if rule == "fixed delay" else THRESHOLDS:
            yield rule, setting, make_policy(rule, setting, model, gates)


def _score(model: LoopedTransformer, traces: Traces, policy: Policy | None) -> dict[str, float]:
    if policy is None:
        hidden, updates = model.advance(model.begin(traces), traces.length).hidden, 1.0
    else:
        run = run_holding(model, traces, traces.length, policy)
        hidden, updates = run.hidden, float(run.updates[..., 1:].float().mean()) / traces.length
    right = model.answers(hidden[:, :, 1:]).cpu().numpy() == traces.answers
    return {"endpoint": right[..., -1].mean(), "whole": right.all(-1).mean(), "updates": updates}


@torch.no_grad()
def halting(
    model: LoopedTransformer, gates: Gates, validation: Traces, test: Traces
) -> pd.DataFrame:
    """`chosen` marks each rule's cheapest setting that is accurate enough on `validation`, or
    failing that its most accurate. Only those are timed."""
    needed = _score(model, validation, None)["endpoint"] - ALLOWED_LOSS
    candidates = list(policies(model, gates))
    tried = [_score(model, validation, policy) for *_, policy in candidates]
    ranks = [(max(0, needed - score["endpoint"]), score["updates"]) for score in tried]
    clean = partial(_score, model, test, None)
    rows = [{"rule": "never", "setting": 0, "chosen": True, **clean(), "speed_up": 1.0}]
    for index, (rule, value, policy) in enumerate(candidates):
        rivals = [i for i, (other, *_) in enumerate(candidates) if other == rule]
        chosen = index == min(rivals, key=ranks.__getitem__)
        held = partial(_score, model, test, policy)
        rows.append({"rule": rule, "setting": value, "chosen": chosen, **held()})
        if chosen:
            plain, fast = median_seconds([clean, held], model.head.weight.device, TIMED_ROUNDS)
            rows[-1]["speed_up"] = plain / fast
    return pd.DataFrame(rows)
