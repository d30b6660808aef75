"""Splits a table that a spreadsheet or a script saved into rows and cells."""

import csv
import io
import re
from contextlib import suppress

from .typed import QUOTED, Record

DELIMITERS = ",;\t|"
# `#` alone heads a column of row numbers, and `key #1` is a name.
QUOTED_OR_COMMENT = re.compile(rf"({QUOTED})|^ *#(?![{DELIMITERS}]).*|[ \t]#(?!\d).*", re.MULTILINE)
# Markdown's line under a header, and its fence around a block.
MARKUP = re.compile(r":?-{3,}:?|```\w*")


def filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _cell(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch("'[^']+'", text) else text


def _records(text: str, delimiter: str) -> list[Record]:
    # A typed row may end in a comma or a semicolon that belongs to no cell.
    stray = ",;".replace(delimiter, "")
    text = re.sub(rf"[{stray}]+ *(?=[\r\n]|$)", "", text)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    records, number = [], 1
    for row in reader:
        cells = [_cell(cell) for cell in row]
        if not all(MARKUP.fullmatch(cell) for cell in cells if cell):
            records.append((number, cells))
        number = reader.line_num + 1
    return records


def sheet_records(text: str, width: int) -> list[Record]:
    """By the delimiter that gives the most rows of `width` cells or more; none if none does."""
    text = QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", text)
    best: list[Record] = []
    most = 0
    for delimiter in DELIMITERS:
        with suppress(csv.Error):  # A cell too long to be a name.
            records = _records(text, delimiter)
            if (count := sum(filled(cells) >= width for _, cells in records)) > most:
                best, most = records, count
    return best
