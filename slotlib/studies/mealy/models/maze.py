"""A recurrent convolutional network that sees its input again at every iteration."""

from dataclasses import dataclass, replace

import torch
from jaxtyping import Float
from torch import Tensor, nn

Planes = Float[Tensor, "maze channel row column"]


@dataclass(frozen=True)
class MazeState:
    recalled: Planes
    hidden: Planes
    loop: int = 0

    def detach(self) -> "MazeState":
        return replace(self, hidden=self.hidden.detach())


class MazeNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()

        def convolution(channels: int) -> nn.Conv2d:
            return nn.Conv2d(channels, width, 3, padding=1, bias=False)

        self.recall = convolution(3)
        self.block = nn.ModuleList(convolution(width) for _ in range(3))
        self.head = nn.Sequential(convolution(width), nn.ReLU(), nn.Conv2d(width, 1, 1))

    def begin(self, images: Planes) -> MazeState:
        recalled = self.recall(images.contiguous(memory_format=torch.channels_last))
        return MazeState(recalled, torch.zeros_like(recalled))

    def forward(self, state: MazeState) -> MazeState:
        merge, first, second = self.block
        x = merge(state.hidden) + state.recalled
        hidden = (x + second(first(x).relu())).relu()
        return replace(state, hidden=hidden, loop=state.loop + 1)

    def logits(self, hidden: Planes) -> Float[Tensor, "maze row column"]:
        return self.head(hidden)[:, 0]
