import ast
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest
import torch
from helpers import ROOT, is_gone, wait_for
from IPython.core.formatters import DisplayFormatter
from slotlib.benchmarks.memory.recall import winning_places

import slotlib
from slotlib.lab.settings.params import make_plan
from slotlib.lab.settings.yaml_file import read_yaml
from slotlib.lab.store.runs import WEIGHTS, Store
from slotlib.lab.store.weights import load_tensors
from slotlib.studies import memory
from slotlib.studies.memory import training, updates
from slotlib.studies.memory.agents.executor import Episode
from slotlib.studies.memory.config import MemorySettings
from slotlib.studies.memory.lessons import Lesson
from slotlib.studies.memory.parts import learning_curator
from slotlib.studies.memory.study import STUDY
from slotlib.studies.memory.task.alfworld import Alfred
from slotlib.studies.memory.task.express import FAMILIES, Express

PARAMS = ROOT / "params" / "memory"
TEST = read_yaml(PARAMS / "test.yaml")
WITHOUT_JAVA = {k: v for k, v in TEST["base"].items() if k != "families"}
WITHOUT_JAVA["environment"] = "households"
OTHER_VALUES = (
    {"step_limit": 1, "temperature": 9, "curator_url": "http://127.0.0.1:1", "reply_tokens": 1}
    | {"thinking_tokens": 0, "key_variable": "NO_SUCH_KEY", "timeout": 1, "retries": 0}
    | {"retrieved": 0, "admission": "all", "judge_bar": 99, "reads_task": False, "cold_share": 1}
    | {"train_tasks": 1, "train_steps": 1, "batch_size": 3, "lr": 1, "warmup_steps": 0}
    | {"max_grad_norm": 1e-6, "group_size": 3, "minibatches": 5, "reward": "success"}
    | {"one_try": True, "skip_flat_groups": True, "clip": 1e-6, "kl_weight": 9, "eval_orders": 2}
    | {"eval_batch": 1, "eval_split": "unseen", "token_budget": 1}
    | {"merge_by": "first_word", "banks": 2, "wrong_traces": False}
    | {"least_match": 99, "abstains": True, "eval_first_order": 5}
)
HOLDING = """
from slotlib.studies.memory.task.express import Express
print((world := Express(("tidy",))).process.pid, flush=True)
input()
"""


def javas():
    return [each for each in psutil.Process().children(True) if each.name() == "java"]


@pytest.fixture(scope="module")
def models(t5):
    return {"executor": t5, "curator": t5, "device": "cpu", "precision": "float32"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def unread_out(tmp_path_factory):
    return tmp_path_factory.mktemp("unread")


@pytest.fixture(scope="module")
def results(models, out):
    return slotlib.sweep("memory", TEST["arms"], WITHOUT_JAVA | models, out=out, section="main")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"families": "tidi"}, "did you mean 'tidy'"),
        ({"objective": "grpo"}, "needs a training bank"),
        ({"objective": "grpo", "method": "raw"}, "only curator and skills"),
        ({"objective": "hindsight", "method": "skills"}, "hindsight needs method: curator"),
        ({"objective": "form", "bank_tasks": 8, "train_family": "coin"}, "train_family 'coin'"),
        (
            {"objective": "form", "bank_tasks": 8, "environment": "households"}
            | {"train_family": "two thing"},
            "did you mean 'two things'",
        ),
        ({"executor_url": "localhost"}, "must be an address"),
        ({"executor_url": "http://127.0.0.1:1", "key_variable": "NO_SUCH_KEY"}, "not set"),
        ({"games": "no-such-folder"}, "holds no game.tw-pddl"),
    ],
)
def test_bad_settings_are_named_before_any_work(models, tmp_path, values, cause):
    with pytest.raises(slotlib.BadInput, match=cause):
        slotlib.sweep("memory", {"arm": values}, models, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_missing_java_is_named(models, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(slotlib.BadInput, match="apt install default-jre-headless"):
        slotlib.sweep("memory", {"arm": {}}, models, out=tmp_path)


def test_games_are_apart_and_every_family_can_be_won():
    with closing(Express(tuple(FAMILIES))) as world:
        tasks = world.tasks("train", len(FAMILIES))
        assert world.tasks("train", 2) == tasks[:2]
        assert not {task.key for task in tasks} & {task.key for task in world.tasks("test", 8)}
        for task in tasks:
            idle, (game, simulator) = world.start(task), world._open(task.key)
            simulator.generateNewGameJSON(int(task.key.split("/")[2]), "dev", True)
            for command in simulator.getGoldActionSequence():
                game.act(command)
            assert (game.view.won, idle.view.score) == (True, 0)
    assert world.process.poll() is not None


def test_things_are_put_down_and_all_moved_before_any_is_moved_again():
    with closing(Express(("tidy_two",))) as world:
        for task in world.tasks("validation", 6):
            game, offered = world.start(task), []
            for _ in range(4):
                offered.append(game.view.commands)
                game.act(game.view.commands[0])
            first, second = (f"take {thing}" for thing in task.things)
            assert offered[::2] == [(first, second), (second,)]
            assert all(command.startswith("put ") for own in offered[1::2] for command in own)
            assert game.view.over or game.view.commands == (first, second)


def test_java_ends_with_a_killed_run():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDING], **pipes) as run:
        java = psutil.Process(int(run.stdout.readline()))
        run.kill()
    wait_for(lambda: is_gone(java))


