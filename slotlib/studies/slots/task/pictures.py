"""Beliefs and slots as small self-contained HTML pictures, one pixel a cell."""

import base64
import html
import io

import numpy as np
from jaxtyping import Bool, Float
from numpy import ndarray

PAPER = np.array([243, 245, 247])
TRUE_INK, FALSE_INK = np.array([0, 70, 130]), np.array([213, 94, 0])
MOST_SHOWN = 4


def _picture(strength: Float[ndarray, "row column"], ink: ndarray, caption: str) -> str:
    from PIL import Image

    # The square root keeps a thinly spread belief visible.
    shade = np.sqrt(np.nan_to_num(strength).clip(0, 1))[..., None]
    buffer = io.BytesIO()
    Image.fromarray((PAPER + shade * (ink - PAPER)).astype(np.uint8)).save(buffer, "PNG")
    source, text = base64.b64encode(buffer.getvalue()).decode(), html.escape(caption)
    return (
        f'<img alt="{text}" src="data:image/png;base64,{source}" '
        'style="width:100%;display:block;image-rendering:pixelated;border:1px solid #ccd">'
        f'<div style="font-size:.78em;line-height:1.3;margin:.2em 0 .5em">{text}</div>'
    )


def belief_picture(
    joint: Float[ndarray, "a b"], caption: str, support: Bool[ndarray, "a b"] | None = None
) -> str:
    """A runs down and B across. Probability outside `support` is orange."""
    ink = TRUE_INK if support is None else np.where(support[..., None], TRUE_INK, FALSE_INK)
    return _picture(joint / max(joint.max(), 1e-30), ink, caption)


def slots_picture(
    registers: Float[ndarray, "register slot value"], weights: Float[ndarray, " slot"], caption: str
) -> str:
    """A row for each slot: P(A) on the left, P(B) on the right, faded by the slot's weight."""
    a, b = registers * (weights / weights.max())[:, None]
    return _picture(np.hstack([a, np.full((len(a), 1), 0.08), b]), TRUE_INK, caption)


def side_by_side(columns: list[str]) -> str:
    cells = "".join(
        f'<div style="flex:1 1 0;min-width:0;max-width:16em">{c}</div>' for c in columns
    )
    return f'<div style="display:flex;gap:.6em;align-items:flex-start">{cells}</div>'


def small_table(head: list[str], rows: list[list[object]]) -> str:
    def line(tag: str, cells: list[object] | list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(c))}</{tag}>" for c in cells) + "</tr>"

    return f"<table>{line('th', head)}{''.join(line('td', row) for row in rows)}</table>"
