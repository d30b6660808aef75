"""The settings of one `memory` run."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, model_validator

from ...lab import (
    Part,
    SettingsWithParts,
    enforce,
    named_faults,
    optional,
    require_memory,
    setting,
    split_list,
    unknown_name,
)
from ...nets import corpora, huggingface
from .agents.own import Player, require_player
from .language import endpoint, footprint, local
from .language.thinking import THINKING_TOKENS
from .task import alfworld, express
from .task.environment import Environment, EnvironmentWorld
from .task.households import Households
from .task.world import Fold, World
from .traces.trace import Shown

Method = Literal["none", "raw", "copy", "merge", "curator", "strategies", "procedures", "skills"]
Names = Annotated[tuple[str, ...], BeforeValidator(split_list)]
SMALL = "google/flan-t5-small"
WITHOUT_A_MODEL, LEARNING = ("none", "raw", "copy", "merge"), ("curator", "skills")
KEEPING_TRACES = ("raw", "copy", "merge", "curator")
TEXTWORLD = "textworld"
ENVIRONMENTS: dict[str, Callable[[Any], World]] = {
    TEXTWORLD: lambda s: alfworld.Alfred(s.games) if s.games else express.Express(s.families),
    "households": lambda s: EnvironmentWorld(lambda: Households(s)),
}
AGENTS = {"executor": lambda settings: None}
TRAINING = ("train_tasks", "train_family", "cold_share", "train_steps", "batch_size", "lr",
            "warmup_steps", "max_grad_norm")  # fmt: skip
GRPO = ("group_size", "minibatches", "reward", "one_try", "skip_flat_groups", "clip", "kl_weight")


class MemorySettings(SettingsWithParts):
    EVALUATION_ONLY: ClassVar[frozenset[str]] = frozenset(
        {"eval_tasks", "eval_orders", "eval_batch", "eval_split", "admission", "judge_bar"}
        | {"start_from_bank", "token_budget", "wrong_traces", "least_match", "eval_first_order"}
    )

    environment: Annotated[str | type[Environment], Part(Environment, ENVIRONMENTS)] = setting(
        TEXTWORLD, "or households, or an Environment of your own, as module:Name"
    )
    agent: Annotated[str | Callable[..., Any], Part(Player, AGENTS, functions=True)] = setting(
        "executor", "the model below; or a function or a Player of your own, as module:name"
    )
    families: Names = setting(("tidy", "tidy_two"), "of TextWorldExpress games, taken in turn")
    games: str = setting("", "a folder of ALFWorld games, to play in their place")
    step_limit: int = setting(0, "commands in an episode; 0 for the family's own", ge=0, le=10_000)

    executor: str = setting(SMALL, "acts and judges: a name, a folder, or a model at executor_url")
    curator: str = setting(SMALL, "writes briefings and notes; given in the same way")
    executor_url: str = setting("", "of an OpenAI-compatible endpoint")
    curator_url: str = setting("", "likewise; such a curator cannot be trained")
    key_variable: str = setting("", "the environment variable that holds the endpoints' key")
    timeout: float = setting(120.0, "seconds to wait for an endpoint", gt=0, le=86_400)
    retries: int = setting(5, "after a time-out, a rate limit or a server fault", ge=0, le=100)
    context: int = setting(512, "most tokens of a prompt", ge=128, le=2**22)
    shown: Shown = setting("whole", "`actions` keeps earlier observations out of prompts")
    temperature: float = setting(1.0, "of the executor's choice among commands", ge=0, le=1e6)

    method: Method = setting("curator", "what is stored, and how it becomes a briefing")
    retrieved: int = setting(3, "traces for each task", ge=0, le=100)
    merge_by: Literal["words", "first_word"] = setting("words", "what makes two things alike")
    reads_task: bool = setting(True, "the curator sees the new task")
    summaries: bool = setting(False, "the curator reads write-time summaries, not traces")
    reply_tokens: int = setting(40, "most tokens of a briefing or a note", ge=1, le=100_000)
    thinking_tokens: int = setting(
        THINKING_TOKENS, "more, for a reply that was cut off while it thought", ge=0, le=10**6
    )

    bank_tasks: int = setting(
        0, "played to fill a training bank; 0 keeps `after`'s", ge=0, le=10**6
    )
    banks: int = setting(1, "that share those tasks, each in a world of its own", ge=1, le=10_000)
    bank_method: Literal["none", "copy"] = setting("none", "the memory with which they are played")
    objective: Literal["none", "form", "grpo", "hindsight"] = setting(
        "none", "`form` is the warm start; `hindsight` imitates the bank's own wins"
    )
    abstains: bool = setting(False, "hindsight: say nothing of a thing that no trace tells about")
    train_tasks: int = setting(1_000, "to draw from, after the bank's", ge=1, le=10**6)
    train_family: str = setting("", "only this family of those; empty for all")
    cold_share: float = setting(0.0, "of training tasks, which meet an empty bank", ge=0, le=1)
    train_steps: int = setting(100, "rounds of sampling and updating", ge=1, le=10**7)
    batch_size: int = setting(4, "tasks in a round", ge=1, le=10_000)
    group_size: int = setting(8, "G: samples for each task", ge=2, le=1_000)
    minibatches: int = setting(2, "updates in a round; with one, nothing is clipped", ge=1)
    reward: Literal["success", "score"] = setting("score", "the environment's")
    one_try: bool = setting(False, "in training the executor is greedy, and moves each thing once")
    skip_flat_groups: bool = setting(False, "those of equal rewards, whose only loss is the KL")
    clip: float = setting(0.2, "of the ratio, on both sides", gt=0, lt=1)
    kl_weight: float = setting(1e-3, "of the loss towards the starting model", ge=0)
    adapter_rank: int = setting(8, "of LoRA; 0 trains every weight", ge=0, le=4_096)
    lr: float = setting(1e-3, "AdamW's rate", gt=0, le=1e30)
    warmup_steps: int = setting(5, "in which the rate rises", ge=0)
    max_grad_norm: float = setting(1.0, "gradient clipping; 0 for none", ge=0)

    eval_tasks: int = setting(300, "in the stream; 0 for an arm that only prepares", ge=0, le=10**6)
    eval_orders: int = setting(3, "times that they are shuffled and streamed", ge=1, le=1_000)
    eval_first_order: int = setting(0, "the first one's number, which draws its world", ge=0)
    eval_batch: int = setting(10, "tasks that see the same bank", ge=1, le=1_000)
    eval_split: Fold = setting("test", "tune on validation; `unseen` has new objects")
    admission: Literal["judge", "reward", "all"] = setting("judge", "`all` labels by the verdict")
    judge_bar: float = setting(0.0, "the log-odds of yes that count as a success")
    start_from_bank: bool = setting(False, "the stream starts with the training bank")
    wrong_traces: bool = setting(False, "a control: each task gets the traces of the next")
    least_match: float = setting(0.0, "no traces, if the closest has a lower BM25 score", ge=0)
    token_budget: int = setting(0, "a task's tokens over all models; 0 for no limit", ge=0)

    games_hash: str = setting("", "filled in for a user's files, so that an edit runs anew")
    executor_hash: str = setting("", "likewise")
    curator_hash: str = setting("", "likewise")

    @model_validator(mode="before")
    @classmethod
    def _hash_own_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        own = [name for name in ("games", "executor", "curator") if not values.get(f"{name}_url")]
        return corpora.with_hashes(values, own)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in set(self.families) - set(express.FAMILIES):
            raise ValueError(unknown_name("family", name, express.FAMILIES))
        for name in ("executor_url", "curator_url"):
            if getattr(self, name) and (fault := endpoint.url_fault(getattr(self, name))):
                raise ValueError(f"{name} {fault}")
        trains, keeps_traces = self.objective != "none", self.method in KEEPING_TRACES
        rules = [
            (self.games and self.environment != TEXTWORLD, "games needs environment: textworld"),
            (self.bank_tasks and self.bank_tasks < self.banks, "banks must be at most bank_tasks"),
            (self.wrong_traces and self.eval_batch < 2, "wrong_traces needs an eval_batch above 1"),
            (not self.families, "families must name at least one"),
            (trains and self.method not in LEARNING, "only curator and skills can be trained"),
            (
                self.objective == "hindsight" and self.method != "curator",
                "objective: hindsight needs method: curator",
            ),
            (trains and self.curator_url, "a curator behind curator_url cannot be trained"),
            (
                trains and self.precision == "bfloat16" and not self.adapter_rank,
                "training every weight needs float32; give an adapter_rank",
            ),
            (trains and self.summaries, "training reads traces, so it takes no summaries"),
            (self.summaries and self.method != "curator", "summaries needs method: curator"),
            (
                self.objective == "grpo" and self.batch_size % self.minibatches,
                f"batch_size must be a multiple of minibatches, {self.minibatches}",
            ),
            (
                self.start_from_bank and (self.summaries or not keeps_traces),
                "start_from_bank needs a method that stores traces",
            ),
            (
                not (self.eval_tasks or trains or self.bank_tasks),
                "with no eval_tasks, objective or bank_tasks there is nothing to do",
            ),
        ]
        enforce(rules)
        return self

    @classmethod
    def with_classes(
        cls, values: Mapping[str, Any], references: Mapping[str, str], stand_ins: Mapping[str, Any]
    ) -> dict[str, Any]:
        """A stored curator needs neither the environment nor the agent that trained it."""
        return {k: v for k, v in values.items() if k not in ("environment", "agent", "options")}

    @property
    def needs_executor(self) -> bool:
        judges = self.eval_tasks and self.method != "none" and self.admission != "reward"
        return isinstance(self.agent, str) or bool(judges)

    @property
    def models_in_use(self) -> dict[str, tuple[str, str, str]]:
        """For each role that asks a model: its name, its address and its hash."""
        roles = {"executor": self.needs_executor, "curator": self.method not in WITHOUT_A_MODEL}
        return {
            role: (getattr(self, role), getattr(self, f"{role}_url"), getattr(self, f"{role}_hash"))
            for role, asks in roles.items()
            if asks
        }

    def identity(self, evaluation: bool) -> dict[str, Any]:
        commits = {
            f"{role}_revision": huggingface.unusual_revision(name)
            for role, (name, url, file_hash) in self.models_in_use.items()
            if not (url or file_hash)
        }
        return super().identity(evaluation) | {key: own for key, own in commits.items() if own}

    def open_world(self) -> World:
        with named_faults():
            if isinstance(self.environment, str):
                return self.build("environment")
            return EnvironmentWorld(lambda: self.build("environment"))

    def _require_world(self) -> None:
        if self.environment != TEXTWORLD:
            with closing(self.open_world()) as world:
                assert isinstance(world, EnvironmentWorld)
                world.require_repeatable()
        elif self.games:
            for fold in self.folds:
                alfworld.game_files(self.games, fold)
            alfworld.require_simulator()
        else:
            express.require_simulator()

    def _require_family(self) -> None:
        if self.environment == TEXTWORLD and not self.games:
            families = self.families
        else:
            with closing(self.open_world()) as world:
                tasks = world.tasks("train", self.bank_tasks + self.train_tasks)
            families = tuple(dict.fromkeys(task.family for task in tasks))
        if self.train_family not in families:
            raise ValueError(unknown_name("train_family", self.train_family, families))

    def require_sources(self) -> None:
        with named_faults():
            self._require_world()
            if self.train_family and "train_family" not in self.unread():
                self._require_family()
            if not isinstance(self.agent, str):
                require_player(self.agent)
        optional("bm25s", "agent")
        if self.objective != "none" and self.adapter_rank:
            optional("peft", "agent")
        for name, url, _ in self.models_in_use.values():
            if url:
                optional("openai", "agent")
                endpoint.read_key(self.key_variable)
            else:
                config = local.read_config(name, self.context + self.reply_tokens)
        writes_here = not (self.method in WITHOUT_A_MODEL or self.curator_url)
        self.require_room(config if writes_here else None, footprint.REPLIES_AT_ONCE)

    def require_room(self, config: Any, replies: int) -> None:
        """Refuses settings that would run out of memory. `config` is that of a local curator."""
        episodes = self.eval_tasks * self.eval_orders
        needs = {"eval_tasks or eval_orders": episodes * footprint.BYTES_AN_EPISODE}
        if config is not None:
            if self.objective == "grpo":
                replies, tokens = self.group_size, self.group_size * self.reply_tokens
                needs["reply_tokens or group_size"] = footprint.scoring_bytes(config, tokens)
            needs["reply_tokens"] = footprint.writing_bytes(config, replies, self.reply_tokens)
            if self.objective != "none":
                needs["adapter_rank"] = footprint.adapter_bytes(config, self.adapter_rank)
        with named_faults():
            require_memory(sum(needs.values()) / 1e9, f"lower {max(needs, key=needs.__getitem__)}")

    @property
    def folds(self) -> list[Fold]:
        training: list[Fold] = ["train"] if self.bank_tasks or self.objective != "none" else []
        return training + ([self.eval_split] if self.eval_tasks else [])

    def unread(self) -> Iterable[str]:
        """The settings that change nothing in this arm's bank, training or stream."""
        trains, grpo = self.objective != "none", self.objective == "grpo"
        plays_freely = self.eval_tasks or self.bank_tasks or (grpo and not self.one_try)
        writes = self.method not in WITHOUT_A_MODEL
        asks_a_server = self.executor_url or (writes and self.curator_url)
        idle = [
            (self.games or self.environment != TEXTWORLD, ["families"]),
            (not self.needs_executor, ["executor", "executor_url", "judge_bar"]),
            (not isinstance(self.agent, str), ["temperature"]),
            (self.method != "merge", ["merge_by"]),
            (not self.bank_tasks, ["banks", "bank_method"]),
            (not plays_freely, ["step_limit", "temperature"]),
            (not (plays_freely or grpo), ["executor", "executor_url"]),
            (not writes, ["curator", "curator_url", "reply_tokens"]),
            (not (writes or asks_a_server), ["thinking_tokens"]),
            (not asks_a_server, ["key_variable", "timeout", "retries"]),
            (self.executor_url and (self.curator_url or not writes), ["precision", "adapter_rank"]),
            (self.method == "none", ["retrieved", "admission", "judge_bar", "wrong_traces"]),
            (self.method == "none" or self.wrong_traces, ["least_match"]),
            (self.method != "curator", ["reads_task", "cold_share"]),
            (not trains, TRAINING),
            (self.objective == "hindsight", ["train_tasks", "train_family", "cold_share"]),
            (self.objective != "hindsight", ["abstains"]),
            (not grpo, GRPO),
            (self.minibatches == 1, ["clip"]),
            (not self.eval_tasks, self.EVALUATION_ONLY - {"eval_tasks"}),
            (self.admission == "reward", ["judge_bar"]),
        ]
        return sorted({name for unused, names in idle if unused for name in names})

    def parent_fault(self, parent: Self | None) -> str:
        needs_bank = self.objective != "none" or self.start_from_bank
        if parent is None:
            lacking = needs_bank and not self.bank_tasks
            return "this needs a training bank; give bank_tasks, or `after`" if lacking else ""
        if parent.method in LEARNING and self.method in LEARNING:
            kept = ("method", "curator", "curator_hash", "curator_url", "adapter_rank")
            return self._difference(parent, kept)
        return ""
