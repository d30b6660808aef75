"""From a run's settings to its windows of text."""

from functools import lru_cache
from typing import Any

import torch

from ...lab import Job, load_tensors, save_tensors
from ...nets import pretrained
from ...nets.corpora import Corpus, Split, read_corpus
from ...nets.preparation import SILENT, Progress
from ...nets.windows import Windows
from .config import SAMPLES, RecursiveSettings
from .samples import own_passages

START, CPU = "start", torch.device("cpu")


def tokenized(
    corpus: Corpus, split: Split, tokenizer: Any, context: int, progress: Progress = SILENT
) -> Windows:
    def encode(texts: list[str]) -> list[list[int]]:
        return tokenizer(texts, add_special_tokens=False, verbose=False).input_ids

    return Windows.of(corpus, split, encode, tokenizer.eos_token_id, context, progress)


@lru_cache(maxsize=4)
def _windows(
    model: str, text: str, hashes: tuple[str, str], split: Split, context: int, progress: Progress
) -> Windows:
    corpus, tokenizer = read_corpus(text, hashes[1]), pretrained.read_tokenizer(model)
    return tokenized(corpus, split, tokenizer, context, progress)


def text_windows(
    s: RecursiveSettings, split: Split, other: bool = False, progress: Progress = SILENT
) -> Windows:
    text, text_hash = (s.other_text, s.other_text_hash) if other else (s.text, s.text_hash)
    if text != SAMPLES:
        return _windows(s.model, text, (s.model_hash, text_hash), split, s.context, progress)
    count = s.sample_windows if split == "train" else s.eval_windows
    passages = own_passages(s.model, s.model_hash, split, s.context, count, CPU, progress)[0]
    return Windows(passages.flatten(), s.context, apart=True)


def training_windows(
    job: Job[RecursiveSettings], progress: Progress = SILENT
) -> tuple[Windows, float]:
    """With the CPU-seconds that the source took to write them. A run keeps those, to resume on."""
    s, path = job.settings, job.folder / START / "samples.safetensors"
    if not s.writes_its_text:
        return text_windows(s, "train", progress=progress), 0.0
    if not path.exists():
        passages, took = own_passages(
            s.model, s.model_hash, "train", s.context, s.sample_windows, job.device, progress
        )
        save_tensors(path, {"tokens": passages.flatten()}, {"cpu_seconds": round(took, 2)})
    tensors, record = load_tensors(path)
    return Windows(tensors["tokens"], s.context, apart=True), record["cpu_seconds"]


def text_facts(s: RecursiveSettings, other: bool = False) -> dict[str, object]:
    text, text_hash = (s.other_text, s.other_text_hash) if other else (s.text, s.text_hash)
    if text == SAMPLES:
        described = {"name": text, "licence": "written by the source", "sha256": "not a file"}
        return described | {"documents": s.sample_windows}
    return read_corpus(text, text_hash).facts()
