"""Every table of one trained run. Scores always use the whole vocabulary."""

from collections.abc import Iterator
from typing import Any, get_args

import pandas as pd
import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from ... import products
from ...lab import WEIGHTS, Job
from ...nets import pretrained, task_files
from ...nets.decoder import Hidden, Tokens
from .build import load_trained, starting_model
from .config import RecursiveSettings
from .footprint import TOKENS_AT_ONCE
from .models.exits import DeepKeys, Leaves, gate_leaves, states_with_exits
from .models.folded import Folded
from .scoring import score_examples
from .texts import text_facts, text_windows

EVALUATION_SEED = 0


def scored_windows(s: RecursiveSettings, other: bool = False) -> Tokens:
    windows = text_windows(s, s.eval_split, other)
    return windows.take(0, min(s.eval_windows, len(windows)), EVALUATION_SEED)


def _batches(windows: Tokens) -> tuple[Tokens, ...]:
    return windows.split(max(1, TOKENS_AT_ONCE // (windows.shape[1] - 1)))


def _read(
    model: Folded, state: Hidden, batch: Tokens
) -> tuple[Float[Tensor, "row token"], Int[Tensor, "row token"]]:
    """Each token's loss, and the likeliest word."""
    logits = products.linear(state, model.head).flatten(0, 1)
    loss = F.cross_entropy(logits, batch[:, 1:].flatten(), reduction="none")
    return loss.view(len(batch), -1), logits.argmax(-1).view(len(batch), -1)


@torch.no_grad()
def read_loops(
    model: Folded, windows: Tokens, every: bool
) -> tuple[Float[Tensor, "loop window token"], Int[Tensor, "loop window token"]]:
    """The loss and the likeliest word after every loop, or after the last."""
    found = []
    for batch in _batches(windows):
        states = model.states(batch[:, :-1])
        read = [_read(model, state, batch) for state in (states if every else states[-1:])]
        found.append([torch.stack(part) for part in zip(*read, strict=True)])
    losses, guesses = (torch.cat(part, dim=1) for part in zip(*found, strict=True))
    return losses, guesses


def oracle_exits(guesses: Int[Tensor, "loop window token"]) -> Int[Tensor, "window token"]:
    """The first loop whose prediction is the last loop's."""
    return (guesses == guesses[-1]).int().argmax(0)


@torch.no_grad()
def score_exits(
    model: Folded, windows: Tokens, rule: float | Tokens, deep_keys: DeepKeys
) -> dict[str, float]:
    """`rule` is the gate's threshold, or the loop after which each token leaves."""

    def leaves(rows: Tensor) -> Leaves:
        if isinstance(rule, Tensor):
            return lambda state, loop: rule[rows] <= loop
        return lambda state, loop: gate_leaves(model, state, rows.new_tensor(loop), rule)

    losses, exits, batches = [], [], _batches(windows)
    numbers = torch.arange(len(windows), device=windows.device).split(len(batches[0]))
    for batch, rows in zip(batches, numbers, strict=True):
        state, left = states_with_exits(model, batch[:, :-1], leaves(rows), deep_keys)
        losses.append(_read(model, state, batch)[0])
        exits.append(left + 1.0)
    return {"loss": float(torch.cat(losses).mean()), "loops": float(torch.cat(exits).mean())}


def _loss_rows(model: Folded, losses: Tensor, **labels: Any) -> Iterator[dict[str, Any]]:
    for loop, each in enumerate(losses, model.loops - len(losses) + 1):
        scores = {"loss": float(each.mean()), "tokens": each.numel()}
        yield labels | {"loop": loop, "last": loop == model.loops} | scores


def evaluate(job: Job[RecursiveSettings]) -> dict[str, pd.DataFrame]:
    s, exits = job.settings, job.settings.exits != "none"
    held_out, other = (scored_windows(s, other).to(job.device) for other in (False, True))
    model = load_trained(job.folder / WEIGHTS)[0].to(job.device)
    after, guesses = read_loops(model, held_out, exits)
    before = read_loops(starting_model(job), held_out, exits)[0] if s.train_steps else after
    rows = [
        *_loss_rows(model, before, text="held out", when="before"),
        *_loss_rows(model, after, text="held out", when="after"),
        *_loss_rows(model, read_loops(model, other, False)[0], text="other", when="after"),
    ]
    texts = pd.DataFrame(text_facts(s, other) for other in (False, True))
    tables = {"metrics": pd.DataFrame(rows), "texts": texts}
    if s.task_paths:
        tasks = task_files.read_all(s.task_paths, s.eval_examples, s.eval_articles)
        tables["tasks"] = score_examples(model, pretrained.read_tokenizer(s.model), tasks)
    if exits:
        rules: list[float | Tokens] = [oracle_exits(guesses), *s.eval_thresholds]
        tables["exits"] = pd.DataFrame(
            (
                {"rule": "oracle"}
                if isinstance(rule, Tensor)
                else {"rule": "gate", "threshold": rule}
            )
            | {"deep_keys": deep_keys, **score_exits(model, held_out, rule, deep_keys)}
            for rule in rules
            for deep_keys in get_args(DeepKeys)
        )
    return tables
