"""Ordinary sequence models, for the controls. A layer maps (batch, length, width) to the same."""

from collections.abc import Callable
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional as F

HEADS, CHUNK = 4, 64
Vectors = Float[Tensor, "batch length width"]
Heads = Float[Tensor, "batch heads length head_width"]


def _heads(projected: Float[Tensor, "batch length 3*width"]) -> tuple[Heads, ...]:
    return projected.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()


class Lstm(nn.Module):
    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.cell = nn.LSTM(settings.width, settings.width, batch_first=True)

    def forward(self, vectors: Vectors) -> Vectors:
        return self.cell(vectors)[0]


class Attention(nn.Module):
    """Causal, with rotary positions."""

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.into = nn.Linear(settings.width, 3 * settings.width)
        self.out = nn.Linear(settings.width, settings.width)

    def forward(self, vectors: Vectors) -> Vectors:
        queries, keys, values = _heads(self.into(vectors))
        length, half = queries.shape[2], queries.shape[3] // 2
        angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(half) / half)

        def turned(heads: Heads) -> Heads:
            x, y = heads.chunk(2, -1)
            cos, sin = angles.cos(), angles.sin()
            return torch.cat([x * cos - y * sin, x * sin + y * cos], -1)

        mixed = F.scaled_dot_product_attention(
            turned(queries), turned(keys), values, is_causal=True
        )
        return self.out(mixed.transpose(1, 2).flatten(2))


def delta_rule(
    queries: Heads, keys: Heads, values: Heads, rates: Float[Tensor, "batch heads length 1"]
) -> Heads:
    """S ← S + rate · k (v - kᵀS), read as qᵀS. A chunk takes one triangular solve."""
    memory, parts = keys.new_zeros(*keys.shape[:2], keys.shape[3], values.shape[3]), []
    for q, k, v, rate in zip(
        *(x.split(CHUNK, 2) for x in (queries, keys, values, rates)), strict=True
    ):
        corrections = torch.linalg.solve_triangular(
            rate * (k @ k.mT), rate * (v - k @ memory), upper=False, unitriangular=True
        )
        parts.append(q @ memory + (q @ k.mT).tril() @ corrections)
        memory = memory + k.mT @ corrections
    return torch.cat(parts, 2)


class DeltaNet(nn.Module):
    """Rates run from 0 to 2, so that a step's eigenvalues run from 1 to -1."""

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.into = nn.Linear(settings.width, 3 * settings.width)
        self.rate = nn.Linear(settings.width, HEADS)
        self.norm = nn.RMSNorm(settings.width // HEADS)
        self.out = nn.Linear(settings.width, settings.width)

    def forward(self, vectors: Vectors) -> Vectors:
        queries, keys, values = _heads(F.silu(self.into(vectors)))
        rates = 2 * self.rate(vectors).sigmoid().mT[..., None]
        read = delta_rule(F.normalize(queries, dim=-1), F.normalize(keys, dim=-1), values, rates)
        return self.out(self.norm(read).transpose(1, 2).flatten(2))


LAYERS = {"lstm": Lstm, "transformer": Attention, "deltanet": DeltaNet}


class SequenceModel(nn.Module):
    """Residual blocks of a layer and an MLP. A position's vector sums its tokens' embeddings."""

    def __init__(
        self, layer: Callable[[], nn.Module], tokens: int, outputs: int, width: int, depth: int
    ) -> None:
        super().__init__()

        def mlp() -> nn.Module:
            return nn.Sequential(
                nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
            )

        self.embedding = nn.Embedding(tokens, width)
        self.branches = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), make())
            for _ in range(depth)
            for make in (layer, mlp)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def forward(
        self, tokens: Int[Tensor, "batch length fields"]
    ) -> Float[Tensor, "batch length outputs"]:
        vectors = self.embedding(tokens).sum(2)
        for branch in self.branches:
            vectors = vectors + branch(vectors)
        return self.head(vectors)
