"""A model with its tokenizer: convert, train and save it, and run it at any number of loops."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F

from ...lab import WEIGHTS, BadInput, Results, locate_model, model_seed, named_faults, new_folder
from ...nets.decoder import Tokens, next_tokens
from ...nets.text_files import require_text
from .config import Decoding, ElasticSettings
from .data import END_ID, open_tokenizer
from .in_memory import conversion_settings, finetuned, training_settings
from .models.decoding import Reader
from .models.looped import Elastic, Logits
from .models.updates import Update
from .pretrained import Origin
from .stored import Trained, load_trained

# A pretrained model's context can be too long to score at once.
LONGEST_SCORED = 1_024


@dataclass(frozen=True)
class Reply:
    text: str
    first_token_seconds: float
    seconds_a_token: float
    cache_bytes: int


@dataclass(frozen=True, repr=False)
class LanguageModel:
    settings: ElasticSettings
    network: Elastic
    tokenizer: Any
    seed: int | None = None
    origin: Origin | None = None
    held_out_losses: dict[int, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, trained: Trained, seed: int | None, **more: Any) -> "LanguageModel":
        tokenizer = open_tokenizer(trained.tokenizer)
        return cls(
            trained.settings, trained.network.eval(), tokenizer, seed, trained.origin, **more
        )

    @property
    def _ends(self) -> tuple[int, ...]:
        return self.origin.ends if self.origin else (END_ID,)

    def _whole(self) -> Trained:
        return Trained(
            self.settings, self.tokenizer.to_str(), origin=self.origin, network=self.network
        )

    def __repr__(self) -> str:
        count, s = sum(each.numel() for each in self.network.parameters()), self.settings
        layers = " + ".join(
            f"{n}{unit}" for n, unit in zip(self.network.design.blocks, ("", "k", ""), strict=True)
        )
        meant = "for" if s.model else "trained"
        return f"{layers} layers, {meant} up to k = {s.loops}, with {count:,} parameters"

    def _encode(self, text: str) -> Tokens:
        if not isinstance(text, str):
            raise BadInput("a prompt must be text")
        ids = self.tokenizer.encode(require_text(text, "a prompt")).ids or self._ends[:1]
        return torch.tensor([ids], device=self.network.outer.head.device)

    def _reader(self, length: int, d: Decoding) -> Reader:
        with named_faults():
            loops = d.loops or self.settings.loops
            return Reader(self.network, 1, length, loops, d.cache, d.mean_loops)

    def reply(self, prompt: str, **options: Any) -> Reply:
        """A continuation, with what it cost. `options` are those of `Decoding`."""
        d, tokens, written = Decoding.parse(options), self._encode(prompt), list[int]()
        given, context = tokens[0].tolist(), self.network.shape.context
        if (length := tokens.shape[1] + d.new_tokens - 1) > context:
            raise BadInput(
                f"the prompt has {tokens.shape[1]:,} tokens, which with {d.new_tokens:,} new ones "
                f"is past the model's context of {context:,}"
            )
        reader, generator = self._reader(length, d), torch.Generator(tokens.device)
        generator.manual_seed(d.seed)
        times = [time.perf_counter()]
        while len(written) < d.new_tokens and not set(written[-1:]) & set(self._ends):
            # A short text yields fewer words than the model has room for.
            logits = reader.feed(tokens)[:, : self.tokenizer.get_vocab_size()]
            tokens = next_tokens(logits, d.temperature, generator)[None]
            written.append(int(tokens))
            times.append(time.perf_counter())
        later = (times[-1] - times[1]) / (len(written) - 1) if len(written) > 1 else float("nan")
        text = self._continuation(given, [token for token in written if token not in self._ends])
        return Reply(text, times[1] - times[0], later, reader.cache_bytes)

    def _continuation(self, prompt: list[int], new: list[int]) -> str:
        """Decoded alone, SentencePiece would drop its leading space."""
        before, whole = self.tokenizer.decode(prompt), self.tokenizer.decode(prompt + new)
        return whole[len(before) :] if whole.startswith(before) else self.tokenizer.decode(new)

    def generate(self, prompt: str, **options: Any) -> str:
        return self.reply(prompt, **options).text

    @torch.no_grad()
    def _logits(self, window: Tokens, d: Decoding) -> Logits:
        reader = self._reader(window.shape[1], d)
        if d.cache == "per_loop" and d.mean_loops is None:
            return self.network(window, reader.loops)
        return reader.follow(window)

    def loss(self, text: str, **options: Any) -> float:
        """Nats a token after the first, as decoding would see them, in windows of the context."""
        d, tokens, context = Decoding.parse(options), self._encode(text), self.network.shape.context
        if tokens.shape[1] < 2:
            raise BadInput("a loss needs a text of at least two tokens")
        size = min(context, LONGEST_SCORED) if self.origin else context
        windows = zip(tokens[:, :-1].split(size, dim=1), tokens[0, 1:].split(size), strict=True)
        losses = [F.cross_entropy(self._logits(x, d)[0], y, reduction="none") for x, y in windows]
        return float(torch.cat(losses).mean())

    def train(
        self,
        text: str | Path,
        seed: int = 0,
        checkpoints: str | Path | None = None,
        **settings: Any,
    ) -> "LanguageModel":
        """A copy that is trained further on a file, a folder or a named corpus.

        Its `held_out_losses` give, by k, the loss before and after. The same call resumes from
        `checkpoints`.
        """
        s = training_settings(whole := self._whole(), text, settings)
        folder = Path(checkpoints).expanduser() if checkpoints else None
        trained, losses = finetuned(whole, s, seed, folder)
        return LanguageModel.of(trained, seed, held_out_losses=losses)

    def save(self, folder: str | Path) -> None:
        """`load_model` needs nothing but this folder."""
        with new_folder(folder) as partial:
            self._whole().save_whole(partial / WEIGHTS, self.seed)


def convert(model: str | Path, seed: int = 0, **settings: Any) -> LanguageModel:
    """A Hugging Face model, by name or from a folder, whose middle layers can repeat.

    Until it is trained, every k gives that model's logits.
    """
    s = conversion_settings(os.fspath(model), settings)
    return LanguageModel.of(Trained.converted(s, seed), seed)


def load_model(
    source: str | Path | Results, seed: int | None = None, update: type[Update] | None = None
) -> LanguageModel:
    """From a published name, a saved model's or a run's folder, or one arm's results: `seed`, or
    else the first.

    `update` stands in for the user's class that was trained, whether or not it has been edited.
    """
    name, path = locate_model("elastic", source, seed)
    trained = load_trained(path, update)
    if trained.settings.task != "text":
        raise BadInput(f"{name} was trained on chains of names, and knows no text")
    return LanguageModel.of(trained, model_seed(path))
