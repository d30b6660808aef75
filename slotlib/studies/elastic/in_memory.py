"""Work on a model that is no stored run: converting one, and training it on a user's text."""

import shutil
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ...lab import BadInput, Job, model_tensors, pick_device, short_hash, with_progress
from ...nets import huggingface
from .config import ElasticSettings
from .evaluation import score
from .models.input_states import InputStates
from .stored import Trained
from .training import add_stopper, take_steps

CONVERSION = (
    *("input_layers", "middle_layers", "loops", "adapter_rank", "conditioning_rank"),
    *("later_loops", "later_gain"),
)
TRAINING = (
    *("train_steps", "context", "batch_size", "lr", "conditioning_rate", "warmup_share", "trains"),
    *("weight_decay", "max_grad_norm", "sampling", "loop_weights", "override", "ranks"),
    *("late_share", "stopper_windows", "eval_windows", "device", "precision"),
)
# The block and the rates are those of `normed` in params/elastic/pretrained.yaml.
RECIPE = {
    "conditioning": True,
    "loops": 3,
    "batch_size": 4,
    "train_steps": 100,
    "lr": 3e-3,
    "conditioning_rate": 0.2,
    "late_share": 0.5,
    "eval_windows": 16,
}
# Of the source's layers: those of the input block, and of the middle one.
INPUT_SHARE, MIDDLE_SHARE = 1 / 2, 2 / 15


def _only(settings: Mapping[str, Any], known: tuple[str, ...], what: str) -> None:
    for name in set(settings) & set(ElasticSettings.model_fields) - set(known):
        raise BadInput(f"{name} is no setting of {what}; those are {', '.join(known)}")


def conversion_settings(model: str, settings: Mapping[str, Any]) -> ElasticSettings:
    _only(settings, CONVERSION, "a conversion")
    shape = huggingface.shape_of(huggingface.read_config(model))
    sizes = {"input_layers": int(INPUT_SHARE * shape.layers), "context": min(128, shape.context)}
    sizes["middle_layers"] = max(1, round(MIDDLE_SHARE * shape.layers))
    s = ElasticSettings.parse({**RECIPE, **sizes, **settings, "model": model})
    s.require_fitting(shape)
    return s


def training_settings(
    trained: Trained, text: str | Path, settings: Mapping[str, Any]
) -> ElasticSettings:
    """Those that the model last had, but for the ones given. A stopper is learned only if asked."""
    _only(settings, TRAINING, "further training")
    s, shape = trained.settings, trained.network.shape
    fresh: dict[str, Any] = {"text": text, "text_hash": "", "pause_share": 1, "stopper_windows": 0}
    fresh |= {"train_steps": RECIPE["train_steps"], "eval_split": "test"}
    fresh |= {"wikitext": "", "lambada": "", "tasks_hash": ""}
    s = ElasticSettings.parse({**dict(s), **fresh, **settings})
    s.require_fitting(shape if s.model else s.shape)
    s.require_room(shape)
    s.require_text()
    return s


@torch.no_grad()
def _held_out_losses(trained: Trained) -> dict[int, float]:
    network = trained.network
    inputs, targets = (each.to(network.outer.head.device) for each in trained.data.held_out())
    return {
        loops: float(score(partial(network, loops=loops), (inputs, targets), network)[0].mean())
        for loops in sorted({1, network.design.loops})
    }


def finetuned(
    trained: Trained, s: ElasticSettings, seed: int, checkpoints: Path | None
) -> tuple[Trained, dict[int, tuple[float, float]]]:
    """A trained copy. At one loop and at K, its loss on held-out documents before and after."""
    home, device = trained.network.outer.head.device, pick_device(s.device)
    # Another model, text, setting or seed must never resume from this checkpoint.
    sums = [float(tensor.detach().double().sum()) for tensor in model_tensors(trained).values()]
    name = short_hash([sums, s.identity(evaluation=False), seed])
    trained = trained.continued(s, seed).to(device)
    trained.network.input_states = InputStates() if s.freezes else None
    trained.data.windows("train")
    before = _held_out_losses(trained)
    with (
        with_progress("training") as advance,
        tempfile.TemporaryDirectory() as folder,
        torch.random.fork_rng([]),
    ):
        own = checkpoints / name if checkpoints else Path(folder)
        take_steps(Job(s, seed, device, own, advance=advance), trained, saves=bool(checkpoints))
        add_stopper(trained, seed)
        shutil.rmtree(own, ignore_errors=True)
    after = _held_out_losses(trained.eval())
    trained.network.input_states = None
    return trained.to(home), {loops: (before[loops], after[loops]) for loops in after}
