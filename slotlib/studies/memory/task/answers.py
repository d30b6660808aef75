"""What an episode came to, without its detours."""

import re
from collections.abc import Mapping, Sequence

PLACING = re.compile(r"put (.+?) in (.+)")


def last_places(actions: Sequence[str]) -> dict[str, str]:
    """Where each thing ended. Empty for an episode that does more than take and put things."""
    if not all(action.startswith(("take ", "put ")) for action in actions):
        return {}
    return {found[1]: found[2] for action in actions if (found := PLACING.fullmatch(action))}


def commands_for(places: Mapping[str, str]) -> list[str]:
    pairs = ((f"take {thing}", f"put {thing} in {place}") for thing, place in places.items())
    return [command for pair in pairs for command in pair]


def final_answer(actions: Sequence[str]) -> list[str]:
    """An episode that is not about places is its own answer."""
    return commands_for(last_places(actions)) or list(actions)
