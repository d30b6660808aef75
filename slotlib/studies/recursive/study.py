"""The `recursive` study as one value."""

from ...lab.study import Study, drawn_by
from .config import RecursiveSettings
from .evaluation import evaluate
from .tables import checks, scores
from .training import train


def cost(s: RecursiveSettings) -> float:
    """Seconds for a model of the default's size, which trains on 400 tokens in each."""
    depth = 1 if s.recursive else 1 / s.loops
    scorings = 3 if s.exits == "none" else 7 + 2 * len(s.eval_thresholds)
    return (
        5 + s.context * (depth * s.train_steps * s.batch_size + scorings * s.eval_windows / 2) / 400
    )


STUDY = Study(
    name="recursive",
    settings=RecursiveSettings,
    train=train,
    evaluate=evaluate,
    checks=checks,
    scores=scores,
    overview=drawn_by(__package__, "before_and_after"),
    cost=cost,
    needs=("transformers",),
    benchmarks=("steps", "exits", "proportions"),
)
