"""Trains one `mealy` run: a looped transformer, its gates, or the maze network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from ...lab import (
    WEIGHTS,
    Job,
    Position,
    chosen_precision,
    finish,
    fit,
    load_tensors,
    model_tensors,
    restore_model,
)
from .build import build_maze_network, build_networks, training_traces
from .config import MealySettings
from .curriculum import Curriculum
from .gate_lessons import gate_lessons
from .models.budgets import Exit, draw_exits, matched_exit_weights, states_at
from .models.holding import Gates, HeldRun, after_delay, run_holding
from .models.looped import LoopedTransformer, LoopState
from .models.maze import MazeNetwork
from .models.muon import Muon
from .task.maze import random_mazes
from .task.traces import Traces

Backward = Callable[[int, bool], dict[str, Tensor]]
ADAM_BETAS = (0.9, 0.98)
MAZE_SIZE, GATE_BATCH = 9, 2_048


def build_optimizers(s: MealySettings, model: nn.Module) -> list[torch.optim.Optimizer]:
    named = dict(model.named_parameters())
    in_block = [name for name in named if name.startswith("block.") and named[name].ndim >= 2]
    matrices = [named.pop(name) for name in in_block if s.muon_lr]
    adam = torch.optim.AdamW(
        named.values(), s.lr, ADAM_BETAS, weight_decay=s.weight_decay, fused=True
    )
    if not matrices:
        return [adam]
    muon = Muon(matrices, s.muon_lr)
    muon.param_groups[0]["rate_scale"] = s.muon_lr / s.lr
    return [adam, muon]


def position_weights(
    objective: str, traces: Traces, rng: np.random.Generator
) -> Float[np.ndarray, "machine trace step"]:
    """They sum to 1 over each trace."""
    length, shape = traces.length, traces.start.shape
    if objective == "all_prefix":
        return np.full((*shape, length), 1 / length, np.float32)
    chosen = np.full(shape, length - 1)
    if objective == "sampled_prefix":
        chosen = rng.integers(length, size=shape)
    return np.eye(length, dtype=np.float32)[chosen]


def exit_states(
    s: MealySettings, model: LoopedTransformer, traces: Traces, extra: int, rng: np.random.Generator
) -> tuple[Sequence[LoopState | HeldRun], list[float]]:
    """The state at each exit, the earliest first, and each exit's weight in the loss."""
    if s.hold_delays:
        policy = after_delay(int(rng.choice(s.hold_delays)))
        return [run_holding(model, traces, traces.length, policy)], [1.0]
    if s.average_exits:
        exits = [Exit(traces.length + late) for late in range(extra + 1)]
        shares = matched_exit_weights(traces.length, extra)
    else:
        exits = sorted(draw_exits(s.budget, traces.length, extra, rng), key=lambda exit: exit.loop)
        shares = [1 / len(exits)] * len(exits)
    begun = model.begin(traces)
    if s.wait_factor and rng.random() < 0.5:
        begun = model.wait(begun, int(rng.integers(s.wait_factor * traces.length + 1)))
    return states_at(exits, model, begun), shares


