"""Finds the state, the input, the next state and the output among a table's columns."""

import re
from collections.abc import Iterable, Iterator

from .sheet import filled
from .typed import Record, tidy

COLUMNS = ("state", "input", "next", "output")
Row = tuple[str, ...]
# In lower case, without spaces or punctuation. Of two in a header, the column's own name wins.
HEADINGS = {
    "state": "states from fromstate source sourcestate src current currentstate presentstate",
    "input": "inputs in inputsymbol symbol event trigger",
    "next": "nextstate newstate to tostate target targetstate destination dest dst",
    "output": "outputs out outputsymbol response",
}
# An action is a machine's input to some people, and its output to others.
ACTION = "action"


class MachineError(ValueError):
    def _render_traceback_(self) -> list[str]:
        return [f"MachineError: {self}"]


def _header(number: int, cells: list[str]) -> list[int] | None:
    """Where each of `COLUMNS` stands, if these cells name them all."""
    keys = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    places = []
    for name in COLUMNS:
        choices = [[name], HEADINGS[name].split(), [ACTION] * (name in ("input", "output"))]
        found = ([i for i, key in enumerate(keys) if key in choice] for choice in choices)
        places.append(next(filter(None, found), []))
    if not all(places) or places[1] == places[3]:
        return None
    for name, found_at in zip(COLUMNS, places, strict=True):
        if len(found_at) > 1:
            first, second = (cells[i] for i in found_at[:2])
            raise MachineError(
                f"line {number}: both {first!r} and {second!r} could be `{name}`; rename one"
            )
    return [found_at[0] for found_at in places]


def _row(number: int, cells: list[str], places: list[int]) -> Row:
    row = [cells[place] if place < len(cells) else "" for place in places]
    for name, cell in zip(COLUMNS, row, strict=True):
        if not tidy(cell):
            raise MachineError(f"line {number}: the `{name}` cell is empty")
        if len(cell.splitlines()) > 1:
            raise MachineError(f"line {number}: the `{name}` cell spans lines; close its quote")
    return tuple(map(tidy, row))


def typed_rows(records: Iterable[Record]) -> Iterator[tuple[int, Row]]:
    header, places = list(COLUMNS), list(range(len(COLUMNS)))
    for number, cells in records:
        if found := _header(number, cells):
            header, places = cells, found
        elif len(cells) == len(header):
            yield number, _row(number, cells, places)
        else:
            form = "state input -> next output" if header == [*COLUMNS] else " ".join(header)
            raise MachineError(
                f"line {number}: expected `{form[:80]}`, not {' '.join(cells)[:60]!r}"
            )


def sheet_rows(records: list[Record]) -> Iterator[tuple[int, Row]]:
    """Short lines above the table are its title. With no header, it has just the four columns."""
    first = next(i for i, (_, cells) in enumerate(records) if filled(cells) >= len(COLUMNS))
    used = sorted({i for _, cells in records[first:] for i, cell in enumerate(cells) if cell})
    places, width = used[: len(COLUMNS)], used[len(COLUMNS) - 1] + 1
    for number, cells in records[first:]:
        if found := _header(number, cells):
            places, width = found, len(cells)
        elif any(cells[width:]):
            raise MachineError(
                f"line {number} has {filled(cells)} cells; a header must name the columns "
                f"{', '.join(COLUMNS)} and any other, and a name with a separator needs quotes"
            )
        else:
            yield number, _row(number, cells, places)
