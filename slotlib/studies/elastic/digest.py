"""The study in the report's first and last chapters."""

from ...lab.digest import Claim, Summary, Trial
from ...lab.prose import claim, interval, label, number, percent
from ...lab.results import Results, Sections
from ...lab.stats import Estimate
from . import figures, published
from .tables import gap, losses, scores, stopped_within

MOST_MEAN_LOOPS = 2.5


def _trained_loops(results: Results) -> int:
    return results.runs[0].settings["loops"] if results else 4


def _accuracy(results: Results, loops: int) -> Estimate:
    return Estimate.of(scores(results).query(f"loops == {loops}").accuracy)


def summary(sections: Sections) -> Summary:
    main, hops = sections["main"], sections["hops"]
    looking, longer = hops.only("override"), hops.only("baseline_longer")
    most = _trained_loops(looking)
    first, last = _accuracy(looking, 1), _accuracy(looking, most)
    kept, spent = stopped_within(looking, MOST_MEAN_LOOPS)
    behind = gap(main.only("override"), main.only("baseline"), most, 1)
    return Summary(
        "Elastic: can one language model run any number of loops?",
        claim(
            last.min > first.max + 0.2 and behind.min > 0,
            f"""**Yes, but at our size it pays only where depth is needed.** One model answers
            {percent(first, 0)} of chained lookups at one loop and {percent(last, 0)} at {most}.
            Tokens that stop by themselves keep {percent(kept, 0)} of the gain in loss at
            {number(spent.mean)} loops. On text, it stays behind a model that never loops.""",
        ),
        figures.accuracy_by_hops(looking, longer, most),
        f"Looking up a name through a chain of links. {(looking + longer).source}",
        "elastic_hops",
    )


def claims(sections: Sections) -> list[Claim]:
    found, main = [], sections["main"]
    for text, arm, deep in [
        ("Mixing depths in training removes the one-loop tax.", "override", False),
        ("With its loops, that model beats one that never loops.", "override", True),
        ("So does one that mixes late, with conditioning.", "late_conditioned", True),
    ]:
        own = main.only(arm)
        ours = gap(own, main.only("baseline"), _trained_loops(own) if deep else 1, 1)
        theirs = (published.LOSSES[arm][deep] or 0) - published.LOSSES["baseline"][0]
        holds = ours.mean + ours.margin < 0 if deep else ours.mean <= ours.margin
        measured = interval(ours, 3) if len(ours) else ""
        change = f"{theirs:.3f} nats above the baseline"
        found.append(Claim(text, change, measured, holds, "elastic_loops"))
    return [*found, Claim("It carries over to hybrid models.", "at 4 and 30 billion parameters")]


def trials(sections: Sections) -> list[Trial]:
    """The models that learned lookup."""
    hops = sections["hops"].where(lambda run: run.settings["loops"] > 1)
    found = []
    for arm in hops.arms:
        most = _trained_loops(own := hops.only(arm))
        stopped = stopped_within(own, MOST_MEAN_LOOPS)[0]
        if len(losses(own, 2 * most)):
            found.append(Trial(label(arm), _accuracy(own, most), _accuracy(own, 2 * most), stopped))
    return found
