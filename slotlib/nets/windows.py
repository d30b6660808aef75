"""Documents as windows of tokens, in an order that depends only on a seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

DOCUMENTS_AT_ONCE = 16


@dataclass(frozen=True)
class Windows:
    """Each window has `context` inputs and one more token, which starts the next window."""

    tokens: Int[Tensor, " token"]
    context: int

    @classmethod
    def of(cls, documents: Sequence[str], tokenizer: Any, context: int) -> "Windows":
        parts = []
        for first in range(0, len(documents), DOCUMENTS_AT_ONCE):
            some = list(documents[first : first + DOCUMENTS_AT_ONCE])
            encoded = tokenizer(some, add_special_tokens=False, verbose=False).input_ids
            parts += [torch.tensor([*ids, tokenizer.eos_token_id]) for ids in encoded]
        return cls(torch.cat(parts), context)

    def __len__(self) -> int:
        return (len(self.tokens) - 1) // self.context

    def take(self, first: int, count: int, seed: int) -> Int[Tensor, "window token"]:
        """From an endless stream that shuffles the windows anew for each pass."""
        passes, places = np.divmod(np.arange(first, first + count), len(self))
        chosen = [
            np.random.default_rng([seed, number]).permutation(len(self))[places[passes == number]]
            for number in np.unique(passes)
        ]
        every = self.tokens.unfold(0, self.context + 1, self.context)
        return every[torch.from_numpy(np.concatenate(chosen))]

    def by_frequency(self, vocabulary: int) -> Int[Tensor, " word"]:
        return self.tokens.bincount(minlength=vocabulary).argsort(descending=True, stable=True)
