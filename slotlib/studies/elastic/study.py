"""The `elastic` study as one value."""

from importlib import import_module

from ...lab import Study, deferred, drawn_by
from .checks import checks, scores
from .config import ElasticSettings
from .evaluation import evaluate
from .training import cost, train

STUDY = Study(
    name="elastic",
    settings=ElasticSettings,
    train=train,
    evaluate=evaluate,
    checks=checks,
    scores=scores,
    overview=drawn_by(f"{__package__}.report", "loss_by_loops"),
    conditions=("loops",),
    cost=cost,
    sample=deferred(__package__, ".sample", "sample"),
    summary=deferred(__package__, ".report.highlights", "summary"),
    claims=deferred(__package__, ".report.highlights", "claims"),
    suites=lambda: import_module(".bench", __package__).SUITES,
    needs=("tokenizers",),
    benchmarks=("depths", "decoding", "stopping", "pretrained_stopping"),
)
