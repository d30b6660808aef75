"""What the agent is asked to do. TextWorld's games are described, since one would start Java."""

from contextlib import closing

import pandas as pd

from ...lab import Table, named_faults
from .config import MemorySettings
from .task.express import FAMILIES, TIDY
from .task.worlds import TEXTWORLD

EXAMPLES = 4
# For each family: the form of its task, and of the commands that win it.
FORMS = {
    "tidy": (f"{TIDY} In view: THING.", "take THING, put THING in PLACE"),
    "tidy_two": (f"{TIDY} In view: THING, THING.", "for each: take THING, put THING in PLACE"),
    "coin": ("Find the coin in four rooms.", "move DIRECTION, ..., take coin"),
    "cooking": ("Cook one ingredient by a recipe.", "read cookbook, ..., prepare meal, eat meal"),
}


def sample(s: MemorySettings) -> Table:
    if s.environment != TEXTWORLD:
        with closing(s.open_world()) as world, named_faults():
            tasks = [task.description for task in world.tasks("train", EXAMPLES)]
        return Table(pd.DataFrame({"task": tasks}))
    if s.games:
        return Table(pd.DataFrame({"task": [f"The household games of ALFWorld in {s.games}."]}))
    rows = [(name, *FORMS[name], s.step_limit or FAMILIES[name].step_limit) for name in s.families]
    return Table(pd.DataFrame(rows, columns=["family", "task", "a win", "commands allowed"]))
