"""Tells the layers which loop this is, and of how many. Every head starts at zero."""

import math
from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor, nn

from ....nets.decoder import Hidden

Code = Float[Tensor, " code"]
CODE_WIDTH, FREQUENCIES = 32, 8
# In half turns over the trained range. They stay low, so that near depths get near codes.
SLOWEST, FASTEST = 0.25, 4.0


def _zero_head(outputs: int) -> nn.Linear:
    head = nn.Linear(CODE_WIDTH, outputs)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head


class Modulation(nn.Module):
    """Scales and shifts one sublayer's input, adds a low-rank term, and scales its output."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.sizes = [width, width, rank, width]
        self.heads = _zero_head(sum(self.sizes))
        self.down, self.up = nn.Linear(width, rank, False), nn.Linear(rank, width, False)

    def input_and_gain(self, normed: Hidden, code: Code) -> tuple[Hidden, Float[Tensor, " width"]]:
        # In bfloat16, 1 + scale would lose a small scale.
        scale, shift, gate, gain = self.heads(code).to(normed.dtype).split(self.sizes)
        x = torch.addcmul(shift, normed, 1 + scale)
        return x + self.up(gate * self.down(x)), 1 + gain

    def forward(self, normed: Hidden, sublayer: Callable[[Hidden], Hidden], code: Code) -> Hidden:
        x, gain = self.input_and_gain(normed, code)
        return gain * sublayer(x)


class Conditioning(nn.Module):
    frequencies: Float[Tensor, " frequency"]

    def __init__(self, width: int, rank: int, middle_layers: int, output_layers: int) -> None:
        super().__init__()
        turns = torch.logspace(math.log2(SLOWEST), math.log2(FASTEST), FREQUENCIES, base=2)
        self.register_buffer("frequencies", math.pi * turns)
        self.mlp = nn.Sequential(
            nn.Linear(4 * FREQUENCIES, CODE_WIDTH), nn.SiLU(), nn.Linear(CODE_WIDTH, CODE_WIDTH)
        )
        self.middle = nn.ModuleList(Modulation(width, rank) for _ in range(2 * middle_layers))
        self.output = nn.ModuleList(Modulation(width, rank) for _ in range(2 * output_layers))
        self.entry, self.exit = _zero_head(3 * width), _zero_head(width)

    def code(self, progress: float, budget: float) -> Code:
        """`progress` is i / k, and `budget` is k / K."""
        angles = torch.cat([progress * self.frequencies, budget * self.frequencies])
        return self.mlp(torch.cat([angles.sin(), angles.cos()]))

    def enter(self, base: Hidden, first: Hidden, code: Code) -> Hidden:
        """What the middle block reads from the second loop on."""
        scale, shift, injected = self.entry(code).to(base.dtype).chunk(3)
        return torch.addcmul(shift, base, 1 + scale) + injected * first

    @property
    def is_untrained(self) -> bool:
        return not self.exit.bias.any()
