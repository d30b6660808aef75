"""Loops that really skip held positions: those keep their vector, their keys and their values.

A policy looks at the positions that were just updated, and says which are held from now on. The
table and the start are never held.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from ..task.traces import Traces
from .looped import Hidden, LoopedTransformer, attend, causal_bias

Packed = Float[Tensor, "live width"]
Policy = Callable[[Packed, Int[Tensor, " live"], int], Bool[Tensor, " live"]]
READY, SAFE = range(2)
RULES = ("fixed delay", "confidence", "ready", "ready and safe")


class Gates(nn.Sequential):
    """Two logits from one position's vector: its answer is ready, and it is safe to hold."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.append(nn.Linear(width, 2))


def after_delay(delay: int) -> Policy:
    """The last update of position k is in loop k + delay."""
    return lambda hidden, positions, loop: positions + delay <= loop


def make_policy(rule: str, setting: float, model: LoopedTransformer, gates: Gates | None) -> Policy:
    """`setting` is the delay, or else the probability from which a position is held."""
    fixed = rule == "fixed delay"
    if not isinstance(setting, Real) or not 0 <= float(setting) <= (math.inf if fixed else 1):
        raise ValueError(
            f"{rule} takes a setting from 0 {'up' if fixed else 'to 1'}, not {setting!r}"
        )
    if fixed:
        return after_delay(math.ceil(setting))

    def confident(hidden: Packed, positions: Tensor, loop: int) -> Bool[Tensor, " live"]:
        state, output = (logits.softmax(-1).amax(-1) for logits in model.logits(hidden))
        return state * output >= setting

    if rule == "confidence":
        return confident
    if gates is None:
        raise ValueError(f"the rule {rule!r} needs a model that was trained with fit_gates")
    needed = [READY] if rule == "ready" else [READY, SAFE]
    return lambda hidden, positions, loop: gates(hidden)[:, needed].amin(-1).sigmoid() >= setting


@dataclass(frozen=True)
class HeldRun:
    hidden: Hidden
    updates: Int[Tensor, "machine trace position"]


def run_holding(model: LoopedTransformer, traces: Traces, loops: int, policy: Policy) -> HeldRun:
    """Live positions are packed for the layers, and padded by trace for attention alone."""
    begun = model.begin(traces)
    machines, per_machine, positions, width = begun.hidden.shape
    table, inputs, hidden = begun.table, begun.trace_input.view(-1, width), begun.hidden
    hidden, rows, count = hidden.view(-1, width), table.shape[1], machines * per_machine
    heads, keys = model.layers[0].heads, rows + positions
    shape = (heads, machines, per_machine, keys, width // heads)
    caches = [[hidden.new_zeros(shape) for _ in range(2)] for _ in model.layers]
    causal = causal_bias(rows, positions, hidden)
    live = torch.ones(count, positions, dtype=torch.bool, device=hidden.device)
    updates = torch.zeros_like(live, dtype=torch.int64)

    for loop in range(1, loops + 1):
        trace, position = live.nonzero(as_tuple=True)
        rank = live.cumsum(1)[trace, position] - 1
        longest = int(rank.max()) + 1
        own, slot = trace * positions + position, trace * longest + rank
        key = trace * keys + rows + position
        padded_position = position.new_zeros(count * longest).index_copy_(0, slot, position)
        bias = causal.index_select(0, padded_position).view(count, longest, keys)

        x = hidden.index_select(0, own) + inputs.index_select(0, own)
        table = table + begun.table_input
        for layer, cache in zip(model.layers, caches, strict=True):
            row_queries, *row_parts = layer.project(table)
            queries, *parts = layer.project(x)
            for index, (row_part, part) in enumerate(zip(row_parts, parts, strict=True)):
                if torch.is_grad_enabled():  # The last loop's backward pass needs the old one.
                    cache[index] = cache[index].clone()
                cache[index][..., :rows, :] = row_part.transpose(0, 1)[:, :, None]
                cache[index].flatten(1, 3).index_copy_(1, key, part)
            padded = x.new_zeros(heads, count * longest, shape[-1]).index_copy_(1, slot, queries)
            all_keys, all_values = (part.flatten(1, 2) for part in cache)
            padded = model.sharpen(padded.unflatten(1, (count, longest)), bias)
            read = attend(padded, all_keys, all_values, bias)
            x = layer.update(x, read.flatten(1, 2).index_select(1, slot))
            table = layer.update(table, attend(row_queries, *row_parts))
        hidden = hidden.index_copy(0, own, x)
        updates += live
        live[trace, position] = ~policy(x.detach(), position, loop) | (position == 0)
    return HeldRun(hidden.view_as(begun.hidden), updates.view(machines, per_machine, positions))
