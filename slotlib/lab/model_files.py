"""Finds a study's trained model by published name, folder, file or stored run."""

from pathlib import Path
from typing import Any

from torch import Tensor

from . import workspace
from .errors import BadInput, unknown_name
from .results import Results
from .settings import Settings
from .training import WEIGHTS
from .weights import load_tensors

FINAL_WEIGHTS = "checkpoint_final.safetensors"


def published_models(study: str) -> dict[str, Path]:
    roots = reversed(workspace.published_roots())
    return {p.stem: p for root in roots for p in sorted(root.glob(f"{study}/models/*.safetensors"))}


def locate_model(study: str, source: str | Path | Results) -> tuple[str, Path]:
    """The model's name and its file. Of an arm's results, takes the first seed."""
    if isinstance(source, Results):
        if len(source.arms) != 1:
            raise BadInput("a model comes from one arm; choose it with `.only(name)`")
        return source.arms[0], locate_model(study, source.runs[0].folder)[1]
    known, path = published_models(study), Path(source).expanduser()
    if str(source) in known:
        return str(source), known[str(source)]
    # A `train` that was given a checkpoint_dir has its weights only in its store.
    stored = sorted(path.glob(f"{study}/runs/*/{WEIGHTS}")) if path.is_dir() else []
    for file in (path, path / FINAL_WEIGHTS, path / WEIGHTS, *(stored if len(stored) == 1 else [])):
        if file.is_file():
            return path.resolve().name, file
    if path.is_dir():
        raise BadInput(f"{path} does not hold one trained model; name the folder of one run")
    raise BadInput(unknown_name("model", str(source), known) + ", or give a run's folder")


def read_model(
    study: str, settings: type[Settings], path: Path
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the values of the settings that trained them."""
    tensors, record = load_tensors(path)
    if "settings" not in record:
        raise BadInput(f"{path} is a checkpoint of an unfinished run; finish the run first")
    if not set(record["settings"]) <= set(settings.model_fields):
        raise BadInput(f"{path} is not a {study} model that this slotlib can read")
    return tensors, record["settings"]
