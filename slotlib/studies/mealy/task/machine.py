"""A machine of the user's own, typed as `locked coin -> open click` or saved as a table."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....nets.machine_tables import (
    COLUMNS,
    MachineError,
    Row,
    index_of,
    normal_text,
    quoted,
    read_rows,
    tidy,
    words_among,
)
from .traces import OUTPUTS, Names, Traces

__all__ = ["COLUMNS", "Machine", "MachineError", "parse_machine"]
MAX_ROWS, MAX_ACTIONS = 4_096, 1_024


@dataclass(frozen=True)
class Machine:
    """Symbols are numbered in the order in which the table first names them."""

    rows: tuple[Row, ...]
    names: Names

    def trace(self, actions: str | Iterable[object], start: object = None) -> Traces:
        """Starts in the first row's state unless told."""
        names = self.names
        parts = [actions] if isinstance(actions, str) else actions
        words = [word for part in parts for word in words_among(normal_text(part), names.inputs)]
        if len(words) == 1 and words[0] not in names.inputs and set(words[0]) <= set(names.inputs):
            words = list(words[0])  # `abba` or `0110`.
        if not 1 <= len(words) <= MAX_ACTIONS:
            raise MachineError(f"a trace takes 1 to {MAX_ACTIONS:,} inputs, not {len(words):,}")
        steps = [index_of("input", w, names.inputs, f"step {k}: ") for k, w in enumerate(words, 1)]
        first = (
            0 if start is None else index_of("start state", tidy(normal_text(start)), names.states)
        )
        kinds = (names.states, names.inputs, names.states, names.outputs)
        rows = [
            [kind.index(word) for kind, word in zip(kinds, row, strict=True)] for row in self.rows
        ]
        return Traces(np.array([rows]), np.array([[first]]), np.array([[steps]]), names)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=COLUMNS)

    def __repr__(self) -> str:
        return "\n".join("{} {} -> {} {}".format(*map(quoted, row)) for row in self.rows)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, border=0)


def parse_machine(text: str) -> Machine:
    """Reads the text as a saved table, whose cells are whole names, or else as typed rows."""
    rows = read_rows(text, MAX_ROWS)
    states, inputs, _, outputs = (
        tuple(dict.fromkeys(column)) for column in zip(*rows, strict=True)
    )
    if len(outputs) > OUTPUTS:
        raise MachineError(
            f"a machine has at most {OUTPUTS} outputs, and {outputs[2]!r} is a third"
        )
    return Machine(rows, Names(states, inputs, outputs))
