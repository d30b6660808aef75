"""World files and machines, as people and other programs write them."""

import json
from itertools import product

import numpy as np
import pytest
from helpers import ROOT, save

from slotlib import BadInput
from slotlib.studies import worlds
from slotlib.studies.worlds.sources import stored_world, world_tensors
from slotlib.studies.worlds.task.dot import parse_dot, to_dot
from slotlib.studies.worlds.task.machines import machine_from_rows, padded
from slotlib.studies.worlds.task.programs import parse_word, word_text
from slotlib.studies.worlds.task.sampling import random_words

WORLD = """values: [red, green, blue]
registers: [A, B]
operations:
  mix: [[red, blue, green], [blue, green, red], [green, red, red]]
  turn: [green, blue, red]
clues:
  warm: [yes, no, no]
noise: 0.1
"""
MEALY = """digraph g {
s0 [label="s0"];
s1 [label="s1"];
s0 -> s1 [label="coin/beep"];
s0 -> s0 [label="push/no"];
s1 -> s1 [label="coin/beep"];
s1 -> s0 [label="push/tea"];
__start0 [label="", shape=none];
__start0 -> s0 [label=""];
}
"""
EDGES = 'a -> b [label="x"]; a -> a [label="y"]; b -> a [label="x"]; b -> b [label="y"];'
SHARED = ROOT.parent / "shared" / "data" / "machines"


def loaded(tmp_path, name, text):
    save(tmp_path / name, text)
    return worlds.load_world(tmp_path / name)


def outputs(machine, text):
    return [machine.outputs[o] for o in machine.labels(padded([parse_word(machine, text)]))[0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("w.yaml", WORLD),
        ("W.YML", "\ufeff# Colours\n\n" + WORLD.replace("values", "Values").replace("\n", "\r\n")),
        ("w.txt", WORLD.replace("[A, B]", "A, B").replace("[[red", "[[RED")),
        ("w.yaml", WORLD.replace("[green, blue, red]", "[1, 2, 0]")),
        (
            "w.json",
            json.dumps(
                {"values": ["red", "green", "blue"], "registers": ["A", "B"], "noise": "0.1"}
                | {"operations": {"mix": [[0, 2, 1], [2, 1, 0], [1, 0, 0]], "turn": [1, 2, 0]}}
                | {"clues": {"warm": ["yes", "no", "no"]}}
            ),
        ),
    ],
    ids=["plain", "windows", "typed", "numbers", "json"],
)
def test_every_spelling_of_a_world_is_one_world(tmp_path, name, text):
    world = stored_world(world_tensors(loaded(tmp_path, name, text)))
    assert (world.values, world.registers) == (("red", "green", "blue"), ("A", "B"))
    assert world.operations["mix"].tolist() == [[0, 2, 1], [2, 1, 0], [1, 0, 0]]
    assert world.operations["turn"].tolist() == [[1], [2], [0]]
    assert np.allclose(world.likelihoods(), [[0.9, 0.1, 0.1], [0.1, 0.9, 0.9]])


def test_numbers_as_names_are_never_taken_for_places():
    world = worlds.World([5, 0, 1], operations={"f": [0, 1, 5], "g": lambda y, z: max(y, z)})
    assert world.operations["f"].ravel().tolist() == [1, 2, 0]
    assert world.operations["g"][1].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[blue, green, red], [g", "[blue, green], [g", "mix[green] has 2 entries"),
        (", [green, red, red]]", "]", "mix has 2 rows"),
        ("[green, red, red]", "[green, red, pink]", "mix[blue][blue] is 'pink'"),
        ("[green, red, red]", "red", "mix[blue] must be a list"),
        ("[yes, no, no]", "[yes, no]", "clues: warm has 2 entries"),
        ("[A, B]", "[A, A]", "register 'A' is named twice"),
        ("[A, B]", "[A, red]", "both a register and a value"),
        ("0.1", "10%", "noise must be a number from 0 to 1"),
        ("clues", "clue", "did you mean 'clues'"),
        ("  turn", "  mix", "line 5"),
        ("[red, green, blue]\n", "3000\n", "2 to 2,048 values, not 3,000"),
        ("[red, green, blue]\n", "\n", "`values` is missing"),
    ],
)
def test_a_faulty_world_gets_one_message_and_starts_nothing(refused, tmp_path, old, new, cause):
    save(tmp_path / "w.yaml", WORLD.replace(old, new))
    message = refused("learn", tmp_path / "w.yaml", "--out", tmp_path / "out")
    assert cause in message and "w.yaml" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["mod:1"], "2 to 2,048 values"),
        (["mod:99999999"], "2 to 2,048 values"),
        (["random:99999999"], "2 to 2,048 values"),
        (["nothing.yaml"], "neither a file nor one of"),
        (["."], "cannot read"),
        (["mod:5", "--seconds", "0"], "seconds must be above 0"),
        (["mod:5", "--seed", "-1"], "seeds must be whole numbers"),
        (["mod:5", "--set", "model=lstm"], "cannot be certified"),
        (["parity", "--set", "held_out=0.5", "--set", "rounds=1"], "not a machine"),
    ],
)
def test_a_faulty_command_gets_one_message(refused, tmp_path, words, cause):
    assert cause in refused("learn", *words, "--out", tmp_path)


