"""Numbers, tables and figures as text, HTML and Markdown, so that results can show themselves."""

import base64
import html
import io
import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from .stats import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MISSING = "n/a"
SPARE = re.compile(r"(?<=\.\d\d)\d+")
# Figures are laid out in DejaVu Sans, and Verdana has nearly its widths.
DEFAULT_FONTS, FONTS = re.compile(r"'DejaVu Sans', [^;\"]*"), "'DejaVu Sans',Verdana,sans-serif"


def number(value: float, digits: int = 1) -> str:
    return MISSING if math.isnan(value) else f"{value:z,.{digits}f}"


def percent(value: float | Estimate, digits: int | None = None) -> str:
    """Near 100%, shows enough digits that an inexact score does not read as exact."""
    share = value.mean if isinstance(value, Estimate) else value
    if digits is None:
        digits = 3 if 0.9999 <= share < 0.999995 else 2 if 0.995 <= share < 0.9999 else 1
    return MISSING if math.isnan(share) else f"{100 * share:.{digits}f}%"


def percent_interval(estimate: Estimate) -> str:
    mean = percent(estimate)
    if len(estimate) < 2:
        return mean
    digits = len(mean.partition(".")[2]) - 1
    return f"{mean} ± {100 * estimate.margin:.{digits}f}"


def interval(estimate: Estimate, digits: int = 4) -> str:
    margin = f" ± {estimate.margin:.{digits}f}" if len(estimate) > 1 else ""
    return number(estimate.mean, digits) + margin


def each_seed(estimate: Estimate) -> str:
    return ", ".join(percent(value).rstrip("%") for value in estimate.values)


def label(name: str) -> str:
    return name.replace("_", " ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def escape_markdown(text: object) -> str:
    plain = html.escape(str(text), quote=False).replace("\n", " ")
    return re.sub(r"([\\`*\[\]|$]|(?<!\w)_|_(?!\w))", r"\\\1", plain)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return MISSING if math.isnan(value) else f"{value:,.0f}" if value >= 1e3 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else MISSING if value is None else str(value)


@dataclass(frozen=True)
class Table:
    """With `folded`, the HTML starts closed under that label. An open table can have a `title`."""

    frame: pd.DataFrame
    folded: str = ""
    title: str = ""

    def _rows(self) -> list[list[str]]:
        rows = self.frame.astype(object).itertuples(index=False)
        return [[str(name) for name in self.frame.columns], *([*map(_cell, row)] for row in rows)]

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _repr_html_(self) -> str:
        if self.frame.empty:
            return ""

        def line(tag: str, cells: list[str]) -> str:
            # Long names may break after an underscore, and short cells never do.
            texts = [html.escape(cell).replace("_", "_<wbr>") for cell in cells]
            kinds = [' class="long"' if len(cell) > 16 else "" for cell in cells]
            pairs = zip(kinds, texts, strict=True)
            return "<tr>" + "".join(f"<{tag}{k}>{text}</{tag}>" for k, text in pairs) + "</tr>"

        head, *body = self._rows()
        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        table = (
            f'<div class="table" tabindex="0"><table>{caption}<thead>{line("th", head)}</thead>'
            f"<tbody>{''.join(line('td', row) for row in body)}</tbody></table></div>"
        )
        summary = f"<summary>{html.escape(self.folded)}</summary>"
        return f'<details class="data">{summary}{table}</details>' if self.folded else table

    def _repr_markdown_(self) -> str:
        if self.frame.empty:
            return ""
        head, *body = ([*map(escape_markdown, row)] for row in self._rows())
        lines = [head, ["---"] * len(head), *body]
        title = self.title or self.folded
        above = [f"**{escape_markdown(title)}**", ""] if title else []
        return "\n".join([*above, *("| " + " | ".join(line) + " |" for line in lines)])


def svg(figure: "Figure") -> str:
    from matplotlib import rc_context

    text = io.StringIO()
    with rc_context({"svg.hashsalt": "slotlib", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    # A hundredth of a point is finer than any screen, and the page must stay small.
    places = re.sub(r' (?:d|x|y)="[^"]*"', lambda found: SPARE.sub("", found[0]), text.getvalue())
    return re.sub(r"\s*\n\s*", "\n", DEFAULT_FONTS.sub(FONTS, places))


def svg_uri(figure: "Figure") -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure).encode()).decode()


def embedded(uri: str, description: str) -> str:
    return f'<img class="plot" style="max-width:100%" alt="{html.escape(description)}" src="{uri}">'


def image(figure: "Figure", description: str) -> str:
    return embedded(svg_uri(figure), description)
