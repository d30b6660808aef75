"""A user's environment and agent, and the built-in environment that is written as theirs are."""

import random
import shutil
import sys
from itertools import product
from pathlib import Path

import pytest

import slotlib
from slotlib import BadInput
from slotlib.lab import RunFailed
from slotlib.studies import memory
from slotlib.studies.memory.config import MemorySettings
from slotlib.studies.memory.lessons import hindsight_lesson, make_lesson
from slotlib.studies.memory.parts import training_bank
from slotlib.studies.memory.task.answers import merged_answer
from slotlib.studies.memory.task.households import Households
from slotlib.studies.memory.task.world import Task
from slotlib.studies.memory.traces.trace import listed

HEADING = "## An environment and an agent of your own"
SHORT = {"admission": "reward", "eval_tasks": 4, "eval_orders": 1, "eval_batch": 2}


@pytest.fixture(autouse=True)
def no_java(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **k: None if name == "java" else which(name))


class Counting(memory.Environment):
    """Pays a quarter for each step, and never ends."""

    def reset(self, *, seed=None, options=None):
        return f"Count from {seed}.", {"step_limit": 3}

    def step(self, action):
        return f"Heard {action}.", 0.25, False, False, {}


class Endless(memory.Player):
    def __init__(self, settings, tokens: int = 0):
        self.tokens = tokens

    def __call__(self, task, briefing, env):
        while True:
            try:
                env.step(7)
                env.spend(read=self.tokens, written=1)
            except Exception as error:
                if "must return" in str(error):
                    raise


def obedient(task, briefing, env):
    info, ended = env.reset()[1], False
    while not ended:
        advised = [c for c in info["commands"] if c in briefing]
        *_, terminated, truncated, info = env.step(random.choice(advised or info["commands"]))
        ended = terminated or truncated


def run(tmp_path, **values):
    return slotlib.sweep("memory", {"a": {}}, SHORT | {"method": "raw"} | values, out=tmp_path)


def test_the_manuals_example(manuals_part, t5, tmp_path):
    part = manuals_part("memory", HEADING)
    small = {"curator": t5, "adapter_rank": 2, "group_size": 2, "precision": "float32"}
    results = slotlib.sweep("memory", part.arms, part.base | small, out=tmp_path / "runs")
    won = results.table("episodes").groupby("arm").won.mean()
    assert won["none"] < 0.4 and won["copy"] > won["none"] + 0.15
    assert {"curator", "executor", "environment"} < set(results.table("costs").component)
    traces = training_bank(results.only("none").runs[0].folder)
    keys = {(t.metadata.get("bank", 0), t.task, t.actions[0]) for t in traces}
    assert len(keys) == len({key[:2] for key in keys}) > len({key[1] for key in keys})
    assert "mine.follower" in results.only("copy").runs[0].record["command"]
    (tmp_path / "mine.py").unlink()
    del sys.modules["mine"]
    assert isinstance(
        memory.load_curator(results.only("trained")).brief("Open it.", traces[:1]), str
    )


def test_an_agent_is_stopped_at_the_limit_and_its_tokens_count(tmp_path):
    own = {"environment": Counting, "agent": Endless, "options": {"tokens": 9}}
    results = run(tmp_path, **own)
    rows, costs = results.table("examples"), results.table("costs").set_index("component")
    assert {*zip(rows.steps, rows.score, rows.won, rows.tokens, strict=True)} == {(3, 0.75, 0, 30)}
    assert set(rows.commands) == {"7, 7, 7."}
    assert costs.loc["executor", ["calls", "read", "written"]].tolist() == [12, 108, 12]
    assert set(run(tmp_path, **own, token_budget=15).table("episodes").steps) == {2}
    assert set(run(tmp_path, **own, step_limit=4).table("episodes").won) == {1}


def test_the_built_in_agent_writes_commands_where_none_are_listed(t5, tmp_path):
    results = run(tmp_path, environment=Counting, executor=t5, admission="judge")
    assert set(results.table("episodes").steps) == {3}
    assert results.table("costs").set_index("component").calls[["executor", "judge"]].tolist() == [
        12,
        4,
    ]


