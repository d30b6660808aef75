"""Hugging Face models, by name or from a folder, to and from our decoder. No remote code runs."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from ..lab.errors import BadInput, SlotlibError, brief, optional
from .decoder import Decoder, Shape
from .families import FAMILIES

NO_CODE = {"trust_remote_code": False}


def transformers() -> Any:
    return optional("transformers", "text")


@contextmanager
def quietly() -> Iterator[None]:
    """Progress bars and notes on tied weights would be saved in notebooks."""
    logging = transformers().utils.logging
    shown, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shown:
            logging.enable_progress_bar()


@contextmanager
def loading(what: str, source: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except SlotlibError:
        raise
    except Exception as error:
        # The hub, the network, safetensors and the tokenizers each raise kinds of their own.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        problem = (
            "cannot be read" if os.path.isdir(source) else "is no folder, and cannot be downloaded"
        )
        raise BadInput(f"the {what} {brief(source, 200)} {problem}: {cause}") from None


def config_from(values: dict[str, Any]) -> Any:
    kind = values.get("model_type")
    if kind not in FAMILIES:
        raise BadInput(
            f"the architecture {brief(kind)} is not supported; choose from {', '.join(FAMILIES)}"
        )
    if values.get("quantization_config"):
        raise BadInput("quantized models are not supported")
    values = {key: value for key, value in values.items() if key != "auto_map"}
    return transformers().CONFIG_MAPPING[kind].from_dict(values)


@lru_cache(maxsize=8)
def _config_text(source: str, folder_changed: int) -> str:
    with loading("model", source):
        path = transformers().utils.cached_file(source, "config.json")
        return Path(path).read_text(encoding="utf-8")


def read_config(source: str) -> Any:
    own = Path(source, "config.json")
    if os.path.isdir(source) and not own.is_file():
        raise BadInput(f"{source} holds no config.json, so it is no Hugging Face model")
    text = _config_text(source, own.stat().st_mtime_ns if os.path.isdir(source) else 0)
    with loading("model", source):
        return config_from(json.loads(text))


def shape_of(config: Any) -> Shape:
    return FAMILIES[config.model_type].shape(config)


def read_tokenizer(source: str) -> Any:
    with loading("tokenizer of", source):
        tokenizer = transformers().AutoTokenizer.from_pretrained(source, **NO_CODE)
    # Without its files, transformers builds a tokenizer that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or tokenizer.eos_token_id is None:
        raise BadInput(f"{source} has no tokenizer, or one with no end-of-text token")
    return tokenizer


def read_network(kind: Any, source: str, config: Any, dtype: torch.dtype = torch.float32) -> Any:
    """`kind` is one of transformers' Auto classes."""
    options = {"config": config, "dtype": dtype, **NO_CODE}
    with loading("model", source):
        model, notes = kind.from_pretrained(source, output_loading_info=True, **options)
    if notes["missing_keys"]:
        raise BadInput(f"{source} lacks the weight {min(notes['missing_keys'])}")
    return model.eval()


def read_their_model(source: str) -> Any:
    return read_network(transformers().AutoModelForCausalLM, source, read_config(source))


@torch.no_grad()
def from_theirs(model: Any) -> Decoder:
    shape = shape_of(model.config)
    decoder = Decoder(shape)
    ours = decoder.state_dict()
    for name, view in FAMILIES[model.config.model_type].views(model, shape):
        ours[name].view(view.shape).copy_(view)
    if shape.rotary_width:
        decoder.frequencies.copy_(model.base_model.rotary_emb.inv_freq)
    return decoder


@torch.no_grad()
def to_theirs(decoder: Decoder, config: Any) -> Any:
    """`decoder` runs once, and has the shape that `config` gives but for its number of layers."""
    config = config_from(config.to_dict())
    config.num_hidden_layers = decoder.shape.layers
    model = transformers().AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    ours = decoder.state_dict()
    for name, view in FAMILIES[config.model_type].views(model, decoder.shape):
        view.copy_(ours[name].view(view.shape))
    return model.eval()


def read_decoder(source: str) -> Decoder:
    return from_theirs(read_their_model(source))
