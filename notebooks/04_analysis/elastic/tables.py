"""From stored tables to the headline figures."""

from collections.abc import Iterable

import pandas as pd

from slotlib.report import (
    Estimate,
    Results,
    by_seed,
    difference,
    each_arm,
    each_seed,
    interval,
    label,
    measured,
    number,
    percent,
    rows_where,
)
from slotlib.studies.elastic.checks import scores

from . import published


def losses(results: Results, loops: int) -> pd.Series:
    """One arm's loss at k, by seed."""
    return by_seed(results, "metrics", "loss", loops=loops)


def accuracy(results: Results, loops: int) -> Estimate:
    return measured(results, "metrics", "accuracy", loops=loops)


def trained_loops(results: Results) -> int:
    return results.runs[0].settings["loops"] if results else 4


def against(results: Results, baseline: Results) -> pd.DataFrame:
    """Every score, with how far it is `above` the baseline of its seed at one loop."""
    rows = scores(results)
    return rows.assign(above=rows.loss - rows.seed.map(losses(baseline, 1))).dropna(subset="above")


def falls_with_each_loop(results: Results, most: int) -> bool:
    """On every seed."""
    return all(gap(results, results, k, k + 1).min > 0 for k in range(1, most))


def gap(first: Results, second: Results, loops: int, other_loops: int | None = None) -> Estimate:
    """The loss of `first` above that of `second`, paired by seed."""
    return difference(losses(first, loops), losses(second, other_loops or loops))


def verdict(change: Estimate) -> str:
    """Of a change in loss, in words that the seeds' interval bears out."""
    if len(change) < 2:
        return "unsettled on one seed"
    if abs(change.mean) <= change.margin:
        return "within the seeds' interval"
    return "worse" if change.mean > 0 else "better"


def effects(results: Results, pairs: Iterable[tuple[str, str]], most: int) -> pd.DataFrame:
    """Each arm's loss above that of the arm that it differs from, at one loop and at `most`."""
    rows = []
    for arm, other in pairs:
        changes = {k: gap(results.only(arm), results.only(other), k) for k in (1, most)}
        if len(changes[1]):
            rows.append(
                {"arm": label(arm), "against": label(other)}
                | {f"k={k}": f"{interval(e)}, {verdict(e)}" for k, e in changes.items() if len(e)}
            )
    return pd.DataFrame(rows).fillna("")


def by_depth(results: Results, most: int) -> pd.DataFrame:
    """`override` at each k, each model of one fixed depth at its own, and the deep baseline."""
    rows = scores(results)
    fixed = rows[rows.arm == "fixed_" + rows.loops.astype(str)].assign(arm="trained at that depth")
    deep = rows[rows.arm == "baseline_deep"].assign(loops=most)
    return pd.concat([rows[(rows.arm == "override") & (rows.loops <= most)], fixed, deep])


def seeds_by_depth(results: Results, most: int) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": label(str(arm)), "k": loops, "right, by seed": each_seed(Estimate.of(own))}
        for (arm, loops), own in by_depth(results, most).groupby(["arm", "loops"]).accuracy
    )


def cache_costs(results: Results) -> pd.DataFrame:
    """The loss with the last-loop cache, above that with one for each loop."""
    rows = rows_where(results, "caches", "cache", "loops", "loss")
    own = rows.set_index(["arm", "seed", "loops"])
    above = own.loss[own.cache == "last_loop"] - own.loss[own.cache == "per_loop"]
    return by_loops(above.reset_index())


def with_cache(results: Results, cache: str, column: str) -> pd.Series:
    """One arm's score at K loops, by seed."""
    return by_seed(results, "caches", column, cache=cache, loops=trained_loops(results))


def cache_change(results: Results, column: str) -> Estimate:
    """What the last-loop cache adds to that score."""
    return difference(*(with_cache(results, cache, column) for cache in ("last_loop", "per_loop")))


def routed(results: Results, replayed: bool, column: str) -> pd.Series:
    """One arm's score at K loops, by seed."""
    return by_seed(results, "routes", column, replayed=replayed, loops=trained_loops(results))


