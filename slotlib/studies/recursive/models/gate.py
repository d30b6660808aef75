"""Decides whether a token may leave after a loop, without the full output head."""

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn

HIDDEN, SHORTLIST = 32, 1_024


class ExitGate(nn.Module):
    """The log-odds that this loop's prediction is the last loop's.

    It sees the state, and how sure the head is among a shortlist of frequent words.
    """

    words: Float[Tensor, "word width"]

    def __init__(self, width: int, loops: int, vocabulary: int) -> None:
        super().__init__()
        self.register_buffer("words", torch.zeros(min(SHORTLIST, vocabulary), width))
        self.from_state = nn.Linear(width, HIDDEN)
        self.from_sureness = nn.Linear(3, HIDDEN, bias=False)
        self.last = nn.Linear(HIDDEN, loops)

    def forward(
        self, state: Float[Tensor, "*token width"], loop: Int[Tensor, " *#token"]
    ) -> Float[Tensor, " *token"]:
        logits = F.linear(state, self.words)
        best, second = logits.softmax(-1).topk(2).values.unbind(-1)
        # A state that points at a rare word lifts no word of the shortlist above the others.
        lift = (logits.amax(-1) - logits.mean(-1)) / 10
        sureness = self.from_sureness(4 * torch.stack([best, best - second, lift], dim=-1))
        hidden = F.gelu(self.from_state(F.layer_norm(state, state.shape[-1:])) / 4 + sureness)
        return (hidden * self.last.weight[loop]).sum(-1) + self.last.bias[loop]
