"""Opens the world and the models that a run's settings name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

import torch
from torch import nn

from ...lab import chosen_precision, read_model, restore_model
from .agent import Agent
from .config import LEARNING, WITHOUT_A_MODEL, MemorySettings
from .language.endpoint import Endpoint
from .language.interface import Model
from .language.local import LocalModel
from .own_agent import OwnAgent


def precision_of(s: MemorySettings, device: torch.device) -> str:
    """Training every weight needs float32."""
    return chosen_precision(s, device, gains=s.adapter_rank > 0)


def dtype_of(s: MemorySettings, device: torch.device) -> torch.dtype:
    return getattr(torch, precision_of(s, device))


@lru_cache(maxsize=2)
def _frozen(
    name: str,
    model_hash: str,
    context: int,
    device: torch.device,
    dtype: torch.dtype,
    thinking: int,
) -> LocalModel:
    return LocalModel(name, context, device, dtype, thinking)


def _open(s: MemorySettings, name: str, url: str, model_hash: str, device: torch.device) -> Model:
    if url:
        return Endpoint(
            name, url, s.context, s.key_variable, s.timeout, s.retries, s.thinking_tokens
        )
    return _frozen(name, model_hash, s.context, device, dtype_of(s, device), s.thinking_tokens)


def learning_curator(
    s: MemorySettings, device: torch.device, weights: Path | None
) -> tuple[LocalModel, nn.Module]:
    """A copy of its own, and those of its weights that learn."""
    model = LocalModel(s.curator, s.context, device, dtype_of(s, device), s.thinking_tokens)
    trainable = model.trainable(s.adapter_rank)
    if weights:
        restore_model(trainable, read_model("memory", MemorySettings, weights)[0], weights)
    return model, trainable


def open_curator(s: MemorySettings, device: torch.device, weights: Path | None) -> Model | None:
    if s.method in WITHOUT_A_MODEL:
        return None
    if weights and s.method in LEARNING:
        # Adapters are folded in before rounding, which would otherwise drop small changes.
        exact = s.model_copy(update={"precision": "float32"})
        return learning_curator(exact, device, weights)[0].merged().rounded(dtype_of(s, device))
    return _open(s, s.curator, s.curator_url, s.curator_hash, device)


@contextmanager
def open_agent(s: MemorySettings, device: torch.device) -> Iterator[Agent]:
    executor = None
    if s.needs_executor:
        executor = _open(s, s.executor, s.executor_url, s.executor_hash, device)
    with closing(s.open_world()) as world:
        given = world, executor, s.shown, s.temperature, s.step_limit
        yield Agent(*given) if isinstance(s.agent, str) else OwnAgent(*given, s.build("agent"))
