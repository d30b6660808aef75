"""What a study adds to the report's first and last chapters, and how that is shown."""

import html
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from .markup import to_html
from .prose import Table, Text, escape_markdown, image, percent, percent_interval, svg_uri
from .stats import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPRODUCED, NOT_REPRODUCED, NOT_TESTED = "reproduced", "not reproduced at our scale", "not tested"
PASS_MARK, UNMEASURED = 0.9, Estimate(())


@dataclass(frozen=True)
class Summary:
    """`evidence` names a `Finding` of the study's chapter."""

    question: str
    finding: str
    figure: "Figure"
    caption: str
    evidence: str

    def _repr_html_(self) -> str:
        text = to_html(f"{Text(self.finding)._repr_markdown_()} [More](#{self.evidence})")
        return (
            f'<section class="summary"><h4>{html.escape(self.question)}</h4>{text}'
            f"<figure>{image(self.figure, self.caption)}"
            f"<figcaption>{html.escape(self.caption)}</figcaption></figure></section>"
        )

    def _repr_markdown_(self) -> str:
        parts = [f"#### {self.question}", Text(self.finding)._repr_markdown_()]
        figure = f"![{self.evidence}_in_brief]({svg_uri(self.figure)})"
        return "\n\n".join([*parts, figure, escape_markdown(self.caption)])


@dataclass(frozen=True)
class Claim:
    """A published claim. `ours` is empty where we have not measured it."""

    text: str
    published: str
    ours: str = ""
    holds: bool = False
    evidence: str = ""

    @property
    def verdict(self) -> str:
        return NOT_TESTED if not self.ours else REPRODUCED if self.holds else NOT_REPRODUCED


def share(estimate: Estimate) -> str:
    """For a claim's `ours`."""
    return percent_interval(estimate) if len(estimate) else ""


@dataclass(frozen=True)
class Scoreboard:
    by_study: Mapping[str, Sequence[Claim]]

    def _tally(self) -> str:
        counts = Counter(claim.verdict for own in self.by_study.values() for claim in own)
        parts = (f"{counts[name]} {name}" for name in (REPRODUCED, NOT_REPRODUCED, NOT_TESTED))
        return f"Of {counts.total()} published claims: {', '.join(parts)}."

    @staticmethod
    def _row(claim: Claim) -> str:
        link = f' <a href="#{html.escape(claim.evidence)}">Evidence</a>'
        ours = f" Here: {html.escape(claim.ours)}.{link}" if claim.ours else ""
        kind = {REPRODUCED: "yes", NOT_REPRODUCED: "no", NOT_TESTED: "untested"}[claim.verdict]
        return (
            f'<li><b class="{kind}">{claim.verdict}</b><div>{html.escape(claim.text)}'
            f"<small>Published: {html.escape(claim.published)}.{ours}</small></div></li>"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self._tally()}</p>" + "".join(
            f'<h4>{html.escape(study.capitalize())}</h4><ul class="scoreboard">'
            f"{''.join(map(self._row, own))}</ul>"
            for study, own in self.by_study.items()
        )

    def _repr_markdown_(self) -> str:
        rows = pd.DataFrame(
            {"study": study, "claim": c.text, "published": c.published}
            | {"here": c.ours, "verdict": c.verdict}
            for study, own in self.by_study.items()
            for c in own
        )
        return f"{self._tally()}\n\n{Table(rows)._repr_markdown_()}"


@dataclass(frozen=True)
class Trial:
    """One model's shares in the tests of the last chapter. An empty one was not measured."""

    model: str
    computes: Estimate
    keeps: Estimate = UNMEASURED
    frozen: Estimate = UNMEASURED
    transplanted: Estimate = UNMEASURED


def passes(estimate: Estimate) -> bool:
    return estimate.mean >= PASS_MARK


def trial_table(trials: Sequence[Trial]) -> Table:
    """The mean over seeds decides, and the lowest seed stands beside it."""

    def cell(estimate: Estimate) -> str:
        lowest = f" ({math.floor(100 * estimate.min + 1e-9)})" if len(estimate) > 1 else ""
        mark = "✓" if passes(estimate) else "✗"
        return f"{mark} {percent(estimate)}{lowest}" if len(estimate) else ""

    tests = ("computes", "keeps", "frozen", "transplanted")
    rows = pd.DataFrame(
        {"model": trial.model} | {test: cell(getattr(trial, test)) for test in tests}
        for trial in trials
        if len(trial.computes)
    )
    return Table(rows.loc[:, (rows != "").any()])
