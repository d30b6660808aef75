"""The study in the report's first and last chapters."""

from ...lab.digest import Claim, Summary, Trial, share
from ...lab.prose import claim, each_seed, label, percent
from ...lab.results import Results, Sections
from ...lab.stats import Estimate
from . import figures, published
from .tables import accuracy, chosen_rule, measured


def _frozen(results: Results) -> Estimate:
    return measured(results, "freeze", "endpoint", method="freeze", delay=0)


def _swapped(results: Results) -> Estimate:
    return measured(results, "swap", "exact", swapped=True, age=0)


def summary(sections: Sections) -> Summary:
    main = sections["main"]
    final, sampled, gated = map(main.only, ("final_only", "sampled_prefix", "hold_trained_gates"))
    held, updates = (chosen_rule(gated, "fixed delay", name) for name in ("endpoint", "updates"))
    shown = main.only(*published.TABLE) or sections.everything
    return Summary(
        "Mealy: does a looped transformer keep an answer, and can it stop working on it?",
        claim(
            accuracy(final, 2).max < 0.5 and accuracy(sampled, 2).min >= 0.95 and held.min >= 0.99,
            f"""**Only if it is trained to.** After twice the trained loops,
            {percent(accuracy(final, 2), 0)} of answers survive when only the last position is
            supervised, and {percent(accuracy(sampled, 2))} when a random one is. A short further
            training lets it skip {percent(1 - updates.mean, 0)} of its updates, with
            {percent(held)} right.""",
        ),
        figures.retention(shown),
        f"Following a state machine that is given in the context. {shown.source}",
        "mealy_retention",
    )


def claims(sections: Sections) -> list[Claim]:
    final, sampled = map(sections["main"].only, ("final_only", "sampled_prefix"))
    lost, kept, longer = accuracy(final, 2), accuracy(sampled, 2), accuracy(final, 2, 2)
    frozen, swapped, theirs = _frozen(sampled), _swapped(sampled), published.TABLE
    return [
        Claim(
            "Supervised at the last position alone, a model loses its answer under more loops.",
            f"{percent(theirs['final_only'][1])} right at twice the loops",
            share(lost), lost.max < 0.5, "mealy_retention",
        ),
        Claim(
            "Supervised at one random position, it keeps it.",
            percent(theirs["sampled_prefix"][1]), share(kept), kept.min >= 0.95, "mealy_retention",
        ),
        Claim(
            "Freezing each position as soon as it is solved breaks the run.",
            f"{percent(published.FREEZE['sampled_prefix'][0])} right",
            share(frozen) and f"{share(frozen)} (by seed: {each_seed(frozen)})",
            frozen.max < 0.7, "mealy_freeze",
        ),
        Claim(
            "A fresh state can be moved into another run.",
            f"{percent(published.AGED_SOURCE['sampled_prefix'][0], 0)} of suffixes exact",
            share(swapped), swapped.mean >= 0.9, "mealy_swap",
        ),
        Claim(
            "Given more loops, the model solves traces of twice the trained length.",
            f"{percent(theirs['final_only'][5])} right",
            share(longer), longer.mean >= 0.9, "mealy_extrapolation",
        ),
        Claim("Freezing breaks a larger block too.", "at width 512, with four layers"),
    ]  # fmt: skip


def trials(sections: Sections) -> list[Trial]:
    arms = sections["main"].only(*published.TABLE)
    arms += sections["controls"].only("mixed_sizes", "permutations", "window_1_waiting")
    found = [
        Trial(label(arm), accuracy(own), accuracy(own, 2), _frozen(own), _swapped(own))
        for arm, own in ((arm, arms.only(arm)) for arm in arms.arms)
    ]
    solved, frozen = (
        measured(sections["maze"], "maze", "solved", size=9, method=method, delay=0)
        for method in ("clean", "freeze")
    )
    return [*found, Trial("maze solver", solved, frozen=frozen)]
