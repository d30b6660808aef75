"""How a loop's candidate changes the state."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import nn

from ....nets.decoder import Hidden

Rule = Literal["replace", "residual", "delta", "adaptive_delta"]
# What the adaptive gate gives at the start. Plain delta starts there too, so that the two compare.
FIRST_STEP = math.log(2) / 2


class Update(nn.Module):
    def __init__(self, rule: Rule, width: int) -> None:
        super().__init__()
        self.rule = rule
        if rule == "delta":
            self.beta = nn.Parameter(torch.full((width,), FIRST_STEP))
        if rule == "adaptive_delta":
            self.weight = nn.Parameter(torch.zeros(width, width))
            self.bias = nn.Parameter(torch.zeros(width))
            self.gamma = nn.Parameter(torch.zeros(width))

    def forward(self, state: Hidden, loop_input: Hidden, candidate: Hidden) -> Hidden:
        """What to add to the state."""
        if self.rule == "residual":
            return candidate
        if self.rule == "replace":
            return candidate - state
        if self.rule == "delta":
            return self.beta * (candidate - state)
        gate = F.linear(loop_input, self.weight, self.bias).sigmoid()
        return gate * F.softplus(self.gamma) * (candidate - state)
