"""The `elastic` study as one value."""

from ...lab.study import Study, drawn_by
from .config import ElasticSettings
from .evaluation import evaluate
from .tables import checks, scores
from .training import train


def cost(s: ElasticSettings) -> float:
    """Seconds for the matrix products at 35 GFLOPS."""
    loops = 1 + s.late_share * (s.depths.mean - 1)
    training = 6 * s.last_step * s.batch_size * s.multiplications(loops)
    scoring = 2 * s.eval_windows * sum(map(s.multiplications, s.eval_loops))
    return 2 + s.length * (training + scoring) / 35e9


STUDY = Study(
    name="elastic",
    settings=ElasticSettings,
    train=train,
    evaluate=evaluate,
    checks=checks,
    scores=scores,
    overview=drawn_by(__package__, "loss_by_loops"),
    conditions=("loops",),
    cost=cost,
    needs=("tokenizers",),
    benchmarks=("depths", "decoding", "stopping"),
)
