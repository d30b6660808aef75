"""The study's figures. Each shows every seed; `summaries` has the matching data tables."""

import math
from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slotlib.report import Results, label, measured, plots, rows_where
from slotlib.studies.mealy.checks import trained_length
from slotlib.studies.mealy.models.holding import RULES
from slotlib.studies.mealy.overview import seed_curves

from . import published
from .floors import CHANCE, COMMONEST, LAST_INPUT, floors
from .tables import BAND, rule_rows

COLOURS = {
    "final_only": plots.RED,
    "all_prefix": plots.ORANGE,
    "sampled_prefix": plots.BLUE,
    "matched_exit": plots.GREEN,
    "slack_4": plots.BROWN,
    "slack_8": plots.PINK,
    "jitter_8": plots.SKY,
    "random_2x": plots.OLIVE,
    "double": plots.INK,
    "progressive": plots.WINE,
    "band": plots.TEAL,
    "updates_all": "#332288",
    "still_table": "#AA4499",
    "gate_cheap": "#EE7733",
    "gate_dear": "#664400",
}
PUBLISHED = "as published"
FLOOR_LINES = {CHANCE: ":", COMMONEST: "--", LAST_INPUT: "-."}


def arm_lines(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """A seed's dot is its mean over the sizes of machine."""
    plots.arm_lines(
        axes, rows.groupby(["arm", "seed", x], sort=False)[y].mean().reset_index(), x, y, COLOURS
    )


def _published(axes: Axes, results: Results, points: Mapping[str, Mapping[int, float]]) -> None:
    for arm in results.arms if trained_length(results) == published.LENGTH else ():
        plots.mark_published(axes, points.get(arm, {}), COLOURS.get(arm, plots.INK), label(arm))


def _floors(axes: Axes, levels: Mapping[str, float]) -> None:
    for name, level in levels.items():
        if not math.isnan(level):
            axes.axhline(level, linestyle=FLOOR_LINES[name], color=plots.GREY, lw=1, label=name)


def retention(results: Results, with_whole: bool = False) -> Figure:
    figure, panels = plots.new_figure(columns=1 + with_whole)
    h = trained_length(results)
    titles = {"endpoint": "A: the last position", "whole": "T: every position"}
    for axes, (column, title) in zip(panels, titles.items(), strict=False):
        rows = rows_where(results, "metrics", "loop", column, length=h)
        seed_curves(axes, rows, "loop", column, COLOURS)
        axes.axvline(h, color=plots.GREY, lw=0.8, zorder=0, label="_loops in training")
        axes.set_title(title if with_whole else "", fontsize=plots.FONT)
        places = enumerate(published.TABLE_COLUMNS.values())
        shown = {loops * h: i for i, (of, length, loops) in places if (of, length) == (column, 1)}
        theirs = {a: {r: row[i] for r, i in shown.items()} for a, row in published.TABLE.items()}
        if column == "endpoint":
            theirs |= {arm: {2 * h: kept} for arm, kept in published.KEPT.items()}
        _published(axes, results, theirs)
    _floors(panels[0], floors(results))
    return plots.finish(figure, "loop", "state and output both right", percent=True)


def arrival(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure(3.4)
    rows = rows_where(results, "positions", "position", "tau", length=trained_length(results))
    arm_lines(axes, rows[rows.tau > 0], "position", "tau")
    return plots.finish(figure, "position k", "first loop at 99%")


def extrapolation(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure()
    h = trained_length(results)
    rows = rows_where(results, "positions", "position", "frontier", length=2 * h)
    seed_curves(axes, rows, "position", "frontier", COLOURS)
    axes.axvspan(1, h, color="#f0f0f0", zorder=0, label="lengths trained on")
    theirs = {arm: {2 * h: published.score(arm, "A(2H,2H)")} for arm in published.TABLE}
    _published(axes, results, theirs)
    _floors(axes, floors(results, 2))
    return plots.finish(
        figure, "position k, read at loop k", "state and output right", percent=True
    )


def freezing(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure(3.6)
    rows = rows_where(results, "freeze", "delay", "endpoint", method="freeze")
    arm_lines(axes, rows, "delay", "endpoint")
    _published(axes, results, published.FREEZE)
    _floors(axes, floors(results))
    return plots.finish(figure, "d: frozen from loop k + d", "last position right", percent=True)


def aged_source(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure(3.4)
    rows = rows_where(results, "swap", "age", "exact", swapped=True)
    arm_lines(axes, rows, "age", "exact")
    _published(axes, results, published.AGED_SOURCE)
    if len(unswapped := measured(results, "swap", "exact", swapped=False)):
        axes.axhline(unswapped.mean, linestyle=":", color=plots.GREY, label="without a swap")
    return plots.finish(
        figure, "a: swapped at loop c + a", "suffix follows the source", percent=True
    )


def mazes(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure(3.4)
    sizes = rows_where(results, "maze", "size", "delay", "solved", method="freeze").groupby("size")
    for (size, rows), colour in zip(sizes, cycle(plots.PALETTE)):
        plots.seed_line(axes, rows, "delay", "solved", f"{size}×{size}, frozen", colour, band=False)
        clean = measured(results, "maze", "solved", size=size, method="clean").mean
        axes.axhline(clean, color=colour, linestyle="--", lw=1, label=f"{size}×{size}, clean")
    plots.mark_published(axes, published.FROZEN_MAZES, plots.BLUE, "9×9", f"9×9, {PUBLISHED}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _floors(axes, {CHANCE: 0.0})
    x = "iterations from a pixel's arrival to its freeze"
    return plots.finish(figure, x, "mazes solved", percent=True)


def halting(panels_by_title: Mapping[str, Results], target: float) -> Figure:
    figure, panels = plots.new_figure(columns=len(panels_by_title))
    levels = floors(next(iter(panels_by_title.values())))
    colours = (*plots.PALETTE[: len(RULES)], plots.INK)
    for axes, (title, results) in zip(panels, panels_by_title.items(), strict=True):
        for rule, colour, marker in zip((*RULES, BAND), colours, plots.MARKERS, strict=False):
            if len(rows := rule_rows(results, rule)):
                means = rows.groupby("setting")[["updates", "endpoint"]].mean()
                dots = {"ms": 3, "alpha": 0.6, "label": f"_{rule}, one seed"}
                plots.seed_dots(axes, rows.updates, rows.endpoint, rows, c=colour, **dots)
                axes.plot(means.updates, means.endpoint, marker=marker, ms=4, c=colour, label=rule)
        axes.axvline(target, color=plots.BROWN, lw=0.8, label=f"our aim, {target:.0%}")
        axes.set_title(title, fontsize=plots.FONT)
        axes.set_xlim(0, 1.02)
        axes.set_xticks([0, 0.3, 0.6, 0.9])
        axes.xaxis.set_major_formatter(PercentFormatter(1.0, 0))
        _floors(axes, levels)
    return plots.finish(figure, "position updates made", "last position right", percent=True)


def bars(
    scores: Mapping[str, pd.Series],
    x: str,
    as_published: Mapping[str, float] | None = None,
    guesses: Mapping[str, Mapping[str, float]] | None = None,
    arm: str = "",
) -> Figure:
    """`guesses` has the floors of each bar. `arm` gives the colour."""
    figure, (axes,) = plots.new_figure(1.5 + 0.4 * len(scores))
    levels = pd.DataFrame(guesses, index=[*FLOOR_LINES], columns=[*scores], dtype=float).T
    marks = [(as_published or {}).get(name, math.nan) for name in scores]
    colours = [COLOURS.get(arm, plots.NEUTRAL)]
    plots.seed_bars(axes, scores, colours, levels[CHANCE].to_numpy(), marks, PUBLISHED)
    for kind, marker in ((COMMONEST, "o"), (LAST_INPUT, "D")) if guesses else ():
        axes.plot(levels[kind], range(len(levels)), marker, c=plots.INK, mfc="white", label=kind)
    return plots.finish(figure, x)
