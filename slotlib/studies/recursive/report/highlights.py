"""The study in the report's first and last chapters."""

import pandas as pd

from ....report import Results, Sections, Summary, claim, counted, label, number, percent
from . import general
from .claims import claims
from .tables import by_exit, figure_of, size_share

__all__ = ["claims", "loop_gains", "summary"]


def summary(sections: Sections) -> Summary:
    runs = sections["general"]
    source, fitted, pruned = map(runs.only, ("source", "fitted", "pruned"))
    behind = [general.above(fitted, pruned, task) for task in general.TEXTS]
    lost = [general.above_source(own, source, "lambada").mean for own in (fitted, pruned)]
    words = [percent(general.last_words(own), 0) for own in (fitted, pruned, source)]
    size = size_share(fitted, source, "non_embedding_parameters")
    return Summary(
        "Recursive: how cheaply can a pretrained model be folded into a loop?",
        claim(
            all(gap.mean > gap.margin for gap in behind),
            f"""**In minutes, but pruning to the same size does better.** Our fold keeps
            {percent(size, 0)} of the parameters in distilgpt2's layers, and is fitted to text that
            the model writes itself. Its loss on LAMBADA's text is then {number(lost[0], 2)} nats a
            token above the source's, over {counted(len(fitted.runs), "seed")}. A model with heads
            and neurons pruned, given the same text and training, is {number(lost[1], 2)} above.
            The fold gets {words[0]} of the passages' last words right, the pruned model
            {words[1]}, and the source {words[2]}.""",
        ),
        general.beside_source(runs, source),
        f"Six layers folded into three that run twice, beside three controls. {runs.source}",
        "recursive_general",
    )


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
