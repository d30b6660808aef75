"""A world from its name or its file, and a world stored beside a model's weights."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...lab import (
    BadInput,
    brief,
    describe_file,
    load_tensors,
    named_faults,
    read_user_text,
    read_yaml,
    unknown_name,
)
from ...nets.machine_tables import read_rows
from .task import dot
from .task.built_in import BUILT_IN, built_in
from .task.machines import MAX_TRANSITIONS, Machine, machine_from_rows
from .task.registers import World

MAX_JSON_BYTES, MAX_YAML_BYTES, MAX_MACHINE_BYTES = 100_000_000, 2_000_000, 1_000_000
KEYS = ("values", "registers", "operations", "clues", "noise")
PREFIX = "world/"
AnyWorld = World | Machine


def world_tensors(world: AnyWorld) -> dict[str, Tensor]:
    if isinstance(world, Machine):
        names = asdict(world)
        tables = {key: names.pop(key) for key in ("following", "emitted")}
    else:
        names = {key: getattr(world, key) for key in KEYS} | {"operations": list(world.operations)}
        tables = {str(number): table for number, table in enumerate(world.operations.values())}
    tables["names"] = np.frombuffer(json.dumps(names).encode(), np.uint8)
    return {PREFIX + key: torch.tensor(table) for key, table in tables.items()}


def stored_world(tensors: Mapping[str, Tensor]) -> AnyWorld:
    own = {
        key.removeprefix(PREFIX): t.numpy() for key, t in tensors.items() if key.startswith(PREFIX)
    }
    if "names" not in own:
        raise ValueError("holds no world")
    names = json.loads(own.pop("names").tobytes())
    if "states" in names:
        fields: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in names.items()}
        return Machine(**fields, following=own["following"], emitted=own["emitted"])
    values, tables = np.array(names["values"], object), (own[str(n)] for n in range(len(own)))
    entries = (values[table[:, 0] if table.shape[1] == 1 else table] for table in tables)
    return World(**names | {"operations": dict(zip(names["operations"], entries, strict=True))})


def _from_keys(given: Any) -> World:
    if not isinstance(given, Mapping):
        raise ValueError(f"expected the keys {', '.join(KEYS)}, and found {brief(given)}")
    found = {str(key).strip().lower(): value for key, value in given.items() if value is not None}
    for key in found.keys() - set(KEYS):
        raise ValueError(unknown_name("key", key, KEYS))
    if "values" not in found:
        raise ValueError("`values` is missing; give their number, or a list of names")
    return World(**found)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {brief(max(keys, key=keys.count))} stands twice")
    return found


def _read(path: Path) -> AnyWorld:
    suffix = path.suffix.lower()
    if suffix == ".safetensors":
        return stored_world(load_tensors(path)[0])
    if suffix == ".json":
        return _from_keys(
            json.loads(read_user_text(path, MAX_JSON_BYTES), object_pairs_hook=_once_each)
        )
    if suffix not in (".yaml", ".yml"):
        text = read_user_text(path, MAX_MACHINE_BYTES)
        if suffix in (".dot", ".gv") or dot.OPENING.search(text):
            return dot.parse_dot(text)
        if not any(line.lower().startswith("operations:") for line in text.split("\n")):
            rows = read_rows(text, MAX_TRANSITIONS, repeats=False)
            return machine_from_rows(rows, start=rows[0][0])
    return _from_keys(read_yaml(path, MAX_YAML_BYTES, MAX_YAML_BYTES))


@lru_cache(maxsize=8)
def _loaded(source: str, content: str) -> AnyWorld:
    try:
        return make() if (make := built_in(source)) else _read(Path(source).expanduser())
    except RecursionError:
        raise BadInput(f"{source} nests too deeply") from None
    except ValueError as error:
        raise BadInput(f"{source}: {error}") from None


def file_hash(source: str) -> str:
    """Empty for a built-in world."""
    if built_in(source):
        return ""
    with named_faults():
        path = Path(source).expanduser()
        if not source or not path.exists():
            raise BadInput(
                f"{brief(source, 200)} is neither a file nor one of {', '.join(BUILT_IN)}"
            )
    if path.stat().st_size > MAX_JSON_BYTES:
        raise BadInput(f"{source} is larger than the limit of {MAX_JSON_BYTES:,} bytes")
    return describe_file(path)["sha256"][:16]


def load_world(source: str | Path | AnyWorld) -> AnyWorld:
    """A built-in name, or a file: YAML or JSON tables, DOT, or a Mealy machine's table."""
    if isinstance(source, World | Machine):
        return source
    return _loaded(str(source), file_hash(str(source)))
