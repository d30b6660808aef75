"""Guesses how much a token's prediction would still change in further loops."""

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from ....nets.decoder import Hidden

HIDDEN, QUANTILES = 64, 201


class Stopper(nn.Module):
    """`guesses` holds quantiles of what it said in training, from which any budget gets its bar."""

    guesses: Float[Tensor, " quantile"]

    def __init__(self, width: int, loops: int) -> None:
        super().__init__()
        self.loops = loops
        self.first, self.last = nn.Linear(2 * width + 1, HIDDEN), nn.Linear(HIDDEN, loops - 1)
        self.register_buffer("guesses", torch.zeros(QUANTILES))

    def forward(self, state: Hidden, step: Hidden, loop: int) -> Float[Tensor, "row token"]:
        """The log of the divergence between the last loop's prediction and that after `loop`."""
        size = (step.norm(dim=-1, keepdim=True) / state.norm(dim=-1, keepdim=True) + 1e-6).log()
        normed = [F.rms_norm(each, each.shape[-1:], eps=1e-12) for each in (state, step)]
        return self.last(F.silu(self.first(torch.cat([*normed, size], -1))))[..., loop - 1]

    def remember(self, guesses: Float[Tensor, "loop row token"]) -> None:
        """A token goes on for as long as its lowest guess so far is above the bar."""
        ordered = guesses.cummin(0).values.flatten().sort().values
        self.guesses.copy_(ordered[torch.linspace(0, len(ordered) - 1, QUANTILES).long()])

    def bar(self, mean_loops: float) -> float:
        """Tokens whose guess is below this stop, which should spend about `mean_loops`."""
        if not 1 <= mean_loops <= self.loops:
            raise ValueError(f"mean_loops must be from 1 to {self.loops}, not {mean_loops:g}")
        if mean_loops in (1, self.loops):
            return np.inf if mean_loops == 1 else -np.inf
        means = np.linspace(1, self.loops, QUANTILES)
        return float(np.interp(mean_loops, means, self.guesses.flip(0).tolist()))
