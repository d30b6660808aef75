"""The settings of one `mealy` run."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal, Self

from pydantic import model_validator

from ...lab import Part, SettingsWithParts, enforce, require_memory, setting, sorted_integers
from .models.blocks import BLOCKS, Block
from .models.budgets import Budget
from .models.schedules import Band

MAX_LENGTH = 1_024
LONGEST = 100_000
MAX_NAMES = 64
# Smaller machines have too few shapes to set some aside for testing.
MIN_STATES, MIN_INPUTS = 3, 2
ARCHITECTURE = ("task", "state_names", "input_names", "width", "heads", "mlp_width", "layers")
# These skip held positions layer by layer, which takes the built-in block's insides.
HOLDING = ("hold_delays", "fit_gates", "eval_band")
# Every length is read until this many times its number of actions.
LOOPS_PER_ACTION = 3
FEWEST_MAZES = 32
# Errors cluster by machine, so a rule's setting is chosen on many machines with few traces each.
VALIDATION_TRACES = 4

# Groups of settings that only some arms read.
MAZE_SCORING = {"eval_maze_sizes", "eval_mazes", "eval_maze_loops"}
TRANSFORMER_TRAINING = {"objective", "average_exits", "wait_factor", "hold_delays", "final_steps"}
TRANSFORMER_TRAINING |= {"first_length", "advance_accuracy", "rate_knee", "rate_power"}
MACHINES = {"states", "inputs", "state_names", "input_names", "permutation", "batch_traces"}
MACHINES |= {"block", "heads", "mlp_width", "layers", "length_scaling", "window", "fit_gates"}
MACHINES |= {"eval_machines", "eval_traces", "eval_length_factors", "interventions", "eval_band"}
MACHINES |= {"band", "band_lead", "update_cost", "eval_long_lengths"}
Delays = Annotated[tuple[int, ...], sorted_integers(0, MAX_LENGTH)]


class MealySettings(SettingsWithParts):
    EVALUATION_ONLY: ClassVar[frozenset[str]] = frozenset(
        {"eval_machines", "eval_traces", "eval_seed", "eval_split", "eval_length_factors"}
        | {"eval_delays", "interventions", "eval_band", "eval_timed_rounds", *MAZE_SCORING}
        | {"eval_long_lengths"}
    )

    task: Literal["machine", "maze"] = setting("machine", "Mealy machines, or the maze check")
    states: Annotated[tuple[int, ...], sorted_integers(MIN_STATES, MAX_NAMES)] = setting(
        (4,), "numbers of states; a batch draws one"
    )
    inputs: Annotated[tuple[int, ...], sorted_integers(MIN_INPUTS, MAX_NAMES)] = setting(
        (2,), "numbers of inputs; a batch draws one"
    )
    state_names: int = setting(8, "pool of names for states", ge=MIN_STATES, le=MAX_NAMES)
    input_names: int = setting(4, "pool of names for inputs", ge=MIN_INPUTS, le=MAX_NAMES)
    permutation: bool = setting(False, "each input permutes the states")
    length: int = setting(32, "H: actions in a trace, at the end of training", ge=2, le=MAX_LENGTH)

    block: Annotated[str | type[Block], Part(Block, BLOCKS)] = setting(
        "transformer", "what each loop applies; or a Block of your own, as module:Name"
    )
    width: int = setting(32, "width of a token, or channels of a pixel", ge=1, le=8_192)
    heads: int = setting(2, "attention heads", ge=1, le=256)
    mlp_width: int = setting(64, "width of the MLP", ge=1, le=65_536)
    layers: int = setting(2, "layers in the looped block", ge=1, le=64)
    length_scaling: bool = setting(False, "scale attention by the log of the number of keys")
    window: int = setting(0, "earlier positions that one can see; 0 for all", ge=0, le=MAX_LENGTH)
    band: int = setting(0, "positions that a loop updates; 0 for all", ge=0, le=2 * MAX_LENGTH)
    band_lead: int = setting(0, "of those, how many lie ahead of the loop's own", ge=0)
    update_cost: float = setting(0.0, "above 0, a gate learns what to update, at this price", ge=0)

    objective: Literal["final_only", "all_prefix", "sampled_prefix"] = setting(
        "final_only", "the supervised positions"
    )
    budget: Budget = setting("exact", "the loops at which the loss is taken")
    extra_loops: int = setting(8, "loops past H in slack, jitter and m", ge=0, le=MAX_LENGTH)
    average_exits: bool = setting(False, "matched_exit takes its mean over all draws")
    wait_factor: int = setting(
        0, "withhold the start for up to this many times H loops", ge=0, le=64
    )
    hold_delays: Delays = setting((), "train with position k held after loop k + one of these")
    fit_gates: bool = setting(False, "train the ready and safe gates alone, `after` another arm")
    gate_traces: int = setting(2_048, "traces that the gates learn from", ge=1, le=1_000_000)

    first_length: int = setting(1, "where the curriculum starts", ge=1, le=MAX_LENGTH)
    advance_accuracy: float = setting(0.95, "accuracy at which it grows by one", ge=0, le=1)
    train_steps: int = setting(6_000, "most optimizer steps", ge=0, le=100_000_000)
    final_steps: int = setting(400, "stop after this many steps at H", ge=1, le=100_000_000)
    decay_steps: int = setting(400, "last steps, with the rate falling", ge=1, le=100_000_000)
    batch_machines: int = setting(16, "machines, or mazes, in a step", ge=1, le=100_000)
    batch_traces: int = setting(4, "traces on each machine", ge=1, le=100_000)
    lr: float = setting(1.5e-3, "AdamW's rate", gt=0, le=1e30)
    muon_lr: float = setting(4e-3, "Muon's rate on the block; 0 for AdamW alone", ge=0, le=1e30)
    rate_knee: float = setting(4.0, "rates scale by min(1, knee / H) ** rate_power", gt=0)
    rate_power: float = setting(1.0, "see rate_knee", ge=0, le=8)
    weight_decay: float = setting(0.0, "AdamW's weight decay", ge=0)
    max_grad_norm: float = setting(1.0, "gradient clipping; 0 for none", ge=0)
    log_every: int = setting(50, "steps between rows of the training log", ge=1)

    eval_machines: int = setting(16, "machines for each length and size", ge=1, le=100_000)
    eval_traces: int = setting(32, "traces on each of them", ge=1, le=100_000)
    eval_seed: int = setting(0, "seed of the evaluation set", ge=0, le=2**32)
    eval_split: Literal["test", "validation"] = setting("test", "tune on validation")
    eval_length_factors: Annotated[tuple[int, ...], sorted_integers(1, 16)] = setting(
        (1, 2), "lengths to score, as multiples of H"
    )
    eval_long_lengths: Annotated[tuple[int, ...], sorted_integers(1, LONGEST)] = setting(
        (), "more lengths, on permutation machines too; without a band, time grows as their cube"
    )
    eval_delays: Delays = setting((0, 1, 2, 4), "d in the freeze tests")
    interventions: bool = setting(False, "run the swaps, freezes and resets")
    eval_band: bool = setting(False, "score updating a position only early and near its own loop")
    eval_timed_rounds: int = setting(9, "timings of each halting rule; 0 for none", ge=0, le=1_000)
    eval_maze_sizes: Annotated[tuple[int, ...], sorted_integers(9, 129)] = setting(
        (9, 33), "odd sizes of the test mazes"
    )
    eval_mazes: int = setting(128, "mazes of size 9; larger ones get fewer", ge=1, le=100_000)
    eval_maze_loops: int = setting(120, "iteration at which a maze is read", ge=1, le=10_000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        enforce(self._rules())
        require_memory(
            self.memory_gb(), "lower a length, a size, or a number of machines or traces"
        )
        return self

    def _rules(self) -> list[tuple[bool, str]]:
        maze, own_block = self.task == "maze", self.block not in BLOCKS
        scheduled = bool(self.band or self.update_cost)
        lists = ("states", "inputs", "eval_delays", "eval_maze_sizes")
        return [
            *((not getattr(self, name), f"{name} must list at least one number") for name in lists),
            (1 not in self.eval_length_factors, "eval_length_factors must include 1"),
            (
                max(self.states, default=0) > self.state_names,
                f"states must be at most state_names ({self.state_names})",
            ),
            (
                max(self.inputs, default=0) > self.input_names,
                f"inputs must be at most input_names ({self.input_names})",
            ),
            (
                not maze and not own_block and self.width % self.heads > 0,
                f"width ({self.width}) must be a multiple of heads ({self.heads})",
            ),
            (
                self.first_length > self.length,
                f"first_length ({self.first_length}) must be at most length ({self.length})",
            ),
            (bool(self.hold_delays) and self.budget != "exact", "hold_delays needs budget exact"),
            (
                self.wait_factor > 0 and (maze or bool(self.hold_delays)),
                "wait_factor needs task machine, and no hold_delays",
            ),
            (
                self.average_exits and (maze or self.budget != "matched_exit"),
                "average_exits needs task machine and budget matched_exit",
            ),
            (self.interventions and self.length < 4, "interventions need a length of at least 4"),
            (
                maze and (self.fit_gates or bool(self.hold_delays)),
                "fit_gates and hold_delays need task machine",
            ),
            (own_block and maze, "a block of your own needs task machine; the maze has its own"),
            *(
                (
                    own_block and bool(getattr(self, name)),
                    f"{name} needs block transformer, since holding runs its layers one by one",
                )
                for name in HOLDING
            ),
            (bool(self.band) and self.update_cost > 0, "give band or update_cost, not both"),
            (bool(self.band) and not self.window, "band needs a window"),
            (bool(self.band) and self.band_lead >= self.band, "band_lead must be less than band"),
            (bool(self.band) and own_block, "band needs block transformer, whose reach is known"),
            *(
                (scheduled and bool(getattr(self, name)), f"{name} needs a model that updates all")
                for name in (*HOLDING, "wait_factor", "length_scaling")
            ),
            (any(size % 2 == 0 for size in self.eval_maze_sizes), "eval_maze_sizes must be odd"),
            (self.precision == "bfloat16", "precision must be auto or float32 in this study"),
        ]

    def parent_fault(self, parent: Self | None) -> str:
        if parent is None:
            missing = "fit_gates needs a trained transformer; name its arm in `after`"
            return missing if self.fit_gates else ""
        options = ["options"] if self.users_classes() else []
        return self._difference(parent, [*ARCHITECTURE, "block", *options])

    def unread(self) -> Iterable[str]:
        """The settings that change nothing in this arm's training or scores."""
        if self.task == "maze":
            names = MACHINES | TRANSFORMER_TRAINING
        elif self.fit_gates:
            names = MAZE_SCORING | TRANSFORMER_TRAINING | {"budget", "extra_loops", "muon_lr"}
        else:
            names = set(MAZE_SCORING)
        idle = {
            "gate_traces": not self.fit_gates,
            "eval_timed_rounds": not self.fit_gates,
            "extra_loops": self.budget in ("exact", "random_2x", "double"),
            "eval_delays": self.task == "machine" and not self.interventions,
            "advance_accuracy": self.first_length == self.length,
            "band_lead": not self.band,
            "rate_knee": self.rate_power == 0,
        }
        return sorted(names | {name for name, unused in idle.items() if unused})

    @property
    def schedule(self) -> Band | None:
        return Band(self.band, self.band_lead, self.layers * self.window) if self.band else None

    @property
    def validation_machines(self) -> int:
        return -(-self.eval_machines * self.eval_traces // VALIDATION_TRACES)

    def mazes_of_size(self, size: int) -> int:
        return max(min(FEWEST_MAZES, self.eval_mazes), self.eval_mazes * 81 // size**2)

    @property
    def most_loops(self) -> int:
        extra = {"exact": 0, "double": self.length, "random_2x": self.length}
        return self.length + extra.get(self.budget, self.extra_loops)

    def memory_gb(self) -> float:
        """A rough upper estimate, made without allocating anything."""
        loops = self.most_loops * (2 if self.budget == "progressive" else 1)
        count = self._maze_numbers if self.task == "maze" else self._machine_numbers
        return 4 * count(loops) / 1e9

    def _maze_numbers(self, loops: int) -> int:
        pixels = max(self.mazes_of_size(size) * size**2 for size in self.eval_maze_sizes)
        scoring = pixels * (8 * self.width + 16 + len(self.eval_delays))
        training = self.batch_machines * 81 * loops * 6 * self.width
        return 200 * self.width**2 + max(training, scoring)

    def _machine_numbers(self, loops: int) -> int:
        rows = max(self.states) * max(self.inputs)

        def one_layer(machines: int, traces: int, length: int) -> int:
            token = 12 * self.width + self.mlp_width + self.heads * (rows + length)
            return machines * (
                (rows + traces * (length + 1)) * token + 2 * traces * rows * self.width
            )

        # The sampler compares every pair of rows, in twice the machines that it needs.
        chooses = self.fit_gates or self.eval_band
        drawn = max(self.batch_machines, self.eval_machines, chooses * self.validation_machines)
        needs = [12 * drawn * rows**2]

        def live(length: int) -> int:
            return min(length, self.band + self.layers * self.window) if self.band else length

        batch = one_layer(self.batch_machines, self.batch_traces, live(self.length))
        needs.append(batch * loops * self.layers)

        traces = self.eval_machines * self.eval_traces
        longest = self.length * max(self.eval_length_factors)
        answers = 8 * longest**2 + 3 * self.interventions * self.length * max(self.eval_delays)
        needs.append(
            3 * one_layer(self.eval_machines, self.eval_traces, live(longest)) + traces * answers
        )

        if far := max(self.eval_long_lengths, default=0):
            labels = traces * far * (12 + self.band)
            needs.append(3 * one_layer(self.eval_machines, self.eval_traces, live(far)) + labels)

        # Holding keeps every layer's keys and values. The band gives each trace its own table.
        cache = 2 * self.layers * traces * (rows + self.length + 1) * self.width
        if self.fit_gates:
            held = one_layer(self.validation_machines, VALIDATION_TRACES, self.length)
            # At six delays, and a fifth of the loops before a position's turn; twice, to join them.
            lessons = 2 * self.gate_traces * self.length * (7 + self.length // 10)
            needs += [3 * held + cache, lessons * (self.width + 2)]
        if self.eval_band:
            needs.append(3 * one_layer(traces, 1, self.length) + cache)
        parameters = self.layers * self.width * (4 * self.width + 2 * self.mlp_width)
        return 4 * parameters + max(needs)
