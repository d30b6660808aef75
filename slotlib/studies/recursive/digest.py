"""The study in the report's first and last chapters."""

import math

import pandas as pd

from ...lab.digest import Claim, Summary
from ...lab.prose import claim, interval, label, number, percent
from ...lab.results import Results, Sections
from . import figures, published
from .tables import best_published_gap, by_exit, figure_of, gap, serving, size_share


def summary(sections: Sections) -> Summary:
    main = sections["main"]
    full, split = main.only("full"), main.only("split")
    theirs, size = best_published_gap(main), size_share(split, full, "non_embedding_parameters")
    shown = main.where(lambda run: run.settings["exits"] == "none")
    return Summary(
        "Recursive: how cheaply can a pretrained model be folded into a loop?",
        claim(
            gap(split, full).max < min(0.3, theirs),
            f"""**Very cheaply, if the fold first reads some text.** Our *split* start ends
            {number(gap(split, full).mean, 2)} nats above the full model, with {percent(size, 0)}
            of its layers' parameters. On the same few tokens, the better published recipe ends
            {number(theirs, 2)} above. But *split* gives each loop its own neurons, so it is
            nearer to pruning than to reuse.""",
        ),
        figures.loss_by_size(shown),
        f"Six layers folded into three that run twice. Lower is better. {shown.source}",
        "recursive_size",
    )


def claims(sections: Sections) -> list[Claim]:
    found, main = [], sections["main"]
    orderings = {row[1:3]: row[3] for row in published.ORDERINGS if row[0] == "main"}
    for text, better, worse in [
        ("A folded model beats a small one that is trained from scratch.", "stepwise", "scratch"),
        ("Adapters and distillation improve on a strict fold.", "relaxed_distilled", "stepwise"),
    ]:
        gain = gap(main.only(worse), main.only(better))
        ours = f"a gain of {interval(gain, 2)} nats" if len(gain) else ""
        theirs = f"accuracy {orderings[better, worse]}"
        found.append(Claim(text, theirs, ours, gain.min > 0, "recursive_size"))
    rows = serving(sections.benchmark("exits")[0], "arm")
    oracle = {"arm": "exits_strict", "rule": "oracle", "batching": "depthwise"}
    real, simulated = (
        figure_of(rows, name, deep_keys="copy", **oracle)
        for name in ("times static", "simulated times static")
    )
    ours = f"{number(simulated, 2)} times simulated, and {number(real, 2)} in one real pass"
    ours += ", for a strict fold whose second loop gains next to nothing"
    return [
        *found,
        Claim(
            "With oracle exits, depth-wise batching serves over twice the tokens.",
            f"{published.DEPTHWISE_SPEEDUP} times, simulated",
            "" if math.isnan(real) else ours, real >= 2, "recursive_serving",
        ),
        Claim("Long uptraining all but recovers the full model.", "58.4 against 58.6, at rank 512"),
    ]  # fmt: skip


def loop_gains(results: Results, threshold: float) -> pd.DataFrame:
    """What the second loop gains, and what it costs to stop the tokens that the gate lets go."""
    gated = results.table("exits").reindex(
        columns=["arm", "deep_keys", "threshold", "loss", "loops"]
    )
    gated = gated[(gated.deep_keys == "project") & (gated.threshold == threshold)]
    rows = []
    for arm, own in gated.groupby("arm", sort=False):
        exits = by_exit(results.only(arm))
        first, last = (figure_of(exits, f"loop {loop}, after") for loop in (1, 2))
        rows.append(
            {"model": label(arm), "nats that loop 2 gains": round(first - last, 2)}
            | {"tokens frozen": percent(2 - own.loops.mean(), 0)}
            | {"nats that this costs": round(own.loss.mean() - last, 2)}
        )
    return pd.DataFrame(rows)
