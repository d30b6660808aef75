"""Mealy machines, Moore machines and DFAs in Graphviz DOT, as AALpy and LearnLib write them."""

import html
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from .machines import ACCEPT, REJECT, Kind, Machine, machine_from_rows
from .names import WorldError, shown, text_of

OPENING = re.compile(r"(?im)^\s*(strict\s+)?(di)?graph\b[^{\n]*\s*\{")
PROBABILITY = re.compile(r":[01]\.\d+$")
BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
# `name|output` or `{ name | output }` from AALpy, and `name / output` from LearnLib.
RECORD = re.compile(r"\s*\{(?:\\.|[^|\\])*\|(.*)\}\s*|(?:\\.|[^|\\])*\|(.*)", re.DOTALL)
Edge = tuple[str, str, str]


def _bare(word: str) -> str:
    """Without its quotes, and with its escapes."""
    return word[1:-1].replace("\\\n", "") if word[:1] == '"' == word[-1:] else word


def _name(text: str) -> str:
    return text_of(re.sub(r'\\(["\\|{}<>])', r"\1", text))


def _parsed(text: str) -> Any:
    from pydot.dot_parser import GraphParser
    from pyparsing import ParseException

    try:
        graphs = GraphParser.parser.parse_string(text, parse_all=True)
    except ParseException as error:
        raise WorldError(f"line {error.lineno}: cannot read {shown(error.line)} as DOT") from None
    except RecursionError:
        raise WorldError("the graph nests too deeply") from None
    if len(graphs) != 1 or graphs[0].get_type() != "digraph":
        raise WorldError("a machine is one `digraph`")
    return graphs[0]


def _statements(graph: Any) -> Iterator[Any]:
    found = [*graph.get_nodes(), *graph.get_edges(), *graph.get_subgraphs()]
    for each in sorted(found, key=lambda statement: statement.get_sequence()):
        yield from _statements(each) if hasattr(each, "get_edges") else [each]


def _nodes_and_edges(text: str) -> tuple[dict[str, dict[str, str]], list[Edge]]:
    """A node has the attributes that `node [...]` had set when it was first named, and its own."""
    nodes: dict[str, dict[str, str]] = {}
    edges, usual = [], dict[str, str]()
    for statement in _statements(_parsed(text)):
        own = {key.lower(): value or "" for key, value in statement.get_attributes().items()}
        if hasattr(statement, "get_source"):
            ends = statement.get_source(), statement.get_destination()
            if not all(isinstance(end, str) for end in ends):
                raise WorldError("an edge joins groups of states; write one edge for each pair")
            source, target = (_name(_bare(end)) for end in ends)
            nodes |= {end: dict(usual) for end in (source, target) if end not in nodes}
            edges.append((source, target, own.get("label", "")))
        elif (name := statement.get_name()).lower() == "node":
            usual |= own
        elif name.lower() not in ("edge", "graph"):
            nodes.setdefault(_name(_bare(name)), dict(usual)).update(own)
    return nodes, edges


def _shape(attributes: dict[str, str]) -> str:
    return _bare(attributes.get("shape", "")).lower()


def _start(edges: list[Edge]) -> Edge:
    entered = {target for _, target, _ in edges}
    arrows = [
        (source, target, label)
        for source, target, label in edges
        if source not in entered
        and (source.lower().startswith("__start") or not _bare(label).strip())
    ]
    if len(arrows) != 1:
        found = (
            f"{len(arrows)} states are marked as the start"
            if arrows
            else "no state is marked as the start"
        )
        raise WorldError(f"{found}; mark one with an edge such as `__start0 -> s0`")
    return arrows[0]


def _transitions(label: str, divider: str) -> tuple[list[str], str | None]:
    """The inputs on an edge, and its output if it has one."""
    if label[:1] == "<":
        inputs, *output = BREAK.split(label[1:-1], 1)
        names = [text_of(html.unescape(name)) for name in inputs.split(" | ")]
        return names, text_of(html.unescape(output[0])) if output else None
    symbol, divided, rest = _bare(label).partition(divider)
    return [_name(symbol)], _name(rest) if divided else None


def _state_output(attributes: dict[str, str]) -> str | None:
    label = _bare(attributes.get("label", ""))
    if match := RECORD.fullmatch(label):
        return _name(match[1] if match[1] is not None else match[2])
    return _name(label.partition("/")[2]) if "/" in label else None


