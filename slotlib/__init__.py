"""Can a small recurrent network learn to compute, keep and reuse what it knows?

The public names load on first use, so that `slotlib --help` need not wait for torch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"
_HOMES = dict.fromkeys(["compare", "load_results", "open_stage", "sweep"], "api")
_HOMES |= dict.fromkeys(["SlotlibError", "BadInput", "RunFailed"], "lab.errors")
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
