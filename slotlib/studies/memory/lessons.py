"""One training task for the model that writes: its prompt, and what becomes of its reply."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .agents import prompts
from .config import MemorySettings
from .language.interface import Prompt
from .methods import answer_of, curator_prompt, joined_notes, read_edit
from .task.answers import final_answer, last_places
from .task.world import Task
from .traces.bank import Bank
from .traces.trace import Trace, listed


@dataclass(frozen=True)
class Lesson:
    """`form` is the reply to imitate. A warm start's is from random traces, so it shows nothing
    of how to choose. `task` is what GRPO plays."""

    task: Task
    prompt: Prompt
    form: str
    briefing: Callable[[str], str] = str


def some_edit(text: str, skills: int, rng: random.Random) -> str:
    """A well-formed edit of a random kind, which is all that a warm start teaches."""
    place = rng.randint(1, max(1, skills))
    edits = [f"add: {text}", f"rewrite {place}: {text}", f"prune {place}"]
    return rng.choices(edits, (3, 2, 1))[0] if skills else edits[0]


def _skill_lesson(s: MemorySettings, task: Task, traces: list[Trace], rng: random.Random) -> Lesson:
    """One related trace has just ended, and others are skills. The edit is paid for by `task`."""
    latest, *earlier = rng.sample(traces, rng.randint(1, len(traces)))
    skills = {n: Trace(task=t.task, note=answer_of(t)) for n, t in enumerate(earlier)}

    def briefing(reply: str) -> str:
        added, removed = read_edit(reply, latest.task, skills)
        return joined_notes([*added, *(t for n, t in skills.items() if n not in removed)])

    labelled = latest.model_copy(update={"succeeded": True})
    prompt = prompts.edit_skills(labelled, list(skills.values()), s.shown)
    return Lesson(task, prompt, some_edit(answer_of(latest), len(skills), rng), briefing)


def _some_briefing(things: Sequence[str], traces: list[Trace], rng: random.Random) -> str:
    """Sends each thing to a place of a random trace, whatever was put there."""
    known = [list(places.values()) for t in traces if (places := last_places(t.actions))]
    if not (things and known):
        return answer_of(rng.choice(traces))
    return listed([f"put {thing} in {rng.choice(rng.choice(known))}" for thing in things])


def make_lesson(s: MemorySettings, task: Task, bank: Bank, rng: random.Random) -> Lesson:
    found = bank.search(task.description, s.retrieved)
    if s.method == "skills":
        return _skill_lesson(s, task, found or [rng.choice(list(bank))], rng)
    if rng.random() < s.cold_share:
        found = []
    form = _some_briefing(task.things if s.reads_task else (), found or list(bank), rng)
    return Lesson(task, curator_prompt(s, task.description, found), form)


def telling_words(traces: Iterable[Trace]) -> set[str]:
    """The words of things' names such that all things with that word ended in one place."""
    places = defaultdict[str, set[str]](set)
    for trace in traces:
        for thing, place in last_places(trace.actions).items():
            for word in thing.split():
                places[word].add(place)
    return {word for word, own in places.items() if len(own) == 1}


def _supported_answer(won: Trace, shown: list[Trace], bank: Bank) -> str:
    """Without the things whose place the `shown` traces do not tell."""
    if not (places := last_places(won.actions)):
        return answer_of(won) if answer_of(won) in map(answer_of, shown) else ""
    known = telling_words(bank) & telling_words(shown)
    untold = [thing for thing in places if known.isdisjoint(thing.split())]
    left_out = {c for thing in untold for c in (f"take {thing}", f"put {thing} in {places[thing]}")}
    return listed([command for command in final_answer(won.actions) if command not in left_out])


def hindsight_lesson(s: MemorySettings, won: Trace, bank: Bank, rng: random.Random) -> Lesson:
    """From the other traces of its bank, to what this episode came to. Nothing is played."""
    found = bank.search(won.task, len(bank))
    if won in found:
        found.remove(won)  # An equal trace of another episode stays: a stream would have it too.
    if s.abstains:
        # A full bank nearly always has the answer. A stream's bank has any size up to that.
        share = rng.random()
        found = [trace for trace in found if rng.random() < share]
    shown = found[: s.retrieved]
    answer = _supported_answer(won, shown, bank) if s.abstains else answer_of(won)
    unplayed = Task(key="", family="", description=won.task, step_limit=0)
    return Lesson(unplayed, curator_prompt(s, won.task, shown), answer)
