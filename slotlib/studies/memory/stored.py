"""What a run hands on to the arms `after` it: a training bank, and a curator's weights."""

from pathlib import Path

from ...lab.errors import BadInput
from ...lab.training import WEIGHTS
from .bank import Bank
from .trace import Trace

BANK = "bank.jsonl"


def weights_in(folder: Path | None) -> Path | None:
    return folder / WEIGHTS if folder and (folder / WEIGHTS).exists() else None


def training_bank(folder: Path) -> list[Trace]:
    if not (folder / BANK).exists():
        raise BadInput("no arm before this one fills a training bank; give one of them bank_tasks")
    with Bank() as bank:
        bank.import_jsonl(folder / BANK)
        return list(bank)
