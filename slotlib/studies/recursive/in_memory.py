"""Work on a model that is no stored run: converting one, and training it on a user's text."""

import shutil
import tempfile
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch

from ...lab import (
    BadInput,
    Job,
    model_tensors,
    named_faults,
    pick_device,
    require_memory,
    short_hash,
    with_progress,
)
from ...nets.corpora import read_corpus
from .build import build_model
from .config import CONVERSION, OPTIMIZING, SAMPLES, RecursiveSettings
from .evaluation import EVALUATION_SEED, read_loops
from .footprint import training_need
from .models.folded import Folded
from .teacher import Teacher
from .texts import text_windows, tokenized
from .training import phases, take_steps

# What `convert` does for a start that reads text, unless it is given some. These are the settings
# of the arm `fitted` in params/recursive/general.yaml.
GENERAL = {
    "text": SAMPLES,
    "match": True,
    "repeats": 0.3,
    "gaps": 0.5,
    "batch_size": 2,
    "distill": "forward_kl",
    "teacher": "source",
    "text_weight": 0.0,
    "state_weight": 5.0,
    "train_steps": 160,
    "lr": 1e-4,
}
DISTILLATION = ("train_steps", "sample_windows")
FINETUNING = (
    *("train_steps", "context", "batch_size", *OPTIMIZING, "train_embeddings"),
    *("frequent_words", "sampled_words", "gaps", "eval_windows", "device", "precision"),
)
FINETUNING_RATE = 1e-4


def _only(settings: Mapping[str, Any], known: tuple[str, ...], what: str) -> None:
    for name in set(settings) & set(RecursiveSettings.model_fields) - set(known):
        raise BadInput(f"{name} is no setting of {what}; those are {', '.join(known)}")


def conversion_settings(model: str, settings: Mapping[str, Any]) -> RecursiveSettings:
    s = RecursiveSettings.parse({"model": model, "train_steps": 0, **settings})
    if s.reads_text and ("text" not in settings or s.writes_its_text):
        _only(settings, (*CONVERSION, *DISTILLATION), "a conversion")
        s = RecursiveSettings.parse({"model": model, **GENERAL, **settings})
        # Even where the current folder has a file of that name.
        s = s.model_copy(update={"text": SAMPLES, "text_hash": ""})
    else:
        _only(settings, CONVERSION, "a conversion" + " that is given text" * s.reads_text)
    if s.reads_text:
        s.require_sources()
    else:
        s.outline()
    return s


def converted(s: RecursiveSettings, seed: int) -> Folded:
    if not s.reads_text:
        return build_model(s, seed)
    with with_progress("converting") as advance, tempfile.TemporaryDirectory() as folder:
        reading, calibrating, stepping = phases(s, advance)
        windows = text_windows(s, "train", progress=reading)
        model = build_model(s, seed, calibrating, windows)
        job = Job(s, seed, torch.device("cpu"), Path(folder), advance=stepping.report)
        if s.train_steps:
            with torch.random.fork_rng([]):
                take_steps(job, model, windows, Teacher.of(job), saves=False)
    return model


def finetuning_settings(
    model: Folded, text: str | Path, settings: Mapping[str, Any]
) -> RecursiveSettings:
    _only(settings, FINETUNING, "further training")
    usual = {"lr": FINETUNING_RATE, "context": min(128, model.shape.context)}
    s = RecursiveSettings.parse({**usual, **settings, "text": text})
    if s.context > model.shape.context:
        raise BadInput(f"context must be at most the model's, {model.shape.context:,}")
    numbers, remedy = training_need(s, model, model.parameter_counts()["parameters"])
    with named_faults():
        require_memory(4 * numbers / 1e9, remedy)
    return s


def finetuned(
    model: Folded, tokenizer: Any, s: RecursiveSettings, seed: int, checkpoints: Path | None
) -> tuple[Folded, tuple[float, float]]:
    """A trained copy, and the loss on held-out documents before and after."""
    corpus, home = read_corpus(s.text, s.text_hash), model.head.device
    held_out, windows = (
        tokenized(corpus, part, tokenizer, s.context) for part in ("test", "train")
    )
    device = pick_device(s.device)
    scored = held_out.take(0, min(s.eval_windows, len(held_out)), EVALUATION_SEED).to(device)
    # Another model, text, setting or seed must never resume from this checkpoint.
    sums = [float(tensor.detach().double().sum()) for tensor in model_tensors(model).values()]
    name = short_hash([sums, s.identity(evaluation=False), seed])
    model = deepcopy(model).requires_grad_(True).to(device)
    model.gate = None  # It would judge states that have since changed.
    before = float(read_loops(model, scored, every=False)[0].mean())
    with (
        with_progress("training") as advance,
        tempfile.TemporaryDirectory() as folder,
        torch.random.fork_rng([]),
    ):
        own = checkpoints / name if checkpoints else Path(folder)
        job = Job(s, seed, device, own, advance=advance)
        take_steps(job, model, windows, saves=checkpoints is not None)
        shutil.rmtree(own, ignore_errors=True)
    after = float(read_loops(model, scored, every=False)[0].mean())
    return model.to(home), (before, after)
