"""A training loop that can be killed at any moment and resumed to the same bits."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from .errors import RunFailed
from .files import write_table
from .study import Job
from .weights import load_tensors, model_tensors, restore_model, save_tensors

CHECKPOINT, WEIGHTS, TRAIN_LOG = "checkpoint.safetensors", "weights.safetensors", "train_log.csv"
CHECKPOINT_SECONDS = 2.0
# Checkpoints are spaced further where they would take more than this share of the time.
CHECKPOINT_SHARE = 0.01


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)


def _save(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, at: Position) -> None:
    tensors = model_tensors(model)
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items()}
    if all(tensor.isfinite().all() for tensor in tensors.values()):
        save_tensors(path, tensors, {"position": asdict(at)})


def _resume(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> Position:
    if not path.exists():
        return Position()
    tensors, record = load_tensors(path)
    restore_model(model, tensors, path)
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        if key.startswith("optimizer/"):
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return Position(**record["position"])


def fit(
    job: Job[Any],
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    backward: Callable[[int, bool], dict[str, Tensor]],
    steps: int,
    rate: Callable[[int], float],
    max_grad_norm: float,
    log_every: int,
) -> Position:
    """`backward(step, logged)` adds one batch's gradients and returns `loss` and what to log.

    It and `rate` must depend on the step alone, counted from 0: that is all that resuming needs.
    """
    path = job.folder / CHECKPOINT
    at = _resume(path, model, optimizer)
    wall_origin, cpu_origin = time.monotonic() - at.seconds, time.process_time() - at.cpu_seconds
    next_checkpoint = 0.0
    finite_steps = torch.full((), at.step, device=job.device)
    model.train()
    for step in range(at.step, steps):
        logged = step == 0 or (step + 1) % log_every == 0 or step + 1 == steps
        torch.manual_seed(job.seed << 32 | (step + 1))
        for group in optimizer.param_groups:
            group["lr"] = rate(step)
        optimizer.zero_grad()
        values = backward(step, logged)
        norm = nn.utils.clip_grad_norm_(model.parameters(), max_grad_norm or torch.inf)
        optimizer.step()

        # An accelerator counts on its own, and is asked only when the host must wait anyway.
        finite_steps += (values["loss"] + norm).isfinite() & (finite_steps == step)
        due = time.monotonic() >= next_checkpoint
        if (logged or due or job.device.type == "cpu") and int(finite_steps) <= step:
            kept = "; the last good checkpoint is kept" if path.exists() else ""
            raise RunFailed(
                f"the loss or its gradient is not finite at step {int(finite_steps) + 1}"
                f"{kept}. Try a lower lr"
            )
        at.step, at.seconds = step + 1, time.monotonic() - wall_origin
        at.cpu_seconds = time.process_time() - cpu_origin
        if logged:
            row = {name: float(value) for name, value in values.items()}
            at.log.append(
                {"step": at.step, **row, "grad_norm": float(norm), "elapsed_seconds": at.seconds}
            )
        if due:
            began = time.monotonic()
            _save(path, model, optimizer, at)
            took = time.monotonic() - began
            next_checkpoint = began + max(CHECKPOINT_SECONDS, took / CHECKPOINT_SHARE)
        job.advance(at.step / steps)
    return at


def finish(job: Job[Any], model: nn.Module, at: Position) -> dict[str, Any]:
    """Stores the weights and the log, and returns the facts for the run's record."""
    tensors = model_tensors(model)
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise RunFailed(f"the weights are not finite after step {at.step}. Try a lower lr")
    settings = job.settings.resolved() | {"device": "auto"}
    save_tensors(job.folder / WEIGHTS, tensors, {"settings": settings, "seed": job.seed})
    if at.log:
        write_table(job.folder / TRAIN_LOG, pd.DataFrame(at.log))
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "seconds": round(at.seconds, 2),
        "cpu_seconds": round(at.cpu_seconds, 2),
    }
