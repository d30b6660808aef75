"""The study in the report's first and last chapters."""

from slotlib.report import (
    Estimate,
    Sections,
    Summary,
    Trial,
    claim,
    each_arm,
    label,
    measured,
    plots,
)
from slotlib.studies.mealy.checks import accuracy

from . import figures, published
from .claims import claims
from .floors import COMMONEST, floors
from .tables import score

__all__ = ["claims", "summary", "trials"]


def summary(sections: Sections) -> Summary:
    final, sampled = map(sections["long"].only, ("final_only", "sampled_prefix"))
    bars = {
        label(arm): (score(own, "A(H,2H)"), figures.COLOURS[arm])
        for arm, own in (("sampled_prefix", sampled), ("final_only", final))
    }
    bars[COMMONEST] = Estimate.of([floors(final)[COMMONEST]]), plots.GREY
    return Summary(
        "Mealy: does a looped model keep its answer?",
        claim(
            accuracy(final, 2).max < 0.5 and accuracy(sampled, 2).min >= 0.95,
            """**Only if trained to.** A transformer that repeats one block learns to follow a state
            machine, but can lose the answer if it goes on repeating.""",
        ),
        plots.small_bars(bars, "right after twice the trained loops"),
        "Final only is trained on the answer after the last input, and sampled prefix on that after "
        "a random one. The commonest answer is a guess that ignores the inputs.",
        "mealy_retention",
        final + sampled,
    )


def trials(sections: Sections) -> list[Trial]:
    arms = sections["main"].only(*published.TABLE)
    arms += sections["controls"].only("mixed_sizes", "permutations")
    found = []
    for arm, own in each_arm(arms).items():
        frozen = measured(own, "freeze", "endpoint", method="freeze", delay=0)
        swapped = measured(own, "swap", "exact", swapped=True, age=0)
        found.append(Trial(label(arm), accuracy(own), accuracy(own, 2), frozen, swapped))
    solved, frozen = (
        measured(sections["maze"], "maze", "solved", size=9, method=method, delay=0)
        for method in ("clean", "freeze")
    )
    return [*found, Trial("maze solver", solved, frozen=frozen)]
