"""A decoder writes passages of its own, which stand in for the text that it was trained on."""

import torch
from jaxtyping import Int
from torch import Tensor

from .... import products
from ....nets.decoder import Decoder, Tokens


@torch.no_grad()
def write_passages(
    model: Decoder, openings: Int[Tensor, " row"], length: int, end: int, generator: torch.Generator
) -> Tokens:
    """Each opening and `length` more tokens, sampled at temperature 1.

    No passage ends early, and no token comes three times in a row: distilgpt2 would otherwise fill
    much of its text with empty lines.
    """
    rows, written = range(len(openings)), [openings[:, None]]
    cache = model.new_cache(len(rows), length)
    for place in range(length):
        at = model.cached_placement(cache, rows, [0] * len(rows), [place] * len(rows))
        state = model.final_norm(model.block(model.embed(written[-1], at.positions), at))
        logits = products.linear(state[:, 0], model.head)
        logits[:, end] = -torch.inf
        if place:
            logits.scatter_(
                1, torch.where(written[-1] == written[-2], written[-1], end), -torch.inf
            )
        # One random number a row, where `multinomial` would draw one for every word.
        totals = logits.softmax(-1).cumsum(-1)
        draws = 1 - torch.rand(len(rows), 1, generator=generator).to(totals)
        written.append(torch.searchsorted(totals, draws * totals[:, -1:]))
    return torch.cat(written, 1)
