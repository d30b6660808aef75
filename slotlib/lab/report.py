"""One standalone page from the executed analysis notebooks, with the paper and tables beside it."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from .. import __version__
from . import notebooks, workspace
from .audit import REPORT, describe_inputs
from .errors import BadInput
from .files import FORMAT_VERSION, describe_file, ensure_writable, write_bytes, write_text
from .markup import to_html
from .results import Sections
from .study import Study

PAPER, HEADLINE = "paper.md", "headline.svg"
FIGURE = re.compile(r"!\[([\w-]+)\]\(data:image/svg\+xml;base64,([^)]+)\)")


def _blocks(notebook: Any) -> Iterator[tuple[str, str]]:
    """Prose and results, as HTML and as Markdown. Code and printed text are left out."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield to_html(cell.source), cell.source
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            markdown = data.get("text/markdown", "")
            if "image/png" in data and "text/html" not in data:
                yield (
                    f'<img class="plot" alt="" src="data:image/png;base64,{data["image/png"]}">',
                    "",
                )
            else:
                yield data.get("text/html") or to_html(markdown), markdown


def _with_anchors(body: str) -> tuple[str, list[dict[str, Any]]]:
    contents: list[dict[str, Any]] = []

    def anchor(match: re.Match[str]) -> str:
        title = html.unescape(re.sub(r"<[^>]+>", "", match[2]))
        slug = re.sub(r"\W+", "-", title.lower()).strip("-")
        while any(entry["slug"] == slug for entry in contents):
            slug += "-"
        contents.append({"level": int(match[1]), "title": title, "slug": slug})
        return f'<h{match[1]} id="{slug}">{match[2]}</h{match[1]}>'

    return re.sub(r"<h([23])>(.*?)</h\1>", anchor, body), contents


def render_page(body: str, manifest: dict[str, Any]) -> str:
    body, contents = _with_anchors(body)
    opening, heading, rest = body.partition("<h2 ")
    title = re.search(r"<h1>(.*?)</h1>", body)
    figures = body.count("<img ")
    stamped = {"format": FORMAT_VERSION, "figures": figures, **manifest}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("page")), autoescape=True
    )
    page = templates.get_template("report.html").render(
        title=html.unescape(title[1]) if title else "slotlib",
        opening=opening,
        body=heading + rest,
        contents=contents,
        version=__version__,
    )
    stamped["page"] = hashlib.sha256(page.encode("utf-8", "replace")).hexdigest()
    record = json.dumps(stamped, sort_keys=True).replace("<", "\\u003c").replace("--", "-\\u002d")
    return f"{page}<!--manifest {record}-->\n"


def _side_files(sections: Sequence[Sections], markdown: str) -> dict[str, bytes]:
    files = {}

    def extract(match: re.Match[str]) -> str:
        files[f"figures/{match[1]}.svg"] = base64.b64decode(match[2])
        return f"![{match[1]}](figures/{match[1]}.svg)"

    files[PAPER] = FIGURE.sub(extract, markdown).encode("utf-8", "replace")
    for results in sections:
        if results.study.exports:
            for name, text in results.study.exports(results).items():
                files[f"{results.study.name}/analysis/{name}"] = text.encode("utf-8")
    return files


def _chapters(studies: list[str]) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    """Each notebook's name, source and parameters. The last one sets studies side by side."""

    def find(name: str) -> Path:
        return workspace.find("notebooks", "04_analysis", f"{name}.py")

    yield "overview", find("overview"), {"studies": studies}
    for study in studies:
        try:
            yield study, find(study), {}
        except BadInput:
            yield study, find("plain"), {"study": study}
    if len(studies) > 1:
        yield "closing", find("closing"), {}


def write_report(studies: Sequence[Study[Any]], out: Path | None, target: Path) -> Path:
    """Reports on the runs in `out`. With None, on the published ones, as the page and its first
    figure alone, which the README shows.
    """
    ensure_writable(target)
    sections = [Sections(study, out) for study in studies]
    inputs = describe_inputs(sections)
    blocks: list[tuple[str, str]] = []
    for name, source, own in _chapters([found.study.name for found in sections if found]):
        parameters = own | {"out": str(out or workspace.published_roots()[0])}
        executed = notebooks.execute(
            source, parameters, out and out / "notebooks" / f"{name}.ipynb"
        )
        notebooks.require_all_cells_ran(source, executed)
        blocks += _blocks(executed)

    markdown = "\n\n".join(text for _, text in blocks if text) + "\n"
    if out is None:
        first = FIGURE.search(markdown)
        files = {HEADLINE: base64.b64decode(first[2])} if first else {}
    else:
        files = _side_files(sections, markdown)
    for name, data in files.items():
        write_bytes(target / name, data)
    manifest = {"inputs": inputs, "files": {name: describe_file(target / name) for name in files}}
    write_text(target / REPORT, render_page("\n".join(page for page, _ in blocks), manifest))
    return target / REPORT
