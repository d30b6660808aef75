"""Trains one run until its model is certified, or its time is up."""

from typing import Any

import numpy as np
import torch

from ...lab import RECORD, WEIGHTS, Job, finish, fit_rounds, read_record, write_bytes
from .certificate import certify
from .config import WorldSettings
from .learners.base import Learner
from .learners.baseline import BaselineLearner
from .learners.machines import MachineLearner
from .learners.registers import RegisterLearner
from .models.hidden_states import HiddenStateModel
from .pictures import picture
from .sources import AnyWorld, load_world, world_tensors
from .stored import COUNTEREXAMPLES, read_stored
from .task.dot import to_dot
from .task.machines import Machine

DOT_FILE, PICTURE_FILE = "learned.dot", "learned.svg"


def _control(job: Job[WorldSettings], world: AnyWorld) -> BaselineLearner:
    s, guess, given, seconds = job.settings, None, np.empty((0, 1), int), job.settings.seconds
    if job.parent_folder:
        ours = read_stored(job.parent_folder / WEIGHTS)
        seconds = max(seconds, read_record(job.parent_folder / RECORD)["cpu_seconds"])
        given = ours.counterexamples
        if isinstance(ours.network, HiddenStateModel) and isinstance(world, Machine):
            guess = ours.network.snapped(world)
    return BaselineLearner(s, world, job.seed, seconds, guess, given)


def train(job: Job[WorldSettings]) -> dict[str, Any]:
    s, world = job.settings, load_world(job.settings.world)
    torch.manual_seed(job.seed)
    learner: Learner
    if not s.is_ours:
        learner = _control(job, world)
    elif isinstance(world, Machine):
        learner = MachineLearner(s, world, job.seed)
    else:
        learner = RegisterLearner(s, world, job.seed)
    position = fit_rounds(job, learner, learner.seconds)

    model, found = learner.model, learner.counterexamples()
    beside = world_tensors(world) | {COUNTEREXAMPLES: torch.from_numpy(found)}
    facts = finish(job, model, position, beside) | {"examples": int(learner.counts["examples"])}
    if not s.is_ours:
        return facts
    write_bytes(job.folder / PICTURE_FILE, picture(model, world).encode())
    if isinstance(model, HiddenStateModel) and isinstance(world, Machine):
        learned = model.snapped(world).minimal()
        write_bytes(job.folder / DOT_FILE, to_dot(learned).encode())
        facts |= {"states": len(learned.states), "true_states": len(world.minimal().states)}
        facts |= {"counterexamples": len(found)}
    certificate = certify(model, world)
    return facts | {
        "certified": certificate.certified,
        "counterexample": certificate.counterexample,
    }
