"""The study in the report's first chapter."""

from ....report import Claim, Sections, Summary, claim, number
from . import figures, tables

LONGEST = 10_000


def summary(sections: Sections) -> Summary:
    built_in = tables.to_certify(sections["main"] + sections["large"])
    machines, controls = sections["machines"], sections["controls"]
    every = built_in + machines
    longest = every.fact("cpu_seconds").max
    exact = tables.exact_worlds(controls, "lstm", LONGEST)
    slower = tables.over_lstar(machines, "cpu_seconds", "cpu_seconds").median()
    return Summary(
        "Worlds: can a model of any finite problem be learned, and proved right?",
        claim(
            tables.all_certified(every) and bool(controls) and slower > 1,
            f"""**Yes, for all {len(every.arms)} here, in at most {number(longest, 0)} CPU-seconds
            each.** Each model has a proof that it is right on inputs of any length. With at least
            as much time, an LSTM makes no error at length {LONGEST:,} on {len(exact)} of
            {len(tables.ours(controls).arms)} worlds, and has no proof. The classical algorithm L*
            learns the state machines a median of {number(slower, 0)} times faster than ours.""",
        ),
        figures.time_to_certify(every),
        f"The time until each model was certified. {every.source}",
        "worlds_certified",
    )


def claims(sections: Sections) -> list[Claim]:
    """It has no source paper. The overview that release 0.1.0 copied asks every study for these."""
    return []
