"""A report as Markdown files, with each embedded figure and its numbers as files beside them."""

import base64
import re
from collections.abc import Mapping

PAPER, CHAPTERS = "paper.md", "chapters"
EMBEDDED = re.compile(
    r"(!?)\[([^\]\n]*)\]\(data:(?:image|text)/(svg|png|jpeg|csv)(?:\+xml)?;base64,([^)]+)\)"
)


def figure_named(name: str, markdown: str) -> bytes | None:
    found = (each for each in EMBEDDED.finditer(markdown) if each[1] and each[2] == name)
    return next((base64.b64decode(each[4]) for each in found), None)


def _with_figures(name: str, markdown: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}

    def extract(match: re.Match[str]) -> str:
        shown, title, kind, data = match[1], match[2], match[3], base64.b64decode(match[4])
        stem = re.sub(r"[^\w-]+", "_", title)[:80] or "figure"
        path, count = f"figures/{stem}.{kind}", 1
        while files.setdefault(path, data) != data:
            count += 1
            path = f"figures/{stem}_{count}.{kind}"
        return f"![{title}]({path})" if shown else f"`{path}`"

    text = EMBEDDED.sub(extract, markdown) + "\n"
    return {name: text.encode("utf-8", "replace"), **files}


def markdown_files(chapters: Mapping[str, str]) -> dict[str, bytes]:
    """The whole report as one paper, and each chapter in a folder that can be taken away."""
    files = _with_figures(PAPER, "\n\n".join(filter(None, chapters.values())))
    for name, markdown in chapters.items():
        own = _with_figures(f"{name}.md", markdown)
        files |= {f"{CHAPTERS}/{name}/{path}": data for path, data in own.items()}
    return files
