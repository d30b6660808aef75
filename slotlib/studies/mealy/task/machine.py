"""Machines as people type them: a row a line, such as `locked coin -> open click`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product

import numpy as np
import pandas as pd

from .traces import OUTPUTS, Names, Traces

MAX_ROWS, MAX_ACTIONS = 4_096, 1_024
COLUMNS = ("state", "input", "next", "output")
SEPARATOR = re.compile(r"""(?:-+>|=>|[\s,→/:|()\[\]"'\ufeff])+""")
Row = tuple[str, ...]


class MachineError(ValueError):
    def _render_traceback_(self) -> list[str]:
        return [f"MachineError: {self}"]


def _words(text: str) -> list[str]:
    return [word for word in SEPARATOR.split(unicodedata.normalize("NFC", text)) if word]


def _index(kind: str, name: str, known: tuple[str, ...], place: str = "") -> int:
    if name not in known:
        close = get_close_matches(name[:100], known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
        raise MachineError(f"{place}unknown {kind} {name[:60]!r}; {hint}")
    return known.index(name)


@dataclass(frozen=True)
class Machine:
    """Symbols are numbered in the order in which the table first names them."""

    rows: tuple[Row, ...]
    names: Names

    def trace(self, actions: str | Iterable[object], start: object = None) -> Traces:
        """Starts in the first row's state unless told."""
        names = self.names
        words = _words(actions if isinstance(actions, str) else " ".join(map(str, actions)))
        if len(words) == 1 and words[0] not in names.inputs and set(words[0]) <= set(names.inputs):
            words = list(words[0])  # `abba` or `0110`.
        if not 1 <= len(words) <= MAX_ACTIONS:
            raise MachineError(f"a trace takes 1 to {MAX_ACTIONS:,} inputs, not {len(words):,}")
        steps = [_index("input", w, names.inputs, f"step {k}: ") for k, w in enumerate(words, 1)]
        first = 0 if start is None else _index("start state", str(start), names.states)
        kinds = (names.states, names.inputs, names.states, names.outputs)
        rows = [
            [kind.index(word) for kind, word in zip(kinds, row, strict=True)] for row in self.rows
        ]
        return Traces(np.array([rows]), np.array([[first]]), np.array([[steps]]), names)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=COLUMNS)

    def __repr__(self) -> str:
        return "\n".join("{} {} -> {} {}".format(*row) for row in self.rows)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, border=0)


def _numbered_rows(text: str) -> Iterator[tuple[int, Row]]:
    header = list(COLUMNS)
    for number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0]
        # A spreadsheet may part its cells with semicolons; elsewhere they part rows.
        parts = [_words(part) for part in content.split(";")]
        for words in [_words(content.replace(";", " "))] if len(parts[0]) == 1 else parts:
            if set(COLUMNS) <= set(lowered := [word.lower() for word in words]):
                header = lowered
            elif len(words) == len(header):
                yield number, tuple(words[header.index(name)] for name in COLUMNS)
            elif words:
                form = "state input -> next output" if header == [*COLUMNS] else " ".join(header)
                raise MachineError(
                    f"line {number}: expected `{form[:80]}`, not {' '.join(words)[:60]!r}"
                )


def parse_machine(text: str) -> Machine:
    rows: dict[Row, Row] = {}
    for number, row in _numbered_rows(text):
        if rows.setdefault(row[:2], row) != row:
            raise MachineError(f"line {number}: state {row[0]!r} already has a row for {row[1]!r}")
        if len(rows) > MAX_ROWS:
            raise MachineError(f"the table has more than the limit of {MAX_ROWS:,} rows")
    if not rows:
        raise MachineError("the table has no rows; each is `state input -> next output`")
    states, inputs, following, outputs = (
        tuple(dict.fromkeys(column)) for column in zip(*rows.values(), strict=True)
    )
    for name in following:
        _index("state", name, states, "a row leads to the ")
    for state, symbol in product(states, inputs):
        if (state, symbol) not in rows:
            raise MachineError(f"the table has no row for state {state!r} and input {symbol!r}")
    if len(outputs) > OUTPUTS:
        raise MachineError(
            f"a machine has at most {OUTPUTS} outputs, and {outputs[2]!r} is a third"
        )
    return Machine(tuple(rows.values()), Names(states, inputs, outputs))
