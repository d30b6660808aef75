"""The band and its controls on long traces, and the band's speed."""

import math

import pandas as pd
from matplotlib.figure import Figure

from slotlib.report import (
    Estimate,
    Results,
    each_seed,
    label,
    measured,
    number,
    percent,
    plots,
    rows_where,
)

from .figures import FLOOR_LINES, arm_lines
from .floors import COMMONEST


def longest(results: Results) -> int:
    return max((max(s["eval_long_lengths"]) for s in results.settings.values()), default=0)


def at_longest(results: Results, column: str = "endpoint") -> Estimate:
    return measured(results, "long", column, length=longest(results), permutation=True)


def timed(rows: pd.DataFrame, column: str, length: int) -> Estimate:
    """From the benchmark `wavefront`: a value for each size of batch."""
    return Estimate.of(rows_where(rows, length=length).get(column, ()))


def memory_growth(rows: pd.DataFrame) -> float:
    """The most that peak memory grows from the shortest trace to another, as a multiple."""
    peaks = rows.reindex(columns=["traces", "peak bytes"]).groupby("traces")["peak bytes"]
    return float((peaks.max() / peaks.first()).max()) if len(rows) else math.nan


def _as_one_arm(rows: pd.DataFrame) -> pd.DataFrame:
    """`still_table_far` has the recipe of `still_table`, and is scored on longer traces."""
    return rows.replace({"arm": {"still_table_far": "still_table"}})


def table(results: Results) -> pd.DataFrame:
    rows = _as_one_arm(results.table("long"))
    groups = rows.groupby(["arm", "length", "permutation"], sort=False) if len(rows) else ()
    return pd.DataFrame(
        {"arm": label(arm), "inputs": length, "machines": "permutation" if permuting else "random"}
        | {"last position, by seed": each_seed(Estimate.of(own.groupby("seed").endpoint.mean()))}
        | {"every position": percent(own.whole.mean()), COMMONEST: percent(own.commonest.mean())}
        | {"updates a position": number(own.updates.mean())}
        for (arm, length, permuting), own in groups
    )


def by_length(results: Results) -> Figure:
    figure, (right, work) = plots.new_figure(columns=2, share_y=False)
    rows = rows_where(results, "long", "length", "endpoint", "updates", permutation=True)
    for axes, column in ((right, "endpoint"), (work, "updates")):
        arm_lines(axes, _as_one_arm(rows), "length", column)
        plots.log_axis(axes, ticks=rows.length)
    if len(floor := at_longest(results.only("band"), "commonest")):
        right.axhline(floor.mean, ls=FLOOR_LINES[COMMONEST], color=plots.GREY, label=COMMONEST)
        work.set_yscale("log")
    plots.percent_axis(right)
    plots.label_axes(right, "inputs", "last state and output right")
    plots.label_axes(work, "inputs", "updates of each position")
    plots.add_legend(figure)
    return figure
