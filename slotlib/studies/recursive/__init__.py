"""Folding a pretrained transformer into a loop, and serving it.

The public names load on first use, so that `models` can be imported alone.
"""

from ...lazy import lazy_names

_HOMES = dict.fromkeys(["convert", "load_model"], "language_model")
__all__ = [*_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
