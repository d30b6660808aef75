"""How many loops each data-parallel rank runs in an update, and what that should cost."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float

Sampling = Literal["fixed", "synchronized", "override", "independent"]


@dataclass(frozen=True)
class Depths:
    """`fixed` always runs `loops`. The others draw k from 1 to `loops`, by `weights` if given.

    With `override`, the ranks share one k, but for that share of them, which run one loop.
    """

    sampling: Sampling
    loops: int
    ranks: int = 1
    override: float = 0.0
    weights: tuple[float, ...] = ()

    def _drawn_shares(self) -> Float[np.ndarray, " loop"]:
        if self.sampling == "fixed":
            return np.eye(self.loops)[-1]
        weights = np.array(self.weights or [1.0] * self.loops)
        return weights / weights.sum()

    def shares(self) -> Float[np.ndarray, " loop"]:
        """Of all micro-batches in the long run, for k = 1, 2, ..."""
        overridden = self.override if self.sampling == "override" else 0.0
        return (1 - overridden) * self._drawn_shares() + overridden * np.eye(self.loops)[0]

    @property
    def mean(self) -> float:
        return float(self.shares() @ np.arange(1, self.loops + 1))

    def draw(self, seed: int, step: int) -> list[int]:
        """Every process finds the same answer, so none has to ask another."""
        rng = np.random.default_rng([seed, step, self.loops])
        drawn = (1 + rng.choice(self.loops, self.ranks, p=self._drawn_shares())).tolist()
        if self.sampling == "independent":
            return drawn
        depths = drawn[:1] * self.ranks
        if self.sampling == "override":
            # The ranks take turns, and a fraction of a turn is carried to the next update.
            first, end = (math.floor(t * self.ranks * self.override) for t in (step, step + 1))
            for turn in range(first, end):
                depths[turn % self.ranks] = 1
        return depths


def executed_depth(blocks: tuple[int, int, int], loops: float) -> float:
    before, middle, after = blocks
    return before + loops * middle + after


def estimated_cost(blocks: tuple[int, int, int], mean_loops: float, late_share: float = 1) -> float:
    """The source's formula for training time, as a multiple of training at one loop."""
    mixed = executed_depth(blocks, mean_loops) / executed_depth(blocks, 1)
    return 1 - late_share + late_share * mixed
