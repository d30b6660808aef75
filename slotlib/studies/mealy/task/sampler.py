"""Random machines with random names and row order, split so that no test machine is trained on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Int, UInt64

from .traces import INPUT, NEXT, OUTPUT, OUTPUTS, STATE, Traces

Split = Literal["train", "validation", "test"]
BUCKETS = 8
SPLIT_BUCKETS = {"train": range(2, BUCKETS), "validation": [1], "test": [0]}


def _scramble(values: UInt64[np.ndarray, "*axes"]) -> UInt64[np.ndarray, "*axes"]:
    values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93)
    return values ^ (values >> np.uint64(29))


def structure_hash(rows: Int[np.ndarray, "machine row 4"]) -> UInt64[np.ndarray, " machine"]:
    """The same for every renaming and row order of a machine.

    There are only some 175,000 machines of 4 states and 2 inputs apart from their names, so a
    split by chance would put renamed copies of test machines into training.
    """
    relations = [(STATE, STATE), (INPUT, INPUT), (NEXT, STATE), (NEXT, NEXT), (OUTPUT, OUTPUT)]
    links = sum(
        (rows[:, :, None, own] == rows[:, None, :, other]) << bit
        for bit, (own, other) in enumerate(relations)
    )
    kinds = _scramble(np.arange(1 << len(relations), dtype=np.uint64))[links]
    colours = np.ones(rows.shape[:2], np.uint64)
    for _ in range(3):
        colours = _scramble(colours + (kinds @ colours[..., None])[..., 0])
    return _scramble(colours.sum(1))


@dataclass(frozen=True)
class Sampler:
    """In a `permutation` machine each input permutes the states, so no start is ever forgotten."""

    state_names: int = 8
    input_names: int = 4
    permutation: bool = False
    split: Split = "train"

    def _any_machines(
        self, rng: np.random.Generator, count: int, states: int, inputs: int
    ) -> Int[np.ndarray, "machine row 4"]:
        def shuffled(*shape: int) -> Int[np.ndarray, "*axes"]:
            return rng.random((count, *shape)).argsort(-1)

        size = states * inputs
        targets = shuffled(inputs, states) if self.permutation else None
        following = rng.integers(states, size=(count, size)) if targets is None else targets
        machine, (symbol, state) = np.arange(count)[:, None], np.divmod(np.arange(size), states)
        state_names, input_names = shuffled(self.state_names), shuffled(self.input_names)
        columns = [
            state_names[machine, state],
            input_names[machine, symbol],
            state_names[machine, following.reshape(count, size)],
            rng.integers(OUTPUTS, size=(count, size)),
        ]
        return np.stack(columns, -1)[machine, shuffled(size)]

    def machines(
        self, rng: np.random.Generator, count: int, states: int, inputs: int
    ) -> Int[np.ndarray, "machine row 4"]:
        found = np.empty((0, states * inputs, 4), np.int64)
        while len(found) < count:
            rows = self._any_machines(rng, 2 * count, states, inputs)
            wanted = np.isin(structure_hash(rows) % BUCKETS, SPLIT_BUCKETS[self.split])
            found = np.concatenate([found, rows[wanted]])
        return found[:count]


def random_traces(
    rng: np.random.Generator, rows: Int[np.ndarray, "machine row 4"], count: int, length: int
) -> Traces:
    # A table is complete, so a random row holds a uniform state and a uniform input.
    machine = np.arange(len(rows))[:, None, None]
    drawn = rows[machine, rng.integers(rows.shape[1], size=(len(rows), count, length + 1))]
    return Traces(rows, drawn[:, :, 0, STATE], drawn[:, :, 1:, INPUT])