def test_ctrl_c_during_a_command_to_java_is_a_plain_interrupt(monkeypatch, caplog):
    from py4j.java_gateway import GatewayConnection

    def interrupted(*given):
        monkeypatch.undo()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return GatewayConnection.send_command(*given)

    with pytest.raises(KeyboardInterrupt), closing(Express(("tidy",))) as world:
        game = world.start(*world.tasks("train", 1))
        # A terminal sends Ctrl-C to its whole process group.
        assert os.getpgid(world.process.pid) != os.getpgrp()
        monkeypatch.setattr(GatewayConnection, "send_command", interrupted)
        game.act(game.view.commands[0])
    assert (caplog.text, world.process.poll() is None) == ("", False)


def test_the_places_that_win_are_those_of_the_simulators_own_solution():
    with closing(Express(("tidy",))) as world:
        for task in world.tasks("test", 3):
            _, simulator = world._open(task.key)
            simulator.generateNewGameJSON(int(task.key.split("/")[2]), "dev", True)
            place = list(simulator.getGoldActionSequence())[-1].rpartition(" in ")[2]
            assert place in (found := winning_places(world, task))
            assert len(found) <= 3


@pytest.mark.skipif("ALFWORLD_GAMES" not in os.environ, reason="needs ALFWorld's game files")
def test_alfworld_hides_its_banner_and_its_win():
    world = Alfred(os.environ["ALFWORLD_GAMES"])
    (task,) = world.tasks("unseen", 1)
    with closing(world.start(task)) as game:
        assert game.view.observation.startswith("You are in the middle of a room")
        assert task.description not in game.view.observation
        game.act(game.view.commands[0])
        assert game.view.observation.startswith("You arrive at")


@pytest.mark.parametrize(("minibatches", "skips"), [(1, False), (2, False), (1, True)])
def test_the_gradient_of_groups_is_the_token_mean_of_plain_passes(models, minibatches, skips):
    s = MemorySettings.parse(models | {"minibatches": minibatches, "skip_flat_groups": skips})
    (model, trainable), (reference, _) = (
        learning_curator(s, torch.device("cpu"), None) for _ in "ab"
    )
    prompts = [model.encode([text]) for text in ("one", "another")]
    answers, rewards = [[[5, 6], [5, 7, 8]], [[9], [9]]], [[1.0, 0.0], [0.0, 0.0]]
    episodes = [[Episode(None, score=reward) for reward in own] for own in rewards]
    values = updates.reinforce(
        s, model, reference, updates.Groups(prompts, answers, episodes), list
    )
    good, bad = (model.log_probabilities([prompts[0].ids], [[ids]]).sum() for ids in answers[0])
    loss = -0.5 * (good - bad) / (5 if skips or minibatches == 2 else 7)
    plain = torch.autograd.grad(loss, list(trainable.parameters()))
    torch.testing.assert_close([each.grad for each in trainable.parameters()], list(plain))
    assert (float(values["flat_groups"]), float(values["reward"])) == (0.5, 0.25)


