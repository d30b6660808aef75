"""A chapter is executed when what it was made from has changed, and only then."""

import base64
import re
import shutil
from types import SimpleNamespace

import pytest
from helpers import ROOT, TINY, doc_blocks, forget_modules, save

import slotlib
from slotlib.lab import workspace
from slotlib.report.contents import chapters_of
from slotlib.report.executing import Executor
from slotlib.report.outputs import blocks
from slotlib.report.writing import Report

OURS = ["overview", *slotlib.BUILT_IN_STUDIES, "closing"]
NOTES = """# %%
from pathlib import Path

import beside
import shared
from IPython.display import Markdown

data, extra = Path("data"), Path("ex" + "tra.txt")
words = [beside.WORD, shared.WORD, *(path.read_text() for path in sorted(data.iterdir()))]
Markdown(" ".join([*words, str(extra.exists())]))
"""


class Executed(Exception):
    pass


def out_of_date(out, monkeypatch, local=False):
    """The chapters that a report would execute. It executes none."""

    def refuse(self, chapter):
        raise Executed

    report = Report([*map(slotlib.get_study, slotlib.study_names())], out, local)
    sections, names = report.sections(), []
    inputs = report.inputs(sections)
    with monkeypatch.context() as patch:
        patch.setattr(Executor, "_execute", refuse)
        patch.setattr(Executor, "_save", lambda self, chapter, notebook: notebook)
        for chapter in chapters_of(sections, local):
            try:
                report.executor.executed(chapter, inputs)
            except Executed:
                names.append(chapter.name)
    return names


@pytest.mark.parametrize("place", ["clone", "workspace"])
def test_a_new_folder_takes_our_chapters_as_they_were_published(users_folder, monkeypatch, place):
    monkeypatch.chdir(ROOT if place == "clone" else users_folder)
    assert out_of_date(users_folder / "out", monkeypatch) == [], "run `slotlib report --published`"


def test_a_new_run_outdates_the_chapters_that_read_its_study(users_folder, monkeypatch):
    slotlib.sweep("slots", base=TINY, out="out")
    assert out_of_date(users_folder / "out", monkeypatch) == ["overview", "slots", "closing"]


def test_an_edited_figure_outdates_its_chapter(users_folder, monkeypatch):
    place = workspace.CHAPTERS / "worlds"
    copy = shutil.copytree(ROOT / place, users_folder / place)
    assert out_of_date(users_folder / "out", monkeypatch) == []
    with (copy / "figures.py").open("a") as file:
        file.write("WIDTH = 3\n")
    assert set(out_of_date(users_folder / "out", monkeypatch)) - {"overview"} == {"worlds"}


@pytest.mark.parametrize("module", ["report/plots.py", "lab/results/stats.py"])
def test_an_edit_of_the_library_outdates_what_it_draws(users_folder, monkeypatch, module):
    package = shutil.copytree(workspace.PACKAGE, users_folder / "copy")
    monkeypatch.setattr(workspace, "PACKAGE", package)
    assert out_of_date(users_folder / "out", monkeypatch) == []
    with (package / module).open("a") as file:
        file.write("WIDTH = 3\n")
    assert out_of_date(users_folder / "out", monkeypatch) == OURS


def test_another_matplotlib_outdates_every_chapter(users_folder, monkeypatch):
    monkeypatch.setattr("slotlib.report.freshness._drawing_versions", lambda: [["9", "9"]])
    assert out_of_date(users_folder / "out", monkeypatch) == OURS


@pytest.fixture
def reported(users_folder, cli):
    """The manual's study and chapter, and a chapter in a folder, after their first report."""
    study, chapter = doc_blocks("docs/new-study.md", "python")[:2]
    files = {"studies/line.py": study, "notebooks/04_analysis/line.py": chapter}
    files |= {"notebooks/04_analysis/notes/text.py": NOTES, "data/a.txt": "one"}
    files |= {
        "notebooks/04_analysis/notes/beside.py": "WORD = 'heron'",
        "shared.py": "WORD = 'owl'",
    }
    for name, text in files.items():
        save(users_folder / name, text)
    slotlib.sweep("line", {"slow": {"lr": 0.01}, "fast": {}}, section="smoke")
    result = cli("report", "--local")
    assert result.status == 0, result.err
    out = users_folder / "outputs" / "local"
    return SimpleNamespace(out=out, page=lambda: (out / "report.html").read_text("utf-8"))


