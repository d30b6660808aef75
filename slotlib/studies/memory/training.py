"""One `memory` run's preparation: a training bank, and then a curator's training."""

import random
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ...lab import (
    RECORD,
    BadInput,
    Job,
    RunFailed,
    finish,
    fit,
    named_faults,
    read_bytes,
    read_record,
    write_bytes,
)
from .agents.executor import Agent
from .agents.ledger import Ledger, random_commands
from .config import LEARNING, MemorySettings
from .lessons import Lesson, hindsight_lesson, make_lesson
from .methods import Memory
from .parts import (
    BANK,
    learning_curator,
    open_agent,
    open_curator,
    precision_of,
    stored_file,
    training_bank,
)
from .stream import stream
from .task.environment import in_stream
from .task.world import Task
from .traces.bank import Bank
from .traces.trace import Trace
from .traces.trace_file import trace_lines
from .updates import imitate, reinforce, sample_groups


def _shared_out(agent: Agent, tasks: list[Task], banks: int) -> list[list[Task]]:
    with named_faults():
        return [in_stream(agent.world, tasks[number::banks], number) for number in range(banks)]


def _of_bank(traces: list[Trace], number: int) -> list[Trace]:
    """A run keeps all its training banks in one file."""
    return [trace for trace in traces if trace.metadata.get("bank", 0) == number]


def _fill_bank(job: Job[MemorySettings], agent: Agent) -> dict[str, Any]:
    """Admits on true success. A trained curator from `after` briefs the executor meanwhile."""
    s = job.settings
    weights = stored_file(job.parent_folder) if s.method == "curator" else None
    briefed = bool(weights)
    unaided = {"method": "raw", "retrieved": 0} if s.bank_method == "none" else {"method": "copy"}
    plain = {"method": "curator"} if briefed else unaided
    defaults = {name: MemorySettings.model_fields[name].default for name in s.EVALUATION_ONLY}
    own = s.model_copy(update=defaults | plain | {"admission": "reward", "summaries": False})
    memory = Memory(own, open_curator(own, job.device, weights))
    start = training_bank(job.parent_folder) if briefed and job.parent_folder else []
    with named_faults():
        tasks = agent.world.tasks("train", s.bank_tasks)
    traces, costs, done = [], [], 0
    for number, share in enumerate(_shared_out(agent, tasks, s.banks)):
        journal = job.folder / "streams" / f"bank{number or ''}"
        label = {"metadata": {"bank": number} if number else {}}
        for batch in stream(agent, memory, _of_bank(start, number), share, ~job.seed, journal):
            traces += [Trace.parse(trace | label) for trace in batch["added"]]
            costs += batch["costs"]
            done += len(batch["episodes"])
            job.advance(done / len(tasks) * (s.objective == "none"))
    if not traces:
        raise RunFailed(f"the executor won none of the {len(tasks):,} bank_tasks; give it more")
    write_bytes(job.folder / BANK, b"".join(trace_lines(traces)))
    return {
        "bank_tasks": len(tasks),
        "bank_traces": len(traces),
        "bank_tokens": sum(row["read"] + row["written"] for row in costs),
        "bank_random_commands": random_commands(costs),
    }


def _banks(traces: list[Trace]) -> list[Bank]:
    count = 1 + max(int(str(trace.metadata.get("bank", 0))) for trace in traces)
    banks = [Bank(rebuilds=True) for _ in range(count)]
    for number, bank in enumerate(banks):
        bank.add(*_of_bank(traces, number))
    return banks


def _later_tasks(
    s: MemorySettings, agent: Agent, banks: list[Bank], bank_tasks: int
) -> list[tuple[Task, Bank]]:
    """Training tasks that no bank has met, each in the world of its bank."""
    with named_faults():
        later = agent.world.tasks("train", bank_tasks + s.train_tasks)[bank_tasks:]
    shares = zip(_shared_out(agent, later, len(banks)), banks, strict=True)
    tasks = [(task, bank) for share, bank in shares if len(bank) for task in share]
    if not (tasks := [pair for pair in tasks if s.train_family in ("", pair[0].family)]):
        raise BadInput(
            f"no game is left to train on after the bank's {bank_tasks:,}; lower bank_tasks"
        )
    return tasks


