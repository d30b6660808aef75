"""The commands that belong to a study. Each imports what it needs, so that `--help` is instant."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option, echo

from .lab.errors import BadInput
from .lab.running.commands import Out, name_value_pairs, out_folder


def _checked_seed(seed: int) -> int:
    from .lab.settings.params import parse_seeds

    return parse_seeds([seed])[0]


app = typer.Typer()
Seed = Annotated[int, Option(metavar="N", callback=_checked_seed)]
Given = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; see the manual.")
]
NewFolder = Annotated[Path, Argument(metavar="FOLDER", help="Where to save it; new or empty.")]
TaskFile = Annotated[Path | None, Option(metavar="FILE")]
ANY_MODEL = "A Hugging Face name or folder, a saved fold, a run's folder, or a local arm."


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def train(context: typer.Context) -> None:
    """Train one slots run, with the original's flags."""
    from .studies.slots.single_run import train_from_flags, usage

    if {"--help", "-h"} & set(context.args):
        echo(usage())
    else:
        results, folder = train_from_flags(context.args)
        echo(f"{results!r}\n{folder / 'metrics_final.csv'}")


@app.command()
def learn(
    world: Annotated[
        str, Argument(metavar="WORLD", help="A file of tables, a DOT machine, mod:P, S5 or A5.")
    ],
    out: Out = None,
    seconds: Annotated[float, Option(metavar="N", help="CPU-seconds at most.")] = 300,
    seed: Seed = 0,
    overrides: Given = None,
    as_json: Annotated[bool, Option("--json", help="End with one line of JSON.")] = False,
) -> None:
    """Learn a finite world, and certify the model or show where it fails."""
    from .studies.worlds.command import learn_and_tell

    settings = name_value_pairs(overrides, "--set")
    echo(learn_and_tell(world, out_folder(out), seconds, seed, settings, as_json))


@app.command()
def trace(
    program: Annotated[str | None, Argument(help='Like "d=3; A=A+4; A%5=2; B=B+A".')] = None,
    file: Annotated[Path | None, Option(metavar="F", help="A program on each line.")] = None,
    modulus: Annotated[int | None, Option(metavar="P", help="[the model's, or 31]")] = None,
    observe_mod: Annotated[
        int | None,
        Option("--observe_mod", "--observe-mod", metavar="M", help="[the model's, or the clues']"),
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME_OR_DIR", help="Such as slots-p31.")] = None,
    as_json: Annotated[bool, Option("--json", help="One object a line.")] = False,
    machine: Annotated[
        Path | None, Option(metavar="F", help="A Mealy machine; the program lists its inputs.")
    ] = None,
    start: Annotated[str | None, Option(metavar="STATE", help="[the machine's first]")] = None,
    world: Annotated[
        str | None, Option(metavar="F", help="A world as `learn` takes it [the model's].")
    ] = None,
) -> None:
    """Show the exact belief, and a model's, step by step."""
    if machine is not None:
        if program is None or (file, modulus, observe_mod) != (None, None, None):
            raise BadInput("--machine takes a list of inputs, and neither --file nor a modulus")
        if world is not None:
            raise BadInput("give --machine or --world, not both")
        from .studies.mealy.api import step_table

        table = step_table(machine, program, start, model)
        echo(table.frame.to_json(orient="records") if as_json else repr(table))
        return
    if start is not None:
        raise BadInput("--start needs --machine")
    if (program is None) == (file is None):
        raise BadInput("give a program or --file, and only one of them")
    from .studies.worlds import api as worlds

    traces: Sequence[Any]
    if world is not None or (model is not None and worlds.is_model(model)):
        if (modulus, observe_mod) != (None, None):
            raise BadInput("a world has its own values, and takes no modulus")
        if file:
            traces = worlds.trace_file(file, world, model)
        else:
            traces = [worlds.trace(program or "", world, model)]
    else:
        from .studies.slots.tracing import Tracer

        tracer = Tracer([] if model is None else [model], modulus, observe_mod)
        traces = tracer.trace_file(file) if file else [tracer.trace(program or "")]
    for traced in traces:
        echo(json.dumps(traced.as_json()) if as_json else f"{traced!r}\n")


@app.command()
def fold(
    model: Annotated[str, Argument(metavar="MODEL", help="A Hugging Face name or folder.")],
    folder: NewFolder,
    overrides: Given = None,
    seed: Seed = 0,
) -> None:
    """Fold a language model into a loop, and save it."""
    from .studies.recursive import commands

    echo(commands.fold(model, folder, seed, name_value_pairs(overrides, "--set")))


@app.command()
def finetune(
    model: Annotated[str, Argument(metavar="MODEL", help=ANY_MODEL)],
    text: Annotated[str, Argument(metavar="TEXT", help="A file, a folder or a named corpus.")],
    folder: NewFolder,
    overrides: Given = None,
    seed: Seed = 0,
    out: Out = None,
) -> None:
    """Train a folded language model further on your text, and save it."""
    from .studies.recursive import commands

    settings = name_value_pairs(overrides, "--set")
    echo(commands.finetune(model, text, folder, out_folder(out), seed, settings))


@app.command()
def elastic(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A Hugging Face name or folder, or an elastic model.")
    ],
    folder: NewFolder,
    text: Annotated[
        str | None, Option("--text", metavar="TEXT", help="A file, folder or corpus to train on.")
    ] = None,
    overrides: Given = None,
    seed: Seed = 0,
    out: Out = None,
) -> None:
    """Let a language model run any number of loops, train it, and save it."""
    from .studies.elastic.commands import make_elastic

    settings = name_value_pairs(overrides, "--set")
    echo(make_elastic(model, folder, text, out_folder(out), seed, settings))


@app.command()
def score(
    models: Annotated[list[str], Argument(metavar="MODEL...", help=ANY_MODEL)],
    lambada: TaskFile = None,
    piqa: TaskFile = None,
    arc_easy: TaskFile = None,
    wikitext: TaskFile = None,
    examples: Annotated[
        int | None, Option(metavar="N", min=1, help="Only the first N passages or questions.")
    ] = None,
    articles: Annotated[
        int | None, Option(metavar="N", min=1, help="Only the first N of WikiText.")
    ] = None,
    device: Annotated[str, Option(metavar="D")] = "auto",
    out: Out = None,
    as_json: Annotated[bool, Option("--json", help="One list of rows.")] = False,
) -> None:
    """Score language models on LAMBADA, PIQA, ARC-Easy and WikiText, as lm-eval does."""
    from .studies.recursive import commands

    files = {"lambada": lambada, "piqa": piqa, "arc_easy": arc_easy, "wikitext": wikitext}
    paths, limits = (
        {k: v for k, v in files.items() if v},
        {"examples": examples, "articles": articles},
    )
    echo(commands.score(models, out_folder(out), paths, limits, device, as_json))
