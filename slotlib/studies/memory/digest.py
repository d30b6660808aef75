"""The study in the report's first chapter."""

from ...lab.digest import Claim, Summary
from ...lab.prose import claim, percent
from ...lab.results import Sections
from . import figures, published
from .tables import lead, lead_over_tasks, points, success


def finding(sections: Sections) -> str:
    trained, none, copy = map(sections["main"].only, ("trained", "none", "copy"))
    own = sections["ablations"].only
    bare = lead_over_tasks(own("trained"), own("no_traces"))
    even = lead_over_tasks(own("budget_trained"), own("budget_none"))
    return claim(
        lead(trained, none).min > 0 and bare.low < 0 and even.low < 0,
        f"""**Yes, but largely by heart.** The agent wins {percent(success(trained), 0)} of its tasks
        with a trained curator, {percent(success(copy), 0)} with a copy of the closest episode, and
        {percent(success(none), 0)} with no memory. On objects that it knows, the curator does as
        well with no traces. With equal tokens for both, its lead over no memory is {even}.""",
    )


def summary(sections: Sections) -> Summary:
    return Summary(
        "Memory: can a tiny curator learn what to tell an agent?",
        finding(sections),
        figures.success_bars(sections["main"]),
        f"Putting things in their usual place, in a text game. {sections['main'].source}",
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
        gain, over_tasks = lead(*pair), lead_over_tasks(*pair)
        ours, holds = f"{points(gain)} points", gain.mean > gain.margin
        if len(gain) == 1:
            ours, holds = f"{over_tasks}, over the tasks of one seed", over_tasks.low > 0
        theirs = published.SUCCESS["trained"][1] - published.SUCCESS[other][1]
        quoted = f"by {theirs:.1f} points on ALFWorld"
        found.append(Claim(text, quoted, ours if gain else "", holds, f"memory_{evidence}"))
    return [*found, Claim("It helps in web shopping and tool use.", "on WebShop and tau2-bench")]
