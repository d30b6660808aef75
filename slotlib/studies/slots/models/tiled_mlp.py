"""The neural transition's MLP, forward and backward, a cache-sized tile of rows at a time."""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

# Larger tiles fall out of cache between two operations; smaller ones pay too much per call.
TILE_BYTES = 2**21
# A CPU compiles a bfloat16 kernel for each new shape, so tiles come in few sizes.
SHAPE_STEP = 16


def _tiles(batch: int, slots: int, hidden: Tensor) -> list[tuple[slice, slice]]:
    """Each tile's programs, and their rows."""
    edges = {0, batch}
    if hidden.device.type == "cpu":
        size = max(1, TILE_BYTES // (slots * hidden.shape[-1] * hidden.element_size()))
        if hidden.dtype == torch.bfloat16 and size >= SHAPE_STEP:
            size -= size % SHAPE_STEP
            edges.add(batch - batch % SHAPE_STEP)
        edges.update(range(0, batch, size))
    return [
        (slice(first, end), slice(first * slots, end * slots))
        for first, end in pairwise(sorted(edges))
    ]


class TiledMlp(torch.autograd.Function):
    """last @ gelu(middle @ gelu(first.T @ x + context) + middle_bias), for each column x.

    A program's slots are adjacent columns and share one row of `context`.
    """

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Float[Tensor, "input row"],
        context: Float[Tensor, "batch hidden"],
        first: Float[Tensor, "input hidden"],
        middle: Float[Tensor, "hidden hidden"],
        middle_bias: Float[Tensor, " hidden"],
        last: Float[Tensor, "output hidden"],
    ) -> Float[Tensor, "output row"]:
        slots = inputs.shape[1] // len(context)
        outputs = inputs.new_empty(len(last), inputs.shape[1])
        ctx.tiles, ctx.slots = _tiles(len(context), slots, context), slots
        activations = []
        for programs, rows in ctx.tiles:
            early = torch.mm(inputs[:, rows].T, first)
            early.view(-1, slots, len(middle)).add_(context[programs, None])
            early_gated = F.gelu(early)
            late = torch.mm(early_gated, middle.T).add_(middle_bias)
            late_gated = F.gelu(late)
            torch.mm(last, late_gated.T, out=outputs[:, rows])
            if any(ctx.needs_input_grad):
                activations += [early, early_gated, late, late_gated]
        ctx.save_for_backward(inputs, first, middle, last, *activations)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Float[Tensor, "output row"]) -> tuple[Tensor | None, ...]:
        inputs, first, middle, last, *activations = ctx.saved_tensors
        gelu_backward = torch.ops.aten.gelu_backward
        to_inputs = torch.empty_like(inputs) if ctx.needs_input_grad[0] else None
        to_context, to_bias = [], []
        to_first, to_middle, to_last = (torch.zeros_like(w) for w in (first, middle, last))
        for index, (_, rows) in enumerate(ctx.tiles):
            early, early_gated, late, late_gated = activations[4 * index : 4 * index + 4]
            to_last.addmm_(grad[:, rows], late_gated)
            to_late = gelu_backward(torch.mm(grad[:, rows].T, last), late)
            to_bias.append(to_late.sum(0))
            to_middle.addmm_(to_late.T, early_gated)
            to_early = gelu_backward(torch.mm(to_late, middle), early)
            to_context.append(to_early.view(-1, ctx.slots, len(middle)).sum(1))
            to_first.addmm_(inputs[:, rows], to_early)
            if to_inputs is not None:
                torch.mm(first, to_early.T, out=to_inputs[:, rows])
        bias = torch.stack(to_bias).sum(0)
        return to_inputs, torch.cat(to_context), to_first, to_middle, bias, to_last
