"""The original's learned transition: an MLP on embeddings of the slot and the instruction."""

import torch
import torch.nn.functional as F
from jaxtyping import Int
from torch import Tensor, nn

from ..task.world import Op
from .executor import StepFunction, Transition
from .layers import COPY_GAIN_SCALE, GeluMlp
from .state import SlotState
from .tiled_mlp import TiledMlp


class NeuralTransition(Transition):
    def __init__(
        self,
        modulus: int,
        slot_dim: int,
        hidden_dim: int,
        temperature: float = 1.0,
        copy_gain: bool = False,
    ) -> None:
        super().__init__()
        self.temperature = temperature
        self.a_embedding = nn.Embedding(modulus, slot_dim)
        self.b_embedding = nn.Embedding(modulus, slot_dim)
        self.op_embedding = nn.Embedding(len(Op), slot_dim)
        self.arg_embedding = nn.Embedding(modulus, slot_dim)
        self.mlp = GeluMlp(4 * slot_dim, hidden_dim, 2 * modulus + 1)
        self.copy_gain = nn.Parameter(torch.zeros(len(Op), 2)) if copy_gain else None

    def forward(
        self, state: SlotState, op: Int[Tensor, " batch"], arg: Int[Tensor, " batch"]
    ) -> SlotState:
        return self.prepare()(state, op, arg)

    def prepare(self) -> StepFunction:
        """Folds the embeddings into the first layer, which then reads 2p numbers a slot."""
        mlp, dtype = self.mlp, self.product_dtype
        from_a, from_b, from_op, from_arg = mlp.first.weight.chunk(4, dim=1)
        first = torch.cat(
            [F.linear(self.a_embedding.weight, from_a), F.linear(self.b_embedding.weight, from_b)]
        ).to(dtype)
        per_op = F.linear(self.op_embedding.weight, from_op, mlp.first.bias)
        per_arg = F.linear(self.arg_embedding.weight, from_arg)
        middle, middle_bias = mlp.middle.weight.to(dtype), mlp.middle.bias.to(dtype)
        last = mlp.last.weight.to(dtype)

        def step(state: SlotState, op: Tensor, arg: Tensor) -> SlotState:
            batch, _, slots, modulus = state.registers.shape
            # Values lead in memory: a softmax over a short last axis does not vectorize.
            before = state.registers.permute(1, 3, 0, 2).reshape(2 * modulus, batch * slots)
            context = (F.embedding(op, per_op) + F.embedding(arg, per_arg)).to(dtype)
            raw = TiledMlp.apply(before.to(dtype), context, first, middle, middle_bias, last)
            logits, gained = raw.float().add_(mlp.last.bias[:, None]).split(2 * modulus)
            logits = logits.view(2, modulus, batch, slots)
            if self.copy_gain is not None:
                gain = COPY_GAIN_SCALE * F.embedding(op, self.copy_gain).T[:, None, :, None]
                logits = torch.addcmul(logits, gain, before.view_as(logits))
            if self.temperature != 1:
                logits = logits / self.temperature
            registers = logits.softmax(1).permute(2, 0, 3, 1)
            return SlotState(registers, state.log_weights + gained.view(batch, slots))

        return step
