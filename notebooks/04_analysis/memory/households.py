"""The experiment in which only the bank can know: its leads, and success against tokens spent."""

import pandas as pd
from matplotlib.figure import Figure

from slotlib.report import Estimate, Results, Sections, percent, plots, rows_where

from .figures import COLOURS
from .tables import episodes, lead_by_seed, lead_over_tasks, name_of, success

RULES = ("raw", "copy", "merge")


def compared_arms(sections: Sections) -> Results:
    """The source's controls, beside the arms of the main experiment that met the same streams."""
    return (
        sections["households"].only("none", "copy", "prompted", "trained") + sections["comparisons"]
    )


def best_rule(results: Results) -> str:
    """Of those with no curator, which are not told what decides a place."""
    return max(RULES, key=lambda arm: success(results.only(arm)).mean)


def ahead_of(results: Results, other: str, arm: str = "trained") -> Estimate:
    return lead_by_seed(results.only(arm), results.only(other))


def is_clear(lead: Estimate) -> bool:
    return lead.mean > lead.margin


def learns(results: Results) -> bool:
    return all(is_clear(ahead_of(results, arm)) for arm in ("none", "prompted", "warm"))


def beats_the_rules(results: Results) -> bool:
    """By the interval over seeds, and by that over tasks."""
    return all(
        is_clear(ahead_of(results, rule))
        and lead_over_tasks(results.only("trained"), results.only(rule)).low > 0
        for rule in RULES
    )


def needs_its_traces(results: Results) -> bool:
    """Without them, or with another task's, it is no longer clearly above no memory."""
    leads = (ahead_of(results, "none", arm) for arm in ("traces_withheld", "wrong_traces"))
    return all(lead.mean < min(lead.margin, 0.05) for lead in leads)


def _first_and_last(results: Results, rounds: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    log = rows_where(results, "train_log", "step", "reward", "flat_groups")
    return log[log.step <= rounds], log[log.step > log.step.max() - rounds]


def flat_groups(results: Results, rounds: int = 10) -> pd.Series:
    """The share of GRPO's groups whose rewards are all equal, in its first rounds and its last."""
    return pd.Series([end.flat_groups.mean() for end in _first_and_last(results, rounds)])


def reward_gained(results: Results, rounds: int = 10) -> Estimate:
    """For each seed, the mean reward of GRPO's last rounds less that of its first."""
    first, last = (end.groupby("seed").reward.mean() for end in _first_and_last(results, rounds))
    return Estimate.of(last - first)


def spending(results: Results) -> pd.DataFrame:
    """A row for each method and cap. An arm of the grid is named after its method."""
    caps = {arm: own["token_budget"] for arm, own in results.settings.items()}
    rows = episodes(results).groupby("arm", sort=False)[["tokens", "won"]].mean().reset_index()
    methods = [arm.partition("-")[0] for arm in rows.arm]
    return rows.assign(method=methods, cap=rows.arm.map(caps))[["method", "cap", "tokens", "won"]]


def by_cap(spent: pd.DataFrame, method: str) -> pd.DataFrame:
    """`won` and `tokens` under each cap, the loosest last. They are NaN where it was not run."""
    own = spent[spent.method == method].set_index("cap")[["won", "tokens"]]
    return own.reindex(sorted(set(spent.cap)))


def wins_more_on_less(spent: pd.DataFrame, method: str, other: str) -> bool:
    """Under every cap."""
    lead = by_cap(spent, method) - by_cap(spent, other)
    return bool((lead.won > 0).all() and (lead.tokens < 0).all())


def worse_than_none(spent: pd.DataFrame) -> list[str]:
    """The methods that win less than no memory under every cap."""
    methods, floor = spent.method.unique(), by_cap(spent, "none").won
    return [method for method in methods if (by_cap(spent, method).won < floor).all()]


def spending_table(spent: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": name_of(method)}
        | {
            f"cap of {cap}": f"{percent(won, 0)} on {tokens:.0f}"
            for cap, won, tokens in zip(own.cap, own.won, own.tokens, strict=True)
        }
        for method, own in spent.groupby("method", sort=False)
    )


def success_by_tokens(spent: pd.DataFrame) -> Figure:
    figure, (axes,) = plots.new_figure(4.2)
    rows = spent.sort_values("cap", kind="stable")
    for method, colour, marker in plots.styles(rows.method, COLOURS):
        own = rows[rows.method == method]
        axes.plot(own.tokens, own.won, color=colour, marker=marker, label=name_of(method))
    axes.set_xlim(left=0)
    return plots.finish(figure, "tokens spent on a task, by all models", "tasks won", percent=True)
