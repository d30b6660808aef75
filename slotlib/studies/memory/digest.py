"""The study in the report's first chapter."""

from ...lab.digest import Claim, Summary
from ...lab.prose import claim, each_seed, percent
from ...lab.results import Sections
from . import figures, published
from .tables import lead, lead_over_tasks, points, success


def finding(sections: Sections) -> str:
    trained, warm, none, copy = map(sections["main"].only, ("trained", "warm", "none", "copy"))
    even = lead_over_tasks(*map(sections["ablations"].only, ("budget_trained", "budget_none")))
    return claim(
        min(lead(trained, other).min for other in (none, warm, copy)) > 0 and even.low < 0,
        f"""**Yes, but its tokens would buy nearly as much in extra tries.** The agent wins
        {percent(success(trained), 0)} of its tasks with a trained curator,
        {percent(success(warm), 0)} with its warm start, {percent(success(copy), 0)} with a copy of
        the closest episode, and {percent(success(none), 0)} with no memory. At one total budget, on
        one seed, its lead over no memory falls to {even}.""",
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
        ("It needs the retrieved traces.", "main", "no_traces", "success"),
        ("It needs to see the task.", "ablations", "no_task", "ablations"),
    ]:
        pair = sections[section].only("trained"), sections[section].only(other)
        gain, over_tasks = lead(*pair), lead_over_tasks(*pair)
        ours, holds = f"{points(gain)} points (by seed: {each_seed(gain)})", gain.mean > gain.margin
        if len(gain) == 1:
            ours, holds = f"{over_tasks}, over the tasks of one seed", over_tasks.low > 0
        theirs = published.SUCCESS["trained"][1] - published.SUCCESS[other][1]
        quoted = f"by {theirs:.1f} points on ALFWorld"
        found.append(Claim(text, quoted, ours if gain else "", holds, f"memory_{evidence}"))
    return [*found, Claim("It helps in web shopping and tool use.", "on WebShop and tau2-bench")]