def route_summary(results: Results) -> pd.DataFrame:
    """At the most loops that were scored."""
    rows = rows_where(results, "routes", "replayed", "loops", "loss", "router_calls", "kept_share")
    deepest = rows[rows.loops == rows.loops.max()].groupby(["arm", "replayed"], sort=False)
    return pd.DataFrame(
        {"trained as": label(arm), "scored with": "replay" if replayed else "dynamic routing"}
        | {"k": int(own.loops.max()), "loss": interval(Estimate.of(own.loss))}
        | {"router calls": int(own.router_calls.max())}
        | {"first-loop experts kept": percent(own.kept_share.mean())}
        for (arm, replayed), own in deepest
    )


def by_loops(results: Results | pd.DataFrame, column: str = "loss") -> pd.DataFrame:
    rows = []
    for arm, own in rows_where(results, "metrics", "loops", column).groupby("arm", sort=False):
        cells = {f"k={k}": interval(Estimate.of(at[column])) for k, at in own.groupby("loops")}
        rows.append({"arm": label(arm)} | cells)
    return pd.DataFrame(rows).fillna("")


def _layer_steps(results: Results) -> float:
    parse = results.study.settings.parse
    return Estimate.of(
        run.record["estimated_steps"] * parse(run.settings, stored=True).shape.layers
        for run in results.runs
    ).mean


def costs(results: Results, baseline: Results) -> pd.DataFrame:
    """Training as a multiple of the baseline's: by the formula, and by the clock."""
    formula, clock = _layer_steps(baseline), baseline.fact("total_cpu_seconds").mean
    return pd.DataFrame(
        {"arm": label(arm), "tokens": int(own.fact("tokens").mean)}
        | {"parameters": int(own.fact("parameters").mean)}
        | {"by the formula": _layer_steps(own) / formula}
        | {"measured": own.fact("total_cpu_seconds").mean / clock}
        for arm, own in each_arm(results).items()
    )


def stopping_gains(results: Results) -> pd.DataFrame:
    """The share of the gain from one loop to K, for the stopper and for each fixed k."""
    parts = []
    for run in results.runs:
        own, most = Results(results.study, [run]), run.settings["loops"]
        fixed, adaptive = scores(own).query(f"loops <= {most}"), own.table("stopping")
        ends = fixed.set_index("loops").loss.reindex([1, most])
        both = pd.concat([fixed.assign(rule="fixed"), adaptive.assign(rule="adaptive")])
        gain = (ends[1] - both.loss) / (ends[1] - ends[most])
        parts += [both.assign(gain=gain)] if len(adaptive) else []
    columns = ["arm", "seed", "rule", "budget", "loops", "loss", "gain"]
    return (pd.concat(parts) if parts else pd.DataFrame()).reindex(columns=columns)


def stopped_within(results: Results, most_mean: float) -> tuple[Estimate, Estimate]:
    """The share of the gain and the mean loops, at the highest budget up to `most_mean`."""
    rows = stopping_gains(results).query(f"budget <= {most_mean}")
    rows = rows[rows.budget == rows.budget.max()]
    return Estimate.of(rows.gain), Estimate.of(rows.loops)


def time_saved(timed: pd.DataFrame, task: str, most_mean: float) -> Estimate:
    """From the benchmark `stopping`, at that same budget: a share for each size of batch."""
    rows = timed.reindex(columns=["task", "budget", "time saved"])
    rows = rows[(rows.task == task) & (rows.budget <= most_mean)]
    return Estimate.of(rows["time saved"][rows.budget == rows.budget.max()])


def beside_published(*sections: Results) -> pd.DataFrame:
    """Each arm is taken from the first section that has it, and set against that one's baseline."""
    rows, theirs = [], published.LOSSES["baseline"][0]
    for arm, (first, last) in published.LOSSES.items():
        if last is None:
            continue
        section = next((each for each in sections if each.only(arm)), sections[0])
        own, baseline = section.only(arm), section.only("baseline")
        most = trained_loops(own)
        rows.append(
            {"arm": label(arm), "published, k=1": number(first - theirs, 4)}
            | {"here, k=1": interval(gap(own, baseline, 1))}
            | {"published, k=K": number(last - theirs, 4)}
            | {"here, k=K": interval(gap(own, baseline, most, 1))}
        )
    return pd.DataFrame(rows)
