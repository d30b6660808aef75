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
    """A token's id is `nodes` times its label, plus a node.

    A pointer's label is where it starts, and its node is where it leads. A question's label is
    `nodes` plus one less than its hops, and its node is where it starts.
    """

    nodes: int
    most_hops: int
    questions: int

    @property
    def vocabulary(self) -> int:
        """The nodes, which are also the answers, and then the labels."""
        return 2 * self.nodes + self.most_hops

    def parts(self) -> Int[Tensor, "token two"]:
        """The words whose embeddings add up to each token's. Whole tokens learn too slowly."""
        tokens = torch.arange(self.nodes * (self.nodes + self.most_hops))
        return torch.stack([tokens % self.nodes, self.nodes + tokens // self.nodes], dim=1)

    def hops(self, inputs: Sequences) -> Sequences:
        """What each question asks for, and at most 0 for a pointer."""
        return inputs // self.nodes - self.nodes + 1

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        """Inputs and targets."""
        n, asked = self.nodes, (count, self.questions)
        cycles = rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1)
        pointers = rng.permuted(n * cycles + np.roll(cycles, -1, axis=1), axis=1)
        places, hops = rng.integers(n, size=asked), rng.integers(1, self.most_hops + 1, asked)
        starts, ends = (np.take_along_axis(cycles, at % n, 1) for at in (places, places + hops))
        inputs = np.hstack([pointers, n * (n + hops - 1) + starts])
        targets = np.hstack([np.full_like(pointers, UNSCORED), ends])
        return torch.from_numpy(inputs), torch.from_numpy(targets)
