"""Loops that really skip held positions: those keep their vector, their keys and their values.

Only the first layer's follow from the final vector; the others are those of the last update. A
policy looks at the positions that were just updated, and says which are held from now on. The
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
from .looped import Heads, Hidden, Layer, LoopedTransformer, LoopState, Table, attend, causal_bias

Packed = Float[Tensor, "live width"]
Index = Int[Tensor, " live"]
Policy = Callable[[Packed, Index, int], Bool[Tensor, " live"]]
READY, SAFE = range(2)
RULES = ("fixed delay", "confidence", "ready", "ready and safe")


class Gates(nn.Sequential):
    """Two logits from one position's vector: its answer is ready, and it is safe to hold."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(inplace=True))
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
    bar = float(torch.tensor(float(setting)).logit())

    def gated(hidden: Packed, positions: Tensor, loop: int) -> Bool[Tensor, " live"]:
        passed = gates(hidden) >= bar
        return passed[:, READY] if rule == "ready" else passed[:, READY] & passed[:, SAFE]

    return gated


@dataclass(frozen=True)
class HeldRun:
    hidden: Hidden
    updates: Int[Tensor, "machine trace position"]


class _Cache:
    """One layer's keys and values: a row for each token of each trace, the table's first."""

    def __init__(self, layer: Layer, begun: LoopState) -> None:
        machines, traces, positions, width = begun.hidden.shape
        self.layer, self.rows, self.width = layer, begun.table.shape[1], width
        self.store = begun.hidden.new_zeros(machines, traces, self.rows + positions, 2 * width)

    def write(self, x: Packed, trace: Index, position: Index) -> Packed:
        """Stores these positions' keys and values, and returns their queries."""
        if torch.is_grad_enabled():  # The last loop's backward pass needs the old ones.
            self.store = self.store.clone()
        projected = self.layer.qkv(self.layer.attention_norm(x))
        place = trace * self.store.shape[2] + self.rows + position
        self.store.view(-1, 2 * self.width).index_copy_(0, place, projected[:, self.width :])
        return projected[:, : self.width] * (self.width // self.layer.heads) ** -0.5

    def advance_table(self, table: Table) -> Table:
        queries, keys, values = self.layer.project(table)
        both = torch.cat([keys, values], 1).transpose(1, 2).flatten(2)
        self.store[:, :, : self.rows] = both[:, None]
        return self.layer.update(table, attend(queries, keys, values))

    def keys_and_values(self) -> tuple[Heads, Heads]:
        split = self.store.flatten(0, 1).unflatten(-1, (2, self.layer.heads, -1))
        keys, values = split.permute(2, 0, 3, 1, 4)
        return keys, values


def run_holding(model: LoopedTransformer, traces: Traces, loops: int, policy: Policy) -> HeldRun:
    """Live positions are packed for the layers, and padded by trace for attention alone."""
    begun = model.begin(traces)
    machines, per_machine, positions, width = begun.hidden.shape
    table, inputs, count = begun.table, begun.trace_input.view(-1, width), machines * per_machine
    caches = [_Cache(layer, begun) for layer in model.layers]
    causal, heads = causal_bias(table.shape[1], positions, table), model.layers[0].heads
    hidden, live = torch.zeros_like(inputs), torch.arange(len(inputs), device=table.device)
    trace, position, updates = live // positions, live % positions, torch.zeros_like(live)
    x, queries = inputs, caches[0].write(inputs, trace, position)

    for loop in range(1, loops + 1):
        sizes = trace.bincount()
        longest = int(sizes.max())
        shift = torch.arange(count, device=live.device) * longest - (sizes.cumsum(0) - sizes)
        packed = torch.arange(len(live), device=live.device)
        slot = packed + shift.index_select(0, trace)
        # Padding repeats the first live position, and what it reads is dropped.
        filler = live.new_zeros(count * longest).index_copy_(0, slot, packed)
        bias = causal.index_select(0, position.index_select(0, filler)).view(count, 1, longest, -1)

        table = table + begun.table_input
        for depth, cache in enumerate(caches):
            queries = cache.write(x, trace, position) if depth else queries
            table = cache.advance_table(table)
            padded = queries.index_select(0, filler).view(count, longest, heads, -1).transpose(1, 2)
            read = attend(model.sharpen(padded, bias), *cache.keys_and_values(), bias)
            read = read.transpose(1, 2).reshape(-1, width).index_select(0, slot)
            x = cache.layer.update(x, read[None])
        hidden.index_copy_(0, live, x)
        updates.index_fill_(0, live, loop)
        (going_on,) = (~policy(x.detach(), position, loop) | (position == 0)).nonzero(as_tuple=True)

        # A position that is now held still shows its final vector to the first layer.
        x = x + inputs.index_select(0, live)
        queries = caches[0].write(x, trace, position)
        x, queries, live, trace, position = (
            each.index_select(0, going_on) for each in (x, queries, live, trace, position)
        )
    return HeldRun(hidden.view_as(begun.hidden), updates.view(machines, per_machine, positions))
