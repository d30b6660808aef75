import math
import sqlite3
import subprocess
import sys
from collections import Counter

import pytest
from helpers import ROOT, wait_for
from hypothesis import given
from hypothesis import strategies as st

from slotlib import BadInput
from slotlib.studies.memory import Bank, Trace

WRITER = """
import sys
from slotlib.studies.memory import Bank, Trace
with Bank(sys.argv[1]) as bank:
    for batch in range(int(sys.argv[3])):
        bank.add(*[Trace(task=f"{sys.argv[2]} {batch}")] * 10)
"""
WHOLE = Trace(task='é "a"\u2028b', opening="x\ny", steps=[("go", "'); --")], succeeded=False)
texts = st.lists(st.sampled_from("abcde"), min_size=1, max_size=5)


def bank_of(*tasks):
    bank = Bank()
    bank.add(*(Trace(task=task, note=str(number)) for number, task in enumerate(tasks)))
    return bank


def plain_bm25(documents, query):
    mean, holding = sum(map(len, documents)) / len(documents), Counter()
    for document in documents:
        holding.update(set(document))
    return [
        sum(
            math.log(1 + (len(documents) - holding[word] + 0.5) / (holding[word] + 0.5))
            * (count := document.count(word))
            / (count + 1.5 * (0.25 + 0.75 * len(document) / mean))
            for word in query
        )
        for document in documents
    ]


def test_small_and_empty_banks_answer():
    assert [trace.task for trace in bank_of("a b c", "a b d").search("a b d")] == ["a b d", "a b c"]
    assert bank_of().search("a") == bank_of("a").search("?") == bank_of("?").search("a") == []
    assert [trace.note for trace in bank_of("a", "a", "a").search("A", 2)] == ["2", "1"]


@given(st.lists(texts, min_size=1, max_size=8), texts, st.integers(0, 9))
def test_retrieval_is_bm25(documents, query, count):
    scores = plain_bm25(documents, query)
    found = bank_of(*map(" ".join, documents)).search(" ".join(query), count)
    best = sorted(filter(None, scores), reverse=True)[:count]
    assert [scores[int(trace.note)] for trace in found] == pytest.approx(best, rel=1e-5)


def test_an_export_imports_whole(tmp_path):
    with Bank(tmp_path / ":memory:") as first, Bank() as second:
        first.add(WHOLE, Trace(task="b", note="n"))
        first.export_jsonl(tmp_path / "out.jsonl")
        assert second.import_jsonl(tmp_path / "out.jsonl") == 2
        assert list(second) == list(first) == [WHOLE, Trace(task="b", note="n")]
        with pytest.raises(BadInput, match="the bank itself"):
            first.export_jsonl(tmp_path / ":memory:")


def test_format_1_opens(tmp_path):
    stored, copy = ROOT / "tests" / "fixtures" / "format1-bank", tmp_path / "bank.sqlite"
    copy.write_bytes((stored / "bank.sqlite").read_bytes())
    with Bank(copy) as bank:
        bank.import_jsonl(stored / "bank.jsonl")
        assert bank.search("a") == [WHOLE, WHOLE]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"task": "a"', "not a JSON object"),
        ("[]", "not a JSON object"),
        ("{}", "task"),
        ('{"taks": "a"}', "did you mean 'task'"),
        ('{"task": "a", "steps": [["go"]]}', "steps"),
        ('{"task": "a", "note": "\\ud800"}', "note"),
        ('{"task": "a", "format": 2}', "upgrade slotlib"),
    ],
)
def test_a_bad_line_is_named_and_changes_nothing(tmp_path, line, cause):
    (tmp_path / "in.jsonl").write_text(f'\ufeff{{"task": "b"}}\r\n\r\n{line}\r\n', encoding="utf-8")
    bank = bank_of("a")
    with pytest.raises(BadInput, match=f"line 3: .*{cause}"):
        bank.import_jsonl(tmp_path / "in.jsonl")
    assert len(bank) == 1


def test_other_files_are_refused_and_left_alone(tmp_path):
    Bank(tmp_path / "newer").close()
    for name, change in [("newer", "PRAGMA user_version = 2"), ("other", "CREATE TABLE t (x)")]:
        (database := sqlite3.connect(tmp_path / name)).execute(change)
        database.close()
    (tmp_path / "text").write_text("my notes " * 99)
    for name, cause in [("newer", "format 2"), ("other", "no memory bank"), ("text", "not a data")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(BadInput, match=cause):
            Bank(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_two_writers_and_a_kill_leave_whole_batches(tmp_path):
    def writer(name, batches):
        return subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "b", name, str(batches)])

    with Bank(tmp_path / "b") as bank:
        assert bank.search("killed") == []
        killed, whole = writer("killed", 100_000), writer("whole", 20)
        try:
            wait_for(lambda: bank.search("killed"))
        finally:
            killed.kill()
        assert (killed.wait(), whole.wait()) == (-9, 0)
        counts = Counter(trace.task for trace in bank)
    assert set(counts.values()) == {10}
    assert {f"whole {batch}" for batch in range(20)} < set(counts)
