"""The study's figures. Each shows every seed, but for the heat map, which has their mean."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from slotlib.report import Results, label, plots, rows_where

from .tables import against, stopping_gains

LOOPS = "loops, k"
UNITS = {
    "loops": LOOPS,
    "loss": "held-out loss, nats a token",
    "above": "loss above the baseline's, nats",
    "accuracy": "right answers",
    "of_state": "step over state, in length",
}
# Colours stop here, so that a model that fails off its depth does not wash out the rest.
WORST_SHOWN = 0.2


COLOURS = {
    "override": plots.BLUE,
    "baseline": plots.INK,
    "baseline_longer": plots.GREY,
    "baseline_deep": plots.ORANGE,
    "fixed_1": plots.BROWN,
    "fixed_4": plots.RED,
    "late_conditioned": plots.GREEN,
    "conditioned_from_scratch": plots.PINK,
    "control": plots.INK,
    "control_longer": plots.GREY,
    "normed": plots.SKY,
    "midpoint": plots.PURPLE,
    "early_midpoint": plots.OLIVE,
    "trained at that depth": plots.TEAL,
    "per_loop": plots.BLUE,
    "last_loop": plots.WINE,
}


def shade(loops: int, most: int) -> str:
    """The looped model's colour, paler at fewer loops."""
    strength = 0.3 + 0.7 * (loops - 1) / max(1, most - 1)
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(COLOURS["override"]))
    return to_hex((red, green, blue))


def arm_lines(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, shades: Mapping[str, str] | None = None
) -> None:
    known = {**COLOURS, **(shades or {})}
    for arm, colour in plots.colours(rows.arm, known).items():
        # A model that never loops has one point, and its level is drawn across.
        if (own := rows[rows.arm == arm])[x].nunique() == 1:
            axes.axhline(own[y].mean(), color=colour, linestyle="--", lw=1, label=f"_{label(arm)}")
    plots.arm_lines(axes, rows, x, y, known)


def lines(rows: pd.DataFrame, y: str, x: str = "loops", height: float = 3.9) -> Figure:
    figure, (axes,) = plots.new_figure(height)
    if y == "above":
        axes.axhline(0, color=plots.INK, linewidth=1, label="baseline")
    arm_lines(axes, rows, x, y)
    if y == "of_state":
        axes.set_ylim(bottom=0)
    return plots.finish(figure, UNITS.get(x, x), UNITS[y], percent=y == "accuracy")


def heat_map(results: Results, baseline: Results) -> Figure:
    rows = against(results, baseline)
    figure, (axes,) = plots.new_figure(1.2 + 0.3 * rows.arm.nunique())
    axes.grid(False)
    if len(rows):
        grid = rows.pivot_table("above", "arm", "loops", sort=False).sort_index(axis=1)
        pale = ListedColormap(colormaps["RdBu_r"](np.linspace(0.25, 0.75, 129)))
        picture = axes.imshow(grid, pale, vmin=-WORST_SHOWN, vmax=WORST_SHOWN, aspect="auto")
        picture.set_label("_nats above the baseline")
        for row, values in enumerate(grid.to_numpy()):
            for column, value in enumerate(values):
                text = "" if pd.isna(value) else f"{value:+.3f}"
                axes.text(column, row, text, ha="center", va="center", fontsize=plots.FONT - 1.5)
        axes.set_xticks(range(grid.shape[1]), grid.columns)
        axes.set_yticks(range(len(grid)), map(label, grid.index))
    plots.label_axes(axes, LOOPS)
    return figure


def accuracy_by_hops(elastic: Results, others: Results, most: int) -> Figure:
    figure, (axes,) = plots.new_figure()
    rows = (elastic + others).table("hops")
    if len(rows):
        rows = rows[rows.loops <= most].copy()
        own = rows.arm.isin(elastic.arms)
        rows["arm"] = rows.arm.where(~own, rows.arm + ", k=" + rows.loops.astype(str))
        shades = {f"override, k={k}": shade(k, most) for k in range(1, most + 1)}
        arm_lines(axes, rows, "hops", "accuracy", shades)
        chance = 1 / (elastic + others).runs[0].settings["chains"]
        axes.axhline(chance, color=plots.GREY, linestyle=":", label="chance")
    return plots.finish(figure, "hops to the value", "right answers", percent=True)


def stopping_curves(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure()
    gains = stopping_gains(results)
    for arm, colour in plots.colours(gains.arm, COLOURS).items():
        for rule, by, style in (("fixed", "loops", "--"), ("adaptive", "budget", "-")):
            rows = rows_where(gains, arm=arm, rule=rule)
            means = rows.groupby(rows[by].to_numpy())[["loops", "gain"]].mean()
            name = f"{label(arm)}, {rule}"
            each = f"_{name}, one seed"
            plots.seed_dots(axes, rows.loops, rows.gain, rows, color=colour, ms=4, label=each)
            axes.plot(means.loops, means.gain, style, color=colour, label=name)
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    return plots.finish(figure, "mean loops a token", "share of the gain of K loops")
