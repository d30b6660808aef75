"""Computing, retaining and reusing: three skills of a looped transformer.

The public names load on first use, so that `models` and `task` can be imported alone.
"""

from ...lazy import lazy_names

_HOMES = dict.fromkeys(["Freeze", "Reset", "Swap"], "models.interventions")
_HOMES |= dict.fromkeys(["parse_machine", "load_machine", "load_model"], "exploring")
_HOMES |= dict.fromkeys(["sample", "run", "hold"], "exploring")
_HOMES |= {"step_through": "widget"}
__all__ = [*_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