class FromFile(Counting):
    def step(self, action):
        return "Paid.", float(Path("reward.txt").read_text()), True, False, {}


def test_a_file_that_an_environment_reads_is_never_answered_from_the_journal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for reward in (0.25, 1):
        Path("reward.txt").write_text(str(reward))
        results = run(tmp_path / "runs", environment=FromFile, agent=Endless)
        assert set(results.table("episodes").score) == {reward}


class Unseeded(Counting):
    def reset(self, *, seed=None, options=None):
        return str(random.random()), {}


class OldReset(Counting):
    def reset(self, *, seed=None, options=None):
        return "A room."


class OldStep(Counting):
    def step(self, action):
        return "A room.", 1.0, True, {}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"environment": Unseeded}, "two different tasks for one seed"),
        ({"environment": OldReset}, r"OldReset.reset must return \(observation, info\)"),
        ({"environment": OldStep, "agent": Endless}, "OldStep.step must return .*truncated"),
        ({"environment": "household"}, "one of textworld, households"),
        ({"environment": Counting, "agent": 3}, "or a function of your own"),
        ({"environment": Counting, "agent": lambda task: None}, "the task, the briefing and"),
        ({"environment": Counting, "games": "."}, "games needs environment: textworld"),
    ],
)
def test_a_faulty_part_gets_one_message(tmp_path, values, cause):
    with pytest.raises((BadInput, RunFailed), match=cause):
        run(tmp_path, **{"agent": obedient} | values)


def home_of(seed, stream):
    for place in range(8):
        info = (environment := Households(None)).reset(seed=seed, options={"stream": stream})[1]
        if environment.step(info["commands"][place])[1]:
            return info["things"][0].partition("'")[0], place
    raise AssertionError


def test_only_the_owner_and_the_stream_decide_a_place():
    homes = [{home_of(seed, stream) for seed in range(200)} for stream in range(2)]
    assert [len(own) for own in homes] == [len(dict(own)) for own in homes] == [16, 16]
    assert len(homes[0] & homes[1]) < 8


def test_merging_joins_traces_and_can_be_misled():
    episodes = [
        ["put Tom's red cup in box"],
        ["put Ann's blue hat in bag", "put Ann's blue hat in bin"],
    ]
    things = ["Ann's red cup", "Tom's green pen", "Sam's black key"]
    by_words = ["put Ann's red cup in box", "put Tom's green pen in box"]
    assert merged_answer(things, episodes) == by_words
    assert merged_answer(things, episodes, True) == ["put Ann's red cup in bin", by_words[1]]


def test_only_a_tasks_own_traces_help_in_households(tmp_path):
    base = {"environment": "households", "agent": obedient, "admission": "reward", "eval_orders": 1}
    told = {"method": "merge", "merge_by": "first_word"}
    arms = {"none": {"method": "none"}, "told": told, "wrong": told | {"wrong_traces": True}}
    won = (
        slotlib.sweep("memory", arms, base, out=tmp_path)
        .table("episodes")
        .groupby("arm")
        .won.mean()
    )
    assert won["told"] > won["none"] + 0.3 and abs(won["wrong"] - won["none"]) < 0.05


def test_each_of_two_things_has_a_first_try_and_half_the_reward():
    environment = Households(None)
    seed = next(n for n in range(99) if len(environment.reset(seed=n)[1]["things"]) == 2)
    earned = set()
    for first, second in product(range(8), repeat=2):
        info = environment.reset(seed=seed)[1]
        things, (seen, one, *_, info) = info["things"], environment.step(info["commands"][first])
        assert things[1] in seen and all(things[1] in command for command in info["commands"])
        earned.add((one, environment.step(info["commands"][second])[1]))
    assert earned == set(product((0, 0.5), repeat=2))


def test_a_training_bank_that_is_played_with_memory_wins_more(tmp_path):
    base = {"environment": "households", "agent": obedient, "method": "none", "eval_tasks": 0}
    arms = {"alone": {}, "copying": {"bank_method": "copy"}}
    results = slotlib.sweep("memory", arms, base | {"bank_tasks": 300}, out=tmp_path)
    alone, copying = (results.only(arm).fact("bank_traces").mean for arm in arms)
    assert copying > alone


