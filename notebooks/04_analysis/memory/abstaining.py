"""The curator that may say nothing, beside copying that may too. Each task order is a house."""

import pandas as pd
from matplotlib.figure import Figure

from slotlib.report import Results, plots

from .figures import COLOURS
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


def beats_copying(results: Results, arm: str = "abstaining") -> bool:
    """Both kinds, by the interval over houses and by that over seeds."""
    return all(
        is_clear(lead(results.only(arm), results.only(copy)))
        for copy in COPIES
        for lead in (lead_by_house, lead_by_seed)
    )


def houses(results: Results) -> Figure:
    figure, (axes,) = plots.new_figure()
    rows = episodes(results).groupby(["arm", "seed", "order"], sort=False).won.mean().reset_index()
    rows["house"] = rows.order.map(by_house(results).rank(method="first"))
    for arm, colour, marker in plots.styles(rows.arm, COLOURS):
        own = rows[rows.arm == arm]
        plots.seed_line(axes, own, "house", "won", name_of(arm), colour, marker, band=False)
    return plots.finish(figure, "houses, from the hardest", "tasks won", percent=True)
