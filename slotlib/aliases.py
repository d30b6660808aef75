"""The paths of release 0.1.0, which the chapters and studies in users' folders still import."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def _moved(old: str, new: str, names: str) -> dict[str, tuple[str, ...]]:
    return {f"{old}.{name}": (f"{new}.{name}",) for name in names.split()}


def _study(name: str, api: str, report: str) -> dict[str, tuple[str, ...]]:
    home = f"studies.{name}"
    return _moved(home, f"{home}.report", f"figures {report}") | {
        f"{home}.{api}": (f"{home}.api",),
        f"{home}.digest": (f"{home}.report.highlights",),
        f"{home}.tables": (f"{home}.report.tables", f"{home}.checks"),
    }


# Each old module, and the modules that hold its names today. All are inside `slotlib`.
HOMES: dict[str, tuple[str, ...]] = {
    **_moved("lab", "lab.settings", "study params yaml_file"),
    **_moved("lab", "lab.store", "weights"),
    **_moved("lab", "lab.results", "stats compare audit publish model_files"),
    **_moved("lab", "lab.running", "sweep cluster progress stages notebooks commands"),
    **_moved("lab", "lab.speed", "benchmark timing"),
    **_moved("lab", "report", "plots markup chapter pipeline"),
    **_moved("studies.slots", "lab.code", "fingerprint"),
    **_moved("studies.recursive", "nets", "huggingface families"),
    "nets.rows": ("nets.placement",),
    "lab.settings": ("lab.settings.values",),
    "lab.store": ("lab.store.runs",),
    "lab.results": ("lab.results.stored", "lab.results.sections", "lab.results.checks"),
    "lab.training": ("lab.running.training", "lab.store.runs"),
    "lab.prose": ("report.prose", "lab.results.display"),
    "lab.digest": ("report.highlights", "report.scoreboard"),
    "lab.report": ("report.writing", "report.page", "report.markdown"),
    **_study("slots", "stored_models", "original summaries labels"),
    **_study("mealy", "exploring", "published summaries"),
    **_study("elastic", "language_model", "published"),
    **_study("recursive", "language_model", "published"),
    **_study("memory", "curator", "published ablations"),
}


def _homes(old: str) -> list[ModuleType]:
    return [import_module(f"slotlib.{home}") for home in HOMES[old.removeprefix("slotlib.")]]


def old_names(package: str) -> Callable[[str], Any]:
    """The `__getattr__` of a package that took the path of an old module."""

    def find(name: str) -> Any:
        # Python asks for a submodule as an attribute first, while it may be half imported.
        is_submodule = PathFinder.find_spec(f"{package}.{name}", sys.modules[package].__path__)
        for home in () if is_submodule or name.startswith("__") else _homes(package):
            if hasattr(home, name):
                return getattr(home, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_old = name.startswith("slotlib.") and name.removeprefix("slotlib.") in HOMES
        return ModuleSpec(name, self) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        homes = _homes(module.__name__)
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]
        else:
            for home in reversed(homes):
                vars(module).update({k: v for k, v in vars(home).items() if k[:2] != "__"})


def keep_old_paths() -> None:
    """Python asks this finder last, so a path that exists today is never an alias."""
    sys.meta_path.append(_OldPaths())