def test_a_warm_start_names_only_the_things_that_the_curator_is_shown():
    task = Task("key", "own", "Put away Ann's cup.", 2, ("Ann's cup",))
    with memory.Bank() as bank:
        bank.add(memory.Trace(task="Put away Tom's cup.", steps=[("put Tom's cup in box", "")]))
        forms = [
            make_lesson(MemorySettings(reads_task=reads), task, bank, random.Random(0)).form
            for reads in (True, False)
        ]
    assert forms == ["put Ann's cup in box.", "put Tom's cup in box."]


def test_a_hindsight_lesson_hides_the_win_that_it_teaches():
    def win(thing, *places):
        steps = [(f"put {thing} in {place}", "") for place in places]
        return memory.Trace(task=f"Put away {thing}.", steps=steps)

    own, others = win("Ann's cup", "bag", "bin"), [win(f"Tom's cup {n}", "box") for n in range(3)]
    with memory.Bank() as bank:
        bank.add(own, *others)
        lesson = hindsight_lesson(MemorySettings(retrieved=2), own, bank, None)
        bank.add(own)
        assert "bin" in "".join(hindsight_lesson(MemorySettings(), own, bank, None).prompt)
    prompt = "".join(lesson.prompt)
    assert lesson.form == "put Ann's cup in bin."
    assert "bin" not in prompt and prompt.count("Example") == 2


def put(thing, place, fetched=False):
    steps = [(f"take {thing}", "")] * fetched + [(f"put {thing} in {place}", "")]
    return memory.Trace(task=f"Put away {thing}.", steps=steps)


@pytest.mark.parametrize("fetched", [False, True])
def test_an_abstaining_lesson_names_a_thing_only_if_a_shown_trace_has_its_owner(fetched):
    homes = {"Ann's": "bin", "Tom's": "box", "Sam's": "bin"}
    wins = {(o, k): put(f"{o} {k}", homes[o], fetched) for o in homes for k in ("cup", "hat")}
    ann, tom = wins["Ann's", "cup"], wins["Tom's", "hat"]
    won = memory.Trace(task="Put away Ann's cup and Tom's hat.", steps=ann.steps + tom.steps)
    settings, seen = MemorySettings(abstains=True), set()
    with memory.Bank() as bank:
        bank.add(won, *wins.values())
        for seed in range(60):
            lesson = hindsight_lesson(settings, won, bank, random.Random(seed))
            shown = "".join(lesson.prompt).partition("New task")[0]
            told = [own for own, owner in ((ann, "Ann's"), (tom, "Tom's")) if owner in shown]
            assert lesson.form == listed([command for own in told for command in own.actions])
            seen.add(len(told))
    assert seen == {0, 1, 2}


def test_without_places_a_lesson_abstains_unless_a_shown_trace_has_the_answer():
    iron, bone = (memory.Trace(task="Open a door.", steps=[(key, "")]) for key in ("iron", "bone"))
    with memory.Bank() as bank:
        bank.add(iron, iron, bone)
        forms = {
            won.actions[0]: {
                hindsight_lesson(MemorySettings(abstains=True), won, bank, random.Random(n)).form
                for n in range(20)
            }
            for won in (iron, bone)
        }
    assert forms == {"iron": {"iron.", ""}, "bone": {""}}


def test_a_threshold_withholds_poor_matches_and_later_orders_are_other_houses(tmp_path):
    base = {"environment": "households", "agent": obedient, "admission": "reward"}
    base |= {"method": "copy", "eval_tasks": 60, "eval_orders": 1}
    arms = {"both": {"eval_orders": 2}, "second": {"eval_first_order": 1}}
    arms |= {f"least_{n}": {"least_match": n} for n in (1, 99)}
    results = slotlib.sweep("memory", arms, base, out=tmp_path)
    rows = {arm: results.only(arm).table("examples").drop(columns="arm") for arm in arms}
    first, second = (own.reset_index(drop=True) for _, own in rows["both"].groupby("order"))
    assert second.equals(rows["second"]) and not second.commands.equals(first.commands)
    briefed = [own.briefing.str.startswith("put").sum() for own in (first, *[*rows.values()][2:])]
    assert briefed[0] > briefed[1] > briefed[2] == 0
