"""A learned transition that multiplies what an MLP would add.

Nothing here is modular: values are unordered labels, and every table starts at random.
"""

import torch
import torch.nn.functional as F
from jaxtyping import Int
from torch import Tensor, nn

from ..task.world import Op
from .executor import Transition
from .layers import COPY_GAIN_SCALE, factor, lookup, readout
from .state import SlotState

KEEP_SCALE = 3.0


class MultilinearTransition(Transition):
    """For each operation, h = (P(A) U) * (P(B) V) * C[argument], read out linearly.

    Each register reads its own half of h, `width` wide. The copy gain lets a register keep its
    value cheaply: a loss on the joint belief does not say which slot should go where, and
    without this pull slots get shuffled by one operation in a way that no other can undo.
    """

    def __init__(
        self, modulus: int, width: int, temperature: float = 1.0, copy_gain: bool = True
    ) -> None:
        super().__init__()
        self.temperature = temperature
        ops = len(Op)
        self.a_factor = factor(ops, modulus, 2 * width)
        self.b_factor = factor(ops, modulus, 2 * width)
        self.arg_factor = factor(ops, modulus, 2 * width)
        self.readout = readout(ops, 2, modulus, width)
        self.keep_weight = nn.Parameter(torch.zeros(ops, modulus, 2, modulus))
        self.keep_bias = nn.Parameter(torch.zeros(ops, modulus))
        self.copy_gain = nn.Parameter(torch.zeros(ops, 2)) if copy_gain else None

    def forward(
        self, state: SlotState, op: Int[Tensor, " batch"], arg: Int[Tensor, " batch"]
    ) -> SlotState:
        batch, _, slots, modulus = state.registers.shape
        instruction = op * modulus + arg
        before = state.registers.mT
        a, b = before.unbind(1)
        hidden = (lookup(self.a_factor, op).mT @ a) * (lookup(self.b_factor, op).mT @ b)
        hidden = hidden * lookup(self.arg_factor.flatten(0, 1), instruction)[..., None]
        logits = lookup(self.readout, op) @ hidden.view(batch, 2, -1, slots)
        if self.copy_gain is not None:
            gain = COPY_GAIN_SCALE * lookup(self.copy_gain, op)[..., None, None]
            logits = torch.addcmul(logits, gain, before)
        if self.temperature != 1:
            logits = logits / self.temperature

        keep_weight = lookup(self.keep_weight.flatten(0, 1), instruction).view(batch, 1, -1)
        keep_bias = lookup(self.keep_bias.view(-1, 1), instruction)
        keep = KEEP_SCALE * ((keep_weight @ before.flatten(1, 2))[:, 0] + keep_bias)
        return SlotState(logits.softmax(2).mT, state.log_weights + F.logsigmoid(keep))
