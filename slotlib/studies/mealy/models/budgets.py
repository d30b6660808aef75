"""Loop budgets: at which loops the loss is taken, and how far its gradient reaches back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from .looped import LoopState
from .maze import MazeState

Budget = Literal["exact", "slack", "jitter", "random_2x", "double", "progressive", "matched_exit"]
State = TypeVar("State", LoopState, MazeState)


@dataclass(frozen=True)
class Exit:
    """No gradient reaches the first `detached` loops."""

    loop: int
    detached: int = 0


def draw_exits(budget: Budget, length: int, extra: int, rng: np.random.Generator) -> list[Exit]:
    """The loss is the mean over these. `extra` is the 8 of slack-8, jitter-8 and m = H + 8."""
    if budget in ("progressive", "matched_exit"):
        most, before, after = length + extra, 0, -1
        while before + after < length:
            before = int(rng.integers(most))
            after = int(rng.integers(1, most - before + 1))
        return [Exit(most), Exit(before + after, before if budget == "progressive" else 0)]
    low, high = {
        "exact": (0, 0),
        "slack": (extra, extra),
        "jitter": (0, extra),
        "random_2x": (0, length),
        "double": (length, length),
    }[budget]
    return [Exit(length + int(rng.integers(low, high + 1)))]


def matched_exit_weights(length: int, extra: int) -> list[float]:
    """What each of the loops H to m weighs in matched exit's loss, on average over the draws."""
    most = length + extra
    odds = np.cumsum(1 / np.arange(most, 0, -1))[length - 1 :]
    weights = odds / odds.sum() / 2
    weights[-1] += 1 / 2
    return weights.tolist()


def states_at(exits: list[Exit], loop: Callable[[State], State], start: State) -> list[State]:
    """All exits share one pass. A detached exit repeats only the loops that carry its gradient."""
    states = [start]
    for _ in range(max(each.detached or each.loop for each in exits)):
        states.append(loop(states[-1]))
    found = []
    for each in exits:
        state = states[each.detached].detach() if each.detached else states[each.loop]
        while state.loop < each.loop:
            state = loop(state)
        found.append(state)
    return found
