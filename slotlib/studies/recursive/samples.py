"""The corpus `samples`: passages that the source writes itself, the same for every seed."""

import time
from functools import lru_cache
from typing import get_args

import torch

from ...nets import huggingface, pretrained
from ...nets.corpora import Split
from ...nets.decoder import Decoder, Tokens
from ...nets.preparation import SILENT, Progress
from .models.sampling import write_passages

# Left alone, a model opens mostly as a news page does. The empty opening is its own choice.
OPENINGS = ("", "", "The", "In", "She", "He", '"', "I")
TOKENS_AT_ONCE = {"cpu": 8_192}
TOKENS_ON_A_GPU = 131_072
_source = lru_cache(maxsize=1)(lambda model, model_hash: huggingface.read_decoder(model))


def rows_at_once(context: int, device: torch.device) -> int:
    return max(1, TOKENS_AT_ONCE.get(device.type, TOKENS_ON_A_GPU) // context)


@lru_cache(maxsize=1_024)
def _block(
    model: str, model_hash: str, split: Split, context: int, number: int, device: torch.device
) -> tuple[Tokens, float]:
    """Blocks have seeds of their own, so a larger corpus begins with a smaller one."""
    source: Decoder = _source(model, model_hash).to(device)
    tokenizer, began = pretrained.read_tokenizer(model), time.process_time()
    end, rows = tokenizer.eos_token_id, rows_at_once(context, device)
    encoded = tokenizer(list(OPENINGS), add_special_tokens=False).input_ids
    openings = torch.tensor([[*tokens, end][0] for tokens in encoded], device=device)
    splits = get_args(Split)
    generator = torch.Generator().manual_seed(len(splits) * number + splits.index(split))
    chosen = openings[(number * rows + torch.arange(rows)) % len(openings)]
    passages = write_passages(source, chosen, context, end, generator).cpu()
    return passages, time.process_time() - began


def own_passages(
    model: str,
    model_hash: str,
    split: Split,
    context: int,
    count: int,
    device: torch.device,
    progress: Progress = SILENT,
) -> tuple[Tokens, float]:
    """`count` windows, and the CPU-seconds that it took to write them, now or earlier."""
    numbers = range(-(-count // rows_at_once(context, device)))
    try:
        blocks = [
            _block(model, model_hash, split, context, number, device)
            for number in progress.through(numbers)
        ]
    finally:
        _source.cache_clear()
    return torch.cat([tokens for tokens, _ in blocks])[:count], sum(took for _, took in blocks)
