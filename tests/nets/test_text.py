import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slotlib import BadInput
from slotlib.lab.files import content_hash
from slotlib.nets.corpora import PASSAGE_CHARACTERS, Corpus, passages, read_corpus
from slotlib.nets.windows import Windows

DOCUMENTS = [f"Document {number}.\nCafé." for number in range(40)]


def read(path):
    return read_corpus(str(path), content_hash(path))


@given(st.lists(st.integers(0, 60), unique=True, min_size=3))
def test_the_parts_share_no_document_and_lose_none(numbers):
    corpus = Corpus.of("some", "", [*map(str, numbers), *(f" {n}\n" for n in numbers)])
    parts = [corpus.part(split) for split in ("train", "validation", "test")]
    assert all(parts)
    assert sorted(int(text) for part in parts for text in part) == sorted(numbers)


@pytest.mark.parametrize("unit", ["A line.\n\n", "line\n", "word ", "字"])
def test_passages_lose_nothing(unit):
    cut = list(passages(unit * 20_000))
    assert "".join(cut) == unit * 20_000
    assert max(map(len, cut)) <= 2 * PASSAGE_CHARACTERS


def test_every_form_of_the_same_documents_is_one_corpus(tmp_path):
    folder, lines = tmp_path / "a folder", tmp_path / "all.jsonl"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "hidden.txt").write_text("hidden")
    (folder / "picture.png").write_bytes(b"\x89PNG")
    for number, text in enumerate(DOCUMENTS):
        encoded = text.replace("\n", "\r\n").encode("utf-16" if number % 2 else "utf-8-sig")
        (folder / f"{number}.TXT").write_bytes(encoded)
    lines.write_text("\n\n".join(json.dumps({"text": text}) for text in DOCUMENTS))
    assert read(folder).sha256 == read(lines).sha256 == Corpus.of("", "", DOCUMENTS).sha256
    (folder / "0.TXT").write_text("Edited.")
    assert "Edited." in read(folder).documents


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b" \n", "a.txt is empty"),
        ("a.txt", b"One line.", "too few documents"),
        ("a.txt", b"ok\n\xe9", "line 2: not UTF-8"),
        ("a.jsonl", b'{"text": "a"}\n{"text": 3}', "line 2: expected"),
    ],
)
def test_bad_text_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read(tmp_path / name)


def test_the_default_text_needs_no_download():
    assert sum(map(len, read_corpus("python-docstrings").documents)) > 1_000_000


@given(st.integers(0, 30), st.integers(1, 30))
def test_the_stream_does_not_depend_on_its_batches(first, count):
    windows = Windows(torch.arange(30), context=4)
    whole = windows.take(0, 63, seed=5)
    assert torch.equal(windows.take(first, count, seed=5), whole[first : first + count])
    for one_pass in whole.split(len(windows)):
        assert sorted(one_pass[:, 1:].flatten().tolist()) == list(range(1, 29))
