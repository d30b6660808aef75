"""From stored tables to the headline figures."""

import math
import re
from typing import NamedTuple

import pandas as pd

from slotlib.report import (
    Estimate,
    Results,
    bootstrap_over_examples,
    by_arm,
    each_arm,
    label,
    number,
    percent,
    percent_interval,
    rows_where,
)
from slotlib.studies.memory.agents.ledger import COMPONENTS
from slotlib.studies.memory.checks import MEASURES, episodes
from slotlib.studies.memory.overview import repeats

from . import published

STRETCHES = 6
WORDS = {"none": "no memory", "copy": "copying", "warm": "warm start"}
# Where a briefing such as "put pen in desk." sends its first object.
FIRST_PLACE = r" in ([^,.]+)"


def name_of(arm: str) -> str:
    """As the prose calls it."""
    return re.sub(r"[a-z]+$", lambda last: WORDS.get(last[0], last[0]), label(arm))


def named(results: Results) -> dict[str, Results]:
    return {name_of(arm): own for arm, own in each_arm(results).items()}


def success(results: Results) -> Estimate:
    return Estimate.of(repeats(episodes(results)))


def _paired(first: Results, second: Results) -> pd.DataFrame:
    """Episodes of the same task and order, and of the same seed where both arms have several."""
    ours, theirs = episodes(first), episodes(second)
    several = [rows.seed.nunique() > 1 for rows in (ours, theirs)]
    keys = ["order", "task", *(["seed"] if all(several) else [])]
    both = ours.merge(theirs, on=keys, suffixes=("", "_other"))
    seed = both.seed_other if several == [False, True] else both.seed
    return both.assign(seed=seed, lead=both.won - both.won_other)


def lead(first: Results, second: Results) -> Estimate:
    return Estimate.of(repeats(_paired(first, second), "lead"))


def lead_by_seed(first: Results, second: Results) -> Estimate:
    """For a verdict on training: the task orders of one seed are no repeats of it."""
    return Estimate.of(_paired(first, second).groupby("seed").lead.mean())


def lead_by_house(first: Results, second: Results) -> Estimate:
    """In the households each order has a house of its own. Seeds are averaged within it."""
    return Estimate.of(_paired(first, second).groupby("order").lead.mean())


def points(estimate: Estimate) -> str:
    margin = f" ± {100 * estimate.margin:.1f}" if len(estimate) > 1 else ""
    return number(100 * estimate.mean) + margin


def stretch(rows: pd.DataFrame) -> pd.Series:
    """The part of the stream that each episode lies in."""
    return rows.position * STRETCHES // (rows.position.max() + 1)


def early_and_late_lead(first: Results, second: Results) -> list[Estimate]:
    """In the stream's first stretch, and in its last."""
    both = _paired(first, second)
    part = stretch(both)
    return [Estimate.of(repeats(both[part == end], "lead")) for end in (part.min(), part.max())]


class Lead(NamedTuple):
    """With its 95% interval over tasks, which says nothing about another training seed."""

    mean: float
    low: float
    high: float

    @property
    def is_tie(self) -> bool:
        return self.low <= 0 <= self.high

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f} points ({100 * self.low:.1f} to {100 * self.high:.1f})"


def lead_over_tasks(first: Results, second: Results) -> Lead:
    by_task = _paired(first, second).groupby("task").lead.mean()
    if by_task.empty:
        return Lead(math.nan, math.nan, math.nan)
    return Lead(by_task.mean(), *bootstrap_over_examples(by_task))


def leads(results: Results) -> pd.DataFrame:
    """Of the trained curator, over each other arm."""
    ours = results.only("trained")

    def row(other: Results) -> dict[str, str]:
        _, low, high = lead_over_tasks(ours, other)
        ends = {"interval over tasks": f"{100 * low:.1f} to {100 * high:.1f}"}
        return {} if math.isnan(low) else {"lead, in points": points(lead(ours, other))} | ends

    return by_arm(named(results.where(lambda run: run.arm != "trained")), row, "against")


