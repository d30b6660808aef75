"""Trained models, by published name, folder, file or stored run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...lab import model_files
from ...lab.errors import BadInput
from ...lab.results import Results
from ...lab.weights import restore_model
from .build import build_model
from .config import SlotSettings, transition_name
from .models.executor import Executor, Transition


@dataclass(frozen=True)
class TrainedModel:
    name: str
    settings: SlotSettings = field(repr=False)
    executor: Executor = field(repr=False)


ModelSource = str | Path | Results | TrainedModel


def published_models() -> dict[str, Path]:
    return model_files.published_models("slots")


def _subclasses(base: type[Transition]) -> Iterator[type[Transition]]:
    for subclass in reversed(base.__subclasses__()):
        yield subclass
        yield from _subclasses(subclass)


def _users_class(name: str, path: Path) -> type[Transition]:
    for candidate in _subclasses(Transition):
        if candidate.__name__ == name.partition("@")[0] and transition_name(candidate) == name:
            return candidate
    raise BadInput(f"{path} was trained with the class {name}; define that class, unedited, first")


def load_model(source: ModelSource) -> TrainedModel:
    """On the CPU. Of an arm's results, takes the first seed."""
    if isinstance(source, TrainedModel):
        return source
    name, path = model_files.locate_model("slots", source)
    tensors, values = model_files.read_model("slots", SlotSettings, path)
    if "@" in values["transition_mode"]:
        values["transition_mode"] = _users_class(values["transition_mode"], path)
    settings = SlotSettings.parse(values)
    executor = build_model(settings).eval().requires_grad_(False)
    restore_model(executor, tensors, path)
    return TrainedModel(name, settings, executor)
