"""What `slotlib fold`, `finetune` and `score` do and say."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...lab import RECORD, WEIGHTS, BadInput, Sections, Table, require_new
from ...nets import huggingface, task_files
from .api import SAVED, LanguageModel, convert, load_model
from .study import STUDY


def _stored(name: str, out: Path) -> Any:
    """A folder of ours, or the latest local runs of an arm. Otherwise None."""
    path = Path(name).expanduser()
    if any((path / file).is_file() for file in (SAVED, WEIGHTS, RECORD)):
        return path
    if path.exists():
        return None
    local = Sections(STUDY, out, local=True)
    found = [own for section in local if (own := local[section].where(lambda r: r.arm == name))]
    if len({own.runs[0].folder for own in found}) > 1:
        folders = ", ".join(str(own.runs[0].folder) for own in found)
        raise BadInput(f"several sections have an arm {name}; give one of the folders {folders}")
    return found[0] if found else None


def _open(name: str, out: Path) -> LanguageModel:
    return load_model(stored) if (stored := _stored(name, out)) else convert(name, loops=1)


def fold(model: str, folder: Path, seed: int, settings: Mapping[str, Any]) -> str:
    require_new(folder)
    for taken in {"model", "seed"} & set(settings):
        raise BadInput(f"{taken} is no setting of a conversion; see `slotlib fold --help`")
    (folded := convert(model, seed, **settings)).save(folder)
    size = (folder.expanduser() / SAVED).stat().st_size
    return f"{folded!r}\nSaved in {folder}, in {size / 1e6:,.0f} MB."


def finetune(
    name: str, text: str, folder: Path, out: Path, seed: int, settings: Mapping[str, Any]
) -> str:
    require_new(folder)
    for taken in {"text", "seed", "checkpoints"} & set(settings):
        raise BadInput(f"{taken} is no setting of further training; see `slotlib finetune --help`")
    trained = _open(name, out).train(text, seed, out / STUDY.name / "finetuning", **settings)
    trained.save(folder)
    assert trained.held_out_losses
    before, after = trained.held_out_losses
    return (
        f"The held-out loss went from {before:.3f} to {after:.3f} nats a token. Saved in {folder}."
    )


def score(
    names: Sequence[str],
    out: Path,
    paths: Mapping[str, Path],
    limits: Mapping[str, int | None],
    device: str,
    as_json: bool,
) -> str:
    if not paths:
        raise BadInput("name a file with --lambada, --piqa, --arc-easy or --wikitext")
    task_files.read_all(paths)
    for name in names:
        if not _stored(name, out):
            huggingface.read_config(name)
    given: dict[str, Any] = {**paths, **limits}
    parts = {name: _open(name, out).to(device).score(**given) for name in names}
    rows = pd.concat(parts, names=["model", None]).reset_index(0)
    return rows.to_json(orient="records") if as_json else repr(Table(rows))
