"""The study in the report's first chapter."""

from ...lab.digest import Claim, Summary
from ...lab.prose import claim, percent
from ...lab.results import Sections
from . import figures, published
from .tables import interval_over_tasks, lead, points, success


def summary(sections: Sections) -> Summary:
    main, ablations = sections["main"], sections["ablations"]
    trained, none, copy = map(main.only, ("trained", "none", "copy"))
    plain, curated = (success(ablations.only(f"budget_{arm}")) for arm in ("none", "trained"))
    return Summary(
        "Memory: can a tiny curator learn what to tell an agent?",
        claim(
            lead(trained, none).min > 0,
            f"""**Yes.** The agent wins {percent(success(trained), 0)} of its tasks with a trained
            curator, {percent(success(copy), 0)} with a copy of the closest episode, and
            {percent(success(none), 0)} with no memory.""",
        )
        + claim(
            plain.mean > curated.mean,
            f" But one that spends those tokens on more tries wins {percent(plain, 0)}.",
            "",
        ),
        figures.success_bars(main),
        f"Putting things in their usual place, in a text game. {main.source}",
        "memory_success",
    )


def claims(sections: Sections) -> list[Claim]:
    found = []
    for text, section, other, evidence in [
        ("A trained curator beats no memory.", "main", "none", "success"),
        ("Training improves on a prompted curator.", "main", "prompted", "success"),
        ("It beats a trained library of skills.", "ablations", "skills_trained", "write_time"),
        ("It needs the retrieved traces.", "ablations", "no_traces", "ablations"),
        ("It needs to see the task.", "ablations", "no_task", "ablations"),
    ]:
        pair = sections[section].only("trained"), sections[section].only(other)
        gain, (low, high) = lead(*pair), interval_over_tasks(*pair)
        ours, holds = f"{points(gain)} points", gain.mean > gain.margin
        if len(gain) == 1:
            ours, holds = (
                f"{ours} on one seed, {100 * low:.0f} to {100 * high:.0f} over tasks",
                low > 0,
            )
        theirs = published.SUCCESS["trained"][1] - published.SUCCESS[other][1]
        quoted = f"by {theirs:.1f} points on ALFWorld"
        found.append(Claim(text, quoted, ours if gain else "", holds, f"memory_{evidence}"))
    return [*found, Claim("It helps in web shopping and tool use.", "on WebShop and tau2-bench")]
