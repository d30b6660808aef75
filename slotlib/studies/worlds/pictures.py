"""What a model has learned, as SVG. Every name goes through `_text`, and so stays text."""

import base64
import cmath
import colorsys
import html
import io
import math
import re
from collections import defaultdict

import numpy as np
import torch
from PIL import Image
from torch import nn

from .models.hidden_states import HiddenStateModel
from .models.registers import RegisterModel
from .sources import AnyWorld
from .task.dot import with_state_outputs
from .task.machines import ACCEPT, Machine
from .task.registers import World

MOST_CIRCLES, LONGEST_LABEL, LONGEST_NAME = 7, 24, 70
RADIUS, CELL, LETTER, PANEL, MOST_SHOWN = 25, 24, 7.2, 200, 200


def _text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    cut = words if len(words) <= LONGEST_NAME else words[: LONGEST_NAME - 1] + "…"
    legal = re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", cut)
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" dominant-baseline="central"'
    return f"<text {place}{more}>{html.escape(legal)}</text>"


def _width(names: list[str] | tuple[str, ...]) -> float:
    return LETTER * min(LONGEST_NAME, max(map(len, names)))


def _document(width: float, height: float, parts: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="monospace" font-size="12">'
        '<defs><marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" '
        'markerHeight="8" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></defs>'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(parts)}</svg>\n'
    )


def _arrow(*points: complex) -> str:
    first, *rest = (f"{point.real:.0f} {point.imag:.0f}" for point in points)
    path = f"M{first}{' LQC'[len(rest)]}{' '.join(rest)}"
    return f'<path d="{path}" fill="none" stroke="#444" marker-end="url(#tip)"/>'


def _diagram(machine: Machine, outputs: list[str], labels: dict[tuple[int, int], str]) -> str:
    """States on a circle. Points are complex numbers, so that a turn is a product."""
    count, margin = len(machine.states), 95 + _width(list(labels.values()))
    ring = (count > 1) * (30 + 22 * count + _width(list(labels.values())))
    outward = [-cmath.exp(2j * math.pi * state / count) for state in range(count)]
    tall = max(abs(way.imag) for way in outward)
    centre = complex(ring + margin, tall * ring + 60 + 45 * (count > 2))
    at = [centre + ring * way for way in outward]
    arrows = [_arrow(at[0] - 1j * (RADIUS + 28), at[0] - 1j * RADIUS)]
    texts, halo = [], ' stroke="white" stroke-width="4" paint-order="stroke"'
    for (source, target), label in labels.items():
        if source == target:
            way, turn = outward[source], cmath.exp(0.45j)
            reach = (RADIUS / turn, 78 / turn, 78 * turn, RADIUS * turn)
            arrows.append(_arrow(*(at[source] + way * point for point in reach)))
            spot = at[source] + 70 * way
            anchor = "start" if way.real > 0.3 else "end" if way.real < -0.3 else "middle"
        else:
            ends = at[source], at[target]
            bend = sum(ends) / 2 + 34j * (ends[1] - ends[0]) / abs(ends[1] - ends[0])
            start, stop = (end + RADIUS * (bend - end) / abs(bend - end) for end in ends)
            arrows.append(_arrow(start, bend, stop))
            spot, anchor = 0.36 * start + 0.48 * bend + 0.16 * stop, "middle"
        texts.append(_text(spot.real, spot.imag, label, anchor, halo))
    for state, point in enumerate(at):
        accepts = machine.kind == "dfa" and outputs[state] == ACCEPT
        for radius in (RADIUS, RADIUS - 4)[: 1 + accepts]:
            place = f'cx="{point.real:.0f}" cy="{point.imag:.0f}" r="{radius}"'
            arrows.append(f'<circle {place} fill="#e6f1f8" stroke="#0072B2"/>')
        lines = [f"s{state}", *([outputs[state]] if machine.kind == "moore" else [])]
        for row, line in enumerate(lines):
            texts.append(
                _text(point.real, point.imag + 14 * row - 7 * (len(lines) - 1), line, "middle")
            )
    return _document(2 * centre.real, 2 * centre.imag, arrows + texts)


def _rgb(number: int, lightness: float) -> tuple[int, ...]:
    """Steps of the golden angle keep neighbouring numbers apart."""
    return tuple(
        int(255 * part) for part in colorsys.hls_to_rgb(number * 0.381966 % 1, lightness, 0.7)
    )


