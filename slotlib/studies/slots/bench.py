"""Speed, as ratios measured side by side on one thread."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ...lab import machine, workspace
from ...lab.params import load_plan, make_plan
from ...lab.store import Store
from ...lab.sweep import run_all
from ...lab.timing import MATMUL_GIGAFLOP, matmuls, wall_seconds
from .build import build_model, build_sampler
from .config import SlotSettings
from .evaluation import evaluate_model
from .models import reference
from .study import STUDY
from .training import build_backward, build_objective, build_optimizer

NEURAL, EXACT = "main_oracle_init_neural_full_belief", "main_learned_init_exact_final_query"
MULTILINEAR = "main_sinkhorn_init_multilinear_full_belief"
Rows = list[dict[str, Any]]


def main_settings(arm: str, **changes: Any) -> SlotSettings:
    runs = load_plan(STUDY, workspace.BUNDLED / "params" / "slots" / "main.yaml").runs
    return next(run.settings for run in runs if run.arm == arm).model_copy(update=changes)


def training_step(
    s: SlotSettings, device: torch.device, plain: bool = False
) -> Callable[[int], None]:
    """A whole step: sampling, both passes, clipping and the optimizer."""
    model, sampler = build_model(s).to(device), build_sampler(s, device)
    optimizer, backward = build_optimizer(s, model), build_backward(s, model, 0, device)

    def step(index: int) -> None:
        optimizer.zero_grad()
        if plain:
            batch = sampler.training_batch(s.batch_size, s.train_min_len, s.train_max_len, 0, index)
            reference.loss(model, batch, build_objective(s, sampler.world)).backward()
        else:
            backward(index, False)
        torch.nn.utils.clip_grad_norm_(model.parameters(), s.max_grad_norm)
        optimizer.step()

    return step


def neural_gigaflops(s: SlotSettings) -> float:
    """The three layers, forward and backward, with the embeddings folded into the first."""
    rows = s.batch_size * s.slot_capacity * (s.train_min_len + s.train_max_len) / 2
    return 3 * 2 * rows * s.hidden_dim * (4 * s.modulus + 1 + s.hidden_dim) / 1e9


def steps(device: torch.device, rounds: int = 5) -> Rows:
    """Medians over rounds. A round times everything in turn, so all meet the same noise."""
    cases = [(NEURAL, "float32"), (EXACT, "float32"), (MULTILINEAR, "float32")]
    cases += [(NEURAL, "bfloat16")] if machine.has_native_bfloat16(device) else []
    multiply, rows = matmuls(device), []
    for arm, precision in cases:
        s = main_settings(arm, precision=precision)
        fast, plain = training_step(s, device), training_step(s, device, plain=True)
        work: list[Callable[[int], object]] = [fast, plain, lambda _: multiply()]
        timed = [[wall_seconds(partial(job, i), device) for job in work] for i in range(rounds + 1)]
        fast_time, plain_time, matmul_time = map(statistics.median, zip(*timed[1:], strict=True))
        peak = MATMUL_GIGAFLOP / matmul_time
        share = neural_gigaflops(s) / fast_time / peak if arm == NEURAL else None
        rows.append(
            {"step": s.transition_mode, "precision": precision, "seconds": fast_time}
            | {"reference seconds": plain_time, "times faster": plain_time / fast_time}
            | {"matmul GFLOPS": peak, "share of matmul peak": share}
        )
    return rows


def lengths(device: torch.device) -> Rows:
    """Evaluation at the usual length, and at ten and a hundred times that."""
    rows = []
    for length in (24, 24, 240, 2400):
        grid = {"eval_lengths": (length,), "eval_k": (length,), "long_lengths": ()}
        s = main_settings(
            MULTILINEAR, eval_examples=128, eval_query_types=("A",), certify=False, **grid
        )
        with machine.run_conditions(1, device):
            seconds = wall_seconds(
                partial(evaluate_model, build_model(s).to(device), s, device), device
            )
            rows.append(
                {
                    "length": length,
                    "seconds": seconds,
                    "milliseconds a step": 1e3 * seconds / length,
                }
                | {"peak memory, MB": machine.peak_memory_mb()}
            )
    return rows[1:]


def workers(device: torch.device) -> Rows:
    """Eight pilot-sized runs from start to end, the cluster's start included."""
    base = {"transition_mode": "neural", "train_steps": 400, "device": str(device)}
    runs, rows = make_plan(STUDY, {"base": base, "seeds": range(8)}).runs, []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            sweep = partial(run_all, Store(Path(folder), STUDY.name), runs, "bench", count)
            rows.append(
                {"workers": count, "runs": len(runs), "seconds": wall_seconds(sweep, device)}
            )
    return [row | {"throughput": rows[0]["seconds"] / row["seconds"]} for row in rows]


SUITES: dict[str, Callable[[torch.device], Rows]] = {
    "steps": steps,
    "lengths": lengths,
    "workers": workers,
}
