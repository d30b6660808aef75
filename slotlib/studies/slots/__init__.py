"""Can a fixed set of slots keep exactly the states that are still possible?

The public names load on first use, so that `models` and `task` can be imported alone.
"""

from ...lazy import lazy_names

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
__getattr__ = lazy_names(__name__, _HOMES)