def test_each_kind_of_change_outdates_a_user_s_chapter(reported, users_folder, monkeypatch, cli):
    assert "heron owl one False" in reported.page()
    table = next(reported.out.glob("line/runs/*/evaluations/*/metrics.csv"))
    changes = {
        "unrelated.py": [],
        "notebooks/04_analysis/line.py": ["line"],
        "notebooks/04_analysis/notes/text.py": ["notes"],
        "notebooks/04_analysis/notes/beside.py": ["notes"],
        "shared.py": ["notes"],
        "data/a.txt": ["notes"],
        "data/new.txt": ["notes"],
        "extra.txt": ["notes"],
        "studies/line.py": ["overview", "line"],
        "matplotlibrc": ["overview", "line", "notes"],
        table: ["overview", "line"],
    }
    for name, outdated in changes.items():
        path = users_folder / name
        before = path.read_bytes() if path.exists() else None
        path.write_bytes((before or b"") + b"\n# more\n")
        assert out_of_date(reported.out, monkeypatch, local=True) == outdated, name
        path.unlink() if before is None else path.write_bytes(before)

    saved = reported.out / "notebooks" / "notes.ipynb"
    saved.write_text(saved.read_text().replace("heron owl", "heron hawk"))
    assert "notes" in out_of_date(reported.out, monkeypatch, local=True)

    save(users_folder / "notebooks/04_analysis/notes/beside.py", "WORD = 'kingfisher'")
    forget_modules(users_folder)
    assert cli("report", "--local").status == 0
    assert "kingfisher owl one False" in reported.page()
    assert out_of_date(reported.out, monkeypatch, local=True) == []
    page = reported.page()
    assert cli("report", "--local", "--fresh").status == 0
    assert reported.page() == page


def without_svg_ids(block):
    """They are hashes of unrounded coordinates, whose last bits depend on the processor."""

    def drawing(found):
        return re.sub(r'(id="|#)[mp][0-9a-f]{10}\b', r"\1", base64.b64decode(found[1]).decode())

    return [re.sub(r"svg\+xml;base64,([\w+/=]+)", drawing, text) for text in block]


def test_a_published_chapter_is_the_one_that_executing_it_gives(users_folder):
    shown = []
    for reuse in (True, False):
        report = Report([slotlib.get_study("worlds")], users_folder / "out", reuse=reuse)
        sections = report.sections()
        with report.executor as executor:
            notebook = executor.executed(chapters_of(sections)[1], report.inputs(sections))
        shown.append([*map(without_svg_ids, blocks(notebook))])
    assert shown[0] == shown[1]


def test_a_chapter_that_asks_another_program_is_always_executed(users_folder, monkeypatch, cli):
    save(users_folder / workspace.CHAPTERS / "shell.py", "# %%\nimport os\nos.system('exit')")
    assert cli("report", "--local").status == 0
    assert out_of_date(users_folder / "outputs" / "local", monkeypatch, local=True) == ["shell"]


def test_which_chapters_a_report_has(users_folder):
    folder = users_folder / workspace.CHAPTERS
    for name in ("aside", "line", "_helper", "slots", "absent", "parts/chapter", "parts/figures"):
        save(folder / f"{name}.py", "# %%")
    save(folder / "modules" / "only.py", "")
    save(folder / "kept.py", "from slotlib.studies.slots.report import figures")

    class Found(list):
        def __init__(self, name, *runs):
            self[:], self.study = runs, SimpleNamespace(name=name)

    def listed(local):
        sections = [Found("slots", 1), Found("mealy", 1), Found("line", 1), Found("absent")]
        return [f"{c.name}:{c.source.stem}" for c in chapters_of(sections, local)]

    users = ["line:line", "aside:aside", "parts:chapter"]
    assert listed(False)[1:] == ["slots:slots", "mealy:chapter", *users, "closing:closing"]
    assert listed(True) == ["overview:local_overview", *users, "slots:plain", "mealy:plain"]