def _grid(machine: Machine) -> str:
    """For a machine whose arrows could not be followed. A cell reads `next state/output`."""
    parts = [_text(10, 14, "A cell gives the next state / the output's number.")]
    left, top, wide = 50, 44 + 0.87 * _width(machine.inputs), 2.4 * CELL

    def cell(x: float, y: float, width: float, output: int) -> str:
        fill = "#{:02x}{:02x}{:02x}".format(*_rgb(output, 0.86 - 0.07 * (output // 8 % 3)))
        size = f'width="{width - 1:.0f}" height="{CELL - 1}"'
        return f'<rect x="{x:.0f}" y="{y - CELL / 2:.0f}" {size} fill="{fill}"/>'

    for column, name in enumerate(machine.inputs):
        x = left + (column + 0.5) * wide
        parts.append(_text(x, top, name, more=f' transform="rotate(-60 {x:.0f} {top:.0f})"'))
    for row, (targets, marks) in enumerate(zip(machine.following, machine.emitted, strict=True)):
        y = top + (row + 1) * CELL
        parts.append(_text(left - 8, y, f"{'→' * (row == 0)}s{row}", "end"))
        for column, (target, mark) in enumerate(zip(targets, marks, strict=True)):
            x = left + column * wide
            parts += [cell(x, y, wide, mark), _text(x + wide / 2, y, f"s{target}/{mark}", "middle")]
    for mark, name in enumerate(machine.outputs):
        y = top + (len(machine.states) + 2 + mark) * CELL
        parts += [cell(left, y, wide, mark), _text(left + wide / 2, y, str(mark), "middle")]
        parts.append(_text(left + wide + 8, y, name))
    table = len(machine.inputs) * wide + _width(machine.inputs) / 2
    return _document(left + max(340, table, wide + 20 + _width(machine.outputs)), y + CELL, parts)


def machine_picture(machine: Machine) -> str:
    drawn, outputs = (machine, []) if machine.kind == "mealy" else with_state_outputs(machine)
    pairs = defaultdict(list)
    for (state, symbol), target in np.ndenumerate(drawn.following):
        output = "" if outputs else f"/{drawn.outputs[drawn.emitted[state, symbol]]}"
        pairs[state, int(target)].append(drawn.inputs[symbol] + output)
    labels = {pair: ", ".join(names) for pair, names in pairs.items()}
    legible = max(map(len, labels.values())) <= LONGEST_LABEL and max(map(len, ["", *outputs])) <= 6
    return (
        _diagram(drawn, outputs, labels)
        if legible and len(drawn.states) <= MOST_CIRCLES
        else _grid(drawn)
    )


@torch.no_grad()
def tables_picture(model: RegisterModel, world: World) -> str:
    """A square for each entry, coloured by the model's value, and black where that is wrong."""
    size = min(len(world.values), MOST_SHOWN)
    colours = np.array([_rgb(value, 0.6) for value in range(len(world.values))], np.uint8)
    corner = f", for the first {size} values" * (size < len(world.values))
    parts = [
        _text(10, 14, f"A row is the first operand{corner}."),
        _text(10, 30, "A colour is a value; black is wrong."),
    ]
    for number, (name, table) in enumerate(world.operations.items()):
        columns = min(size, table.shape[1])
        rows = [model.row_logits(number, slice(y, y + 1), columns).argmax(2) for y in range(size)]
        learned, file = torch.cat(rows).numpy(), io.BytesIO()
        right = (learned == table[:size, :columns])[..., None]
        Image.fromarray(colours[learned] * right).save(file, "PNG")
        x, y = 10 + number % 3 * (PANEL + 14), 56 + number // 3 * (PANEL + 34)
        parts.append(_text(x, y, name[:26]))
        parts.append(
            f'<image x="{x}" y="{y + 12}" width="{PANEL if columns > 1 else CELL}" '
            f'height="{PANEL}" '
            'preserveAspectRatio="none" style="image-rendering:pixelated" '
            f'href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>'
        )
    across = min(3, len(world.operations)) * (PANEL + 14) + 6
    return _document(max(400, across), y + PANEL + 24, parts)


def picture(model: nn.Module, world: AnyWorld) -> str:
    if isinstance(model, HiddenStateModel) and isinstance(world, Machine):
        return machine_picture(model.snapped(world).minimal())
    assert isinstance(model, RegisterModel) and isinstance(world, World)
    return tables_picture(model, world)
