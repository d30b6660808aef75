"""A figure as the page shows it: with its numbers to download, and the command that remakes it."""

import base64
import html
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote

import pandas as pd

from ..lab.csv_text import to_csv
from ..lab.results.display import embedded, escape_markdown, svg_uri
from ..lab.results.stored import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RENDER = "slotlib report"


def provenance(source: str | Results, command: str) -> tuple[str, str]:
    """Whose runs a figure shows, and the commands that make them."""
    if isinstance(source, Results):
        return source.source, command or "\n".join(source.commands)
    return source, command


@dataclass(frozen=True)
class Exhibit:
    name: str
    figure: "Figure"
    description: str
    caption: str = ""
    command: str = ""

    @cached_property
    def _drawn(self) -> str:
        return svg_uri(self.figure)

    @cached_property
    def table(self) -> pd.DataFrame:
        from .plotted import plotted

        return plotted(self.figure)

    @cached_property
    def _csv(self) -> str:
        return to_csv(self.table)

    def html(self) -> str:
        name, numbers = html.escape(self.name), quote(self._csv, safe=" ,;:=+()/")
        download = f'<a download="{name}.csv" href="data:text/csv;charset=utf-8,{numbers}">CSV</a>'
        command = html.escape(self.command or RENDER)
        return (
            f'<figure id="{name}-figure">{embedded(self._drawn, self.description)}'
            f"<figcaption><span>{html.escape(self.caption)}</span> "
            f'{download if len(self.table) else ""} <a href="#{name}-figure">Link</a> '
            f'<details class="command"><summary>Command</summary><pre>{command}</pre></details>'
            "</figcaption></figure>"
        )

    def markdown(self) -> str:
        numbers = base64.b64encode(self._csv.encode("utf-8", "replace")).decode()
        download = f" [{self.name}](data:text/csv;base64,{numbers}) has its numbers."
        caption = escape_markdown(self.caption) + download * bool(len(self.table))
        command = "\n".join(f"    {line}" for line in (self.command or RENDER).splitlines())
        return f"![{self.name}]({self._drawn})\n\n{caption.strip()} To make it again:\n\n{command}"