def test_interrupted_grpo_ends_on_the_same_bits(models, tmp_path, monkeypatch):
    own = {"bank_tasks": 10, "objective": "grpo", "method": "skills", "eval_tasks": 0}
    (run,) = make_plan(STUDY, {"base": TEST["base"] | models | own}).runs
    calls, sample = iter(range(100)), training.sample_groups

    def interrupting(*given):
        if next(calls) == 1:
            raise KeyboardInterrupt
        groups = sample(*given)
        # A random model earns the same with every reply, and would learn nothing.
        groups.episodes[0][0] = Episode(None, score=2.0)
        return groups

    monkeypatch.setattr(training, "sample_groups", interrupting)
    stores = [Store(tmp_path / name, "memory") for name in "ab"]
    with pytest.raises(KeyboardInterrupt):
        stores[0].execute(run)
    for store in stores:
        store.execute(run)
    first, second = (load_tensors(store.run_folder(run.id) / WEIGHTS)[0] for store in stores)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert (next(calls), javas()) == (5, [])
    assert any(tensor.any() for name, tensor in first.items() if "lora_B" in name)


def test_a_trained_curator_briefs_as_it_did_in_the_stream(results):
    trained = results.only("trained")
    first = trained.table("examples").astype(object).fillna("").iloc[0]
    curator = memory.load_curator(trained, seed=trained.runs[0].seed)
    assert curator.brief(first.description, []) == first.briefing
    assert curator.seed == trained.runs[0].seed
    with pytest.raises(slotlib.BadInput, match="has no seed 9"):
        memory.load_curator(trained, seed=9)
    assert first.commands in repr(memory.walk_through(trained, 0))


@pytest.mark.parametrize(
    ("lost", "own"),
    [
        (WEIGHTS, {"retrieved": 0}),
        (WEIGHTS, {"objective": "grpo"}),
        (WEIGHTS, {"bank_tasks": 10}),
        ("bank.jsonl", {"start_from_bank": True}),
    ],
)
def test_an_arm_whose_parent_lost_a_file_is_refused(results, models, out, tmp_path, lost, own):
    shutil.copytree(out / "memory", tmp_path / "memory")
    parent = tmp_path / results.only("trained").runs[0].folder.relative_to(out)
    (parent / lost).unlink()
    arms = TEST["arms"] | {"child": {"after": "trained"} | own}
    with pytest.raises(slotlib.BadInput, match=f"{lost} is missing or damaged; delete .* again"):
        slotlib.sweep("memory", arms, WITHOUT_JAVA | models, out=tmp_path)
    if "retrieved" in own:
        shutil.rmtree(parent)
        again = slotlib.sweep("memory", arms, WITHOUT_JAVA | models, out=tmp_path)
        assert (again.only("child").runs[0].folder / WEIGHTS).exists()


def test_only_grpo_draws_from_the_global_generator_and_is_renamed_for_it(models):
    model, _ = learning_curator(MemorySettings.parse(models), torch.device("cpu"), None)
    before = torch.get_rng_state()
    updates.imitate(model, [Lesson(None, ["a"], "b")])
    assert torch.equal(before, torch.get_rng_state())
    model.sample([model.encode(["a"])], 2, 2)
    assert not torch.equal(before, torch.get_rng_state())
    runs = make_plan(STUDY, TEST | {"seeds": [0, 1]}, models).runs
    assert [str(run) for run in runs if run.revision > 1] == ["trained, seed 1"]


