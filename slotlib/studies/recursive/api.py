"""A folded model with its tokenizer: convert one, train it, score it, save it and generate text."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...lab import (
    BadInput,
    Results,
    Settings,
    load_tensors,
    locate_model,
    model_seed,
    model_tensors,
    named_faults,
    new_folder,
    pick_device,
    require_memory,
    restore_model,
    save_tensors,
    with_progress,
)
from ...nets import huggingface, pretrained, task_files
from ...nets.preparation import Progress
from ...nets.text_files import require_text
from . import scoring
from .build import add_gate, load_trained
from .config import TASKS, Decoding
from .in_memory import conversion_settings, converted, finetuned, finetuning_settings
from .models.conversion import unfold
from .models.engine import Engine, Reply, check_requests, greedy, sampling
from .models.folded import Folded, Folding
from .models.scheduler import Request

SAVED = "folded.safetensors"


@dataclass(frozen=True, repr=False)
class LanguageModel:
    network: Folded
    tokenizer: Any
    config: Any
    generation: Any = None
    seed: int | None = None
    held_out_losses: tuple[float, float] | None = None

    def __repr__(self) -> str:
        counts, network = self.network.parameter_counts(), self.network
        return (
            f"{self.config.model_type}: {network.shape.layers} layers x {network.loops} loops, "
            f"{counts['parameters']:,} parameters, {counts['non_embedding_parameters']:,} of them "
            "outside the embeddings"
        )

    def to(self, device: str) -> "LanguageModel":
        self.network.to(pick_device(Settings.parse({"device": device}).device))
        return self

    @property
    def end_tokens(self) -> set[int]:
        """Any of them ends a text."""
        named = (self.generation or self.config).eos_token_id
        ends = [self.tokenizer.eos_token_id, *(named if isinstance(named, list) else [named])]
        return {token for token in ends if token is not None}

    def _encode(self, prompt: str) -> list[int]:
        if not isinstance(prompt, str):
            raise BadInput("a prompt must be text")
        tokens = self.tokenizer(require_text(prompt, "a prompt"), verbose=False).input_ids
        return tokens or [self.tokenizer.eos_token_id]

    def _serve(self, encoded: Sequence[list[int]], options: Mapping[str, Any]) -> list[Reply]:
        d, network = Decoding.parse(options), self.network
        requests = [Request(tokens, d.new_tokens) for tokens in encoded]
        if not requests:
            return []
        slots, length = min(d.slots, len(requests)), max(map(len, encoded)) + d.new_tokens - 1
        choose = sampling(network, d.temperature, d.seed) if d.temperature else greedy(network)
        with named_faults():
            check_requests(requests, network.shape.context)
            require_memory(network.new_cache(1, 1).nbytes * slots * length / 1e9, "lower slots")
            if d.exit_threshold is not None and network.gate is None:
                raise ValueError("exit_threshold needs a model that was trained with `exits`")
        engine = Engine(network, slots, length, d.exit_threshold, d.deep_keys)
        return engine.serve(requests, d.batching, choose, self.end_tokens)

    def generate(self, prompts: str | Sequence[str], **options: Any) -> Any:
        """The continuation of one prompt, or a list of them. `options` are those of `Decoding`."""
        encoded = [*map(self._encode, [prompts] if isinstance(prompts, str) else prompts)]
        texts, ends = [], self.end_tokens
        for prompt, reply in zip(encoded, self._serve(encoded, options), strict=True):
            written = [token for token in reply.tokens if token not in ends]
            texts.append(pretrained.continuation(self.tokenizer, prompt, written))
        return texts[0] if isinstance(prompts, str) else texts

    def trace(self, prompt: str, **options: Any) -> pd.DataFrame:
        """Each new token, and how many loops it took."""
        (reply,) = self._serve([encoded := self._encode(prompt)], options)
        words = [
            pretrained.continuation(self.tokenizer, encoded, [token], skip_special=False)
            for token in reply.tokens
        ]
        return pd.DataFrame({"token": words, "loops": [loop + 1 for loop in reply.exits]})

    def train(
        self,
        text: str | Path,
        seed: int = 0,
        checkpoints: str | Path | None = None,
        **settings: Any,
    ) -> "LanguageModel":
        """A copy that is trained further on a file, a folder or a named corpus.

        Its `held_out_losses` are those before and after. The same call resumes from `checkpoints`.
        """
        s = finetuning_settings(self.network, text, settings)
        folder = Path(checkpoints).expanduser() if checkpoints else None
        network, losses = finetuned(self.network, self.tokenizer, s, seed, folder)
        return replace(self, network=network.eval(), held_out_losses=losses)

    def score(
        self, *, examples: int | None = None, articles: int | None = None, **files: str | Path
    ) -> pd.DataFrame:
        """lm-eval's scores on the files `lambada`, `piqa`, `arc_easy` and `wikitext`, or on their
        first `examples` and `articles`, with 95% intervals and the model's size.
        """
        if not files or set(files) - set(TASKS):
            raise BadInput(f"give a file for one or more of {', '.join(TASKS)}")
        if any(n is not None and (type(n) is not int or n < 1) for n in (examples, articles)):
            raise BadInput("examples and articles must be whole numbers from 1")
        tasks, network = task_files.read_all(files, examples, articles), self.network
        with with_progress("scoring") as advance:
            rows = scoring.score_examples(network, self.tokenizer, tasks, Progress(advance))
        size = network.parameter_counts()["parameters"]
        return scoring.summary(rows).assign(
            parameters=size, multiplications=network.multiplications()
        )

    def _write_text_parts(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        if self.generation is not None:
            huggingface.write_generation(self.generation, folder)

    def save(self, folder: str | Path) -> None:
        """Each shared layer is stored once. `load_model` needs nothing but this folder."""
        config = json.loads(self.config.to_json_string())
        record = {"config": config, "folding": asdict(self.network.folding)}
        with new_folder(folder) as partial, pretrained.quietly():
            self._write_text_parts(partial)
            tensors = model_tensors(self.network)
            save_tensors(partial / SAVED, tensors, record | {"gate": bool(self.network.gate)})

    def export(self, folder: str | Path) -> None:
        """An ordinary Hugging Face model that gives the same logits, with its loops written out."""
        with named_faults(), new_folder(folder) as partial, pretrained.quietly():
            huggingface.to_theirs(unfold(self.network), self.config).save_pretrained(partial)
            self._write_text_parts(partial)


def _text_parts(source: str, config: Any) -> tuple[Any, Any, Any]:
    """What a `LanguageModel` holds beside its network."""
    return pretrained.read_tokenizer(source), config, huggingface.read_generation(source, config)


def convert(model: str | Path, seed: int = 0, **settings: Any) -> LanguageModel:
    """Folds a Hugging Face model, by name or from a folder.

    A start that reads text, and is given none, is fitted to passages that the source writes, and
    then distilled from it on them. Nothing else trains.
    """
    s = conversion_settings(os.fspath(model), settings)
    parts = _text_parts(s.model, huggingface.read_config(s.model))
    return LanguageModel(converted(s, seed).eval(), *parts)


def load_model(source: str | Path | Results, seed: int | None = None) -> LanguageModel:
    """From a folder that `save` wrote, a run's folder, or one arm's results. Of those, takes
    `seed`, or else the first.
    """
    if isinstance(source, Results) or not (path := Path(source).expanduser() / SAVED).is_file():
        path = locate_model("recursive", source, seed)[1]
        network, s = load_trained(path)
        config = huggingface.read_config(s.model)
        return LanguageModel(network.eval(), *_text_parts(s.model, config), model_seed(path))
    if seed is not None:
        raise BadInput(f"{source} holds one saved model, so there is no seed to choose")
    tensors, record = load_tensors(path)
    config = huggingface.config_from(record["config"])
    network = Folded(huggingface.shape_of(config), Folding(**record["folding"]))
    if record["gate"]:
        add_gate(network)
    restore_model(network, tensors, path)
    return LanguageModel(network.eval(), *_text_parts(str(path.parent), config))
