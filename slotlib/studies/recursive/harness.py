"""A folded model as lm-eval sees one, and lm-eval's own tasks on documents that we hand it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

import datasets
import lm_eval.tasks
import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from lm_eval.api.model import TemplateLM
from lm_eval.api.task import ConfigurableTask
from lm_eval.evaluator import evaluate
from lm_eval.tasks._yaml_loader import load_yaml
from lm_eval.utils import get_rolling_token_windows, make_disjoint_window
from torch import Tensor

from ... import products
from ...nets.decoder import Decoder, Hidden
from ...nets.preparation import SILENT, Progress
from ...nets.task_files import Document
from .footprint import TOKENS_AT_ONCE

DEFINITIONS = {
    "lambada": "lambada/lambada_openai.yaml",
    "piqa": "piqa/piqa.yaml",
    "arc_easy": "arc/arc_easy.yaml",
    "wikitext": "wikitext/wikitext.yaml",
}
# A context's tokens, and the tokens after it that are scored.
Pair = tuple[Sequence[int], Sequence[int]]
Read = tuple[Float[Tensor, " token"], Bool[Tensor, " token"]]


class Adapter(TemplateLM):
    """With `whole_text` it also scores each context. `totals` has the loss and the count of the
    tokens that were scored, for each request in turn.
    """

    def __init__(
        self, model: Decoder, tokenizer: Any, whole_text: bool, progress: Progress
    ) -> None:
        super().__init__()
        self.model, self.tokenizer, self.progress = model, tokenizer, progress
        self.whole_text, self.totals = whole_text, list[tuple[float, int]]()

    @property
    def eot_token_id(self) -> int:
        return self.tokenizer.eos_token_id

    def tok_encode(
        self, string: str, add_special_tokens: bool | None = None, **_: Any
    ) -> list[int]:
        special = {} if add_special_tokens is None else {"add_special_tokens": add_special_tokens}
        return self.tokenizer(string, verbose=False, **special).input_ids

    def _states(self, rows: list[list[int]]) -> Hidden:
        longest = max(map(len, rows))
        padded = [row + [0] * (longest - len(row)) for row in rows]
        return self.model.states(torch.tensor(padded, device=self.model.head.device)[:, :-1])[-1]

    @torch.no_grad()
    def _read(self, pairs: Sequence[Pair], progress: Progress) -> list[Read]:
        """Each token's log-chance, and whether it was the likeliest. Like lengths run together."""
        rows = [[*before, *after][-self.model.shape.context - 1 :] for before, after in pairs]
        batches: list[list[int]] = [[]]
        for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
            if batches[-1] and (len(batches[-1]) + 1) * len(rows[index]) > TOKENS_AT_ONCE:
                batches.append([])
            batches[-1].append(index)
        found: dict[int, Read] = {}
        for batch in progress.through(batches):
            inputs = [len(rows[index]) - 1 for index in batch]
            counts = [
                n if self.whole_text else min(n, len(pairs[index][1]))
                for index, n in zip(batch, inputs, strict=True)
            ]
            states = self._states([rows[index] for index in batch])
            places = list(zip(batch, states, inputs, counts, strict=True))
            scored = torch.cat([state[n - count : n] for _, state, n, count in places])
            tokens = [t for index, _, n, count in places for t in rows[index][n - count + 1 :]]
            logits, due = (
                products.linear(scored, self.model.head),
                torch.tensor(tokens).to(scored.device),
            )
            chances = -F.cross_entropy(logits, due, reduction="none")
            parts = chances.split(counts), (logits.argmax(-1) == due).split(counts)
            found |= dict(zip(batch, zip(*parts, strict=True), strict=True))
        return [found[index] for index in range(len(rows))]

    def _loglikelihood_tokens(self, requests: list[Any], **_: Any) -> list[tuple[float, bool]]:
        pairs, answers = [(before, after) for _, before, after in requests], []
        for (_, after), (chances, likeliest) in zip(
            pairs, self._read(pairs, self.progress), strict=True
        ):
            own = slice(max(0, len(chances) - len(after)), None)
            answers.append((float(chances[own].sum()), bool(likeliest[own].all())))
            self.totals.append((-float(chances.sum()), len(chances)))
        return answers

    def loglikelihood_rolling(self, requests: list[Any], disable_tqdm: bool = False) -> list[float]:
        for request in self.progress.through(requests):
            tokens, context = self.tok_encode(request.args[0]), self.model.shape.context
            windows = get_rolling_token_windows(tokens, self.eot_token_id, context, 1)
            read = self._read([*map(make_disjoint_window, windows)], SILENT)
            self.totals.append((-sum(float(chances.sum()) for chances, _ in read), len(tokens)))
        return [-loss for loss, _ in self.totals]

    def generate_until(self, requests: list[Any], disable_tqdm: bool = False) -> list[str]:
        raise NotImplementedError("none of these tasks generates text")


@contextmanager
def _quietly() -> Iterator[None]:
    """lm-eval has no switch for its progress bars, and warns of each default that it takes."""
    logger = logging.getLogger("lm_eval")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with redirect_stderr(StringIO()):
            yield
    finally:
        logger.setLevel(level)


@lru_cache
def _definition(name: str) -> dict[str, Any]:
    return load_yaml(Path(lm_eval.tasks.__file__).parent / DEFINITIONS[name])


def run_task(name: str, documents: list[Document], adapter: Adapter) -> list[dict[str, Any]]:
    """lm-eval's record of each document, with no examples in the prompt."""
    given = {"custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(documents)}}
    splits = {"test_split": "test", "training_split": None, "validation_split": None}
    with _quietly():
        task = ConfigurableTask(config=_definition(name) | given | splits | {"num_fewshot": 0})
        key = task.config.task
        return evaluate(adapter, {key: task}, bootstrap_iters=0)["samples"][key]
