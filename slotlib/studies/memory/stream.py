"""The streaming protocol: tasks arrive in batches, and the bank grows after each."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...lab import read_record, write_record
from .agents.executor import Agent, Episode
from .agents.ledger import Ledger
from .config import MemorySettings
from .methods import Memory
from .task.world import Task
from .traces.bank import Bank
from .traces.indexes import Rebuilt
from .traces.trace import Trace, listed
from .traces.words import words

# What a batch leaves: rows of `episodes` and `costs`, and the `added` and `removed` of the bank.
Batch = dict[str, Any]


def _of_another(bank: Bank, task: Task, other: Task, count: int) -> dict[int, Trace]:
    """In a small world, some of those would name the task's own things by chance."""
    own = {thing.split()[0] for thing in task.things}
    found = bank.ranked(other.description, len(bank)).items()
    return dict([(n, trace) for n, trace in found if own.isdisjoint(trace.task.split())][:count])


def _retrieve(s: MemorySettings, bank: Bank, tasks: Sequence[Task]) -> list[dict[int, Trace]]:
    if s.wrong_traces:
        pairs = zip(tasks, [*tasks[1:], tasks[0]], strict=True)
        return [_of_another(bank, task, other, s.retrieved) for task, other in pairs]
    index = Rebuilt({n: trace.task for n, trace in enumerate(bank)} if s.least_match else {})
    return [
        bank.ranked(task.description, s.retrieved)
        if index.scores(words(task.description)).max(initial=0) >= s.least_match
        else {}
        for task in tasks
    ]


def play_batch(
    agent: Agent,
    memory: Memory,
    bank: Bank,
    tasks: Sequence[Task],
    noise_seed: int,
    allowance: float,
) -> Batch:
    """Leaves the bank as it is."""
    s, ledger = memory.settings, Ledger()
    episodes = [Episode(task, allowance=allowance) for task in tasks]
    found: list[dict[int, Trace]] = [{} for _ in tasks]
    if remembers := s.method != "none":
        with ledger.timing("retrieval"):
            found = _retrieve(s, bank, tasks)
        memory.brief(episodes, found, ledger)
    agent.play(episodes, ledger, noise_seed)
    spent = ledger.total("read", "written")
    judged = remembers and s.admission != "reward"
    odds = agent.judge(episodes, ledger) if judged else [math.nan] * len(tasks)
    verdicts = [o > s.judge_bar if judged else e.won for o, e in zip(odds, episodes, strict=True)]
    added, removed = memory.keep(episodes, verdicts, found, ledger) if remembers else ([], [])
    rows = [
        {"key": e.task.key, "family": e.task.family, "won": int(e.won), "score": e.score}
        | {"steps": len(e.steps), "tokens": e.tokens, "bank": len(bank)}
        | {"odds": None if math.isnan(o) else round(o, 3), "verdict": int(v) if judged else None}
        | {"description": e.task.description, "briefing": e.briefing}
        | {"retrieved": "\n".join(trace.text(s.shown) for trace in own.values())}
        | {"commands": listed(e.trace.actions)}
        for e, o, v, own in zip(episodes, odds, verdicts, found, strict=True)
    ]
    return {
        "episodes": rows,
        "costs": ledger.rows(),
        "added": [trace.model_dump(exclude_defaults=True) for trace in added],
        "removed": removed,
        "tokens_afterwards": ledger.total("read", "written") - spent,
    }


def stream(
    agent: Agent, memory: Memory, start: Sequence[Trace], tasks: Sequence[Task], noise_seed: int,
    journal: Path,
) -> Iterator[Batch]:  # fmt: skip
    """Each batch is kept in the folder `journal`, from which an interrupted stream goes on."""
    s, afterwards = memory.settings, 0
    with Bank(rebuilds=True) as bank:
        bank.add(*start)
        for first in range(0, len(tasks), s.eval_batch):
            if not (path := journal / f"{first}.json").exists():
                # Judging and writing come after an episode, so their mean so far is set aside.
                allowance = (s.token_budget or math.inf) - afterwards / max(1, first)
                own = tasks[first : first + s.eval_batch]
                write_record(path, play_batch(agent, memory, bank, own, noise_seed, allowance))
            batch, ledger = read_record(path), Ledger()
            with ledger.timing("bank"):
                bank.change(map(Trace.parse, batch["added"]), batch["removed"])
            afterwards += batch["tokens_afterwards"]
            yield batch | {"costs": batch["costs"] + ledger.rows()}
