"""An agent's memory, curated once the task is known.

The public names load on first use, so that `models` and `task` can be imported alone.
"""

from ...lazy import lazy_names

_HOMES = {"Bank": "bank", "Trace": "trace", "load_curator": "curator", "walk_through": "walk"}
__all__ = [*_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
