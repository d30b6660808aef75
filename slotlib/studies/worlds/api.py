"""The calls that a user needs: learn a world, read the model back, and trace a program."""

import base64
import html
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import slotlib

from ...lab import (
    RECORD,
    BadInput,
    Results,
    StoredRun,
    default_out,
    load_header,
    locate_model,
    named_faults,
    read_record,
    read_user_text,
    save_tensors,
    short_hash,
    write_bytes,
)
from .certificate import Certificate, certify
from .config import DEFAULT_SECONDS, OURS, WorldSettings
from .models.hidden_states import HiddenStateModel
from .models.registers import RegisterModel
from .pictures import picture
from .sources import AnyWorld, load_world, world_tensors
from .stored import read_stored
from .task.dot import to_dot
from .task.machines import Machine
from .task.programs import parse_program, parse_word, statements
from .task.registers import World
from .tracing import ProgramTrace, Trace, WordTrace

MAX_FILE_BYTES = 5_000_000
WorldSource = str | Path | AnyWorld


@dataclass(frozen=True)
class Picture:
    svg: str = field(repr=False)

    def save(self, path: str | Path) -> None:
        write_bytes(Path(path).expanduser(), self.svg.encode())

    @property
    def _uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"

    def _repr_html_(self) -> str:
        return f'<img style="max-width:100%" alt="What the model has learned" src="{self._uri}">'

    def _repr_markdown_(self) -> str:
        return f"![learned]({self._uri})"


@dataclass(frozen=True, repr=False)
class LearnedModel:
    """`network` is a torch module. `cpu_seconds` is None where its run's record is not at hand."""

    world: AnyWorld
    network: RegisterModel | HiddenStateModel
    folder: Path
    seed: int | None
    cpu_seconds: float | None

    @cached_property
    def certificate(self) -> Certificate:
        """Checked on first use. After changing the network, call `certify` instead."""
        return certify(self.network, self.world)

    @property
    def certified(self) -> bool:
        return self.certificate.certified

    @property
    def counterexample(self) -> str | None:
        return self.certificate.counterexample

    def trace(self, program: str) -> Trace:
        return trace(program, model=self)

    def to_dot(self) -> str:
        if not (isinstance(self.world, Machine) and isinstance(self.network, HiddenStateModel)):
            raise BadInput("only a machine has a DOT form; `picture()` draws a model's tables")
        return to_dot(self.network.snapped(self.world).minimal())

    def picture(self) -> Picture:
        return Picture(picture(self.network, self.world))

    def __repr__(self) -> str:
        took = (
            "" if self.cpu_seconds is None else f", learned in {self.cpu_seconds:,.1f} CPU-seconds"
        )
        size = sum(parameter.numel() for parameter in self.network.parameters())
        return f"A model of {size:,} parameters{took}. {self.certificate!r}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>{self.picture()._repr_html_()}"


ModelSource = str | Path | Results | LearnedModel


def load_model(source: ModelSource, seed: int | None = None) -> LearnedModel:
    """From a folder that `learn` gave, a published name, or one arm's results."""
    if isinstance(source, LearnedModel):
        return source
    name, path = locate_model("worlds", source, seed)
    header = load_header(path)
    if (kind := header.get("settings", {}).get("model", OURS)) != OURS:
        raise BadInput(f"{name} is a control ({kind}), which can be neither certified nor traced")
    stored, record = read_stored(path), path.with_name(RECORD)
    assert isinstance(stored.network, RegisterModel | HiddenStateModel)
    seconds = read_record(record).get("cpu_seconds") if record.exists() else None
    return LearnedModel(stored.world, stored.network, path.parent, header["seed"], seconds)


def is_model(source: str) -> bool:
    """Is this a model of this study's, rather than another's, or none?"""
    try:
        return "world" in load_header(locate_model("worlds", source)[1]).get("settings", {})
    except BadInput:
        return False


def _as_file(world: AnyWorld, out: str | Path) -> Path:
    """A run reads its world from a file, and is named by that file's content."""
    tensors, folder = world_tensors(world), Path(out).expanduser() if out else default_out()
    name = short_hash([tensor.tolist() for tensor in tensors.values()])
    save_tensors(path := folder / "worlds" / "given" / f"{name}.safetensors", tensors, {})
    return path


def learned_run(
    world: WorldSource,
    out: str | Path,
    seconds: float,
    seed: int,
    settings: dict[str, Any],
    begin: Callable[[], None] = lambda: None,
) -> StoredRun:
    """`begin` is called once the input has passed its checks."""
    has_tables = isinstance(load_world(world), World)
    if isinstance(world, World | Machine):
        world = _as_file(world, out)
    unscored = {"eval_lengths": ()} | ({"eval_programs": 0} if has_tables else {})
    base = unscored | settings | {"world": str(world), "seconds": seconds}
    if not (checked := WorldSettings.parse(base)).is_ours:
        raise BadInput(
            "a layer cannot be certified; train it beside ours with `slotlib run worlds`"
        )
    checked.require_sources()
    begin()
    return slotlib.sweep("worlds", {"learned": {}}, base, [seed], section="learn", out=out).runs[0]


def learn(
    world: WorldSource,
    out: str | Path = "",
    seconds: float = DEFAULT_SECONDS,
    seed: int = 0,
    **settings: Any,
) -> LearnedModel:
    """Trains until the model is certified or its CPU `seconds` are up. A stored run is reused."""
    return load_model(learned_run(world, out, seconds, seed, settings).folder)


def _same_names(first: AnyWorld, second: AnyWorld) -> bool:
    def names(world: AnyWorld) -> tuple[object, ...]:
        if isinstance(world, Machine):
            return world.inputs, world.outputs
        return world.values, [(n, t.shape) for n, t in world.operations.items()], world.evidence()

    return names(first) == names(second)


def _world_and_network(
    world: WorldSource | None, model: ModelSource | None
) -> tuple[AnyWorld, Any]:
    if model is None:
        if world is None:
            raise BadInput("give a world, a model, or both")
        return load_world(world), None
    learned = load_model(model)
    given = learned.world if world is None else load_world(world)
    if not _same_names(given, learned.world):
        raise BadInput(f"the model was learned for another world: {learned.world!r}")
    return given, learned.network


def _traced(text: str, world: AnyWorld, network: Any) -> Trace:
    with named_faults():
        if isinstance(world, Machine):
            return WordTrace(world, parse_word(world, text), network)
        return ProgramTrace(world, parse_program(world, text), network)


def trace(
    program: str, world: WorldSource | None = None, model: ModelSource | None = None
) -> Trace:
    """A model brings its own world. One given beside it supplies the exact result instead."""
    return _traced(program, *_world_and_network(world, model))


def trace_file(path: Path, world: WorldSource | None, model: ModelSource | None) -> list[Trace]:
    """A program a line. Every line is checked before a model runs any."""
    chosen, traces = _world_and_network(world, model), []
    for number, line in enumerate(read_user_text(path, MAX_FILE_BYTES).split("\n"), 1):
        try:
            traces += [_traced(line, *chosen)] if statements(line) else []
        except BadInput as error:
            raise BadInput(f"{path}, line {number}: {error}") from None
    if not traces:
        raise BadInput(f"{path} holds no program")
    return traces
