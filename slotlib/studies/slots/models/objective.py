"""The training loss and its gradients, computed a few programs at a time."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ..task.sampler import Batch
from ..task.world import Belief, World
from .executor import Executor
from .state import SlotState

PROBABILITY_FLOOR = 1e-9
WITHHELD_LOGIT = -1e4
# Up to this modulus, one product for the whole grid beats picking out the true states.
DENSE_DECODING_LIMIT = 32

# The last state, true belief and query of some programs.
Ending = tuple[SlotState, Belief, Tensor]


class TotalEntropy(torch.autograd.Function):
    """The summed entropy of many distributions, in a third of autograd's passes over them."""

    @staticmethod
    def forward(ctx: Any, probs: Float[Tensor, "*rows value"]) -> Float[Tensor, ""]:
        ctx.logs = logs = probs.clamp_min(PROBABILITY_FLOOR).log_()
        # Flattening in memory order makes no copy, whatever the layout.
        axes = sorted(range(probs.dim()), key=logs.stride, reverse=True)
        return -torch.dot(probs.permute(axes).flatten(), logs.permute(axes).flatten())

    @staticmethod
    def backward(ctx: Any, grad: Float[Tensor, ""]) -> Float[Tensor, "*rows value"]:
        # The full derivative adds -1 everywhere, which the rows' normalization cancels.
        return vars(ctx).pop("logs").mul_(-grad)


class SupportProbabilities(torch.autograd.Function):
    """P(A, B) at the true states alone: p * S products a program where the grid takes p * p * S."""

    @staticmethod
    def forward(
        ctx: Any,
        registers: Float[Tensor, "batch register value slot"],
        weights: Float[Tensor, "batch slot"],
        values: Int[Tensor, "batch register state"],
    ) -> Float[Tensor, "batch state"]:
        batch, _, modulus, slots = registers.shape
        tables = torch.arange(2 * batch, device=values.device).view(batch, 2, 1)
        rows = (tables * modulus + values).flatten()
        picked = registers.reshape(-1, slots).index_select(0, rows).view(batch, 2, -1, slots)
        both = picked[:, 0] * picked[:, 1]
        ctx.save_for_backward(rows, picked, both, weights)
        return (weights[:, None] @ both.mT)[:, 0]

    @staticmethod
    def backward(ctx: Any, grad: Float[Tensor, "batch state"]) -> tuple[Tensor, Tensor, None]:
        rows, picked, both, weights = ctx.saved_tensors
        # Each register's gradient is the other one's probability, scaled.
        scaled = (picked * (grad[..., None] * weights[:, None])[:, None]).flatten(0, 2)
        swapped = rows.view(len(grad), 2, -1).flip(1).flatten()
        to_registers = torch.zeros_like(scaled).index_add_(0, swapped, scaled)
        return to_registers.view_as(picked), (grad[:, None] @ both)[:, 0], None


def support_probabilities(state: SlotState, belief: Belief) -> Float[Tensor, "batch state"]:
    if state.registers.shape[-1] <= DENSE_DECODING_LIMIT:
        return state.joint().flatten(1).gather(1, belief.pairs)
    values = torch.stack([belief.a, belief.b], dim=1)
    return SupportProbabilities.apply(state.registers.mT, state.weights, values)


def cross_entropy(target: Float[Tensor, "*rows"], probs: Float[Tensor, "*rows"]) -> Tensor:
    return -(target * probs.clamp_min(PROBABILITY_FLOOR).log()).sum()


@dataclass(frozen=True)
class Objective:
    """Weights of the three terms. A term of weight zero is not computed.

    `chunk` programs run forward and backward together. On a CPU a small chunk keeps their
    activations in cache; the gradients are the same for any size.
    """

    world: World
    belief_weight: float
    query_weight: float
    entropy_weight: float
    chunk: int

    def backward(
        self, model: Executor, batch: Batch, finals: list[Ending] | None = None
    ) -> dict[str, Tensor]:
        """Adds the loss's gradients to the model's, and returns the loss and its terms.

        `finals`, if given, receives the ending of every program.
        """
        prefixes = len(batch) + sum(len(step.op) for step in batch.steps)
        start = model.start(batch.d)
        slots = start.log_weights.shape[1]
        terms = {
            "belief_loss": (self.belief_weight, prefixes),
            "query_loss": (self.query_weight, len(batch)),
            "slot_entropy_loss": (self.entropy_weight, prefixes * slots),
        }
        totals: dict[str, Tensor] = defaultdict(lambda: start.log_weights.new_zeros(()))
        leaves = []
        for first in range(0, len(batch), self.chunk):
            rows = slice(first, first + self.chunk)
            # Cut from the initializer, whose backward pass then runs once for all chunks.
            leaf = [t[rows].detach().requires_grad_(t.requires_grad) for t in start.tensors()]
            leaves.append(leaf)
            loss = start.log_weights.new_zeros(())
            for name, total in self._sums(model, SlotState(*leaf), batch[rows], finals).items():
                weight, count = terms[name]
                loss = loss + total * (weight / count)
                totals[name] += total.detach() / count
            totals["loss"] += loss.detach()
            if loss.requires_grad:
                loss.backward()

        outputs, gradients = [], []
        for tensor, parts in zip(start.tensors(), zip(*leaves, strict=True), strict=True):
            if tensor.requires_grad:
                outputs.append(tensor)
                grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in parts]
                gradients.append(torch.cat(grads))
        torch.autograd.backward(outputs, gradients)
        return dict(totals)

    def _sums(
        self, model: Executor, state: SlotState, batch: Batch, finals: list[Ending] | None
    ) -> dict[str, Tensor]:
        sums: dict[str, Tensor] = defaultdict(lambda: batch.d.new_zeros((), dtype=torch.float32))
        advance, belief = model.transition.prepare(), batch.start
        for step in [*batch.steps, None]:
            if self.belief_weight:
                on_support = support_probabilities(state, belief)
                sums["belief_loss"] = sums["belief_loss"] + cross_entropy(
                    belief.shares(), on_support
                )
            if self.entropy_weight:
                sums["slot_entropy_loss"] = sums["slot_entropy_loss"] + TotalEntropy.apply(
                    state.registers
                )
            running = 0 if step is None else len(step.op)
            if running < len(state):
                ended = slice(running, len(state))
                state, last = state.split(running) if running else (state, state)
                truth, query = belief[ended], batch.query[ended]
                if finals is not None:
                    finals.append((last.detach(), truth, query))
                if self.query_weight:
                    target = self.world.answer(truth.joint(), query)
                    answer = self.world.answer(last.joint(), query)
                    sums["query_loss"] = sums["query_loss"] + cross_entropy(target, answer)
            if step is not None:
                if step.withheld is not None:
                    state = SlotState(
                        state.registers, state.log_weights + WITHHELD_LOGIT * step.withheld
                    )
                state, belief = advance(state, step.op, step.arg), step.belief
        return sums
