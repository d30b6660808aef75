"""The study in the report's first chapter."""

from ....report import Claim, Estimate, Sections, Summary, claim, number, plots
from . import figures, tables

LONGEST = 10_000


def summary(sections: Sections) -> Summary:
    controls = sections["controls"]
    every = tables.to_certify(sections["main"] + sections["large"]) + sections["machines"]
    worlds = tables.ours(controls).arms
    exact = {"ours": [w for w in worlds if tables.accuracy(controls.only(w), LONGEST).min == 1]}
    for layer, name in tables.LAYERS.items():
        exact[name] = tables.exact_worlds(controls, layer, LONGEST)
    bars = {name: (Estimate.of([len(own)]), figures.COLOURS[name]) for name, own in exact.items()}
    slower = tables.over_lstar(sections["machines"], "cpu_seconds", "cpu_seconds").median()
    return Summary(
        "Worlds: can a learned model be proved right?",
        claim(
            tables.all_certified(every) and bool(controls) and slower > 1,
            """**Yes,** on every finite problem that we tried. For state machines, a classical
            algorithm is far faster.""",
        ),
        plots.small_bars(bars, f"of {len(worlds)} problems, with no error", "{:.0f}".format),
        f"On inputs of {LONGEST:,} steps. Only ours has a proof.",
        "worlds_lengths",
        controls,
    )


def finding(sections: Sections) -> str:
    built_in = tables.to_certify(sections["main"] + sections["large"])
    machines, controls = sections["machines"], sections["controls"]
    every = built_in + machines + sections["other_machines"]
    longest = every.fact("cpu_seconds").max
    exact = tables.exact_worlds(controls, "lstm", LONGEST)
    slower = tables.over_lstar(machines, "cpu_seconds", "cpu_seconds").median()
    return claim(
        tables.all_certified(every) and bool(controls) and slower > 1,
        f"""**Yes, for all {len(every.arms)} here, in at most {number(longest, 0)} CPU-seconds
            each.** Each model has a proof that it is right on inputs of any length. With at least
            as much time, an LSTM makes no error at length {LONGEST:,} on {len(exact)} of
            {len(tables.ours(controls).arms)} worlds, and has no proof. The classical algorithm L*
            learns the state machines a median of {number(slower, 0)} times faster than ours.""",
    )


def claims(sections: Sections) -> list[Claim]:
    """It has no source paper. The overview that release 0.1.0 copied asks every study for these."""
    return []
