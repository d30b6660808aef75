"""Multi-hop lookup: follow a chain of names back to its value.

A sequence weaves several chains together, one token for each assignment:

    c=1  a=0  d=c  b=d  f=a  e=f      the answers are  1  0  1  1  0  0

`c=1` takes no hop, `d=c` one and `b=d` two. An attention layer can follow one link, so a model that
is too shallow fails the far ends. The answers are targets and never inputs.
"""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

Sequences = Int[Tensor, "row token"]


@dataclass(frozen=True)
class Hops:
    """Each chain has its own value. A token's id is `sources` times its name, plus its source."""

    chains: int
    most_hops: int

    @property
    def length(self) -> int:
        """Also the number of names."""
        return self.chains * (self.most_hops + 1)

    @property
    def sources(self) -> int:
        """What can stand right of the sign: the values, which are the answers, then the names."""
        return self.chains + self.length

    @property
    def vocabulary(self) -> int:
        """The sources, and then the names as they stand left of the sign."""
        return self.sources + self.length

    def parts(self) -> Int[Tensor, "token two"]:
        """The words whose embeddings add up to each token's. Whole tokens learn too slowly."""
        tokens = torch.arange(self.length * self.sources)
        return torch.stack([tokens % self.sources, self.sources + tokens // self.sources], dim=1)

    @staticmethod
    def hops(targets: Sequences) -> Sequences:
        """What each answer takes: the number of earlier tokens in its chain."""
        return (targets[:, :, None] == targets[:, None, :]).tril(-1).sum(-1)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Sequences, Sequences]:
        """Inputs and targets."""
        every = np.tile(np.arange(self.length), (count, 1))
        names, values = rng.permuted(every, axis=1), rng.permuted(every % self.chains, axis=1)
        sources, rows = np.empty_like(names), np.arange(count)
        ends = every[:, : self.chains].copy()
        for place, (name, value) in enumerate(zip(names.T, values.T, strict=True)):
            sources[:, place], ends[rows, value] = ends[rows, value], self.chains + name
        return torch.from_numpy(self.sources * names + sources), torch.from_numpy(values)
