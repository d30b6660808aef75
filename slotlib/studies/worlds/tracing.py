"""A typed program or word, through the exact world and a learned model."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...lab import Table, percent, require_memory
from .models.hidden_states import HiddenStateModel
from .models.registers import RegisterModel, joint_belief
from .task.filtering import Belief, beliefs
from .task.machines import NOTHING, Machine, Word, padded
from .task.programs import Program, word_text
from .task.registers import World

SMALLEST_LISTED, MOST_DESCRIBED = 1e-6, 4


class Trace(ABC):
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """A row for each step."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """`exact` and `model` list how it ends, each row closing with a probability."""

    def __repr__(self) -> str:
        return repr(Table(self.table()))

    def _repr_html_(self) -> str:
        return Table(self.table())._repr_html_()

    def _repr_markdown_(self) -> str:
        return Table(self.table())._repr_markdown_()


@dataclass(repr=False)
class ProgramTrace(Trace):
    """Raises at once if a step leaves no possible state."""

    world: World
    program: Program
    model: RegisterModel | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            size, width = len(self.world.values), self.model.left.shape[2]
            numbers = size ** len(self.program.unknown) * (
                (len(self.world.registers) + 3) * size + 3 * width
            )
            require_memory(4 * numbers / 1e9, "make fewer registers unknown")
        lines, unknown = self.program.lines(self.world), len(self.program.unknown)
        self.steps = []
        for line, belief in zip(
            ["; ".join(lines[:unknown]), *lines[unknown:]],
            beliefs(self.world, self.program),
            strict=True,
        ):
            self.steps.append((line or "start", len(belief.states), self._described(belief)))
        self.exact = belief

    @cached_property
    def learned(self) -> Belief | None:
        if self.model is None:
            return None
        with torch.no_grad():
            return joint_belief(deque(self.model.run(self.world, self.program), maxlen=1)[0])

    def _rows(self, belief: Belief, chosen: np.ndarray) -> list[list[Any]]:
        pairs = zip(
            belief.states[chosen].tolist(), belief.probabilities[chosen].tolist(), strict=True
        )
        return [[*(self.world.values[value] for value in state), chance] for state, chance in pairs]

    def _listed(self, belief: Belief) -> list[list[Any]]:
        return self._rows(belief, belief.probabilities > SMALLEST_LISTED)

    def _described(self, belief: Belief) -> str:
        likeliest = np.argsort(-belief.log_weights.round(9), kind="stable")[:MOST_DESCRIBED]
        shown = [row for row in self._rows(belief, likeliest) if row[-1] > SMALLEST_LISTED]
        more = "  …" * int((belief.probabilities > SMALLEST_LISTED).sum() > len(shown))
        return (
            "  ".join(f"({','.join(map(str, row[:-1]))}) {percent(row[-1], 1)}" for row in shown)
            + more
        )

    def table(self) -> pd.DataFrame:
        rows: list[tuple[object, ...]] = [(number, *step) for number, step in enumerate(self.steps)]
        if self.learned is not None:
            distance = f"total variation {self.exact.total_variation(self.learned):.1e}"
            rows.append(("model", distance, "", self._described(self.learned)))
        likeliest = f"likeliest ({','.join(self.world.registers)})"
        return pd.DataFrame(rows, columns=["step", "instruction", "states", likeliest])

    def as_json(self) -> dict[str, Any]:
        learned = self.learned
        return {
            "program": self.program.text(self.world),
            "registers": list(self.world.registers),
            "exact": self._listed(self.exact),
            "model": None if learned is None else self._listed(learned),
            "total_variation": None if learned is None else self.exact.total_variation(learned),
            "steps": [{"instruction": line, "states": count} for line, count, _ in self.steps],
        }


@dataclass(repr=False)
class WordTrace(Trace):
    """The model's states are its own, so it is compared by its outputs."""

    world: Machine
    word: Word
    model: HiddenStateModel | None = None

    @cached_property
    def _chances(self) -> np.ndarray | None:
        with torch.no_grad():
            return (
                None
                if self.model is None
                else torch.cat([*self.model(padded([self.word]))]).numpy()
            )

    def table(self) -> pd.DataFrame:
        machine = self.world
        (states,), (outputs,) = machine.walk(padded([self.word]))
        rows = pd.DataFrame({"step": range(1, len(self.word) + 1)})
        rows["input"] = [machine.inputs[symbol] for symbol in self.word]
        rows["state"] = [machine.states[state] for state in states]
        rows["output"] = [
            None if output == NOTHING else machine.outputs[output] for output in outputs
        ]
        if self._chances is not None:
            rows["model"] = [machine.outputs[output] for output in self._chances.argmax(1)]
            rows["probability"] = self._chances.max(1).astype(float)
            rows.loc[outputs == NOTHING, ["model", "probability"]] = None
        return rows.astype(object).where(rows.notna(), None)

    def as_json(self) -> dict[str, Any]:
        steps, model = self.table().to_dict("records"), None
        if self._chances is not None:
            pairs = zip(self.world.outputs, self._chances[-1].tolist(), strict=True)
            model = [[name, chance] for name, chance in pairs if chance > SMALLEST_LISTED]
        text = word_text(self.world, self.word)
        return {
            "program": text,
            "exact": [[steps[-1]["output"], 1.0]],
            "model": model,
            "steps": steps,
        }
