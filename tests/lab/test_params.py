import json
import re

import pytest
from helpers import ROOT, save, tiny_runs

CLEAN = """base: {lr: 1e-3, modulus: 31, eval_lengths: 3, eval_k: [3, 3]}
arms:
  one: {}
seeds: [0, 1]
"""
STAND_INS = {
    "dot": 'digraph {__start0 -> s; s -> s [label="a/x"]}',
    "jsonl": '{"text": "a b", "question": "a", "choices": ["b", "c"], "answer": 0}',
    "txt": "\n\n".join(f"{n} " + "a b " * 600 for n in range(200)),
}
BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{','.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "p.yaml").write_bytes(text.encode())
        return tmp_path / "p.yaml"

    return write


@pytest.mark.parametrize("text", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n")])
def test_a_file_resolves(cli, file, text):
    runs = json.loads(cli("check", file(text)).out)
    assert [(run["arm"], run["seed"]) for run in runs] == [("one", 0), ("one", 1)]
    settings = runs[0]["settings"]
    assert (settings["lr"], settings["slot_capacity"], settings["eval_k"]) == (0.001, 31, [3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1"),
        ("base:\n\tlr: 1\n", "line 2: a tab"),
        ("base:\n  lr: 1\n  lr: 2\n", "line 3: found duplicate key"),
        ("base: {modulos: 5}", "did you mean 'modulus'"),
        ("modulus: 5", "settings go under `base`"),
        ("base: {modulus: yes}", "modulus must be a valid integer"),
        ("base: !!python/name:os.getcwd", "line 1"),
        ("seeds: [-1]", "seeds must be"),
        ("arms: {b: {after: a}}", "no earlier arm"),
        ("arms: {a: {}, b: {after: A}}", "no earlier arm with seed 0; choose from a"),
        ("```yaml\nbase: {}\n```\n", "line 1: a Markdown fence"),
        ("base:\n  lr:\xa01\n  modulus: 5\n", "line 2 has a no-break space"),
        ("base: {}\0", "save it as UTF-8"),
        ("arms: {../x: {}}", "arm name"),
        ("arms: {'<script>': {}}", "arm name"),
        ("arms: {'=1+1': {}}", "arm name"),
        (BOMB, "expands to more than the limit"),
        ("a: &a [*a]", "nests deeper"),
        (f"seeds: {list(range(2001))}", "limit of 2,000 runs"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_one_message(refused, file, text, cause):
    assert cause in refused("check", file(text))


@pytest.mark.parametrize("path", sorted(ROOT.glob("params/*/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_files_are_valid(cli, path, tmp_path, monkeypatch):
    """A small file stands in for each public one, which a clone does not hold."""
    for name in re.findall(r"data/\w+/[\w.-]+", path.read_text(encoding="utf-8")):
        monkeypatch.chdir(tmp_path)
        save(tmp_path / name, STAND_INS[name.rpartition(".")[2]])
    if "data/alfworld" in path.read_text(encoding="utf-8"):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("slotlib.studies.memory.task.alfworld.require_simulator", lambda: None)
        save(tmp_path / "data/alfworld/valid_seen/kind/trial/game.tw-pddl", "{}")
    assert json.loads(cli("check", path, "--study", path.parent.name).out)


def test_what_names_a_run():
    (run,) = tiny_runs()
    (probed,) = tiny_runs(eval_examples=9)
    assert (probed.id == run.id, probed.evaluation_id == run.evaluation_id) == (True, False)
    assert tiny_runs(device="auto", lr="1e-3", slot_capacity=5)[0].id == run.id
    others = [*tiny_runs(lr=0.5), *tiny_runs(threads=2), *tiny_runs(seeds=[1])]
    others += tiny_runs({"a": {}, "b": {"after": "a"}})[1:]
    assert len({run.id, *(other.id for other in others)}) == 5
