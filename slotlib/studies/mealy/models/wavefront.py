"""A band's whole run, holding only the few vectors around its front."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Int

from ..task.traces import Traces
from .blocks import Hidden
from .looped import LoopedTransformer
from .schedules import Band

PIECE = 32


@dataclass(frozen=True)
class FrontAnswers:
    """Stands for the answers at every loop and position, and keeps only those that differ.

    `by_age` has each position's answer before the band reaches it, and after each loop in it.
    """

    by_age: Int[np.ndarray, "age machine trace step"]
    band: Band
    loops: int

    def __len__(self) -> int:
        return self.loops

    def __getitem__(self, index: int) -> Int[np.ndarray, "machine trace step"]:
        """After loop `index` + 1."""
        positions = np.arange(1, self.by_age.shape[-1] + 1)
        ages = range(1, self.loops + 1)[index] - positions + self.band.lead + 1
        chosen = ages.clip(0, self.band.width)[None, None, None]
        return np.take_along_axis(self.by_age, chosen, 0)[0]

    def __array__(self, *_: Any, **__: Any) -> Int[np.ndarray, "loop machine trace step"]:
        return np.stack([self[index] for index in range(self.loops)])


def _in_pieces(block: Callable[[Hidden], Hidden], read: Hidden, reach: int) -> Hidden:
    """A wide band as overlapping short traces, so that attention is linear in its width."""
    if (length := read.shape[2]) <= reach + PIECE:
        return block(read)
    pieces = F.pad(read, (0, 0, 0, (reach - length) % PIECE)).unfold(2, reach + PIECE, PIECE).mT
    new = block(pieces.flatten(1, 2)).reshape_as(pieces)
    return torch.cat([new[:, :, 0, :reach], new[:, :, :, reach:].flatten(2, 3)], 2)[:, :, :length]


@torch.inference_mode()
def follow(model: LoopedTransformer, traces: Traces, loops: int) -> FrontAnswers:
    band = model.band
    assert band is not None
    begun = model.begin(replace(traces, actions=traces.actions[..., :0]))
    inputs, hidden, oldest = begun.trace_input, begun.hidden, 0
    block = model.transformer_block.on_still_table(begun.table_input)
    untouched = int(model.answers(hidden[0, 0, 0]))
    by_age = np.full((band.width + 1, *traces.actions.shape), untouched, np.uint8)
    for loop in range(1, min(loops, traces.length + band.trail) + 1):
        read, first, end = band.span(loop, traces.length)
        actions = torch.as_tensor(traces.actions[..., oldest + inputs.shape[2] - 1 : end - 1])
        arriving = model.roles["action"](actions.to(inputs.device))
        inputs = torch.cat([inputs[:, :, read - oldest :], arriving], 2)
        hidden = F.pad(hidden[:, :, read - oldest :], (0, 0, 0, arriving.shape[2]))
        updated = _in_pieces(block, hidden + inputs, band.reach)[:, :, first - read :]
        hidden[:, :, first - read :], oldest = updated, read
        steps, answers = np.arange(first - 1, end - 1), model.answers(updated).movedim(-1, 0)
        by_age[loop - steps + band.lead, :, :, steps] = answers.cpu().numpy()
    return FrontAnswers(by_age, band, loops)
