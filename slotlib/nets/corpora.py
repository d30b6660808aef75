"""Real text as documents: a named corpus, or a user's file or folder."""

import gzip
import hashlib
import inspect
import json
import os
import re
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from ..lab.errors import BadInput, unknown_name
from ..lab.files import content_hash, read_bytes, read_user_text, visible_files

Split = Literal["train", "validation", "test"]
SUFFIXES = (".txt", ".md", ".rst", ".jsonl")
MAX_BYTES = 2**30
PASSAGE_CHARACTERS, SHORTEST_DOCSTRING = 4_000, 80
HELD_OUT_SHARE = 0.05
DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
PYTHON_LICENCE = "Python Software Foundation License, by Python's authors"


@dataclass(frozen=True)
class Corpus:
    """Distinct documents in the order of their hashes, so that no file's name decides its split."""

    name: str
    licence: str
    documents: tuple[str, ...]
    sha256: str

    @classmethod
    def of(cls, name: str, licence: str, documents: Iterable[str]) -> "Corpus":
        texts = {text.strip() for text in documents} - {""}
        hashed = sorted((hashlib.sha256(t.encode("utf-8", "replace")).digest(), t) for t in texts)
        if not hashed:
            kinds = ", ".join(SUFFIXES)
            raise BadInput(f"the corpus {name} is empty; a folder is searched for {kinds} files")
        if len(hashed) < 3:
            raise BadInput(
                f"the corpus {name} has too few documents to hold some out: {len(hashed)}, of at "
                f"least 3. A single file is cut into passages of {PASSAGE_CHARACTERS:,} characters"
            )
        whole = hashlib.sha256(b"".join(digest for digest, _ in hashed)).hexdigest()
        return cls(name, licence, tuple(text for _, text in hashed), whole)

    def part(self, split: Split) -> tuple[str, ...]:
        held = max(1, round(HELD_OUT_SHARE * len(self.documents)))
        places = {"test": (0, held), "validation": (held, 2 * held), "train": (2 * held, None)}
        return self.documents[slice(*places[split])]

    def facts(self) -> dict[str, object]:
        described = {"name": self.name, "licence": self.licence, "sha256": self.sha256}
        return described | {"documents": len(self.documents)}


def passages(text: str) -> Iterator[str]:
    """Cuts at a blank line, or else at the end of a line or a word."""
    size, start = PASSAGE_CHARACTERS, 0
    while start < len(text):
        breaks = (text.find(mark, start + size, start + 2 * size) for mark in ("\n\n", "\n", " "))
        end = next((place for place in breaks if place >= 0), start + 2 * size)
        yield text[start:end]
        start = end


def _json_lines(path: Path, text: str) -> Iterator[str]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield str.strip(json.loads(line)["text"])
            except (ValueError, KeyError, TypeError):
                raise BadInput(f'{path}, line {number}: expected {{"text": "..."}}') from None


def _own_documents(root: Path) -> Iterator[str]:
    files = [f for f in visible_files(root) if f == root or f.suffix.lower() in SUFFIXES]
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise BadInput(f"{root} holds more than the limit of {MAX_BYTES:,} bytes of text")
    for file in files:
        text = read_user_text(file, MAX_BYTES)
        if file.suffix.lower() == ".jsonl":
            yield from _json_lines(file, text)
        else:
            yield from passages(text) if len(files) == 1 else [text]


def _standard_library() -> Iterator[str]:
    root = Path(sysconfig.get_path("stdlib"))
    others = ("site-packages", "dist-packages", "test", "pydoc_data", "encodings")
    for entry in root.iterdir():
        for file in visible_files(entry) if entry.name not in others else ():
            if file.suffix == ".py" and not {"tests", "idle_test"} & set(file.parts):
                yield read_bytes(file).decode("utf-8", "replace")


def _docstrings() -> Iterator[str]:
    for source in _standard_library():
        texts = map(inspect.cleandoc, DOCSTRING.findall(source))
        yield "\n\n".join(text for text in texts if len(text) >= SHORTEST_DOCSTRING)


def _from_debian(package: str, place: str) -> Path:
    if not (path := Path("/usr/share", place)).exists():
        raise BadInput(f"this corpus comes from a Debian package: apt-get install {package}")
    return path


def _dictionary() -> Iterator[str]:
    packed = read_bytes(_from_debian("dict-gcide", "dictd/gcide.dict.dz"))
    return passages(gzip.decompress(packed).decode("utf-8", "replace"))


NAMED: dict[str, tuple[str, Callable[[], Iterable[str]]]] = {
    "python-docstrings": (PYTHON_LICENCE, _docstrings),
    "python-code": (PYTHON_LICENCE, lambda: (DOCSTRING.sub("", s) for s in _standard_library())),
    "python-manual": (
        PYTHON_LICENCE,
        lambda: _own_documents(_from_debian("python3.11-doc", "doc/python3.11/html/_sources")),
    ),
    "gcide": ("GPL, by the authors of the GNU Collaborative International Dictionary", _dictionary),
}


def with_hashes(values: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Settings, with `NAME_hash` filled in for each of `names` that is a user's file or folder."""
    for name in names:
        given = values.get(name)
        if not isinstance(given, str | Path) or given in NAMED:
            continue
        path = os.path.expanduser(given)
        values = values | {name: path}
        if os.path.exists(path) and not values.get(f"{name}_hash"):
            # A worker may stand in another folder.
            values |= {name: os.path.abspath(path), f"{name}_hash": content_hash(Path(path))}
    return values


@lru_cache(maxsize=4)
def read_corpus(source: str, digest: str = "") -> Corpus:
    """`digest` tells a user's files from their earlier selves."""
    if source in NAMED:
        return Corpus.of(source, NAMED[source][0], NAMED[source][1]())
    if not (path := Path(source)).exists():
        raise BadInput(unknown_name("corpus", source, NAMED) + ", or give a file or a folder")
    return Corpus.of(path.name, "the user's own", _own_documents(path))
