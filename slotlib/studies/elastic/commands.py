"""What `slotlib elastic` does and says."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...lab import RECORD, WEIGHTS, BadInput, counted, published_models, require_new
from .api import convert, load_model
from .in_memory import CONVERSION


def make_elastic(
    name: str, folder: Path, text: str | None, out: Path, seed: int, settings: Mapping[str, Any]
) -> str:
    require_new(folder)
    for taken in {"model", "text", "seed", "checkpoints"} & set(settings):
        raise BadInput(f"{taken} is not given with --set; see `slotlib elastic --help`")
    stored = any(Path(name, file).expanduser().is_file() for file in (WEIGHTS, RECORD))
    if stored or name in published_models("elastic"):
        if text is None:
            raise BadInput(f"{name} is elastic already; give --text to train it further")
        model, training = load_model(name), dict(settings)
    else:
        converting = {key: v for key, v in settings.items() if key in CONVERSION or text is None}
        training = {key: value for key, value in settings.items() if key not in converting}
        model = convert(name, seed, **converting)
    if text is not None:
        model = model.train(text, seed, out / "elastic" / "finetuning", **training)
    model.save(folder)
    losses = [
        f"At {counted(loops, 'loop')}, the held-out loss went from {before:.3f} to {after:.3f} "
        "nats a token."
        for loops, (before, after) in model.held_out_losses.items()
    ]
    return "\n".join([repr(model), *losses, f"Saved in {folder}."])
