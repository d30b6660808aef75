"""The chapter's data tables: means over seeds with their t-intervals, beside the published ones."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from slotlib.report import (
    MISSING,
    Estimate,
    Results,
    by_seed,
    each_arm,
    each_seed,
    label,
    number,
    percent,
    percent_interval,
    rows_where,
)
from slotlib.studies.mealy.checks import trained_length
from slotlib.studies.mealy.models.holding import RULES

from . import published
from .floors import COMMONEST, floors
from .tables import BAND, chosen_rule, last_arrival, rescue_shares, score


def _seeds(estimate: Estimate) -> dict[str, str]:
    return {"ours": percent_interval(estimate), "each seed": each_seed(estimate)}


def _listed(values: Iterable[float]) -> str:
    return "; ".join(number(value, 0) for value in values)


def results_table(results: Results) -> pd.DataFrame:
    """A row for each objective and measure, so that it fits a phone."""
    rows = []
    for arm, own in each_arm(results).items():
        h = trained_length(own)
        for measure, (_, length, loops) in published.TABLE_COLUMNS.items():
            theirs = published.score(arm, measure) if h == published.LENGTH else math.nan
            rows.append(
                {"objective": label(arm), "measure": f"{measure[0]}({length * h},{loops * h})"}
                | _seeds(Estimate.of(score(own, measure)))
                | {"published": percent(theirs, 2)}
            )
    return pd.DataFrame(rows)


def scores(own: Results, measures: Iterable[str]) -> dict[str, object]:
    """`measures` are keys of `published.TABLE_COLUMNS`."""
    found = {measure: each_seed(Estimate.of(score(own, measure))) for measure in measures}
    return {"H": trained_length(own), **found}


def further(own: Results) -> dict[str, object]:
    return scores(own, ("A(H,H)", "A(2H,2H)", "A(2H,6H)"))


def budget(own: Results) -> dict[str, object]:
    return scores(own, ("A(H,H)", "A(H,2H)", "A(H,3H)")) | {
        "tau(H)": _listed(last_arrival(own)),
        "length reached": _listed(own.fact("length_reached").values),
        "published, H=32": published.BUDGETS.get(own.arms[0], ""),
    }


def grouped(
    results: Results,
    table: str,
    column: str,
    by: list[str],
    as_published: Mapping[str, Mapping[Any, float]] | None = None,
    **wanted: Any,
) -> pd.DataFrame:
    """A row for each arm and value of `by`. `as_published` goes by arm and the last of `by`."""
    rows, found = rows_where(results, table, column, *by, **wanted), []
    for (arm, *values), group in rows.groupby(["arm", *by], sort=False):
        row = {"arm": label(arm), **dict(zip(by, values, strict=True))}
        found.append(row | _seeds(Estimate.of(group.groupby("seed")[column].mean().dropna())))
        if as_published is not None:
            found[-1]["published"] = percent(as_published.get(arm, {}).get(values[-1], math.nan))
    return pd.DataFrame(found)


def split_by(results: Results, table: str, column: str, by: str) -> dict[str, pd.Series]:
    names = dict.fromkeys(results.table(table).get(by, ()))
    return {name: by_seed(results, table, column, **{by: name}) for name in names}


def prefix_freezes(results: Results) -> pd.DataFrame:
    rows = rows_where(results, "freeze", "prefix", "endpoint", "first_failing", method="prefix")
    runs = rows.groupby(["arm", "prefix", "seed"], sort=False).mean()
    return pd.DataFrame(
        {"arm": label(arm), "frozen": f"1 to {prefix}"}
        | {"last position right": each_seed(Estimate.of(own.endpoint))}
        | {"first position under 50%": _listed(own.first_failing.dropna())}
        for (arm, prefix), own in runs.groupby(["arm", "prefix"], sort=False)
    )


def rescues(results: Results) -> dict[str, pd.Series]:
    """For each reset, the share of first errors that it mends in each run that makes any."""
    resets = dict.fromkeys(results.table("first_error").get("reset", ()))
    return {name: own for name in resets if len(own := rescue_shares(results, name))}


def beside(ours: Mapping[str, pd.Series], name: str, theirs: Mapping[str, float]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: key, **_seeds(Estimate.of(own)), "published": percent(theirs.get(key, math.nan))}
        for key, own in ours.items()
    )


def by_machine(
    mixed: Results, permuted: Results
) -> tuple[dict[str, pd.Series], dict[str, dict[str, float]]]:
    """A(H,H) and its floors, for each size and kind of machine."""
    ours, levels = {}, {}
    for results, kind in ((mixed, ""), (permuted, ", permutation")):
        h = trained_length(results)
        rows = rows_where(results, "metrics", "states", "inputs", "endpoint", length=h, loop=h)
        for size, group in rows.groupby(["states", "inputs"]):
            name = "{} states, {} inputs".format(*size) + kind
            ours[name], levels[name] = group.set_index("seed").endpoint, floors(results, size=size)
    return ours, levels


def machines(ours: Mapping[str, pd.Series], levels: Mapping[str, dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"machines": name, **_seeds(Estimate.of(own))}
        | {kind: percent(at) for kind, at in levels[name].items()}
        for name, own in ours.items()
    )


def by_size(results: Results) -> pd.DataFrame:
    """A(H,H) and A(H,2H) for each arm and size of machine, as means over seeds."""
    h = trained_length(results)
    rows = rows_where(results, "metrics", "states", "inputs", "loop", "endpoint", length=h)

    def both(own: pd.DataFrame) -> str:
        return ", ".join(percent(own.endpoint[own.loop == r].mean(), 0) for r in (h, 2 * h))

    return pd.DataFrame(
        {"machines": "{} states, {} inputs".format(*size)}
        | {label(arm): both(own) for arm, own in group.groupby("arm", sort=False)}
        | {COMMONEST: percent(floors(results, size=size)[COMMONEST], 0)}
        for size, group in rows.groupby(["states", "inputs"])
    )


def halting(models: Mapping[str, Results]) -> pd.DataFrame:
    """Each rule at the setting that the validation machines chose."""
    table = pd.DataFrame(
        {"model": name, "rule": rule}
        | {"setting": ", ".join(f"{v:g}" for v in chosen_rule(results, rule, "setting").values)}
        | {"A": each_seed(chosen_rule(results, rule, "endpoint"))}
        | {"T": percent(chosen_rule(results, rule, "whole"))}
        | {"updates": each_seed(chosen_rule(results, rule, "updates"))}
        | {"speed-up": number(chosen_rule(results, rule, "speed_up").mean, 2)}
        for name, results in models.items()
        for rule in ("never", *RULES, BAND)
        if len(chosen_rule(results, rule, "endpoint"))
    )
    return table.loc[:, (table != MISSING).any()]


def training(own: Results) -> dict[str, object]:
    return {
        "H": trained_length(own) or None,
        "parameters": int(own.fact("parameters").mean),
        "steps": _listed(own.fact("steps").values) or f"{own.runs[0].settings['train_steps']:,}",
        "CPU-minutes a seed": number(own.fact("cpu_seconds").mean / 60),
    }
