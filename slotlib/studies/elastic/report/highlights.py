"""The study in the report's first and last chapters."""

from ....report import Sections, Summary, Trial, claim, each_seed, label, number, percent, plots
from . import figures
from .claims import claims
from .tables import accuracy, gap, losses, stopped_within, time_saved, trained_loops

__all__ = ["claims", "finding", "summary", "trials"]
MOST_MEAN_LOOPS = 2.5


def _helps_lookups_only(sections: Sections) -> bool:
    main, looking = sections["main"], sections["hops"].only("override")
    most = trained_loops(looking)
    behind = gap(main.only("override"), main.only("baseline"), most, 1)
    helps = accuracy(looking, most).min > accuracy(looking, 1).max + 0.2
    return helps and behind.min > 0 and bool(sections["hops"].only("baseline_deep"))


def summary(sections: Sections) -> Summary:
    looking, deep = map(sections["hops"].only, ("override", "baseline_deep"))
    most = trained_loops(looking)
    bars = {
        "one loop": (accuracy(looking, 1), figures.shade(1, most)),
        f"{most} loops": (accuracy(looking, most), figures.shade(most, most)),
        "baseline deep": (accuracy(deep, 1), figures.COLOURS["baseline_deep"]),
    }
    return Summary(
        "Elastic: can one model vary its loops?",
        claim(
            _helps_lookups_only(sections),
            """**Yes, but** at our size more loops help only on a task built to need depth, and not
            on text.""",
        ),
        plots.small_bars(bars, "chained lookups right"),
        "The baseline has as many layers, and shares none.",
        "elastic_hops",
        looking + deep,
    )


def finding(sections: Sections) -> str:
    hops = sections["hops"]
    looking, deep = hops.only("override"), hops.only("baseline_deep")
    most = trained_loops(looking)
    first, last = accuracy(looking, 1), accuracy(looking, most)
    kept, spent = stopped_within(looking, MOST_MEAN_LOOPS)
    saved = time_saved(sections.benchmark("stopping")[0], "hops", MOST_MEAN_LOOPS)
    tax = gap(sections["main"].only("override"), sections["main"].only("baseline"), 1)
    size = deep.fact("parameters").mean / looking.fact("parameters").mean
    stopping = f"""Tokens that stop by themselves keep {percent(kept, 0)} of the gain in loss at
    {number(spent.mean)} loops, but save from {percent(saved.min, 0)} to {percent(saved.max, 0)} of
    the time."""
    return claim(
        _helps_lookups_only(sections),
        f"""**Yes, but at our size the loops help only on a task built to need depth.** One model
        answers {percent(first, 0)} of chained lookups at one loop and {percent(last, 0)} at {most}
        (by seed: {each_seed(last)}). A plain model of that depth, with {number(size)} times the
        parameters, answers {percent(accuracy(deep, 1))}.
        {claim(len(kept) > 0 and saved.max < 0.15, stopping, "")} On text, the looped model stays
        behind one that never loops, and its one-loop tax is {number(tax.mean, 3)} nats a token.""",
    )


def trials(sections: Sections) -> list[Trial]:
    """The models that learned lookup."""
    hops = sections["hops"].where(lambda run: run.settings["loops"] > 1)
    found = []
    for arm in hops.arms:
        most = trained_loops(own := hops.only(arm))
        stopped = stopped_within(own, MOST_MEAN_LOOPS)[0]
        if len(losses(own, 2 * most)):
            found.append(Trial(label(arm), accuracy(own, most), accuracy(own, 2 * most), stopped))
    return found
