"""From text to rows of `state, input, next, output`, or to one message about the first fault."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from itertools import product

from .columns import COLUMNS, MachineError, Row, sheet_rows, typed_rows
from .sheet import sheet_records
from .typed import typed_records


def normal_text(value: object) -> str:
    return unicodedata.normalize("NFC", str(value))


def index_of(kind: str, name: str, known: tuple[str, ...], place: str = "") -> int:
    if name not in known:
        close = get_close_matches(name[:100], known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
        raise MachineError(f"{place}unknown {kind} {name[:60]!r}; {hint}")
    return known.index(name)


def _complete(
    numbered: Iterable[tuple[int, Row]], most_rows: int, repeats: bool
) -> tuple[Row, ...]:
    rows: dict[Row, Row] = {}
    for number, row in numbered:
        if row[:2] in rows and not (repeats and rows[row[:2]] == row):
            raise MachineError(f"line {number}: state {row[0]!r} already has a row for {row[1]!r}")
        rows[row[:2]] = row
        if len(rows) > most_rows:
            raise MachineError(f"the table has more than the limit of {most_rows:,} rows")
    if not rows:
        raise MachineError("the table has no rows; each is `state input -> next output`")
    states, inputs, following, _ = (
        tuple(dict.fromkeys(column)) for column in zip(*rows.values(), strict=True)
    )
    top, *rest = rows.values()
    if rest and not set(top) & {name for row in rest for name in row} and top[2] != top[0]:
        raise MachineError(
            f"if {' '.join(top)[:60]!r} is a header, name its columns {', '.join(COLUMNS)}"
        )
    for name in following:
        index_of("state", name, states, "a row leads to the ")
    for state, symbol in product(states, inputs):
        if (state, symbol) not in rows:
            # One misspelt name makes a new state or input, and is seen best beside the others.
            raise MachineError(
                f"the table has no row for state {state!r} and input {symbol!r}; its states are "
                f"{', '.join(states)[:200]}, and its inputs {', '.join(inputs)[:200]}"
            )
    return tuple(rows.values())


def read_rows(text: str, most_rows: int, repeats: bool = True) -> tuple[Row, ...]:
    """Reads the text as a saved table, whose cells are whole names, or else as typed rows.

    Every state has a row for every input. With `repeats`, the very same row may stand twice.
    """
    complete = partial(_complete, most_rows=most_rows, repeats=repeats)
    text = normal_text(text).removeprefix("\ufeff")
    if "\0" in text:
        raise MachineError("the table holds NUL characters, as UTF-16 does; save it as UTF-8")
    typed = typed_rows(typed_records(text, len(COLUMNS)))
    if not (records := sheet_records(text, len(COLUMNS))):
        return complete(typed)
    try:
        return complete(sheet_rows(records))
    except MachineError:
        # Typed rows may hold commas and semicolons too, and only they hold arrows.
        if any(arrow in text for arrow in ("->", "=>", "→")):
            return complete(typed)
        with suppress(MachineError):
            return complete(typed)
        raise
