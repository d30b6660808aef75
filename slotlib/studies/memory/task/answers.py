"""What an episode came to, without its detours."""

import re
from collections.abc import Sequence

PLACING = re.compile(r"put (.+?) in (.+)")


def final_answer(actions: Sequence[str]) -> list[str]:
    """For each thing: take it, open its last place if the episode did, and put it there.

    An episode that does more than fetch and put things is its own answer.
    """
    places = {found[1]: found[2] for action in actions if (found := PLACING.fullmatch(action))}
    if not places or not all(a.startswith(("take ", "open ", "put ")) for a in actions):
        return list(actions)
    wanted = (
        command
        for thing, place in places.items()
        for command in (f"take {thing}", f"open {place}", f"put {thing} in {place}")
    )
    return list(dict.fromkeys(command for command in wanted if command in actions))