def scores(results: Results) -> dict[str, object]:
    """An arm's mean and standard deviation over task orders, as the source gives them."""
    if (own := episodes(results)).empty:
        return {}
    orders = own.groupby("order")[MEASURES].mean() * [100, 100, 1, 1]
    row: dict[str, object] = {"seeds": own.seed.nunique(), "orders": len(orders)}
    for name, column in zip(["success, %", "score, %", "steps", "tokens"], MEASURES, strict=True):
        spread = f" (sd {orders[column].std():.1f})" if len(orders) > 1 else ""
        row[name] = number(orders[column].mean()) + spread
    return row | {
        label(name): percent(won) for name, won in own.groupby("family").won.mean().items()
    }


def judge_quality(results: Results) -> dict[str, float]:
    """A judge that knows nothing has the precision of the success rate."""
    own = episodes(results).dropna(subset="verdict")
    return {
        "success": own.won.mean(),
        "admitted": own.verdict.mean(),
        "precision": own.won[own.verdict == 1].mean(),
        "recall": own.verdict[own.won == 1].mean(),
    }


def length_rule(results: Results) -> tuple[float, float]:
    """The precision and recall of admitting every episode that ends before its step limit."""
    rows = episodes(results)
    early = rows.steps < rows.groupby("family").steps.transform("max")
    return rows.won[early].mean(), early[rows.won == 1].mean()


class Recall(NamedTuple):
    """Of the `places` benchmark. The guess names one place for all, the best by each measure.

    `in_two_places` counts the objects that go to the two places that the curator names most.
    """

    objects: int = 0
    right: int = 0
    guessed: int = 0
    in_two_places: int = 0
    tasks_right: float = math.nan
    tasks_guessed: float = math.nan


def recall_of_places(rows: pd.DataFrame) -> Recall:
    if rows.empty:
        return Recall()
    shares = rows.assign(share=rows.tasks / rows.tasks.sum())
    each = shares.assign(place=rows["belongs in"].str.split(", ")).explode("place")
    guesses = each.groupby("place").share
    known = shares.share[rows.right]
    named = rows.briefing.str.extract(FIRST_PLACE, expand=False).value_counts()
    counts = len(rows), len(known), guesses.size().max(), named.head(2).sum()
    return Recall(*counts, known.sum(), guesses.sum().max())


def costs(results: Results, what: str) -> pd.DataFrame:
    """`tokens` or `seconds` a task, with a row for each arm and a column for each component."""
    rows = rows_where(results, "costs", "component", "read", "written", "seconds")
    sums = rows.assign(tokens=rows.read + rows.written).groupby(["arm", "component"])[what].sum()
    tasks = episodes(results).groupby("arm", sort=False).size()
    grid = sums.unstack().reindex(index=tasks.index, columns=list(COMPONENTS)).fillna(0)
    return grid.div(tasks, axis=0).loc[:, grid.any()].rename(index=name_of)


def faults(results: Results) -> pd.DataFrame:
    """Texts that were cut to fit, replies that the token limit ended, and empty ones."""
    rows = rows_where(results, "costs", "calls", "cut", "unfinished", "empty").drop(columns="seed")
    return rows.groupby("arm", sort=False).sum().rename(index=name_of).reset_index()


def preparation(own: Results) -> dict[str, object]:
    """What an arm spent before its stream, besides the arms that it comes after."""
    if not (seconds := own.fact("cpu_seconds").mean):
        return {}
    tokens = sum(own.fact("tokens").values + own.fact("bank_tokens").values)
    flat = rows_where(own, "train_log", "flat_groups").flat_groups.mean()
    return {
        "CPU-seconds a seed": round(seconds),
        "tokens in play": round(tokens / len(own.runs)),
        "groups of equal rewards": percent(flat),
    }


def beside_published(results: Results) -> pd.DataFrame:
    rows = []
    for arm, (name, alfworld, webshop) in published.SUCCESS.items():
        own = results.only(arm)
        rows.append(
            {"method": name, "ALFWorld, published": f"{alfworld}%"}
            | {"WebShop, published": f"{webshop}%", "here": percent_interval(success(own))}
        )
    copied = percent_interval(success(results.only("copy")))
    return pd.DataFrame([*rows, {"method": name_of("copy"), "here": copied}]).fillna("")
