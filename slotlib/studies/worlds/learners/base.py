"""What the three learners share: their counts, their random numbers, and when they stop."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from ..config import WorldSettings


class Learner(ABC):
    """A `lab.Learner`. `counts` holds its plain numbers, which a checkpoint keeps."""

    model: nn.Module

    def __init__(self, settings: WorldSettings, seed: int) -> None:
        self.settings, self.seed, self.seconds = settings, seed, settings.seconds
        self.counts: dict[str, float] = {"done": 0, "rounds": 0, "examples": 0}

    @property
    def done(self) -> bool:
        return bool(self.counts["done"]) or 0 < self.settings.rounds <= self.counts["rounds"]

    @property
    def note(self) -> str:
        return ""

    def round(self, number: int) -> dict[str, float]:
        self.counts["rounds"] = number + 1
        return self.train_round(number, np.random.default_rng([self.seed, 2, number]))

    def state(self) -> dict[str, Tensor]:
        counts = torch.tensor(list(self.counts.values()), dtype=torch.float64)
        return self.tensors() | {"counts": counts}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.counts = dict(zip(self.counts, tensors["counts"].tolist(), strict=True))
        self.restore_tensors(tensors)

    def counterexamples(self) -> np.ndarray:
        """What the certifier gave this learner, for a control to train on too."""
        return np.empty((0, 1), int)

    @abstractmethod
    def train_round(self, number: int, rng: np.random.Generator) -> dict[str, float]: ...

    @abstractmethod
    def tensors(self) -> dict[str, Tensor]: ...

    @abstractmethod
    def restore_tensors(self, tensors: dict[str, Tensor]) -> None: ...
