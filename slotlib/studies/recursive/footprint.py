"""How much memory each phase of a run takes, in numbers of four bytes, and what would lower it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch

from ...nets.decoder import Decoder
from .models.folded import Folded, RelaxedLinear

if TYPE_CHECKING:
    from .config import RecursiveSettings

TOKENS_AT_ONCE = 512  # In scoring.
Need = tuple[float, str]


def training_need(s: "RecursiveSettings", model: Folded, beside: int) -> Need:
    """`beside` counts the numbers of another model that is held meanwhile, such as a teacher."""
    shape, weights = model.source_shape, model.parameter_counts()["parameters"]
    words = min(shape.vocabulary, s.frequent_words + s.sampled_words)
    ranks = sum(part.rank for part in model.modules() if isinstance(part, RelaxedLinear))
    token = shape.layers * (20 * shape.width + 3 * shape.mlp_width)
    token += s.loops * (4 * words + ranks)
    # With a prefix, every row has its own copy of it, and every layer keeps a mask.
    mask = s.context * (s.context + s.prefix) if s.prefix else 0
    row = s.context * token + 2 * shape.layers * s.prefix * shape.width
    step = s.batch_size * row + shape.layers * mask
    return 5 * weights + beside + step, "lower batch_size, context, rank or prefix"


def needs(s: "RecursiveSettings", model: Folded) -> Iterator[Need]:
    shape, weights = model.source_shape, model.parameter_counts()["parameters"]
    with torch.device("meta"):
        source = sum(each.numel() for each in Decoder(shape).parameters())
    yield 2 * source + weights, "take a smaller model"
    yield training_need(s, model, source if s.distill != "none" else 0)

    if s.writes_its_text:
        yield source + 8 * s.sample_windows * s.context, "lower sample_windows"

    if s.reads_text:
        states = s.context * (shape.layers * shape.width + 3 * shape.mlp_width)
        moments = (3 * shape.layers + 20) * shape.mlp_width**2
        yield s.calibration_windows * states + moments, "lower calibration_windows"

    scored = s.most_scored_tokens() * (6 + 10 * s.loops)
    logits = 2 * max(TOKENS_AT_ONCE, s.context) * shape.vocabulary
    yield 2 * weights + logits + scored, "lower eval_windows or context"
