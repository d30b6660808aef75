"""A library of skills that a model adds to, rewrites and prunes, in the style of SkillOS."""

import random
import re
from collections.abc import Mapping

from .trace import Trace

EDIT = re.compile(r"\W*(add|rewrite|prune)\b\s*(\d{1,9})?\s*:?(.*)", re.IGNORECASE | re.DOTALL)


def read_edit(reply: str, task: str, shown: Mapping[int, Trace]) -> tuple[list[Trace], list[int]]:
    """The skills to add, and the numbers of those to remove. Plain text is a new skill."""
    found = EDIT.fullmatch(reply)
    verb, place, text = found.groups() if found else ("add", None, reply)
    named = list(shown)[int(place) - 1 : int(place)] if place and int(place) else []
    new = [Trace(task=task, note=text.strip())] if text.strip() else []
    if verb.lower() == "prune":
        return [], named
    return new, named if new and verb.lower() == "rewrite" else []


def some_edit(text: str, skills: int, rng: random.Random) -> str:
    """A well-formed edit of a random kind, which is all that a warm start teaches."""
    place = rng.randint(1, max(1, skills))
    edits = [f"add: {text}", f"rewrite {place}: {text}", f"prune {place}"]
    return rng.choices(edits, (3, 2, 1))[0] if skills else edits[0]
