"""From settings to models and to windows of text."""

from functools import lru_cache
from pathlib import Path

import torch
from torch import nn

from ...lab.errors import BadInput
from ...lab.model_files import read_model
from ...lab.study import Job
from ...lab.training import WEIGHTS
from ...lab.weights import restore_model
from ...nets import pretrained
from ...nets.corpora import Split, read_corpus
from ...nets.windows import Windows
from .config import RecursiveSettings
from .models.conversion import fold
from .models.folded import Folded
from .models.gate import ExitGate


@lru_cache(maxsize=4)
def _windows(model: str, text: str, hashes: tuple[str, str], split: Split, context: int) -> Windows:
    corpus = read_corpus(text, hashes[1])
    windows = Windows.of(corpus.part(split), pretrained.read_tokenizer(model), context)
    if not len(windows):
        raise BadInput(
            f"the {split} part of {corpus.name} has {len(windows.tokens):,} tokens, too few for a "
            f"context of {context:,}; give more text, or lower context"
        )
    return windows


def text_windows(s: RecursiveSettings, split: Split, other: bool = False) -> Windows:
    text, digest = (s.other_text, s.other_text_hash) if other else (s.text, s.text_hash)
    return _windows(s.model, text, (s.model_hash, digest), split, s.context)


def build_model(s: RecursiveSettings, seed: int) -> Folded:
    return fold(pretrained.read_decoder(s.model), s.folding, s.init, s.adapter_init, seed)


def add_gate(model: Folded) -> ExitGate:
    model.gate = ExitGate(model.shape.width, model.loops, model.shape.vocabulary)
    return model.gate


def trained_parts(s: RecursiveSettings, model: Folded) -> nn.Module:
    """What a run stores. Embeddings that it leaves alone stay with the source."""
    parts = dict(model.named_children())
    return nn.ModuleDict(
        {k: v for k, v in parts.items() if s.train_embeddings or k != "embeddings"}
    )


def load_trained(path: Path) -> tuple[Folded, RecursiveSettings]:
    tensors, values = read_model("recursive", RecursiveSettings, path)
    s = RecursiveSettings.parse(values)
    if s.model_hash and s.model_hash != RecursiveSettings.parse({"model": s.model}).model_hash:
        raise BadInput(f"{path} was trained from {s.model}, which has changed or is gone")
    model = fold(pretrained.read_decoder(s.model), s.folding, "lower", "zero")
    if s.exits != "none":
        add_gate(model)
    restore_model(trained_parts(s, model), tensors, path)
    return model, s


@torch.no_grad()
def starting_model(job: Job[RecursiveSettings]) -> Folded:
    s = job.settings
    if job.parent_folder and s.distill == "none":
        model = load_trained(job.parent_folder / WEIGHTS)[0]
    else:
        model = build_model(s, job.seed)
    if s.exits == "none":
        model.gate = None
    elif model.gate is None:
        torch.manual_seed(job.seed)
        words = add_gate(model).words
        frequent = text_windows(s, "train").by_frequency(model.shape.vocabulary)[: len(words)]
        words.copy_(model.head[frequent])
    return model.to(job.device)
