"""The command that repeats one run of a Python sweep, which has no params file to name."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

from .. import workspace
from ..code.classes import reference_to
from .values import Settings


def _portable(path: str) -> str:
    """Records get published. From the workspace, this names the same file."""
    for folder, mark in ((workspace.root(), "."), (Path.home(), "~")):
        if Path(path).is_relative_to(folder):
            return f"{mark}/{Path(path).relative_to(folder).as_posix()}"
    return path


def given_values(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """What was given, as plain values. A setting with a hash beside it is a file of the user's."""
    resolved = settings.resolved()
    values = {name: resolved[name] for name in (key.partition(".")[0] for key in given)}
    values.pop("device", None)
    for name, value in values.items():
        if resolved.get(f"{name}_hash") and not values.get(f"{name}_hash"):
            values[name] = _portable(value)
    return values | settings.users_code()


def sweep_command(study: str, arms: Mapping[str, Mapping[str, Any]], seed: int) -> str:
    """`arms` holds the run's own arm and those that it starts from.

    No command can import a class from a notebook or a script, so there it is a line to paste.
    """
    classes: dict[type | FunctionType, None] = {}

    def literal(value: Any) -> str:
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(literal, value))}]"
        if isinstance(value, type | FunctionType):
            classes[value] = None
            return (
                f"{value.__module__}.{value.__qualname__}"
                if reference_to(value)
                else value.__name__
            )
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)

    call = f"slotlib.sweep({literal(study)}, {literal(arms)}, seeds=[{seed}])"
    modules = dict.fromkeys(["slotlib", *(c.__module__ for c in classes if reference_to(c))])
    code = f"import {', '.join(modules)}; print({call})"
    if local := [c.__name__ for c in classes if not reference_to(c)]:
        return f"{code}  # in Python, after defining {' and '.join(local)}"
    return shlex.join(["python", "-c", code])
