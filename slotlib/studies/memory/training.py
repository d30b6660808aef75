"""One `memory` run's preparation: a training bank, and then a warm start or GRPO."""

import random
import time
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
    unknown_name,
    write_bytes,
)
from .agent import Agent
from .bank import Bank
from .config import LEARNING, MemorySettings
from .ledger import Ledger
from .lessons import make_lesson
from .methods import Memory
from .parts import learning_curator, open_agent, open_curator, precision_of
from .stored import BANK, stored_file, training_bank, weights_in
from .stream import stream
from .task.world import Task
from .task.worlds import in_stream
from .trace import Trace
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
    weights = weights_in(job.parent_folder) if s.method == "curator" else None
    briefed = bool(weights)
    unaided = {"method": "raw", "retrieved": 0} if s.bank_method == "none" else {"method": "copy"}
    plain = {"method": "curator"} if briefed else unaided
    defaults = {name: MemorySettings.model_fields[name].default for name in s.EVALUATION_ONLY}
    own = s.model_copy(update=defaults | plain | {"admission": "reward", "summaries": False})
    memory = Memory(own, open_curator(own, job.device, weights))
    start = training_bank(job.parent_folder) if briefed and job.parent_folder else []
    with named_faults():
        tasks = agent.world.tasks("train", s.bank_tasks)
    tokens, done = 0, 0
    with Bank() as stored:
        for number, share in enumerate(_shared_out(agent, tasks, s.banks)):
            journal = job.folder / "streams" / f"bank{number or ''}"
            label = {"metadata": {"bank": number} if number else {}}
            for batch in stream(agent, memory, _of_bank(start, number), share, ~job.seed, journal):
                stored.add(*(Trace.parse(trace | label) for trace in batch["added"]))
                tokens += sum(row["tokens"] for row in batch["episodes"])
                done += len(batch["episodes"])
                job.advance(done / len(tasks) * (s.objective == "none"))
        if not len(stored):
            raise RunFailed(f"the executor won none of the {len(tasks):,} bank_tasks; give it more")
        stored.export_jsonl(job.folder / BANK)
        return {"bank_tasks": len(tasks), "bank_traces": len(stored), "bank_tokens": tokens}


def _learn(job: Job[MemorySettings], agent: Agent, bank_tasks: int) -> dict[str, Any]:
    s, start, traces = job.settings, weights_in(job.parent_folder), training_bank(job.folder)
    count = 1 + max(int(str(trace.metadata.get("bank", 0))) for trace in traces)
    with named_faults():
        later = agent.world.tasks("train", bank_tasks + s.train_tasks)[bank_tasks:]
    tasks: list[tuple[Task, Bank]] = []
    for number, share in enumerate(_shared_out(agent, later, count)):
        (bank := Bank(rebuilds=True)).add(*_of_bank(traces, number))
        tasks += [(task, bank) for task in share] if len(bank) else []
    if not tasks:
        raise BadInput(f"the bank took all {bank_tasks:,} training games; lower bank_tasks")
    families = dict.fromkeys(task.family for task, _ in tasks)
    if s.train_family and s.train_family not in families:
        raise BadInput(unknown_name("train_family", s.train_family, families))
    tasks = [(task, bank) for task, bank in tasks if s.train_family in ("", task.family)]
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
        lessons = [make_lesson(s, *pair, rng) for pair in rng.choices(tasks, k=s.batch_size)]
        if reference is None:
            return imitate(model, lessons)
        groups = sample_groups(s, model, agent, lessons, rng.getrandbits(62), ledger)
        counts = {"tokens": ledger.total("read", "written"), "cut": ledger.total("cut")}
        values = reinforce(s, model, reference, groups, update)
        return values | {name: torch.tensor(count) for name, count in counts.items()}

    def rate(step: int) -> float:
        return s.lr * min(1, (step + 1) / max(1, s.warmup_steps))

    position = fit(job, trainable, optimizer, backward, s.train_steps, rate, s.max_grad_norm, 1)
    totals = {name: sum(row.get(name, 0) for row in position.log) for name in ("tokens", "cut")}
    return finish(job, trainable, position) | {name: int(sum_) for name, sum_ in totals.items()}


def train(job: Job[MemorySettings]) -> dict[str, Any]:
    s, parent = job.settings, job.parent_folder
    earlier = read_record(parent / RECORD) if parent else {}
    facts = {name: earlier.get(name, 0) for name in ("bank_tasks", "bank_traces")}
    facts |= {"cpu_seconds": 0.0, "precision": precision_of(s, job.device)}
    learns = s.objective != "none"
    # Both are looked for before any work.
    weights = weights_in(parent) if s.method in LEARNING else None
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
