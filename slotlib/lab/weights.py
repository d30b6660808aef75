"""Weights and checkpoints as safetensors files, with a JSON record in their header."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from .errors import BadInput
from .files import FORMAT_VERSION, parse_record, write_bytes


def _digest(tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def save_tensors(path: Path, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    stamped = {"format": FORMAT_VERSION, "sha256": _digest(on_host), **record}
    header = json.dumps(stamped, allow_nan=False, default=str)
    write_bytes(path, save(on_host, {"slotlib": header}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            record = parse_record((file.metadata() or {}).get("slotlib", ""), path)
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        intact = _digest(tensors) == record.get("sha256")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror or error}") from None
    except SafetensorError:
        intact = False
    if not intact:
        raise BadInput(f"{path} is truncated or damaged; delete it to train that run again")
    return tensors, record


def model_tensors(model: nn.Module) -> dict[str, Tensor]:
    """The model's state, with a tied tensor under its first name only."""
    first_names: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        first_names.setdefault(id(tensor), (name, tensor))
    return dict(first_names.values())


@torch.no_grad()
def restore_model(model: nn.Module, tensors: dict[str, Tensor], origin: Path) -> None:
    """Copies in place, which keeps the model's ties and its device."""
    for name, tensor in model_tensors(model).items():
        if name not in tensors or tensors[name].shape != tensor.shape:
            raise BadInput(f"{origin} does not fit this model: {name} is missing or misshapen")
        tensor.copy_(tensors[name])
