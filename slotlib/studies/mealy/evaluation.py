"""Every table of one trained run."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from ...lab import Job, load_weights
from .build import Networks, build_maze_network, build_networks, evaluation_traces, machine_sizes
from .config import LOOPS_PER_ACTION, VALIDATION_TRACES, MealySettings
from .measures import readout, reuse
from .measures.band import band
from .measures.guesses import guesses
from .measures.halting import halting
from .measures.long_traces import long_traces
from .measures.maze import maze_check
from .models.interventions import read_answers
from .models.looped import LoopedTransformer
from .models.maze import MazeNetwork
from .task.maze import random_mazes
from .task.traces import Traces

Tables = Iterator[tuple[str, pd.DataFrame]]


def _interventions(
    s: MealySettings, model: LoopedTransformer, base: Traces, other: Traces, clean: readout.Answers
) -> Tables:
    frozen, frozen_maps = readout.freezing(model, base, clean, s.eval_delays)
    pairs = reuse.Pairs.of(base, other, s.length // 4)
    swapped, swap_maps = reuse.swaps(model, pairs, clean, s.eval_delays)
    yield from [("freeze", frozen), ("swap", swapped)]
    yield from (("maps", table) for table in frozen_maps + swap_maps)
    yield "receiver", reuse.receiver(model, reuse.Pairs.of(base, other, s.length // 2))
    yield "first_error", reuse.first_errors(model, base, clean)


def _validation_traces(s: MealySettings, size: tuple[int, int]) -> Traces:
    spread = {"eval_machines": s.validation_machines, "eval_traces": VALIDATION_TRACES}
    return evaluation_traces(s.model_copy(update=spread), size, s.length, "validation")


def _one_size(s: MealySettings, networks: Networks, size: tuple[int, int]) -> Tables:
    model = networks.transformer
    for length in (s.length * factor for factor in s.eval_length_factors):
        traces = evaluation_traces(s, size, length)
        answers = read_answers(model, traces, LOOPS_PER_ACTION * length)
        yield "metrics", readout.by_loop(answers, traces).assign(length=length)
        yield "positions", readout.by_position(answers, traces).assign(length=length)
        yield "guesses", guesses(traces)
        if length == s.length and s.interventions:
            yield "maps", readout.heat_map(answers[: 2 * length] == traces.answers, "clean")
            other = evaluation_traces(s, size, length, draw=1)
            yield from _interventions(s, model, traces, other, answers)
        if length == s.length and networks.gates is not None:
            validation = _validation_traces(s, size)
            yield "halting", halting(model, networks.gates, validation, traces, s.eval_timed_rounds)
        if length == s.length and s.eval_band:
            yield "band", band(model, _validation_traces(s, size), traces)
    for length, permutation in product(s.eval_long_lengths, (False, True)):
        traces = evaluation_traces(s.model_copy(update={"permutation": permutation}), size, length)
        named = {"length": length, "permutation": permutation}
        yield "long", pd.DataFrame([named | long_traces(model, traces)])


def _machine_tables(s: MealySettings, networks: Networks) -> Tables:
    for states, inputs in machine_sizes(s):
        for name, table in _one_size(s, networks, (states, inputs)):
            yield name, table.assign(states=states, inputs=inputs)


def _maze_tables(s: MealySettings, model: MazeNetwork) -> Tables:
    for size in s.eval_maze_sizes:
        rng = np.random.default_rng([s.eval_seed, size])
        mazes = random_mazes(rng, s.mazes_of_size(size), size, s.eval_split)
        yield "maze", maze_check(model, *mazes, s.eval_maze_loops, s.eval_delays)


def evaluate(job: Job[MealySettings]) -> dict[str, pd.DataFrame]:
    s = job.settings
    model = build_maze_network(s) if s.task == "maze" else build_networks(s)
    load_weights(model, job.folder)
    model.to(job.device).eval()
    tables = _maze_tables(s, model) if isinstance(model, MazeNetwork) else _machine_tables(s, model)
    parts = defaultdict(list)
    for name, table in tables:
        parts[name].append(table)
    return {name: pd.concat(listed, ignore_index=True) for name, listed in parts.items()}
