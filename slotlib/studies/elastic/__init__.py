"""One language model for any number of loops.

The public names load on first use, so that `models` and `task` can be imported alone.
"""

from ...lazy import lazy_names

_HOMES = {"load_model": "language_model", "loop_slider": "widget"}
__all__ = [*_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
