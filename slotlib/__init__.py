"""Can a small recurrent network learn to compute, keep and reuse what it knows?

The public names load on first use, so that `slotlib --help` need not wait for torch.
"""

from .lazy import lazy_names

__version__ = "0.1.0"
_HOMES = dict.fromkeys(["compare", "load_results", "open_stage", "sweep"], "api")
_HOMES |= dict.fromkeys(["SlotlibError", "BadInput", "RunFailed"], "lab.errors")
__all__ = [*_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
