"""Splits typed text, such as `locked coin -> open click`, into rows and names."""

import re
from collections.abc import Iterable, Iterator

# A row's words or cells, with the number of its line.
Record = tuple[int, list[str]]
PUNCTUATION = r"""\s,→/:|()\[\]"'\ufeff"""
SEPARATOR = re.compile(rf"(?:-+>|=>|[{PUNCTUATION}])+")
QUOTED = r'"(?:[^"]|"")*"'


def words(text: str) -> list[str]:
    return [word for word in SEPARATOR.split(text) if word]


def tidy(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split())


def quoted(name: str) -> str:
    """A name as it must be typed in a row."""
    plain = words(name) == [name] and not set(name) & {";", "#"}
    return name if plain else '"{}"'.format(name.replace('"', '""'))


def words_among(text: str, known: Iterable[str]) -> list[str]:
    """Known names stay whole, the longest first, whatever spaces or punctuation they hold."""
    compound = sorted((name for name in known if words(name) != [name]), key=len, reverse=True)
    if not compound:
        return words(text)
    either = "|".join(map(re.escape, compound))
    parts = re.split(rf"(?<![^{PUNCTUATION}])({either})(?![^{PUNCTUATION}])", tidy(text))
    return [word for i, part in enumerate(parts) for word in ([part] if i % 2 else words(part))]


def _rows_of_line(line: str, quotes: bool) -> list[list[str]]:
    rows: list[list[str]] = [[]]
    for index, part in enumerate(re.split(f"({QUOTED}|[;#])" if quotes else "([;#])", line)):
        if index % 2 == 0:
            rows[-1] += words(part)
        elif part == "#":
            break
        elif part == ";":
            rows.append([])
        else:
            rows[-1].append(tidy(part[1:-1].replace('""', '"')))
    # After a single word, semicolons part the cells of one row.
    return [[word for row in rows for word in row]] if len(rows[0]) == 1 else rows


def typed_records(text: str, width: int) -> Iterator[Record]:
    for number, line in enumerate(text.splitlines(), 1):
        rows, unquoted = ([*filter(None, _rows_of_line(line, quotes))] for quotes in (True, False))
        # A spreadsheet quotes a whole typed row that stands in one cell.
        whole_rows = len(unquoted) > len(rows) or any(len(row) != width for row in rows)
        if whole_rows and all(len(row) == width for row in unquoted):
            rows = unquoted
        yield from ((number, row) for row in rows)
