"""The study's figures. Each shows every seed."""

from matplotlib.figure import Figure

from ...lab import plots
from ...lab.results import Results
from ...lab.stats import Estimate
from .tables import scores


def before_and_after(results: Results) -> Figure:
    arms = list(scores(results).groupby("arm", sort=False)) if results else []
    figure, (axes,) = plots.new_figure(1.5 + 0.32 * len(arms))
    stages = [("loss_before", "before", plots.GREY), ("loss", "after training", plots.BLUE)]
    for row, (_, runs) in enumerate(arms):
        for column, name, colour in stages:
            estimate = Estimate.of(runs[column])
            axes.errorbar(estimate.mean, row, xerr=estimate.margin, color=colour, capsize=2)
            axes.plot(estimate.values, [row] * len(runs), "o", color=colour, ms=4, label=name)
    axes.set_yticks(range(len(arms)), [arm.replace("_", " ") for arm, _ in arms])
    axes.set_ylim(max(1, len(arms)) - 0.4, -0.6)
    plots.label_axes(axes, "held-out loss, nats a token")
    plots.add_legend(figure)
    return figure
