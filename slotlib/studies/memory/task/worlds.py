"""The built-in environments, by name."""

from collections.abc import Callable, Sequence
from typing import Any

from .alfworld import Alfred
from .environment import EnvironmentWorld
from .express import Express
from .households import Households
from .world import Task, World

TEXTWORLD = "textworld"
ENVIRONMENTS: dict[str, Callable[[Any], World]] = {
    TEXTWORLD: lambda s: Alfred(s.games) if s.games else Express(s.families),
    "households": lambda s: EnvironmentWorld(lambda: Households(s)),
}


def in_stream(world: World, tasks: Sequence[Task], stream: int) -> list[Task]:
    """The same tasks, in the world of that stream. TextWorld's is the same in all."""
    if not isinstance(world, EnvironmentWorld):
        return [*tasks]
    return [world.in_stream(task, stream) for task in tasks]
