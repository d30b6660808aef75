"""The study's figures. A dot is a training seed, or a task order for an arm with one seed."""

import pandas as pd
from matplotlib.figure import Figure

from slotlib.report import Results, plots, rows_where
from slotlib.studies.memory.overview import dot_name, repeats

from . import tables

SMOOTHED_STEPS = 10
COLOURS = {
    "skills_trained": plots.GREEN,
    "trained": plots.BLUE,
    "grpo": plots.BLUE,
    "abstaining": plots.TEAL,
    "guessing": plots.PURPLE,
    "selective_copy": plots.WINE,
    "copy": plots.ORANGE,
    "none": plots.GREY,
    "warm": plots.SKY,
    "merge": plots.RED,
    "told_the_rule": plots.INK,
}


def colour_of(arm: str) -> str:
    return plots.colour_by_ending(arm, COLOURS, plots.NEUTRAL)


def won(results: Results) -> Figure:
    arms = dict(list(tables.episodes(results).groupby("arm", sort=False)))
    bars = {tables.name_of(arm): repeats(rows) for arm, rows in arms.items()}
    figure, (axes,) = plots.new_figure(1.2 + 0.34 * len(bars))
    colours, dots = [*map(colour_of, arms)], [*map(dot_name, bars.values())]
    plots.seed_bars(axes, bars, colours, dots=dots)
    plots.label_axes(axes, "tasks won")
    return figure


def along_the_stream(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure()
    arms = dict(list(tables.episodes(results).groupby("arm", sort=False)))
    for arm, colour, marker in plots.styles(arms, COLOURS):
        rows = pd.concat(
            repeats(part).to_frame().assign(position=part.position.mean())
            for _, part in arms[arm].groupby(tables.stretch(arms[arm]))
        )
        dots = dot_name(rows.won)
        plots.seed_line(
            axes, rows, "position", "won", tables.name_of(arm), colour, marker, False, dots
        )
    return plots.finish(figure, "place in the stream", "tasks won", percent=True)


def token_bars(results: Results) -> Figure:
    grid = tables.costs(results, "tokens")
    figure, (axes,) = plots.new_figure(1.6 + 0.3 * len(grid))
    starts = grid.cumsum(axis=1) - grid
    for component, colour in plots.colours(grid, COLOURS).items():
        axes.barh(grid.index, grid[component], 0.66, starts[component], fc=colour, label=component)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    return plots.finish(figure, "tokens a task")


def rewards(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure()
    log = rows_where(results, "train_log", "step", "reward").dropna()
    log["step"] = -(-log.step // SMOOTHED_STEPS) * SMOOTHED_STEPS
    means = log.groupby(["arm", "seed", "step"], sort=False).reward.mean().reset_index()
    plots.arm_lines(axes, means, "step", "reward", COLOURS)
    return plots.finish(figure, "round of GRPO", "mean reward of sampled replies")