def machine_loss(
    s: MealySettings, model: LoopedTransformer, traces: Traces, extra: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The loss, and the share of endpoints that are right at the earliest exit."""
    exits, shares = exit_states(s, model, traces, extra, rng)
    hidden = torch.stack([state.hidden for state in exits])[..., 1:, :]
    weighted = np.multiply.outer(shares, position_weights(s.objective, traces, rng), dtype="f4")
    states, outputs, weights = (
        torch.as_tensor(part).to(hidden.device, non_blocking=True).expand(hidden.shape[:-1])
        for part in (traces.states, traces.outputs, weighted)
    )
    pairs = list(zip(model.logits(hidden), (states, outputs), strict=True))
    losses = sum(F.cross_entropy(z.movedim(-1, 1), label, reduction="none") for z, label in pairs)
    right = torch.stack(
        [z[0, ..., -1, :].argmax(-1) == label[0, ..., -1] for z, label in pairs]
    ).all(0)
    price = s.update_cost * exits[0].updates / traces.length if s.update_cost else 0
    return (weights * losses).sum((0, -1)).mean() + price, right.float().mean()


def _fit_transformer(job: Job[MealySettings], model: LoopedTransformer) -> tuple[Position, int]:
    s, curriculum = job.settings, Curriculum(job.settings, job.device)

    def backward(step: int, logged: bool) -> dict[str, Tensor]:
        rng, length = np.random.default_rng([job.seed, step]), curriculum.length.clone()
        traces = training_traces(s, rng, curriculum.batch_length(step, rng))
        loss, accuracy = machine_loss(s, model, traces, curriculum.extra_loops, rng)
        loss.backward()
        curriculum.observe(step, accuracy)
        return {"loss": loss.detach(), "accuracy": accuracy, "length": length}

    position = fit(
        job, nn.ModuleDict({"model": model, "curriculum": curriculum}), build_optimizers(s, model),
        backward, s.train_steps, curriculum.rate, s.max_grad_norm, s.log_every,
        curriculum.share_done,
    )  # fmt: skip
    return position, int(curriculum.length)


def _fit_plainly(job: Job[MealySettings], model: nn.Module, backward: Backward) -> Position:
    s = job.settings

    def rate(step: int) -> float:
        return s.lr * min(1, (s.train_steps - step) / s.decay_steps)

    optimizers = build_optimizers(s, model)
    return fit(job, model, optimizers, backward, s.train_steps, rate, s.max_grad_norm, s.log_every)


def _fit_gates(job: Job[MealySettings], model: LoopedTransformer, gates: Gates) -> Position:
    vectors, labels = gate_lessons(job.settings, model, job.seed)

    def backward(step: int, logged: bool) -> dict[str, Tensor]:
        chosen = torch.randint(len(vectors), (GATE_BATCH,)).to(job.device, non_blocking=True)
        loss = F.binary_cross_entropy_with_logits(gates(vectors[chosen]), labels[chosen])
        loss.backward()
        return {"loss": loss.detach()}

    return _fit_plainly(job, gates, backward)


def _fit_maze(job: Job[MealySettings], model: MazeNetwork) -> Position:
    s = job.settings

    def backward(step: int, logged: bool) -> dict[str, Tensor]:
        rng = np.random.default_rng([job.seed, step])
        images, paths = (
            torch.as_tensor(part).float().to(job.device, non_blocking=True)
            for part in random_mazes(rng, s.batch_machines, MAZE_SIZE)
        )
        exits = draw_exits(s.budget, s.length, s.extra_loops, rng)
        states = states_at(exits, model, model.begin(images))
        logits = torch.stack([model.logits(state.hidden) for state in states])
        loss = F.binary_cross_entropy_with_logits(logits, paths.expand_as(logits))
        loss.backward()
        solved = ((logits > 0) == paths).flatten(2).all(-1)
        return {"loss": loss.detach(), "accuracy": solved.float().mean()}

    return _fit_plainly(job, model, backward)


def _inherit(job: Job[MealySettings], model: nn.Module, prefix: str = "") -> None:
    if job.parent_folder is not None:
        origin = job.parent_folder / WEIGHTS
        tensors = {name.removeprefix(prefix): t for name, t in load_tensors(origin)[0].items()}
        # A gate that the parent lacks starts afresh.
        gate = {name: t for name, t in model_tensors(model).items() if name.startswith("gate.")}
        restore_model(model, gate | tensors, origin)


def train(job: Job[MealySettings]) -> dict[str, Any]:
    s = job.settings
    facts = {"precision": chosen_precision(s, job.device, gains=False)}
    if s.task == "maze":
        network = build_maze_network(s, job.seed).to(job.device)
        _inherit(job, network)
        return finish(job, network, _fit_maze(job, network)) | facts
    networks = build_networks(s, job.seed).to(job.device)
    _inherit(job, networks.transformer, "transformer.")
    if networks.gates is not None:
        return finish(job, networks, _fit_gates(job, networks.transformer, networks.gates)) | facts
    position, length = _fit_transformer(job, networks.transformer)
    progress = {"steps": position.step, "length_reached": length}
    return finish(job, networks, position) | facts | progress
