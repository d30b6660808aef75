"""The study in the report's first chapter."""

from slotlib.report import Results, Sections, Summary, aside, claim, percent, plots

from . import abstaining, figures, households
from .claims import claims
from .tables import lead, lead_by_house, name_of, points, success

__all__ = ["claims", "finding", "summary", "ties_with_copying"]


def ties_with_copying(main: Results) -> bool:
    """And beats both no memory and the untrained curator."""
    trained = main.only("trained")
    *gains, rest = (lead(trained, main.only(arm)) for arm in ("none", "prompted", "copy"))
    return all(map(households.is_clear, gains)) and abs(rest.mean) < rest.margin


def finding(sections: Sections) -> str:
    homes, fresh, tidying = (sections[name] for name in ("households", "abstaining", "main"))
    rule, copy = households.best_rule(homes), abstaining.best_copy(fresh)
    ahead = lead_by_house(fresh.only("abstaining"), fresh.only(copy))
    beside = "beats" if households.beats_the_rules(homes) else "does not clearly beat"

    def won(arm: str, results: Results = homes) -> str:
        return percent(success(results.only(arm)), 0)

    return (
        claim(
            households.learns(homes),
            f"""**It learns to use its memory.** The agent must put things where they belong, which
            only past episodes can tell it. With a curator that is trained as in the source, by
            reinforcement learning, it wins {won("trained")} of tasks, and with no memory
            {won("none")}. But that {beside} a fixed rule, *{name_of(rule)}* the closest episode,
            which wins {won(rule)}.""",
        )
        + aside(
            households.needs_its_traces(homes),
            f" With another task's episodes the curator falls to {won('wrong_traces')}.",
        )
        + aside(
            ties_with_copying(tidying),
            f""" In a second test, the *tidying game*, places never change. There it ties with
            copying: {won("trained", tidying)} against {won("copy", tidying)}.""",
        )
        + aside(
            abstaining.beats_copying(fresh),
            f"""\n\n**Taught to imitate past wins, and to say nothing when its episodes do not tell,
            it beats copying,** even if that may say nothing too. In {len(ahead)} fresh, shorter
            tests it wins {won("abstaining", fresh)} against {won(copy, fresh)}, a lead of
            {points(ahead)} percentage points. If the same imitation always names a place, it wins
            {won("guessing", fresh)}. *Told the rule*, a script that
            knows that a thing's owner decides its place, wins {won("told_the_rule", fresh)}
            with no curator.""",
        )
    )


def summary(sections: Sections) -> Summary:
    fresh = sections["abstaining"]
    arms = ("abstaining", "guessing", abstaining.best_copy(fresh), "told_the_rule", "none")
    bars = {name_of(a): (abstaining.by_house(fresh.only(a)), figures.colour_of(a)) for a in arms}
    return Summary(
        "Memory: can a tiny model learn to brief an agent?",
        claim(
            abstaining.beats_copying(fresh),
            """**Yes.** It turns an agent's past attempts into advice. Taught to imitate wins, and
            to abstain, it beats copying the most similar attempt.""",
        ),
        plots.small_bars(bars, "tasks won", dots=["one house"]),
        "The agent puts things in their owners' places. A dot is a house. To abstain is to say "
        "nothing when unsure: selective copying does, and guessing does not. Told the rule is a "
        "script that goes by the owner.",
        "memory_abstaining",
        fresh.only(*arms),
    )
