"""A user's files of LAMBADA, PIQA, ARC-Easy and WikiText, as the documents that lm-eval expects."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..lab import BadInput, brief, short_hash
from . import text_files

Document = dict[str, Any]
ARTICLE = re.compile(r"(?m)^(?= ?= [^=\n].* = ?\r?$)")
QUESTION = '{"question": "...", "choices": ["...", "..."], "answer": 0}'


def _file(given: str | Path) -> Path:
    if not (path := Path(given).expanduser()).is_file():
        raise BadInput(f"{given} is not a file")
    return path


def hash_of(paths: Mapping[str, str]) -> str:
    files = {name: _file(path) for name, path in paths.items() if path}
    return short_hash({name: text_files.hash_of_files_read(file) for name, file in files.items()})


def with_hash(values: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Settings, with `tasks_hash` filled in for the files that `names` give."""
    files = {name: str(values[name]) for name in names if isinstance(values.get(name), str | Path)}
    if any(files.values()) and not values.get("tasks_hash"):
        return values | files | {"tasks_hash": hash_of(files)}
    return values


def _passages(path: Path, text: str) -> Iterator[Document]:
    records = text_files.holds_records(path)
    texts = text_files.record_texts(path, text) if records else map(str.strip, text.split("\n"))
    for number, passage in enumerate(filter(str.strip, texts), 1):
        before, _, word = passage.rstrip().rpartition(" ")
        if not before.strip():
            raise BadInput(f"{path}: passage {number} has no space before a last word")
        yield {"text": f"{before} {word}"}


def _articles(path: Path, text: str) -> Iterator[Document]:
    """An article starts at a line such as ` = Title = `, or is a record."""
    records = text_files.holds_records(path)
    pages = text_files.record_texts(path, text) if records else ARTICLE.split(text)
    return ({"page": page} for page in pages if page.strip())


def _question(record: Any, place: str) -> tuple[str, list[str], int]:
    named = {k.strip().lower(): v for k, v in record.items()} if isinstance(record, dict) else {}
    question, choices, answer = (named.get(key) for key in ("question", "choices", "answer"))
    texts = [question, *choices] if isinstance(choices, list) else []
    if len(texts) < 3 or not all(isinstance(text, str) and text.strip() for text in texts):
        raise BadInput(f"{place}: expected {QUESTION}, not {brief(record, 100)}")
    places = [str(number) for number in range(len(texts) - 1)]
    if (written := str(answer).strip().removesuffix(".0")) not in places:
        most = places[-1]
        raise BadInput(
            f"{place}: its answer must be a number from 0 to {most}, not {brief(answer)}"
        )
    question, *choices = (text_files.require_text(str(text), place) for text in texts)
    return question, choices, int(written)


def _questions(path: Path, text: str) -> Iterator[tuple[str, list[str], int]]:
    for place, value in text_files.json_values(path, text, f"expected {QUESTION}"):
        if not isinstance(value, list):
            yield _question(value, place)
        for number, record in enumerate(value if isinstance(value, list) else (), 1):
            yield _question(record, f"{place}, record {number}")


def _piqa(path: Path, text: str) -> Iterator[Document]:
    for number, (question, choices, answer) in enumerate(_questions(path, text), 1):
        if len(choices) != 2:
            raise BadInput(
                f"{path}: question {number} has {len(choices)} choices, and PIQA has two"
            )
        yield {"goal": question, "sol1": choices[0], "sol2": choices[1], "label": answer}


def _arc(path: Path, text: str) -> Iterator[Document]:
    for question, choices, answer in _questions(path, text):
        labelled = {"text": choices, "label": [*map(str, range(len(choices)))]}
        yield {"question": question, "choices": labelled, "answerKey": str(answer)}


READERS: dict[str, Callable[[Path, str], Iterator[Document]]] = {
    "lambada": _passages,
    "piqa": _piqa,
    "arc_easy": _arc,
    "wikitext": _articles,
}


def read_all(
    paths: Mapping[str, str | Path], examples: int | None = None, articles: int | None = None
) -> dict[str, list[Document]]:
    """Each whole file is checked, and then its first `examples` or `articles` are taken."""
    found = {}
    for name, given in paths.items():
        ((path, text),) = text_files.read_files(_file(given))
        if not (documents := [*READERS[name](path, text)]):
            raise BadInput(f"{given} holds nothing to score")
        found[name] = documents[: articles if name == "wikitext" else examples]
    return found
