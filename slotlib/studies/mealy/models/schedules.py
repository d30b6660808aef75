"""Which positions a loop updates, where that is not all of them.

Under either schedule the table and the start keep their embeddings, so every step along a trace
meets the same table.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from .blocks import Hidden

# The gate starts open, at this logit.
OPEN = 2.0


@dataclass(frozen=True)
class Band:
    """Loop r updates `width` positions, of which the last is r + `lead`.

    A position's update depends on at most `reach` earlier ones.
    """

    width: int
    lead: int
    reach: int

    @property
    def trail(self) -> int:
        """Position k is last updated in loop k + this."""
        return self.width - self.lead - 1

    def span(self, loop: int, length: int) -> tuple[int, int, int]:
        """The first position that is read, the first that is updated, and the end of both."""
        end = min(loop + self.lead, length) + 1
        first = min(max(1, loop - self.trail), end)
        return max(0, first - self.reach), first, end


class UpdateGate(nn.Module):
    """Learns a schedule: each position decides from its own vector and the one before it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first, self.last = nn.Linear(2 * width, width), nn.Linear(width, 1)
        nn.init.constant_(self.last.bias, OPEN)

    def forward(self, read: Hidden) -> Float[Tensor, "machine trace position 1"]:
        """0 or 1. In training it is drawn, and has the gradient of its probability."""
        normed = self.norm(read.detach())
        pairs = torch.cat([normed[:, :, :-1], normed[:, :, 1:]], -1)
        chance = self.last(self.first(pairs).relu()).sigmoid()
        chosen = chance > (torch.rand_like(chance) if self.training else 0.5)
        return F.pad(chosen + (chance - chance.detach()), (0, 0, 1, 0))
