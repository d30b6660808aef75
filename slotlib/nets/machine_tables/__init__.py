"""A Mealy machine's table, as people type it or as a spreadsheet saves it."""

from .columns import COLUMNS, MachineError, Row
from .rows import index_of, normal_text, read_rows
from .typed import quoted, tidy, words_among

__all__ = [
    "COLUMNS",
    "MachineError",
    "Row",
    "index_of",
    "normal_text",
    "quoted",
    "read_rows",
    "tidy",
    "words_among",
]
