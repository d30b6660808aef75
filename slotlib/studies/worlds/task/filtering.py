"""The exact belief over a world's registers, by Bayes' rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Float, Int

from .programs import AS_IS, Observe, Program, Step, at_step
from .registers import World

States = Int[np.ndarray, "states registers"]


def row_numbers(states: States) -> Int[np.ndarray, " states"]:
    """Equal rows get one number, counted from 0 in sorted order."""
    numbers = np.zeros(len(states), int)
    for column in states.T:
        if numbers.max(initial=0) > 2**40:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers = numbers * (column.max(initial=0) + 1) + column
    return np.unique(numbers, return_inverse=True)[1]


@dataclass(frozen=True)
class Belief:
    """Distinct states in sorted order. Logarithms keep a very unlikely state possible."""

    states: States
    log_weights: Float[np.ndarray, " states"]

    @classmethod
    def merged(cls, states: States, log_weights: Float[np.ndarray, " states"]) -> "Belief":
        numbers = row_numbers(states)
        total = np.full(numbers.max(initial=-1) + 1, -np.inf)
        np.logaddexp.at(total, numbers, log_weights)
        distinct = np.empty((len(total), states.shape[1]), int)
        distinct[numbers] = states
        return cls(distinct, total)

    @property
    def probabilities(self) -> Float[np.ndarray, " states"]:
        return np.exp(self.log_weights)

    def total_variation(self, other: "Belief") -> float:
        """Mass that either leaves unlisted counts as a difference."""
        numbers = row_numbers(np.concatenate([self.states, other.states]))
        own, others = np.zeros((2, numbers.max() + 1))
        own[numbers[: len(self.states)]] = self.probabilities
        others[numbers[len(self.states) :]] = other.probabilities
        return max(0.0, 1 - float(np.minimum(own, others).sum()))


def start_states(world: World, unknown: tuple[int, ...]) -> States:
    choices = np.array(list(product(range(len(world.values)), repeat=len(unknown))), int)
    states = np.zeros((len(choices), len(world.registers)), int)
    states[:, list(unknown)] = choices
    return states


def written(world: World, states: States, step: Step) -> States:
    if isinstance(step, Observe):
        return states
    registers = len(world.registers)
    left, right = (
        states[:, k] if k < registers else k - registers for k in (step.left, step.right)
    )
    tables, after = list(world.operations.values()), states.copy()
    after[:, step.target] = left if step.operation == AS_IS else tables[step.operation][left, right]
    return after


def beliefs(world: World, program: Program) -> Iterator[Belief]:
    """Once the unknown registers are set, and after each later step."""
    states, likelihoods = start_states(world, program.unknown), world.likelihoods()
    yield (belief := Belief.merged(states, np.full(len(states), -np.log(len(states)))))
    for number, step in enumerate(program.steps, len(program.unknown) + 1):
        if isinstance(step, Observe):
            chances = likelihoods[step.evidence, belief.states[:, step.register]]
            if not (possible := chances > 0).any():
                line = program.lines(world)[number - 1]
                raise at_step(number, line, "it leaves no possible state")
            weights = belief.log_weights[possible] + np.log(chances[possible])
            belief = Belief(belief.states[possible], weights - np.logaddexp.reduce(weights))
        else:
            belief = Belief.merged(written(world, belief.states, step), belief.log_weights)
        yield belief
