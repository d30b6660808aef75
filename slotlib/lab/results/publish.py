"""Copies finished sections into `outputs/published`, without what is too large to commit."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import BadInput, unknown_name
from ..files import describe_file, read_bytes, write_bytes, write_record, write_text
from ..settings.study import Study
from ..settings.values import valid_name
from ..store.runs import OPTIMIZER, RECORD, TRAIN_LOG, WEIGHTS, Store
from .audit import run_faults
from .stored import Results, StoredRun

LOCAL_ONLY = (WEIGHTS, OPTIMIZER, "examples.csv")
CURVE_POINTS = 40


def _portable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A file under the working folder is named from there, and not by this machine's path."""
    here = os.path.join(os.getcwd(), "")
    return {k: v.removeprefix(here) if isinstance(v, str) else v for k, v in settings.items()}


def _copy(source: Path, target: Path, record: dict[str, Any], study: Study[Any]) -> None:
    names = [name for name in record["files"] if name not in (*LOCAL_ONLY, *study.unpublished)]
    for name in names:
        data = read_bytes(source / name)
        if name == TRAIN_LOG:
            head, *rows = data.decode().splitlines(keepends=True)
            stride = -(-len(rows) // CURVE_POINTS)
            write_text(target / name, "".join([head, *rows[:-1][::stride], rows[-1]]))
        else:
            write_bytes(target / name, data)
    files = {name: describe_file(target / name) for name in names}
    write_record(
        target / RECORD, record | {"settings": _portable(record["settings"]), "files": files}
    )


def _model_run(name: str, sections: Mapping[str, Results], everything: Results) -> StoredRun:
    section, _, arm = name.rpartition("/")
    if section and section not in sections:
        raise BadInput(unknown_name("section", section, sections))
    results = sections[section] if section else everything
    runs = [run for run in results.runs if run.arm == arm]
    if not runs:
        raise BadInput(unknown_name("arm", arm, results.arms))
    return min(runs, key=lambda run: run.seed)


def _prune(published: Store) -> None:
    used = {entry["run"] for record in published.sections() for entry in record["runs"]}
    for folder in (published.root / published.study / "runs").iterdir():
        if folder.name not in used:
            shutil.rmtree(folder)


def publish(
    study: Study[Any],
    out: Path,
    target: Path,
    names: Sequence[str],
    models: Mapping[str, str],
    replace: bool,
) -> Iterator[str]:
    """`models` maps a name to ARM or SECTION/ARM, whose lowest seed is kept: never a chosen one."""
    local, published = Store(out, study.name), Store(target, study.name)
    latest, before = local.latest_sections(), published.latest_sections()
    if not latest or out.resolve() == target.resolve():
        raise BadInput(f"{out} holds no local section of {study.name}; try `slotlib run` first")
    chosen = {}
    for name in names or latest:
        if name not in latest:
            raise BadInput(unknown_name("section", name, latest))
        chosen[name] = Results.load(study, local, latest[name]["runs"])
        failed = [check["claim"] for check in latest[name]["checks"] if not check["passed"]]
        failed += [chosen[name].missing_note] if chosen[name].missing else []
        for fault in [*failed, *run_faults(name, chosen[name])]:
            raise BadInput(f"{name} cannot be published: {fault}")
        if name in before and not replace:
            raise BadInput(f"{name} is already published; pass --replace, or choose with --section")
    everything = sum(chosen.values(), Results(study))
    kept = {
        valid_name("model", name): _model_run(arm, chosen, everything)
        for name, arm in models.items()
    }

    for name, results in chosen.items():
        for run in results.runs:
            _copy(run.folder, target / run.folder.relative_to(out), run.record, study)
            evaluation = target / run.evaluation_folder.relative_to(out)
            _copy(run.evaluation_folder, evaluation, run.evaluation, study)
        folder = target / study.name / "sections"
        write_record(folder / f"{latest[name]['name']}.json", latest[name])
        if name in before and before[name]["name"] != latest[name]["name"]:
            (folder / f"{before[name]['name']}.json").unlink()
        yield f"{study.name} {name}: {len(results.runs)} runs"
    _prune(published)
    for name, run in kept.items():
        path = target / study.name / "models" / f"{name}.safetensors"
        write_bytes(path, read_bytes(run.folder / WEIGHTS))
        origin = {"arm": run.arm, "seed": run.seed, "run": run.record["run"]}
        write_record(path.with_name(f"{name}.json"), origin | {"file": describe_file(path)})
        yield f"model {name}: {run.arm}, seed {run.seed}"
    for path in sorted((out / study.name / "benchmarks").glob("*.json")):
        write_bytes(target / path.relative_to(out), read_bytes(path))
        yield f"benchmark {path.stem}"
