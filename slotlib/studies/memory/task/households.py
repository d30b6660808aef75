"""Tidying where only the bank can know: each stream draws anew where everything belongs.

A thing belongs in its owner's place. Nothing says so, and the same kind of thing with another
owner is a near match that misleads.
"""

import random
from typing import Any

from .environment import Environment, Info

OWNERS = "Anna Ben Carl Dan Emma Frank Grace Henry Jack Kate Laura Mary Nick Paul Sam Tom"
UNSEEN_OWNERS = (
    "Adam Bob Claire David Eric Fred George Helen Jane Kevin Lucy Mike Oliver Peter Rose Tim"
)
COLOURS, KINDS = "red blue green black", "cup hat book key pen ball"
PLACES = "drawer box basket closet bag cabinet bucket chest"
# For each family: the things to put away, and the commands that it allows.
FAMILIES = {"one thing": (1, 2), "two things": (2, 4)}


class Households(Environment):
    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        options, draw = options or {}, random.Random(seed)
        owners = (UNSEEN_OWNERS if options.get("split") == "unseen" else OWNERS).split()
        layout = random.Random(f"{options.get('split')} {options.get('stream')}")
        homes = {owner: layout.choice(PLACES.split()) for owner in owners}
        family = draw.choice([*FAMILIES])
        self._count, limit = FAMILIES[family]
        self._left = {
            f"{owner}'s {draw.choice(COLOURS.split())} {draw.choice(KINDS.split())}": homes[owner]
            for owner in draw.sample(owners, self._count)
        }
        self._tried = set[str]()
        task = {"task": f"Put away {' and '.join(self._left)}.", "things": [*self._left]}
        return self._question(), task | {"family": family, "step_limit": limit} | self._offer()

    def _question(self) -> str:
        """Unless it is asked so, a small executor sends both things to the first place named."""
        return "".join(f"Where does the advice put {thing}?" for thing in [*self._left][:1])

    def _offer(self) -> Info:
        """For one thing at a time, and no place twice."""
        commands = (f"put {t} in {place}" for t in [*self._left][:1] for place in PLACES.split())
        return {"commands": [command for command in commands if command not in self._tried]}

    def step(self, action: Any) -> tuple[str, float, bool, bool, Info]:
        self._tried.add(action)
        thing, home = next(iter(self._left.items()))
        del self._left[thing]
        if not (right := action == f"put {thing} in {home}"):
            # It waits its turn, so that each thing's first try earns credit of its own.
            self._left[thing] = home
        seen = "It stays there." if right else "It does not belong there."
        return (
            f"{seen} {self._question()}".strip(),
            right / self._count,
            not self._left,
            False,
            self._offer(),
        )
