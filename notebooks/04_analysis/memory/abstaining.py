"""The curator that may say nothing, beside copying that may too. Each task order is a house."""

import pandas as pd
from matplotlib.figure import Figure

from slotlib.report import Results, plots

from .figures import colour_of
from .households import is_clear
from .tables import episodes, lead_by_house, lead_by_seed, name_of, success

COPIES = ("copy", "selective_copy")
# The lead over copying that we aimed at.
TARGET = 0.05


def by_house(results: Results) -> pd.Series:
    return episodes(results).groupby("order").won.mean().rename_axis("house")


def best_copy(results: Results) -> str:
    """By its test score, which can only favour copying."""
    return max(COPIES, key=lambda arm: success(results.only(arm)).mean)


def beats_copying(results: Results) -> bool:
    """Both kinds, by the interval over houses and by that over seeds."""
    return all(
        is_clear(lead(results.only("abstaining"), results.only(copy)))
        for copy in COPIES
        for lead in (lead_by_house, lead_by_seed)
    )


def leads(results: Results) -> Figure:
    """That of abstaining over each other arm, in each house."""
    others = [arm for arm in results.arms if arm != "abstaining"]
    ours = by_house(results.only("abstaining"))
    bars = {name_of(arm): ours - by_house(results.only(arm)) for arm in others}
    figure, (axes,) = plots.new_figure(3.2)
    plots.seed_bars(axes, bars, [*map(colour_of, others)], dots=["one house"])
    axes.axvline(TARGET, color=plots.BROWN, lw=0.8, label="our aim over copying")
    axes.autoscale(axis="x")  # A lead can be below zero.
    return plots.finish(figure, "lead of abstaining, as a share of all tasks")