def test_a_function_that_fails_is_named_with_its_arguments():
    with pytest.raises(ValueError, match=r"operations: over\(0, 0\) raised ZeroDivisionError"):
        worlds.World(3, operations={"over": lambda y, z: y // z})
    with pytest.raises(ValueError, match="limit of 500 states"):
        worlds.machine_from_function(lambda count, _: (count + 1, 0), "a", 0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("aalpy.dot", MEALY),
        ("learnlib.gv", MEALY.replace("/", " / ").replace('[label="s', '[shape="circle" label="')),
        ("html.dot", MEALY.replace('"coin/beep"', "<coin<br />beep>")),
        ("quoted.txt", "// Tea\n" + MEALY.replace("s1 ", '"s 1" ').replace("\n", "\r\n")),
        ("typed.txt", "a coin -> b beep\na push -> a no\nb coin -> b beep\nb push -> a tea"),
        (
            "sheet.csv",
            "Tea;;;\nState;Input;Next;Output\na;coin;b;beep\na;push;a;no\n;;;\nb;coin;b;beep\nb;push;a;tea",
        ),
    ],
)
def test_every_form_of_a_mealy_machine_is_one_machine(tmp_path, name, text):
    assert outputs(loaded(tmp_path, name, text), "push coin, COIN; push") == [
        "no",
        "beep",
        "beep",
        "tea",
    ]


@pytest.mark.parametrize(
    ("nodes", "due"),
    [
        ('a [label="a|0", shape=record]; b [label="b|1", shape=record];', "0 1 1 0"),
        ('a [label="{ a | 0 }"]; b [label="{ b | 1 }"];', "0 1 1 0"),
        ('a [label="a / 0"]; b [label="b / 1"];', "0 1 1 0"),
        ('b [shape="doublecircle"];', "reject accept accept reject"),
        ("node [shape=doublecircle]; b; node [shape=circle];", "reject accept accept reject"),
    ],
)
def test_outputs_may_stand_in_the_states(nodes, due):
    machine = parse_dot(f"digraph {{ {nodes} {EDGES} __start0 -> a; }}")
    assert [machine.outputs[machine.first_output], *outputs(machine, "xyx")] == due.split()
    again = parse_dot(to_dot(machine.minimal()))
    assert (again.kind, machine.shortest_difference(again)) == (machine.kind, None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('s1 -> s0 [label="push/tea"];', "", "'s1' has no transition for the input 'push'"),
        ("push/tea", "coin/tea", "'s1' has two transitions for the input 'coin'"),
        ("s1 -> s0", "s1 -> s9", "'s9' has no transition"),
        ("push/tea", "push", "from 's1' to 's0' has no output"),
        (' [label="push/tea"]', "", "from 's1' to 's0' has no label"),
        ('__start0 -> s0 [label=""];', "", "no state is marked as the start"),
        ("s1 -> s0", "s1 -> -> s0", "line 7"),
    ],
)
def test_a_faulty_machine_gets_one_message(refused, tmp_path, old, new, cause):
    save(tmp_path / "m.dot", MEALY.replace(old, new))
    assert cause in refused("learn", tmp_path / "m.dot", "--out", tmp_path)


def test_a_markov_decision_process_is_refused(tmp_path):
    with pytest.raises(BadInput, match="carry probabilities"):
        loaded(tmp_path, "m.dot", 'digraph {__start0 -> s; s -> s [label="a:1.0"]}')


def test_a_doubled_row_of_a_table_is_refused(tmp_path):
    with pytest.raises(BadInput, match="line 2: state 'a' already has a row"):
        loaded(tmp_path, "m.txt", "a x -> a 0\na x -> a 0")


def test_any_name_survives_dot_and_a_typed_word():
    names = ['say "hi"', "a\\b", "<b>&", "x|y {z}", "f(1,2)", "in/out", "#; é", "a", "a b"]
    machine = machine_from_rows([("s", name, "s", name[::-1]) for name in names], "s")
    again = parse_dot(to_dot(machine))
    assert (again.inputs, again.outputs) == (machine.inputs, machine.outputs)
    for word in product(range(len(names)), repeat=2):
        assert parse_word(machine, word_text(machine, word)) == word


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("parity", lambda word: word.count("1") % 2),
        ("even_pairs", lambda word: sum(map(str.__ne__, word, word[1:])) % 2),
        ("cycle_navigation", lambda word: (word.count("right") - word.count("left")) % 5),
        ("modular_arithmetic", lambda word: eval(" ".join(word)) % 5),
    ],
)
def test_a_regular_task_is_its_definition(name, answer):
    machine = worlds.load_world(name)
    words = random_words(np.random.default_rng(0), machine, np.arange(1, 200) % 40 + 1)
    for word, labels in zip(words, machine.labels(words, last_only=True), strict=True):
        assert labels[labels >= 0].tolist() == [answer([machine.inputs[a] for a in word if a >= 0])]


@pytest.mark.parametrize(("name", "size"), [("S5", 120), ("A5", 60)])
def test_a_group_is_associative_and_starts_at_its_identity(name, size):
    table = worlds.load_world(name).operations["compose"]
    assert table[0].tolist() == list(range(size))
    assert (table[table] == table[:, table]).all() and (table != table.T).any()


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs AALpy's example machines")
@pytest.mark.parametrize(
    ("name", "kind"), [("nRF52832", "mealy"), ("coffee_moore", "moore"), ("tomita_3", "dfa")]
)
def test_aalpy_reads_what_we_write_as_the_machine_that_we_read(tmp_path, name, kind):
    from aalpy.utils import bisimilar, load_automaton_from_file

    save(tmp_path / "ours.dot", to_dot(worlds.load_world(SHARED / f"{name}.dot").minimal()))
    paths = SHARED / f"{name}.dot", tmp_path / "ours.dot"
    assert bisimilar(*(load_automaton_from_file(path, kind) for path in paths))
