"""A resumable loop for a learner that decides when it is done, and whose model may grow."""

import math
import time
from dataclasses import asdict
from typing import Any, Protocol

import torch
from torch import Tensor

from ..errors import RunFailed
from ..settings.study import Job
from ..store.runs import CHECKPOINT
from ..store.weights import load_tensors, save_tensors
from .live_curves import live_curves
from .training import CHECKPOINT_SECONDS, CHECKPOINT_SHARE, Position, step_seed


class Learner(Protocol):
    @property
    def done(self) -> bool: ...

    @property
    def note(self) -> str:
        """A few words for the progress line."""

    def round(self, number: int) -> dict[str, float]:
        """A short stretch of training. Returns `loss`, and what else to log."""

    def state(self) -> dict[str, Tensor]:
        """All that later rounds depend on, apart from their numbers and torch's generator."""

    def restore(self, tensors: dict[str, Tensor]) -> None: ...


def fit_rounds(job: Job[Any], learner: Learner, cpu_seconds: float) -> Position:
    """Takes rounds until the learner is done or the time is up. A round is never cut short."""
    path, at = job.folder / CHECKPOINT, Position()
    if path.exists():
        tensors, record = load_tensors(path)
        learner.restore(tensors)
        at = Position(**record["position"])
    wall_origin, cpu_origin = time.monotonic() - at.seconds, time.process_time() - at.cpu_seconds
    next_checkpoint = 0.0
    with live_curves(job.curves_folder) as watch:
        for row in at.log:
            watch(row)
        while not learner.done and at.cpu_seconds < cpu_seconds:
            torch.manual_seed(step_seed(job.seed, at.step))
            row = learner.round(at.step)
            at.step, at.seconds = at.step + 1, time.monotonic() - wall_origin
            at.cpu_seconds = time.process_time() - cpu_origin
            if not math.isfinite(row["loss"]):
                raise RunFailed(f"the loss is not finite in round {at.step}. Try a lower lr")
            at.log.append({"step": at.step, **row, "cpu_seconds": round(at.cpu_seconds, 3)})
            watch(at.log[-1])
            if (began := time.monotonic()) >= next_checkpoint:
                save_tensors(path, learner.state(), {"position": asdict(at)})
                took = time.monotonic() - began
                next_checkpoint = began + max(CHECKPOINT_SECONDS, took / CHECKPOINT_SHARE)
            job.advance(min(1, at.cpu_seconds / cpu_seconds), learner.note)
    return at
