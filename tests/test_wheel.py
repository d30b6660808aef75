import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile

import pytest
from helpers import ROOT, TEST_PARAMS, command


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    done = command(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, ROOT)
    assert done.returncode == 0, done.stderr
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_workspace_and_no_ignored_file(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    needed = ["notebooks/01_smoke.py", "params/slots/smoke.yaml"]
    needed += ["outputs/published/slots/models/slots-p31.safetensors"]
    assert {f"slotlib/_workspace/{name}" for name in needed} < set(names)
    assert all(name.startswith("slotlib") for name in names)
    assert not [n for n in names if n.endswith((".ipynb", ".pyc")) or "/local/" in n]


def test_an_installed_wheel_works_outside_the_checkout(wheel, tmp_path):
    """The new environment borrows this one's dependencies, but not its slotlib."""
    venv.create(tmp_path / "env")
    python, slotlib = (tmp_path / "env" / "bin" / name for name in ("python", "slotlib"))
    install = ["install", "--no-deps", "--no-index", "--no-compile", wheel]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    work = tmp_path / "work"
    work.mkdir()

    def installed():
        return {p for p in packages.rglob("*") if "__pycache__" not in p.parts}

    def call(*words):
        done = command(
            *words, cwd=work, env={k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    # One chapter shows that the bundled results render; test_report renders them all.
    for folder in packages.glob("slotlib/_workspace/outputs/published/*/"):
        if folder.name != "slots":
            shutil.rmtree(folder)
    before = installed()
    assert call(python, "-c", "import slotlib; print(slotlib.__file__)").startswith(str(packages))
    assert "slots-p31 ends on" in call(slotlib, "trace", "d=3; A%5=2", "--model", "slots-p31")
    call(slotlib, "run", "slots", "--stage", "smoke", "--params", TEST_PARAMS, "--seeds", 1)
    assert "1,000 steps" in (work / "outputs" / "local" / "report.html").read_text(encoding="utf-8")
    call(slotlib, "init", "mine")
    assert (work / "mine" / "notebooks" / "explore" / "slots.py").exists()
    assert installed() == before
