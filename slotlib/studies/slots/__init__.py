"""Can a fixed set of slots keep exactly the states that are still possible?

The public names load on first use, so that `models` and `task` can be imported alone.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Transition": "models.executor",
    "SlotState": "models.state",
    "Op": "task.world",
    "parse_program": "task.program",
    "load_model": "stored_models",
    "trace": "tracing",
    "step_through": "widget",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
