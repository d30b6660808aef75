"""Speed, as ratios measured side by side on one thread."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch

from ...lab.timing import median_seconds
from .build import build_networks, training_traces
from .config import MealySettings
from .exploring import load_model, sample
from .models import reference
from .models.holding import make_policy, run_holding
from .models.looped import LoopedTransformer
from .task.traces import Traces

Rows = list[dict[str, Any]]
# States, inputs, actions, and traces on each machine.
CASES = ((4, 2, 8, 4), (4, 2, 32, 4), (8, 4, 8, 4), (8, 4, 32, 4), (8, 4, 32, 32))
TRACES_IN_A_STEP, ROUNDS = 64, 5


def _shared(model: LoopedTransformer, traces: Traces, loops: int) -> torch.Tensor:
    return model.advance(model.begin(traces), loops).hidden


def steps(device: torch.device) -> Rows:
    """Both passes over a batch: with a table for each machine, and with one for each trace."""

    def both_passes(vectors: Callable[..., torch.Tensor], *given: Any) -> None:
        vectors(*given).square().mean().backward()

    rows = []
    for states, inputs, length, count in CASES:
        size = {"states": states, "inputs": inputs, "length": length, "batch_traces": count}
        s = MealySettings.parse(size | {"batch_machines": TRACES_IN_A_STEP // count})
        model = build_networks(s).transformer.to(device)
        traces = training_traces(s, np.random.default_rng(0), length)
        paths = (_shared, reference.final_vectors)
        jobs = [partial(both_passes, path, model, traces, length) for path in paths]
        fast, plain = median_seconds(jobs, device, ROUNDS)
        rows.append(
            size | {"seconds": fast, "reference seconds": plain, "times faster": plain / fast}
        )
    return rows


@torch.no_grad()
def holding(device: torch.device) -> Rows:
    """The published model that holds: every update, against those its gates allow."""
    trained = load_model("mealy-holding")
    networks = deepcopy(trained.networks).to(device)
    model, rows = networks.transformer, []
    policy = make_policy("ready and safe", 0.9, model, networks.gates)
    for machines, count in ((1, 1), (16, 4), (16, 32)):
        traces = sample(trained, machines=machines, traces=count)
        held = partial(run_holding, model, traces, traces.length, policy)
        never = partial(_shared, model, traces, traces.length)
        fast, plain = median_seconds([held, never], device, 3 * ROUNDS)
        updates = float(held().updates[..., 1:].float().mean()) / traces.length
        rows.append(
            {"traces": machines * count, "updates": updates, "seconds": fast}
            | {"plain seconds": plain, "times faster": plain / fast}
        )
    return rows


SUITES: dict[str, Callable[[torch.device], Rows]] = {"steps": steps, "holding": holding}
