"""What one loop applies: the interface, and the built-in block of transformer layers.

In that block, rows attend only to rows, so all traces of a machine share that work. The start and
the actions attend to the rows and, causally, to each other.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

# With `length_scaling`, a query that sees this many keys is left as it is.
NEUTRAL_KEYS = 12
CHANNEL_ALIGNMENT, MASK_ALIGNMENT = 8, 16
Table = Float[Tensor, "machine row width"]
Hidden = Float[Tensor, "machine trace position width"]
Heads = Float[Tensor, "... head token channel"]
KeysAndValues = tuple[Heads, Heads]


class Block(nn.Module):
    """The weights that every loop shares. Subclass it, and write `forward`.

    The embeddings before it and the head after it are not the block's.
    """

    # True promises that no position reads a later one, which lets a swap skip the later ones.
    causal: ClassVar[bool] = False

    def __init__(self, settings: Any) -> None:
        super().__init__()

    def forward(self, table: Table, trace: Hidden) -> tuple[Table, Hidden]:
        """One loop, which returns the next vectors of both.

        `table` has a vector for each row of a machine. `trace` has one for the start state, at
        position 0, and one for each action. Each is the last loop's output plus its embedding.
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, table, trace)")


def _aligned(x: Tensor, multiple: int) -> Float[Tensor, "batch head token padded"]:
    """With exactly four axes, and zeros that fill the last to a multiple."""
    x = x[None, None] if x.ndim == 2 else x.flatten(0, -4)
    missing = -x.shape[-1] % multiple
    return F.pad(x, (0, missing)) if missing else x


def fused_attention(queries: Heads, keys: Heads, values: Heads, bias: Tensor | None) -> Heads:
    """In the only layout that CUDA's fused kernels take. Channels of zeros change no score."""
    # The mask keeps its size, and the padding only spaces its rows in memory.
    mask = None if bias is None else _aligned(bias, MASK_ALIGNMENT)[..., : bias.shape[-1]]
    q, k, v = (_aligned(part, CHANNEL_ALIGNMENT) for part in (queries, keys, values))
    read = F.scaled_dot_product_attention(q, k, v, mask, scale=1.0)
    return read[..., : values.shape[-1]].unflatten(0, queries.shape[:-3])


def attend(queries: Heads, keys: Heads, values: Heads, bias: Tensor | None = None) -> Heads:
    if queries.is_cuda:
        return fused_attention(queries, keys, values, bias)
    # At these sizes a CPU's fused attention is a third slower than two batched products.
    scores = queries @ keys.mT
    return (scores if bias is None else scores.add_(bias)).softmax(-1) @ values


class Layer(nn.Module):
    """A pre-norm layer in two halves, so that the caller decides who attends to whom."""

    def __init__(self, width: int, heads: int, mlp_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.mix = nn.Linear(width, width, bias=False)
        self.up, self.down = nn.Linear(width, mlp_width), nn.Linear(mlp_width, width, bias=False)

    def project(self, x: Float[Tensor, "... token width"]) -> tuple[Heads, Heads, Heads]:
        both = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = (part.transpose(-2, -3) for part in both.unbind(-3))
        return queries * queries.shape[-1] ** -0.5, keys, values

    def update(
        self, x: Float[Tensor, "... token width"], read: Heads
    ) -> Float[Tensor, "... token width"]:
        x = x + self.mix(read.transpose(-2, -3).flatten(-2))
        return x + self.down(self.up(self.mlp_norm(x)).relu_())


def after_table(table: Heads, trace: Heads) -> Heads:
    """A machine's keys or values in front of those of each of its traces."""
    shared = table[:, None].expand(-1, trace.shape[1], -1, -1, -1)
    return torch.cat([shared, trace], -2)


def causal_bias(
    rows: int, positions: int, window: int, like: Tensor
) -> Float[Tensor, "position key"]:
    """A position sees the table, itself and those before it: with a `window`, only that many."""
    hidden = like.new_full((positions, positions), -torch.inf)
    return F.pad(hidden.triu(1) + (hidden.tril(-window - 1) if window else 0), (rows, 0))


class TransformerBlock(Block, nn.ModuleList):
    """Reads `width`, `heads`, `mlp_width`, `layers`, `length_scaling` and `window`."""

    causal = True

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        sizes = settings.width, settings.heads, settings.mlp_width
        self.extend(Layer(*sizes) for _ in range(settings.layers))
        self.length_scaling: bool = settings.length_scaling
        self.window: int = settings.window

    @property
    def layers(self) -> list[Layer]:
        return [layer for layer in self if isinstance(layer, Layer)]

    def sharpen(self, queries: Heads, bias: Float[Tensor, "... token key"]) -> Heads:
        """Scaling by the log of the number of keys keeps attention from thinning out."""
        if not self.length_scaling:
            return queries
        return queries * (bias == 0).sum(-1, keepdim=True).log() / math.log(NEUTRAL_KEYS)

    def _read(self, layer: Layer, rows: KeysAndValues, trace: Hidden, bias: Tensor) -> Hidden:
        queries, *own = layer.project(trace)
        keys, values = map(after_table, rows, own)
        return layer.update(trace, attend(self.sharpen(queries, bias), keys, values, bias))

    def forward(self, table: Table, trace: Hidden) -> tuple[Table, Hidden]:
        bias = causal_bias(table.shape[1], trace.shape[2], self.window, trace)
        for layer in self.layers:
            queries, keys, values = layer.project(table)
            trace = self._read(layer, (keys, values), trace, bias)
            table = layer.update(table, attend(queries, keys, values))
        return table, trace

    def on_still_table(self, table: Table) -> Callable[[Hidden], Hidden]:
        """`forward`'s new trace, for many loops on one table, whose own work is done once."""
        rows = []
        for layer in self.layers:
            queries, keys, values = layer.project(table)
            rows.append((layer, (keys, values)))
            table = layer.update(table, attend(queries, keys, values))
        bias = cache(partial(causal_bias, table.shape[1], window=self.window, like=table))

        def loop(trace: Hidden) -> Hidden:
            for layer, own in rows:
                trace = self._read(layer, own, trace, bias(trace.shape[2]))
            return trace

        return loop


BLOCKS: dict[str, Callable[[Any], Block]] = {"transformer": TransformerBlock}
