"""Hugging Face models of the supported families, to and from our decoder."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from ...lab.errors import BadInput, brief
from ...nets.decoder import Decoder, Shape
from ...nets.pretrained import loading, read_network, transformers
from .families import FAMILIES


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
