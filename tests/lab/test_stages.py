import json
import signal
import subprocess
import sys

import jupytext
import psutil
import pytest
from helpers import ROOT, SLOTLIB, TEST_PARAMS, TINY, command, is_gone, wait_for

import slotlib
from slotlib.lab.stages import Options, Stage
from slotlib.lab.store import Store
from slotlib.studies.slots.study import STUDY


def papermill(tmp_path, *words, tagged=True):
    notebook = jupytext.read(ROOT / "notebooks" / "01_smoke.py")
    for cell in notebook.cells if not tagged else ():
        cell.metadata.pop("tags", None)
    jupytext.write(notebook, tmp_path / "in.ipynb")
    given = ["-p", "params", TEST_PARAMS, "-p", "out", tmp_path / "out", "-p", "seeds", 1, *words]
    return command(sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *given, cwd=tmp_path)


def test_plain_papermill_converts_text_parameters(tmp_path):
    given = ["-p", "eval_lengths", "[3,6]", "-p", "eval_k", "3,6", "-p", "resume", "false"]
    done = papermill(tmp_path, *given, "-p", "modulus", "3")
    assert done.returncode == 0, done.stderr
    settings = slotlib.load_results("slots", tmp_path / "out")["smoke"].runs[0].settings
    assert (settings["eval_lengths"], settings["slot_capacity"]) == ([3, 6], 3)


@pytest.mark.parametrize(
    ("words", "tagged", "cause"),
    [(["-p", "modulos", "5"], True, "did you mean 'modulus'"), ([], False, "no cell tagged")],
)
def test_plain_papermill_refuses(tmp_path, words, tagged, cause):
    done = papermill(tmp_path, *words, tagged=tagged)
    assert done.returncode != 0
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_failed_smoke_stops_the_pilot(cli, tmp_path):
    options = Options(params=str(TEST_PARAMS), out=str(tmp_path), overrides={"lr": 1e20}, seeds=1)
    with pytest.raises(slotlib.RunFailed):
        Stage.open("smoke", STUDY, options).run()
    result = cli("run", "--stage", "pilot", "--params", TEST_PARAMS, "--out", tmp_path)
    assert (result.status, "pilot will not start" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("results = stage.run()", "import sys; sys.exit(0)"), "ended before its last cell"),
        (("results = stage.run()", "import os; os._exit(0)"), "the same command resumes"),
        (('tags=["parameters"]', ""), "no cell tagged `parameters`"),
    ],
)
def test_a_stage_is_done_only_by_its_own_record(cli, tmp_path, monkeypatch, edit, cause):
    cli("init", tmp_path)
    monkeypatch.chdir(tmp_path)
    source = tmp_path / "notebooks" / "01_smoke.py"
    source.write_text(source.read_text().replace(*edit))
    result = cli("run", "--stage", "smoke", "--params", TEST_PARAMS)
    assert result.status != 0
    assert cause in result.err
    assert not Store(tmp_path / "outputs" / "local", "slots").sections()


@pytest.mark.parametrize(
    ("stop", "workers"), [(signal.SIGINT, 1), (signal.SIGTERM, 2), (signal.SIGKILL, 2)]
)
def test_an_interrupted_command_leaves_a_checkpoint_and_no_process(tmp_path, stop, workers):
    params = tmp_path / "endless.yaml"
    params.write_text(json.dumps({"base": TINY | {"train_steps": 100_000}, "seeds": [0, 1]}))
    words = ["run", "--params", params, "--out", tmp_path, "--workers", str(workers)]
    process = subprocess.Popen(
        [*SLOTLIB, *words],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    family = []
    try:
        wait_for(lambda: len(list(tmp_path.rglob("checkpoint.safetensors"))) == workers)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        assert process.wait(60) != 0
        wait_for(lambda: all(map(is_gone, family)), 30)
    finally:
        for leftover in [process, *(child for child in family if not is_gone(child))]:
            leftover.kill()
    assert b"Traceback" not in process.stderr.read()
    assert list(tmp_path.rglob("checkpoint.safetensors"))
