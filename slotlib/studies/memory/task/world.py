"""The small interface between an agent and an environment."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

# `unseen` tasks have objects that no other fold has.
Fold = Literal["train", "validation", "test", "unseen"]


@dataclass(frozen=True)
class Task:
    """`key` tells its world which game this is. Traces are retrieved by `description`.

    `things` are those that it asks to put away, if any, and `shortest` the commands that this
    takes, if not two for each.
    """

    key: str
    family: str
    description: str
    step_limit: int
    things: tuple[str, ...] = ()
    shortest: int = 0


@dataclass(frozen=True)
class View:
    """No `observation` announces success. `score` and `won` are for scoring and training alone."""

    observation: str
    commands: tuple[str, ...]
    score: float = 0.0
    won: bool = False
    over: bool = False
    info: dict[str, Any] = field(default_factory=dict, compare=False)


class Game(Protocol):
    @property
    def view(self) -> View: ...

    def act(self, command: str) -> None: ...

    def close(self) -> None: ...


class World(Protocol):
    def tasks(self, fold: Fold, count: int) -> list[Task]:
        """The first of a list that depends on nothing else."""

    def start(self, task: Task) -> Game:
        """Any number of games may be open at once."""

    def close(self) -> None: ...