def _state_outputs(nodes: dict[str, dict[str, str]]) -> tuple[Kind, dict[str, str]] | None:
    outputs = {name: _state_output(attributes) for name, attributes in nodes.items()}
    if None not in outputs.values():
        return "moore", {name: output or "" for name, output in outputs.items()}
    if any(output is not None for output in outputs.values()):
        name = next(name for name, output in outputs.items() if output is None)
        raise WorldError(
            f"the state {shown(name)} has no output, and others have; write `name|output`"
        )
    accepts = {name: _shape(attributes) == "doublecircle" for name, attributes in nodes.items()}
    marks = {name: ACCEPT if own else REJECT for name, own in accepts.items()}
    return ("dfa", marks) if any(accepts.values()) else None


def parse_dot(text: str) -> Machine:
    nodes, edges = _nodes_and_edges(text)
    edges.remove(arrow := _start(edges))
    del nodes[arrow[0]]
    for source, target, label in edges:
        if not _bare(label).strip():
            raise WorldError(f"the edge from {shown(source)} to {shown(target)} has no label")
    # LearnLib puts spaces around the divider, so its inputs may hold a bare slash.
    divider = " / " if all(" / " in label for _, _, label in edges) else "/"
    read = [(source, target, *_transitions(label, divider)) for source, target, label in edges]
    silent = [(source, target) for source, target, _, output in read if output is None]
    if not silent:
        rows = [(s, name, t, output or "") for s, t, names, output in read for name in names]
        return machine_from_rows(rows, arrow[1])
    if all(PROBABILITY.search(_bare(label)) for _, _, label in edges):
        raise WorldError("its edges carry probabilities, and a machine must be deterministic")
    if (by_state := _state_outputs(nodes)) is None:
        raise WorldError(
            f"the edge from {shown(silent[0][0])} to {shown(silent[0][1])} has no output; label "
            "edges `input/output`, label states `name|output`, or give accepting states "
            "`shape=doublecircle`"
        )
    kind, outputs = by_state
    # With outputs in the states, a slash on an edge is part of its input.
    rows = [
        (source, name, target, outputs[target])
        for source, target, label in edges
        for name in _transitions(label, "\0")[0]
    ]
    return machine_from_rows(rows, arrow[1], kind, outputs)


def with_state_outputs(machine: Machine) -> tuple[Machine, list[str]]:
    """A Moore machine or a DFA with a state for each state and last output, and those outputs."""

    places, rows = {(0, machine.first_output): 0}, []
    for state, _ in (queue := list(places)):
        moves = list(
            zip(machine.following[state].tolist(), machine.emitted[state].tolist(), strict=True)
        )
        for move in moves:
            if move not in places:
                places[move] = len(places)
                queue.append(move)
        rows.append([places[move] for move in moves])
    split = machine.with_tables(np.array(rows), machine.emitted[[state for state, _ in places]])
    return split, [machine.outputs[output] for _, output in places]


def _escaped(text: str, signs: str = '"') -> str:
    return re.sub(rf"([\\{signs}])", r"\\\1", text)


def to_dot(machine: Machine) -> str:
    """One statement a line, since AALpy reads lines."""
    outputs: list[str] = []
    if machine.kind != "mealy":
        machine, outputs = with_state_outputs(machine)
    lines = []
    for state in range(len(machine.states)):
        look = f'label="s{state}"'
        if machine.kind == "moore":
            output = _escaped(outputs[state], '"|{}<>')
            look = f'label="s{state}|{output}", shape=record, style=rounded'
        elif machine.kind == "dfa" and outputs[state] == ACCEPT:
            look += ", shape=doublecircle"
        lines.append(f"s{state} [{look}];")
    divider = " / " if any("/" in name for name in machine.inputs + machine.outputs) else "/"
    for state, (targets, marks) in enumerate(zip(machine.following, machine.emitted, strict=True)):
        for symbol, target, mark in zip(machine.inputs, targets, marks, strict=True):
            label = symbol if outputs else f"{symbol}{divider}{machine.outputs[mark]}"
            lines.append(f's{state} -> s{target} [label="{_escaped(label)}"];')
    lines += ['__start0 [label="", shape=none];', '__start0 -> s0 [label=""];']
    return "\n".join(["digraph learned {", *lines, "}", ""])
