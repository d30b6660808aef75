"""Windows of text, changed so that they show what short samples would not."""

from dataclasses import dataclass

import torch
from jaxtyping import Int
from torch import Tensor

from ....nets.decoder import Tokens

SPAN = 6


@dataclass(frozen=True)
class Batch:
    """Each window has one more token than it has inputs. `positions` count from 0 unless given."""

    windows: Tokens
    positions: Int[Tensor, "1 token"] | None = None

    @property
    def inputs(self) -> Tokens:
        return self.windows[:, :-1]

    @property
    def targets(self) -> Int[Tensor, " token"]:
        return self.windows[:, 1:].flatten()

    def to(self, device: torch.device) -> "Batch":
        positions = None if self.positions is None else self.positions.to(device)
        return Batch(self.windows.to(device), positions)


def _below(limit: int, generator: torch.Generator) -> int:
    return int(torch.randint(limit, (), generator=generator))


def with_repeats(windows: Tokens, share: float, generator: torch.Generator) -> Tokens:
    """In this share of the windows, every other span after the first third repeats an earlier one.

    Only copying predicts those, so a model that is fitted to them must keep that skill.
    """
    windows, length = windows.clone(), windows.shape[1]
    for row in (torch.rand(len(windows), generator=generator) < share).nonzero()[:, 0]:
        for place in range(max(SPAN, length // 3), length - SPAN, 2 * SPAN):
            first = _below(place - SPAN + 1, generator)
            windows[row, place : place + SPAN] = windows[row, first : first + SPAN]
    return windows


def with_gap(length: int, context: int, generator: torch.Generator) -> Int[Tensor, "1 token"]:
    """Positions that jump ahead early on, so that short windows reach all of a model's context."""
    positions, cut = torch.arange(length), 1 + _below(max(1, length // 4), generator)
    positions[cut:] += _below(context - length + 1, generator)
    return positions[None]


def varied(
    windows: Tokens, repeats: float, gaps: float, context: int, generator: torch.Generator
) -> Batch:
    """A share of 0 draws no random number."""
    if repeats:
        windows = with_repeats(windows, repeats, generator)
    if gaps and torch.rand((), generator=generator) < gaps:
        return Batch(windows, with_gap(windows.shape[1] - 1, context, generator))
    return Batch(windows)
