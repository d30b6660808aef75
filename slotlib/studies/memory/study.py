"""The `memory` study as one value."""

from typing import TYPE_CHECKING

from ...lab.study import Study
from .config import MemorySettings
from .evaluation import evaluate
from .tables import checks, scores
from .training import train

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ...lab.results import Results


def cost(s: MemorySettings) -> float:
    """Seconds with flan-t5-small."""
    a_task = {"none": 0.0, "form": 0.3, "grpo": 3.0}[s.objective]
    return (
        5 + s.bank_tasks / 2 + s.train_steps * s.batch_size * a_task + s.eval_tasks * s.eval_orders
    )


def overview(results: "Results") -> "Figure":
    from . import figures  # Workers need no plotting library.

    return figures.success_bars(results)


STUDY = Study(
    name="memory",
    settings=MemorySettings,
    train=train,
    evaluate=evaluate,
    checks=checks,
    scores=scores,
    overview=overview,
    cost=cost,
    needs=("transformers", "peft", "bm25s", "textworld_express"),
    benchmarks=("steps", "bank"),
)
