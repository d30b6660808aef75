"""Traces in an SQLite file, retrieved by BM25 over their tasks."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from ...lab import BadInput, optional
from ...lab.files import FORMAT_VERSION, require_format, write_text
from .indexes import Growing, Index, Rebuilt
from .trace import Trace
from .trace_file import read_traces
from .words import words

APPLICATION_ID = int.from_bytes(b"slot")
WAIT_SECONDS = 60.0
# Past this many traces, the index grows and is no longer rebuilt.
MOST_REBUILT = 1_000
FIRST_CANDIDATES, WIDENING = 256, 8
SCHEMA = "CREATE TABLE traces (id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT, trace TEXT)"
NEWER = (
    "SELECT id, task, json_extract(trace, '$.reward', '$.metadata') FROM traces "
    "WHERE id > ? ORDER BY id"
)


def _passes(trace: Trace, like: Trace) -> bool:
    earned = like.reward is None or (trace.reward is not None and trace.reward >= like.reward)
    return earned and like.metadata.items() <= trace.metadata.items()


class Bank:
    """With no `path` it lives in memory. Several processes may share a file.

    Each change is one transaction, so a kill leaves all of it or none. With `rebuilds`, a search
    after any change builds the index again, so that rankings never depend on a bank's history.
    """

    def __init__(self, path: str | Path | None = None, rebuilds: bool = False) -> None:
        optional("bm25s", "agent")
        self.path, self._rebuilds = path and Path(path).expanduser(), rebuilds
        self._version: tuple[int, int] | None = None
        self._index: Index = Rebuilt({})
        self._newest_indexed = 0
        with self._faults():
            # A full path is never taken for one of SQLite's special names.
            name = self.path.absolute() if self.path else ":memory:"
            self._file = sqlite3.connect(name, WAIT_SECONDS, isolation_level=None)
        if self._is_blank():
            with self._transaction("IMMEDIATE"):
                if self._is_blank():
                    self._file.execute(SCHEMA)
                    self._file.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    self._file.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise BadInput(f"{path} is a database, but no memory bank")
        require_format(self._one("PRAGMA user_version"), path)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise BadInput(f"the bank {self.path or 'in memory'} cannot be used: {error}") from None

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[None]:
        with self._faults(), self._file:
            self._file.execute(f"BEGIN {kind}")
            yield

    def _one(self, query: str, *values: object) -> Any:
        with self._faults():
            return self._file.execute(query, values).fetchone()[0]

    def _is_blank(self) -> bool:
        return not self._one("SELECT count(*) FROM sqlite_master")

    def __len__(self) -> int:
        return self._one("SELECT count(*) FROM traces")

    def __iter__(self) -> Iterator[Trace]:
        """Oldest first."""
        with self._faults():
            rows = self._file.execute("SELECT trace FROM traces ORDER BY id").fetchall()
        return (Trace.model_validate_json(text) for (text,) in rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        self._index = Rebuilt({})

    def add(self, *traces: Trace) -> None:
        self.change(traces, ())

    def change(self, added: Iterable[Trace], removed: Iterable[int]) -> None:
        """`removed` holds numbers from `ranked`."""
        rows = [(trace.task, trace.model_dump_json(exclude_defaults=True)) for trace in added]
        with self._transaction("IMMEDIATE"):
            self._file.executemany("DELETE FROM traces WHERE id = ?", [(n,) for n in removed])
            self._file.executemany("INSERT INTO traces (task, trace) VALUES (?, ?)", rows)

    def remove(self, *traces: Trace) -> int:
        """Removes every trace that equals one of these. Returns how many there were."""
        tasks, unwanted = json.dumps([trace.task for trace in traces]), set(traces)
        query = "SELECT id, trace FROM traces WHERE task IN (SELECT value FROM json_each(?))"
        with self._transaction("IMMEDIATE"):
            rows = self._file.execute(query, [tasks]).fetchall()
            numbers = [(n,) for n, text in rows if Trace.model_validate_json(text) in unwanted]
            self._file.executemany("DELETE FROM traces WHERE id = ?", numbers)
        return len(numbers)

    def _refresh(self) -> None:
        """A growing index hears of a removal only when a search meets it."""
        version = self._one("PRAGMA data_version"), self._file.total_changes
        if version == self._version:
            return
        rows = self._file.execute(NEWER, [self._newest_indexed]).fetchall()
        if not self._newest_indexed and (self._rebuilds or len(rows) <= MOST_REBUILT):
            self._index = Rebuilt({number: task for number, task, _ in rows})
        elif rows:
            growing = self._index if self._newest_indexed else Growing()
            assert isinstance(growing, Growing)
            # Left unfinished, as by Ctrl-C, it starts afresh.
            self._index, self._newest_indexed = growing, 0
            growing.change(rows)
            self._newest_indexed = rows[-1][0]
        self._version = version

    def _matches(self, asked: list[str], like: Trace) -> Iterator[tuple[int, str | None]]:
        """Each match's number and JSON, best first. One that has been removed has none."""
        count, seen, whole = FIRST_CANDIDATES, set[int](), False
        while not whole:
            numbers, whole = self._index.best(asked, count, like)
            for number in (number for number in numbers if number not in seen):
                row = self._file.execute("SELECT trace FROM traces WHERE id = ?", [number])
                yield number, (row.fetchone() or [None])[0]
            count, seen = count * WIDENING, seen.union(numbers)

    def ranked(
        self,
        task: str,
        count: int,
        min_reward: float | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> dict[int, Trace]:
        """`search`, with each trace's number."""
        if count < 0:
            raise BadInput(f"the number of traces must be at least 0, not {count}")
        like = Trace.parse({"task": "any", "reward": min_reward, "metadata": where or {}})
        asked, found, removed = words(task), dict[int, Trace](), list[int]()
        with self._transaction():
            # Reading a table takes the lock that keeps other writers out until the end.
            self._is_blank()
            self._refresh()
            for number, text in self._matches(asked, like) if count and asked else ():
                if text is None:
                    removed.append(number)
                elif _passes(trace := Trace.model_validate_json(text), like):
                    found[number] = trace
                if len(found) >= count:
                    break
        if removed and isinstance(self._index, Growing):
            self._index.change((), removed)
        return found

    def search(
        self,
        task: str,
        count: int = 3,
        *,
        min_reward: float | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> list[Trace]:
        """The best matches that share a word with `task`. Of equal ones, the newest come first.

        Only traces with at least `min_reward`, and with all of `where` in their metadata, count.
        """
        return list(self.ranked(task, count, min_reward, where).values())

    def export_jsonl(self, path: str | Path) -> None:
        target = Path(path).expanduser()
        if self.path and target.exists() and target.samefile(self.path):
            raise BadInput(f"{path} is the bank itself; export to another file")
        rows = ({"format": FORMAT_VERSION} | t.model_dump(exclude_defaults=True) for t in self)
        write_text(target, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def import_jsonl(self, path: str | Path) -> int:
        """Adds every trace, or none if one is bad. Returns how many."""
        traces = read_traces(Path(path).expanduser())
        self.change(traces, ())
        return len(traces)
