"""Trained models, by published name, folder, file or stored run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...lab import workspace
from ...lab.errors import BadInput, unknown_name
from ...lab.results import Results
from ...lab.training import WEIGHTS
from ...lab.weights import load_tensors, restore_model
from .build import build_model
from .config import SlotSettings, transition_name
from .models.executor import Executor, Transition


@dataclass(frozen=True)
class TrainedModel:
    name: str
    settings: SlotSettings = field(repr=False)
    executor: Executor = field(repr=False)


FINAL_WEIGHTS = "checkpoint_final.safetensors"
ModelSource = str | Path | Results | TrainedModel


def published_models() -> dict[str, Path]:
    roots = reversed(workspace.published_roots())
    return {p.stem: p for root in roots for p in sorted(root.glob("slots/models/*.safetensors"))}


def _subclasses(base: type[Transition]) -> Iterator[type[Transition]]:
    for subclass in reversed(base.__subclasses__()):
        yield subclass
        yield from _subclasses(subclass)


def _users_class(name: str, path: Path) -> type[Transition]:
    for candidate in _subclasses(Transition):
        if candidate.__name__ == name.partition("@")[0] and transition_name(candidate) == name:
            return candidate
    raise BadInput(f"{path} was trained with the class {name}; define that class, unedited, first")


def _locate(source: str | Path | Results) -> tuple[str, Path]:
    if isinstance(source, Results):
        if len(source.arms) != 1:
            raise BadInput("a model comes from one arm; choose it with `.only(name)`")
        source = source.runs[0].folder
    known, path = published_models(), Path(source).expanduser()
    if str(source) in known:
        return str(source), known[str(source)]
    # A `train` that was given a checkpoint_dir has its weights only in its store.
    stored = sorted(path.glob(f"slots/runs/*/{WEIGHTS}")) if path.is_dir() else []
    for file in (path, path / FINAL_WEIGHTS, path / WEIGHTS, *(stored if len(stored) == 1 else [])):
        if file.is_file():
            return path.resolve().name, file
    if path.is_dir():
        raise BadInput(f"{path} does not hold one trained model; name the folder of one run")
    raise BadInput(unknown_name("model", str(source), known) + ", or give a run's folder")


def load_model(source: ModelSource) -> TrainedModel:
    """On the CPU. Of an arm's results, takes the first seed."""
    if isinstance(source, TrainedModel):
        return source
    name, path = _locate(source)
    tensors, record = load_tensors(path)
    if "settings" not in record:
        raise BadInput(f"{path} is a checkpoint of an unfinished run; finish the run first")
    values = record["settings"]
    if "@" in values["transition_mode"]:
        values["transition_mode"] = _users_class(values["transition_mode"], path)
    settings = SlotSettings.parse(values)
    executor = build_model(settings).eval().requires_grad_(False)
    restore_model(executor, tensors, path)
    return TrainedModel(source.arms[0] if isinstance(source, Results) else name, settings, executor)
