"""Multi-hop lookup: follow a table of pointers a given number of times.

A sequence lists a random cycle, one token for each pointer, and then some questions:

    2>0  0>3  1>2  3>1    2?1  2?3  0?2      the answers are  0  1  1

An attention layer can follow one pointer, so a model that is too shallow fails the long questions.
The answers are targets and never inputs, so no question gives another away.
"""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

UNSCORED = -100
Sequences = Int[Tensor, "row token"]


@dataclass(frozen=True)
class Hops:
    """Token ids run through the nodes, the pointers and then the questions."""

    nodes: int
    most_hops: int
    questions: int

    @property
    def first_question(self) -> int:
        return self.nodes + self.nodes**2

    @property
    def vocabulary(self) -> int:
        return self.first_question + self.nodes * self.most_hops

    def hops(self, inputs: Sequences) -> Sequences:
        """What each question asks for, and at most 0 for a pointer."""
        return (inputs - self.first_question) // self.nodes + 1

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        """Inputs and targets."""
        n, asked = self.nodes, (count, self.questions)
        cycles = rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1)
        pointers = rng.permuted(n + n * cycles + np.roll(cycles, -1, axis=1), axis=1)
        places, hops = rng.integers(n, size=asked), rng.integers(1, self.most_hops + 1, asked)
        starts, ends = (np.take_along_axis(cycles, at % n, 1) for at in (places, places + hops))
        inputs = np.hstack([pointers, self.first_question + n * (hops - 1) + starts])
        targets = np.hstack([np.full_like(pointers, UNSCORED), ends])
        return torch.from_numpy(inputs), torch.from_numpy(targets)
