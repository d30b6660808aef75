"""Every published claim, with the source's own comparison made on our seeds."""

from typing import Any

import pandas as pd

from slotlib.report import (
    Claim,
    Estimate,
    Results,
    Sections,
    by_seed,
    difference,
    each_seed,
    label,
    number,
    percent,
    rows_where,
    share,
)
from slotlib.studies.mealy.checks import trained_length

from . import published
from .floors import floors, in_words
from .tables import budgets_and_baselines, last_arrival, rescue_shares, score

# A published score is reached within `TOLERANCE` of it. A lead under `SMALLEST` is no lead.
TOLERANCE, SMALLEST = 0.1, 0.05
FINAL, EVERY, SAMPLED, MATCHED = published.TABLE


def _shares(*scores: pd.Series) -> str:
    return ", ".join(share(Estimate.of(each)) for each in scores)


def _percents(*values: float) -> str:
    return ", ".join(percent(value, 1) for value in values)


def _seeds(scores: pd.Series) -> str:
    return f"{each_seed(Estimate.of(scores))} percent by seed"


def _reaches(
    text: str, evidence: str, *scores: tuple[pd.Series, float], unit: str = "", note: str = ""
) -> Claim:
    """Each of our scores comes with the published one."""
    gaps = [Estimate.of(ours - (theirs - TOLERANCE)) for ours, theirs in scores]
    ours, theirs = zip(*scores, strict=True)
    here = _shares(*ours) + note
    return Claim.compared(text, _percents(*theirs) + unit, here, f"mealy_{evidence}", gaps)


def _beats(
    text: str,
    evidence: str,
    *pairs: tuple[tuple[pd.Series, float], tuple[pd.Series, float]],
    unit: str = "",
    note: str = "",
) -> Claim:
    """In each pair the first should be the higher. Each side is ours, then the published one."""

    def against(sides: list[tuple[str, str]]) -> str:
        first, second = (", ".join(dict.fromkeys(side)) for side in zip(*sides, strict=True))
        return f"{first} against {second}"

    theirs = against([(_percents(high[1]), _percents(low[1])) for high, low in pairs])
    ours = against([(_shares(high[0]), _shares(low[0])) for high, low in pairs])
    gaps = [difference(high[0], low[0]) for high, low in pairs]
    return Claim.compared(text, theirs + unit, ours + note, f"mealy_{evidence}", gaps, SMALLEST)


def _objectives(long: Results) -> list[Claim]:
    def at(arm: str, measure: str) -> tuple[pd.Series, float]:
        return score(long.only(arm), measure), published.score(arm, measure)

    others = (EVERY, SAMPLED, MATCHED)
    named, twice = ", ".join(map(label, others)), " at twice the loops"
    floor = f"; {in_words(floors(long.only(FINAL), 2))}"
    return [
        _reaches(
            "Each of the four objectives learns to follow a new machine.", "retention",
            *(at(arm, "A(H,H)") for arm in published.TABLE),
        ),
        _beats(
            "Supervised at the last position alone, a model loses its answer under more loops.",
            "retention", (at(FINAL, "A(H,H)"), at(FINAL, "A(H,2H)")), unit=twice,
        ),
        _beats(
            "Supervised at every position, or at a random one, it keeps its answer better.",
            "retention", *((at(arm, "A(H,2H)"), at(FINAL, "A(H,2H)")) for arm in (EVERY, SAMPLED)),
            unit=twice,
        ),
        _beats(
            "One random position is better for that than every position.", "retention",
            (at(SAMPLED, "A(H,3H)"), at(EVERY, "A(H,3H)")), unit=" at three times the loops",
        ),
        _beats(
            "Varying the exit loop (matched exit) keeps the last answer too.", "retention",
            (at(MATCHED, "A(H,2H)"), at(FINAL, "A(H,2H)")), unit=twice,
        ),
        _beats(
            "Final only and matched exit keep the earlier answers less well than sampled prefix.",
            "retention",
            *((at(SAMPLED, "T(H,2H)"), at(arm, "T(H,2H)")) for arm in (FINAL, MATCHED)),
            unit=f" of whole traces{twice}",
        ),
        _reaches(
            "Given more loops, the models solve most traces of twice the trained length.",
            "extrapolation", *(at(arm, "A(2H,2H)") for arm in published.TABLE),
            unit=f" for {label(FINAL)}, {named}", note=floor,
        ),
        _beats(
            "Final only does best on those longer traces.", "extrapolation",
            *((at(FINAL, "A(2H,2H)"), at(arm, "A(2H,2H)")) for arm in others),
        ),
        _reaches(
            "The other three keep most of those answers through three times the loops.",
            "extrapolation", *(at(arm, "A(2H,6H)") for arm in others),
            unit=f" for {named}", note=floor,
        ),
    ]  # fmt: skip


