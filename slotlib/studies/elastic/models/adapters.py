"""Low-rank terms beside a pretrained model's matrices, which add nothing at first."""

from collections.abc import Iterable

from torch import nn

from ....nets.decoder import Hidden, Linear
from ....nets.placement import Placement


class Adapted(Linear):
    def __init__(self, plain: Linear, rank: int) -> None:
        outputs, inputs = plain.weight.shape
        super().__init__(inputs, outputs, bias=False)
        self.weight, self.bias = plain.weight, plain.bias
        self.narrow, self.widen = nn.Linear(inputs, rank, False), nn.Linear(rank, outputs, False)
        nn.init.zeros_(self.widen.weight)

    def forward(self, x: Hidden, at: Placement) -> Hidden:
        return super().forward(x, at) + self.widen(self.narrow(x))


def add_adapters(layers: Iterable[nn.Module], rank: int) -> None:
    for part in [part for layer in layers for part in layer.modules()]:
        for name, child in part.named_children():
            if isinstance(child, Linear):
                setattr(part, name, Adapted(child, rank))
