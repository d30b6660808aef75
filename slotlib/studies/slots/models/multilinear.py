"""A learned transition that multiplies what an MLP would add.

Nothing here is modular: values are unordered labels, and every table starts at random.
"""

from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn

from ..task.world import Op
from .executor import Transition
from .layers import COPY_GAIN_SCALE, factor, lookup, readout
from .state import SlotState

KEEP_SCALE = 3.0


class _Products(torch.autograd.Function):
    """The new logits and the keep score. Accumulating in place halves the memory traffic."""

    @staticmethod
    def forward(
        ctx: Any,
        before: Float[Tensor, "batch register value slot"],
        factors: Float[Tensor, "batch register value product"],
        readout: Float[Tensor, "batch register value half_product"],
        gain: Float[Tensor, "batch register"],
        keep_weight: Float[Tensor, "batch register value"],
    ) -> tuple[Float[Tensor, "batch register value slot"], Float[Tensor, "batch slot"]]:
        batch, slots = len(before), before.shape[-1]
        projected = factors.mT @ before
        hidden = (projected[:, 0] * projected[:, 1]).view(batch, 2, -1, slots)
        logits = before * gain[..., None, None]
        logits.flatten(0, 1).baddbmm_(readout.flatten(0, 1), hidden.flatten(0, 1))
        ctx.save_for_backward(before, factors, readout, gain, keep_weight, projected, hidden)
        return logits, (keep_weight.view(batch, 1, -1) @ before.flatten(1, 2))[:, 0]

    @staticmethod
    def backward(ctx: Any, to_logits: Tensor, to_keep: Tensor) -> tuple[Tensor, ...]:
        before, factors, readout, gain, keep_weight, projected, hidden = ctx.saved_tensors
        to_hidden = (readout.mT @ to_logits).flatten(1, 2)
        to_projected = torch.empty_like(projected)
        torch.mul(to_hidden, projected[:, 1], out=to_projected[:, 0])
        torch.mul(to_hidden, projected[:, 0], out=to_projected[:, 1])
        to_before = to_logits * before
        to_gain = to_before.sum((2, 3))
        torch.mul(to_logits, gain[..., None, None], out=to_before)
        to_before.addcmul_(keep_weight[..., None], to_keep[:, None, None])
        to_before.flatten(0, 1).baddbmm_(factors.flatten(0, 1), to_projected.flatten(0, 1))
        to_keep_weight = (to_keep[:, None] @ before.flatten(1, 2).mT).view_as(keep_weight)
        return to_before, before @ to_projected.mT, to_logits @ hidden.mT, to_gain, to_keep_weight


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
        self.factors = factor(ops, 2, modulus, 2 * width)
        self.arg_factor = factor(ops, modulus, 2 * width)
        self.readout = readout(ops, 2, modulus, width)
        self.keep_weight = nn.Parameter(torch.zeros(ops, modulus, 2, modulus))
        self.keep_bias = nn.Parameter(torch.zeros(ops, modulus))
        self.copy_gain = nn.Parameter(torch.zeros(ops, 2)) if copy_gain else None

    def forward(
        self, state: SlotState, op: Int[Tensor, " batch"], arg: Int[Tensor, " batch"]
    ) -> SlotState:
        modulus = state.registers.shape[-1]
        instruction = op * modulus + arg
        scale = lookup(self.arg_factor.flatten(0, 1), instruction).view(len(op), 2, 1, -1)
        gain = state.log_weights.new_zeros(len(op), 2)
        if self.copy_gain is not None:
            gain = COPY_GAIN_SCALE * lookup(self.copy_gain, op)
        dtype = self.product_dtype
        logits, keep = _Products.apply(
            state.registers.mT.to(dtype).contiguous(),
            lookup(self.factors.to(dtype), op),
            lookup(self.readout.to(dtype), op) * (scale / self.temperature).to(dtype),
            (gain / self.temperature).to(dtype),
            lookup(self.keep_weight.flatten(0, 1), instruction).to(dtype),
        )
        keep = KEEP_SCALE * (keep + lookup(self.keep_bias.view(-1, 1), instruction))
        return SlotState(logits.float().softmax(2).mT, state.log_weights + F.logsigmoid(keep))