@pytest.mark.parametrize(
    ("arm", "among"),
    [
        ({"method": "none"}, {"retrieved", "curator_url", "lr", "judge_bar", "timeout"}),
        ({"method": "copy", "admission": "reward"}, {"reply_tokens", "reads_task", "judge_bar"}),
        (
            {"after": "none", "objective": "form", "method": "skills", "eval_tasks": 0},
            {"temperature", "group_size", "cold_share", "eval_split", "executor_url"},
        ),
        (
            {"after": "none", "objective": "grpo", "one_try": True, "minibatches": 1}
            | {"eval_tasks": 0},
            {"step_limit", "clip"},
        ),
        (
            {"after": "none", "objective": "hindsight", "eval_tasks": 0},
            {"train_tasks", "cold_share", "group_size"},
        ),
    ],
    ids=["none", "copy", "form", "grpo", "hindsight"],
)
def test_changing_the_unread_settings_changes_no_result(models, unread_out, arm, among):
    base = WITHOUT_JAVA | models
    settings = MemorySettings.parse(base | {k: v for k, v in arm.items() if k != "after"})
    unread = set(settings.unread())
    assert among <= unread
    changed = {name: value for name, value in OTHER_VALUES.items() if name in unread}
    arms = {"none": TEST["arms"]["none"], "plain": arm, "changed": arm | changed}
    found = slotlib.sweep("memory", arms, base, out=unread_out)
    first, second = found.only("plain"), found.only("changed")
    name = "examples" if settings.eval_tasks else "train_log"
    tables = [
        own.table(name).drop(columns=["arm", "elapsed_seconds"], errors="ignore")
        for own in (first, second)
    ]
    assert len(tables[0]) > 1
    assert tables[0].equals(tables[1])


def test_the_settings_that_a_full_run_reads_are_not_called_unread():
    url = {"executor_url": "http://127.0.0.1:1"}
    full = MemorySettings.parse({"objective": "grpo", "bank_tasks": 8} | url)
    assert full.unread() == ["abstains", "merge_by"]
    assert {"precision", "families"} <= set(
        MemorySettings().model_copy(update=url | {"method": "raw", "games": "mine"}).unread()
    )


def test_a_loaded_curator_is_refused_a_reply_that_cannot_fit(results):
    with pytest.raises(slotlib.BadInput, match=r"GB of memory.*lower reply_tokens"):
        memory.load_curator(results.only("trained"), reply_tokens=100_000)


def test_other_results_leave_no_finding_standing(cli, results, out, only_chapter):
    only_chapter("memory")
    assert cli("report", "--out", out).status == 0
    claim, page = "Training helps the curator", (out / "report.html").read_text(encoding="utf-8")
    assert claim in (ROOT / "outputs" / "report.html").read_text(encoding="utf-8")
    assert ("Memory: curating" in page, claim in page) == (True, False)
    assert cli("audit", "--out", out).status == 0


def test_the_explore_notebook_runs(t5, tmp_path, monkeypatch):
    """Without a kernel, which would import torch and transformers again."""
    source = (ROOT / "notebooks" / "explore" / "memory.py").read_text(encoding="utf-8")
    # A random executor wins too, given commands enough to try most places.
    small = f'"eval_tasks": 12, "eval_batch": 4, "step_limit": 12, "executor": {t5!r}'
    monkeypatch.chdir(tmp_path)
    names, shown = {}, []
    for statement in ast.parse(source.replace('"eval_tasks": 150', small)).body:
        run = eval if isinstance(statement, ast.Expr) else exec
        shown.append(DisplayFormatter().format(run(ast.unparse(statement), names))[0])
    assert len(names["told"]) == 12 and "in truth" in shown[-1]["text/html"]


def test_a_new_commit_of_a_hub_model_makes_a_new_run(monkeypatch):
    def name():
        return (
            make_plan(slotlib.get_study("memory"), {"base": {"environment": "households"}})
            .runs[0]
            .id
        )

    before = name()
    monkeypatch.setattr("slotlib.nets.huggingface.USUAL_REVISIONS", set())
    assert name() != before
