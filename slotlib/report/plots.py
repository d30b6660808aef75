"""One plotting style. Figures are narrow, so that their text is legible on a phone."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..lab.results.display import percent, svg
from ..lab.results.stats import Estimate

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
INK, GREY = "#222222", "#777777"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
BROWN, PURPLE, OLIVE, TEAL, WINE = "#8C510A", "#6A3D9A", "#999933", "#44AA99", "#882255"
# For a bar whose name stands beside it, and which has no colour of its own.
NEUTRAL = "#B8BEC4"
MARKERS = "osD^v<>P"
WIDTH, SMALL_WIDTH, FONT = 5.8, 3.7, 10.5
ORIGINAL_MARK: dict[str, Any] = {
    "marker": "x",
    "linestyle": "none",
    "markersize": 7,
    "markeredgewidth": 1.6,
}


class _SelfShowing(Figure):
    """A notebook shows a plain figure only once pyplot is in use."""

    def _repr_svg_(self) -> str:
        return svg(self)


def new_figure(
    height: float = 3.9, columns: int = 1, share_y: bool = True, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    """Made without pyplot, so that nothing is displayed twice and no global style changes."""
    figure = _SelfShowing(figsize=(WIDTH, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=FONT)
        axes.grid(color="#e8e8e8")
        axes.set_axisbelow(True)
    return figure, panels


def colours(names: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
    """A known method keeps its colour in every figure, and no other borrows it."""
    every = (*PALETTE, BROWN, PURPLE, OLIVE, TEAL, WINE)
    spare = cycle([colour for colour in every if colour not in known.values()] or every)
    return {name: known.get(name) or next(spare) for name in dict.fromkeys(names)}


def colour_by_ending(name: str, known: Mapping[str, str], otherwise: str) -> str:
    """For a bar, in a study whose arms' names end with their method's."""
    return next((colour for method, colour in known.items() if name.endswith(method)), otherwise)


def label_axes(axes: Axes, x: str = "", y: str = "") -> None:
    axes.set_xlabel(x, fontsize=FONT)
    axes.set_ylabel(y, fontsize=FONT)


def percent_axis(axes: Axes, which: str = "y") -> None:
    getattr(axes, f"{which}axis").set_major_formatter(PercentFormatter(1.0))
    getattr(axes, f"set_{which}lim")(-0.02 if which == "y" else 0, 1.04)


def add_legend(figure: Figure) -> None:
    """Below the plot, where it covers no data. The figure grows to make room."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        columns = 2 if max(map(len, entries)) <= 32 else 1
        figure.set_figheight(figure.get_figheight() + 0.22 * (-(-len(entries) // columns) - 2))
        figure.legend(
            entries.values(), list(entries), loc="outside lower center", ncols=columns,
            frameon=False, fontsize=FONT - 1, columnspacing=1.0, handletextpad=0.5,
        )  # fmt: skip


def seed_line(
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    y: str,
    label: str,
    colour: str,
    marker: str = "o",
    band: bool = True,
) -> None:
    """The mean over seeds, its t-interval as a band, and a dot for every seed."""
    estimates = {at: Estimate.of(group[y]) for at, group in rows.groupby(x)}
    means = np.array([estimate.mean for estimate in estimates.values()])
    margins = np.nan_to_num([estimate.margin for estimate in estimates.values()]) * band
    axes.fill_between(
        list(estimates), means - margins, means + margins, color=colour, alpha=0.15, lw=0,
        label=f"_{label}, 95% interval",
    )  # fmt: skip
    if marker:
        each = f"_{label}, one seed"
        axes.plot(rows[x], rows[y], ".", color=colour, markersize=3.5, alpha=0.6, label=each)
    axes.plot(list(estimates), means, color=colour, marker=marker, markersize=4.5, label=label)


def seed_bars(
    axes: Axes,
    bars: Mapping[str, Estimate],
    colours: Sequence[str],
    chance: Sequence[float],
    original: Sequence[float] = (),
    original_label: str = "original, as published",
) -> None:
    """Horizontal bars from the top down, with every seed, the t-interval and the chance level."""
    rows = np.arange(len(bars))
    margins = np.nan_to_num([estimate.margin for estimate in bars.values()])
    means = [estimate.mean for estimate in bars.values()]
    axes.barh(rows, means, 0.66, color=colours, alpha=0.55, label="_mean")
    whiskers: dict[str, Any] = {"fmt": "none", "ecolor": INK, "elinewidth": 1, "capsize": 2}
    axes.errorbar(means, rows, xerr=margins, label="_95% interval", **whiskers)
    for row, estimate in zip(rows, bars.values(), strict=True):
        offsets = np.linspace(-0.22, 0.22, len(estimate) + 2)[1:-1]
        axes.plot(estimate.values, row + offsets, ".", color=INK, markersize=4, label="one seed")
    if np.isfinite(chance).any():
        axes.vlines(chance, rows - 0.45, rows + 0.45, color=GREY, linestyle=":", label="chance")
    if np.isfinite(original).any():
        axes.plot(original, rows, color=RED, label=original_label, **ORIGINAL_MARK)
    axes.set_yticks(rows, [textwrap.fill(name, 26) for name in bars], fontsize=FONT - 1)
    axes.set_ylim(max(1, len(bars)) - 0.4, -0.6)
    axes.grid(False, axis="y")
    percent_axis(axes, "x")


def small_bars(
    bars: Mapping[str, tuple[Estimate, str]], unit: str, written: Callable[[float], str] = percent
) -> Figure:
    """For a `Summary`: each name's estimate and colour, with its mean written beside the bar."""
    figure, (axes,) = new_figure(0.2 + 0.25 * len(bars))
    figure.set_figwidth(SMALL_WIDTH)
    rows, small = np.arange(len(bars)), FONT - 1.5
    for row, (estimate, colour) in enumerate(bars.values()):
        axes.barh(row, estimate.mean, 0.7, color=colour, alpha=0.55, label="_mean")
        seeds = estimate.values if len(estimate) > 1 else ()
        axes.plot(seeds, [row] * len(seeds), ".", color=INK, markersize=3, label="_one seed")
        end = (estimate.max if len(estimate) else 0, row)
        axes.annotate(written(estimate.mean), end, (4, -3), textcoords="offset points", size=small)
    axes.set_yticks(rows, list(bars), fontsize=small)
    axes.set_ylim(len(bars) - 0.45, -0.55)
    axes.set_xlim(0, 1.45 * max((e.max for e, _ in bars.values() if e.max > 0), default=1))
    axes.set_xticks([])
    axes.set_xlabel(unit, fontsize=small, labelpad=1, loc="right")
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
    axes.grid(False)
    return figure
