"""What an executed chapter shows, as HTML and as Markdown. Code and printed text are left out."""

import base64
import html
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .markup import to_html
from .outline import FOLDED

IMAGE_TYPES = ("image/svg+xml", "image/png", "image/jpeg")
STYLE = re.compile(r"<style.*?</style>", re.S)


class Block(NamedTuple):
    html: str
    markdown: str


def _image_uri(data: Mapping[str, str]) -> str | None:
    for kind in IMAGE_TYPES:
        if kind in data:
            # A notebook stores SVG as text, and other images in base 64.
            packed = base64.b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind]
            return f"data:{kind};base64,{''.join(packed.split())}"
    return None


def _shown(data: Mapping[str, str]) -> Block:
    page, markdown = data.get("text/html", ""), data.get("text/markdown", "")
    if not (page or markdown) and (uri := _image_uri(data)):
        return Block(f'<img class="plot" alt="" src="{html.escape(uri)}">', f"![figure]({uri})")
    # Markdown may hold HTML, such as a data frame's, but an empty line would end it.
    as_markdown = markdown or re.sub(r"\n\s*", "\n", STYLE.sub("", page)).strip()
    if 'class="dataframe"' in page:
        page = f'<div class="table" tabindex="0">{STYLE.sub("", page)}</div>'
    return Block(page or to_html(markdown), as_markdown)


def blocks(notebook: Any) -> Iterator[Block]:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            page, folds = to_html(cell.source), "folded" in cell.metadata.get("tags", ())
            yield Block(page.replace("<h3>", FOLDED) if folds else page, cell.source)
        for output in cell.get("outputs", []):
            yield _shown(output.get("data", {}))