def _curriculum(
    s: MemorySettings, agent: Agent, banks: list[Bank], bank_tasks: int
) -> Callable[[random.Random], list[Lesson]]:
    """What draws the lessons of one round."""
    if s.objective == "hindsight":
        wins = [(trace, bank) for bank in banks for trace in bank]
        return lambda rng: [hindsight_lesson(s, *p, rng) for p in rng.choices(wins, k=s.batch_size)]
    tasks = _later_tasks(s, agent, banks, bank_tasks)
    return lambda rng: [make_lesson(s, *p, rng) for p in rng.choices(tasks, k=s.batch_size)]


def _learn(job: Job[MemorySettings], agent: Agent, bank_tasks: int) -> dict[str, Any]:
    s, start = job.settings, stored_file(job.parent_folder)
    draw = _curriculum(s, agent, _banks(training_bank(job.folder)), bank_tasks)
    torch.manual_seed(job.seed)
    model, trainable = learning_curator(s, job.device, start)
    reference = (
        learning_curator(s, job.device, start)[0].merged() if s.objective == "grpo" else None
    )
    optimizer = torch.optim.AdamW(trainable.parameters(), s.lr, weight_decay=0.0, fused=True)

    def update() -> None:
        nn.utils.clip_grad_norm_(trainable.parameters(), s.max_grad_norm or torch.inf)
        optimizer.step()
        optimizer.zero_grad()

    def backward(step: int, logged: bool) -> dict[str, Tensor]:
        rng, ledger = random.Random(f"{job.seed} {s.objective} {step}"), Ledger()
        lessons = draw(rng)
        if reference is None:
            return imitate(model, lessons)
        groups = sample_groups(s, model, agent, lessons, rng.getrandbits(62), ledger)
        counts = {"tokens": ledger.total("read", "written"), "cut": ledger.total("cut")}
        if s.executor_url:
            counts["random_commands"] = random_commands(ledger.rows())
        values = reinforce(s, model, reference, groups, update)
        return values | {name: torch.tensor(count) for name, count in counts.items()}

    def rate(step: int) -> float:
        return s.lr * min(1, (step + 1) / max(1, s.warmup_steps))

    position = fit(job, trainable, optimizer, backward, s.train_steps, rate, s.max_grad_norm, 1)
    counted = ("tokens", "cut", "random_commands")
    totals = {name: sum(row.get(name, 0) for row in position.log) for name in counted}
    return finish(job, trainable, position) | {name: int(sum_) for name, sum_ in totals.items()}


def train(job: Job[MemorySettings]) -> dict[str, Any]:
    s, parent = job.settings, job.parent_folder
    earlier = read_record(parent / RECORD) if parent else {}
    facts = {name: earlier.get(name, 0) for name in ("bank_tasks", "bank_traces")}
    facts |= {"cpu_seconds": 0.0, "precision": precision_of(s, job.device)}
    learns = s.objective != "none"
    weights = stored_file(parent) if s.method in LEARNING else None
    bank = None if s.bank_tasks else stored_file(parent, BANK)
    for path in filter(None, [bank, None if learns else weights]):
        write_bytes(job.folder / path.name, read_bytes(path))
    if s.bank_tasks or learns:
        with open_agent(s, job.device) as agent:
            began = time.process_time()
            facts |= _fill_bank(job, agent) if s.bank_tasks else {}
            filling = time.process_time() - began
            facts |= _learn(job, agent, facts["bank_tasks"]) if learns else {}
            facts["cpu_seconds"] = round(facts["cpu_seconds"] + filling, 2)
    return facts
