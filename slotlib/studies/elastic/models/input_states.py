"""Remembers what a frozen input block makes of each window, so that it runs once for each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from ....nets.decoder import Hidden, Tokens

MOST_BYTES = 2**30


@dataclass
class InputStates:
    known: dict[bytes, Hidden] = field(default_factory=dict)
    size: int = 0

    @property
    def is_full(self) -> bool:
        return self.size >= MOST_BYTES

    def of(self, tokens: Tokens, input_block: Callable[[Tokens], Hidden]) -> Hidden:
        """A window is computed alone and in full precision, so its bits never depend on history."""
        states = []
        for window in tokens.split(1):
            if (state := self.known.get(key := window.numpy().tobytes())) is None:
                with torch.no_grad(), torch.autocast("cpu", enabled=False):
                    state = input_block(window)
                if not self.is_full:
                    self.known[key], self.size = state, self.size + state.nbytes
            states.append(state)
        return torch.cat(states)