def _budgets(budgets: Results) -> list[Claim]:
    h, exact = trained_length(budgets), budgets.only(FINAL)
    jitter, slack = (score(budgets.only(arm), "A(H,2H)") for arm in ("jitter_8", "slack_4"))
    curves = rows_where(budgets.only("progressive"), "metrics", "endpoint", length=h)
    best = curves.groupby("seed").endpoint.max()
    double, unfinished = budgets.only("double"), published.DOUBLE_AT_H
    late, prompt = (last_arrival(own).loc[lambda tau: tau > 0] for own in (double, exact))
    early, arrivals = score(double, "A(H,H)"), ", ".join(number(tau, 0) for tau in late)
    if len(late) < len(early):
        arrivals += f" (in {len(early) - len(late)} of {len(early)} seeds it never gets to 99%)"
    return [
        _beats(
            "A jittered exit keeps the answer better than a fixed slack of 4 loops.", "budgets",
            ((jitter, published.KEPT["jitter_8"]), (slack, published.KEPT["slack_4"])),
            unit=" at twice the loops", note=f", at H={h}",
        ),
        Claim.compared(
            "Progressive training, which cuts the gradient, fails on most seeds.",
            published.BUDGETS["progressive"], f"{_seeds(best)} at the best loop, at H={h}",
            "mealy_budgets", [Estimate.of(published.PROGRESSIVE_MEAN_AT_MOST - best)],
        ),
        Claim.compared(
            "Trained with twice the loops, a model computes more slowly.",
            f"position k arrives at loop 2k - 1, and {percent(unfinished)} are right at loop H",
            f"position {h} arrives at loop {arrivals}, and {_seeds(early)} are right at loop {h}",
            "mealy_pace",
            [difference(late / max(h, 1), prompt / max(h, 1)),
             difference(score(exact, "A(H,H)"), early)],
            SMALLEST,
        ),
    ]  # fmt: skip


def _freezing(main: Results) -> list[Claim]:
    def frozen(arm: str, delay: int) -> tuple[pd.Series, float]:
        ours = by_seed(main.only(arm), "freeze", "endpoint", method="freeze", delay=delay)
        return ours, published.FREEZE[arm][delay]

    def cached(arm: str) -> tuple[pd.Series, float]:
        ours = by_seed(main.only(arm), "freeze", "endpoint", method="cache")
        return ours, published.score(arm, "A(H,H)")

    both = " for sampled prefix and matched exit"
    whole = by_seed(main.only(SAMPLED), "freeze", "whole", method="cache")
    return [
        _reaches(
            "Storing each answer as soon as it is solved keeps them all.", "freeze", (whole, 1.0),
            unit=" for sampled prefix",
        ),
        _beats(
            "Freezing each position at that moment breaks the run.", "freeze",
            *((cached(arm), frozen(arm, 0)) for arm in published.FREEZE), unit=both,
            note=f"; frozen, sampled prefix has {_seeds(frozen(SAMPLED, 0)[0])}",
        ),
        _reaches(
            "Freezing it four loops later does no harm.", "freeze",
            *(frozen(arm, 4) for arm in published.FREEZE), unit=both,
        ),
        _beats(
            "Sampled prefix can be frozen sooner than matched exit.", "freeze",
            (frozen(SAMPLED, 1), frozen(MATCHED, 1)), unit=" one loop later",
        ),
        Claim("Freezing breaks a larger block too.", "at width 512, with four layers"),
    ]  # fmt: skip


def _reuse(main: Results) -> list[Claim]:
    def swapped(arm: str, age: int) -> tuple[pd.Series, float]:
        ours = by_seed(main.only(arm), "swap", "exact", swapped=True, age=age)
        return ours, published.AGED_SOURCE[arm][age]

    def match(condition: str) -> tuple[pd.Series, float]:
        ours = by_seed(main.only(EVERY), "receiver", "match", condition=condition)
        return ours, published.RECEIVER[condition]

    def rescued(reset: str) -> tuple[pd.Series, float]:
        return rescue_shares(main.only(FINAL), reset), published.RESCUED[reset]

    unswapped = by_seed(main.only(SAMPLED), "swap", "exact", swapped=False)
    return [
        _reaches(
            "A fresh state can be moved into another run.", "swap", swapped(SAMPLED, 0),
            unit=" of suffixes exact", note=f", and {_shares(unswapped)} with no swap",
        ),
        _beats(
            "A swap that comes later is not followed.", "swap",
            *((swapped(EVERY, 0), swapped(EVERY, age)) for age in (1, 2, 4)),
            unit=" after 1, 2 and 4 loops",
        ),
        _beats(
            "Even a fresh state is ignored once the next position has moved on.", "receiver",
            (match("early fresh"), match("late fresh")),
        ),
        _beats(
            "Resetting that position makes it follow a fresh state again, but not an aged one.",
            "receiver",
            *((match("fresh + reset"), match(other)) for other in ("reset alone", "aged + reset")),
            unit=" for a reset alone and with an aged state",
        ),
        _reaches(
            "Resetting the last two positions undoes the first error.", "first_error",
            rescued("both"),
        ),
        _beats(
            "Of those two, the earlier one rescues more.", "first_error",
            (rescued("H-1"), rescued("H")),
        ),
    ]  # fmt: skip


def _mazes(mazes: Results) -> list[Claim]:
    def solved(**wanted: Any) -> pd.Series:
        return by_seed(mazes, "maze", "solved", size=9, **wanted)

    frozen = {d: (solved(method="freeze", delay=d), published.FROZEN_MAZES[d]) for d in (0, 4)}
    unit = " of 9×9 mazes"
    return [
        _beats(
            "Freezing each pixel on arrival breaks a maze solver.", "maze",
            ((solved(method="clean"), 1.0), frozen[0]), unit=unit,
        ),
        _reaches("Frozen four iterations later, it solves them all.", "maze", frozen[4], unit=unit),
    ]  # fmt: skip


def claims(sections: Sections) -> list[Claim]:
    main = sections["main"]
    objectives = _objectives(sections["long"])
    budgets = _budgets(budgets_and_baselines(sections))
    return objectives + budgets + _freezing(main) + _reuse(main) + _mazes(sections["maze"])
