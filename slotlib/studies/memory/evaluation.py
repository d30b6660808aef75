"""Streams held-out tasks in several orders, with frozen weights."""

import random

import pandas as pd

from ...lab import Job, named_faults, short_hash
from .config import MemorySettings
from .methods import Memory
from .parts import open_agent, open_curator, stored_file, training_bank
from .stream import stream
from .task.environment import in_stream

TEXTS, SAMPLES = ["key", "description", "retrieved", "briefing", "commands"], 6


def evaluate(job: Job[MemorySettings]) -> dict[str, pd.DataFrame]:
    s, episodes, costs = job.settings, [], []
    if not s.eval_tasks:
        return {}
    memory = Memory(s, open_curator(s, job.device, stored_file(job.folder)))
    start = training_bank(job.folder) if s.start_from_bank else []
    # A user's part may read a file that has changed since, which only the store's name tells.
    name = job.evaluation_id if s.users_code() else short_hash(s.identity(evaluation=True))
    journal = job.folder / "streams" / name
    orders = range(s.eval_first_order, s.eval_first_order + s.eval_orders)
    with open_agent(s, job.device) as agent:
        with named_faults():
            tasks = agent.world.tasks(s.eval_split, s.eval_tasks)
        for finished, order in enumerate(orders):
            numbers, done = random.Random(order).sample(range(len(tasks)), len(tasks)), 0
            with named_faults():
                shuffled = in_stream(agent.world, [tasks[number] for number in numbers], order)
            for batch in stream(agent, memory, start, shuffled, order, journal / str(order)):
                for row in batch["episodes"]:
                    episodes.append({"order": order, "position": done, "task": numbers[done]} | row)
                    done += 1
                costs += [{"order": order} | row for row in batch["costs"]]
                job.advance((finished + done / len(tasks)) / s.eval_orders)
    rows = pd.DataFrame(episodes)
    return {
        "episodes": rows.drop(columns=TEXTS),
        "costs": pd.DataFrame(costs)
        .groupby(["order", "component"], sort=False)
        .sum()
        .reset_index(),
        "samples": rows[rows.order == orders[0]].tail(SAMPLES),
        "examples": rows,
    }
