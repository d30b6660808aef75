"""A length that grows by one whenever it is mastered, with the rate and the end that follow."""

import numpy as np
import torch
from torch import Tensor, nn

from .config import MealySettings

# Steps between decisions. Half of them are at the current length.
WINDOW = 8


class Curriculum(nn.Module):
    """Its state is in buffers, so that a checkpoint holds it. Only `accuracy` is on the device."""

    length: Tensor
    end: Tensor
    accuracy: Tensor

    def __init__(self, s: MealySettings, device: torch.device) -> None:
        super().__init__()
        self.s = s
        self.register_buffer("length", torch.tensor(0))
        self.register_buffer("end", torch.tensor(s.train_steps))
        self.register_buffer("accuracy", torch.zeros((), device=device))
        self._move_to(s.first_length, step=0)

    def _move_to(self, length: int, step: int) -> None:
        self.length.fill_(length)
        if length == self.s.length:
            self.end.clamp_(max=step + self.s.final_steps)

    def batch_length(self, step: int, rng: np.random.Generator) -> int:
        length = int(self.length)
        return length if step % 2 == 0 else int(rng.integers(1, max(2, length)))

    @property
    def extra_loops(self) -> int:
        """Full slack on short traces teaches a computation that is too slow for long ones."""
        s, length = self.s, int(self.length)
        return s.extra_loops if length == s.length else min(s.extra_loops, length // 2)

    def observe(self, step: int, accuracy: Tensor) -> None:
        if step % 2 == 0:
            self.accuracy += accuracy / (WINDOW // 2)
        if (step + 1) % WINDOW == 0:
            if int(self.length) < self.s.length and self.accuracy >= self.s.advance_accuracy:
                self._move_to(int(self.length) + 1, step + 1)
            self.accuracy.zero_()

    def rate(self, step: int) -> float:
        """More loops amplify each change of the weights, so the rate falls with the length."""
        s = self.s
        scale = min(1, s.rate_knee / int(self.length)) ** s.rate_power
        return s.lr * scale * min(1, (int(self.end) - step) / s.decay_steps)

    def share_done(self, taken: int) -> float:
        """A guess, since the pace is unknown: a step costs about the square of its length."""
        s, end = self.s, int(self.end)
        if taken >= end:
            return 1.0
        climb = 1 - (s.first_length / s.length) ** 2
        climbed = (int(self.length) ** 2 - s.first_length**2) / s.length**2
        at_the_top = max(0, 1 - (end - taken) / s.final_steps) * (int(self.length) == s.length)
        return max(taken / s.train_steps, climbed / 2 + (1 - climb / 2) * at_the_top)
