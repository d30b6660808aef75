"""The study in the report's first chapter."""

from ....report import Claim, Results, Sections, Summary, claim, each_seed, percent, plots
from . import figures, published
from .ablations import Arms
from .tables import lead, lead_by_seed, points, seeds_that_shared_draws, success


def ties_with_copying(main: Results) -> bool:
    """And beats both no memory and the untrained curator."""
    trained = main.only("trained")
    *gains, rest = (lead(trained, main.only(arm)) for arm in ("none", "prompted", "copy"))
    return all(gain.mean > gain.margin for gain in gains) and abs(rest.mean) < rest.margin


def finding(sections: Sections) -> str:
    trained, warm, none, copy = map(sections["main"].only, ("trained", "warm", "none", "copy"))
    ahead = Arms(sections["ablations"]).ahead
    capped, unseen = ahead("budget_trained", "budget_none"), ahead("unseen_trained", "unseen_copy")
    leads = [lead(trained, other) for other in (none, warm, copy)]
    return claim(
        ties_with_copying(sections["main"]),
        f"""**It learns to help, but not clearly more than plain copying does.** The agent wins
        {percent(success(trained), 0)} of its tasks with a trained curator,
        {percent(success(copy), 0)} with a copy of the closest episode, and
        {percent(success(none), 0)} with no memory. The curator's lead over copying is
        {points(leads[2])} points, and reinforcement learning adds {points(leads[1])} to its
        supervised start."""
        + claim(unseen.is_tie, " On new objects, on one seed, it also ties with copying.", "")
        + claim(
            capped.is_tie and capped.mean < leads[0].mean,
            f""" With one cap on tokens for all, on one seed, its lead over no memory falls to
            {capped}.""",
            "",
        ),
    )


def summary(sections: Sections) -> Summary:
    names = {"trained": "trained", "copy": "copy", "none": "no memory"}
    trained, copy, none = map(sections["main"].only, names)
    bars = {
        name: (success(sections["main"].only(arm)), figures.colour_of(arm))
        for arm, name in names.items()
    }
    return Summary(
        "Memory: can a tiny model learn to brief an agent?",
        claim(
            ties_with_copying(sections["main"]),
            "**Yes, but** not clearly better than by copying the closest stored episode.",
        ),
        plots.small_bars(bars, "tasks won"),
        "Putting things in their usual place, in a text game.",
        "memory_success",
        trained + copy + none,
    )


def _quoted(first: str, second: str) -> str:
    ahead = published.SUCCESS[first][1] - published.SUCCESS[second][1]
    return f"by {ahead:.1f} points on ALFWorld"


def _main_claims(sections: Sections) -> list[Claim]:
    main, evidence = sections["main"], "memory_success"
    trained, warm, none, prompted = map(main.only, ("trained", "warm", "none", "prompted"))
    gain, warming = lead_by_seed(trained, none), lead_by_seed(warm, none)
    # Nothing is trained here, so task orders are the repeats, as they are in the source.
    untrained = lead(prompted, none)
    taught, reinforced, unaided = (
        lead_by_seed(trained, other) for other in (prompted, warm, main.only("no_traces"))
    )
    shared = claim(
        seeds_that_shared_draws(trained) > 0,
        ". The seeds shared their random numbers when sampling briefings",
        "",
    )
    return [
        Claim(
            "A trained curator beats no memory.",
            _quoted("trained", "none"),
            claim(
                bool(gain and warming),
                f"by {points(gain)} points in a tidying game, of which a supervised warm start "
                f"gives {points(warming)}{shared}",
                "",
            ),
            evidence=evidence,
            gaps=[gain],
        ),
        Claim(
            "A curator that is only prompted beats no memory.",
            _quoted("prompted", "none"),
            claim(bool(untrained), f"by {points(untrained)} points, over task orders", ""),
            evidence=evidence,
            gaps=[untrained],
        ),
        Claim(
            "Reinforcement learning (GRPO) improves on the prompted curator.",
            _quoted("trained", "prompted"),
            claim(
                bool(taught and warming),
                "GRPO was never run on the prompted curator. A warm start and GRPO together gain "
                f"{points(taught)} points, and GRPO's part is {points(reinforced)}",
                "",
            ),
            evidence=evidence,
        ),
        Claim(
            "The trained curator needs the retrieved traces.",
            _quoted("trained", "no_traces"),
            claim(
                bool(unaided),
                "no curator was trained without them. Withholding them afterwards costs its seeds "
                f"{each_seed(unaided)} points",
                "",
            ),
            evidence=evidence,
        ),
    ]


def _ablation_claims(sections: Sections) -> list[Claim]:
    results = sections["ablations"]

    def nearby(first: str, second: str, words: str) -> str:
        ahead = Arms(results).ahead(first, second)
        ran = bool(results.only(first) and results.only(second))
        return claim(ran, f"{words} {ahead}, over the tasks of one seed", "")

    notes = min("strategies", "procedures", key=lambda arm: Arms(results).ahead("trained", arm))
    return [
        Claim(
            "The trained curator needs to see the task.",
            _quoted("trained", "no_task"),
            nearby("trained", "no_task", "no curator was trained without it. Withholding it costs"),
            evidence="memory_ablations",
        ),
        Claim(
            "The trained curator beats a trained library of skills (SkillOS).",
            _quoted("trained", "skills_trained"),
            nearby(
                "trained",
                "skills_trained",
                "our skills are not trained on a stream of later tasks. The curator leads them by",
            ),
            evidence="memory_write_time",
        ),
        Claim(
            "A trained library of skills beats no memory.",
            _quoted("skills_trained", "none"),
            nearby("skills_trained", "none", "our simpler training of skills gains"),
            evidence="memory_write_time",
        ),
        Claim(
            "The trained curator beats notes written beforehand (ReasoningBank, MemP).",
            published.UNQUOTED,
            nearby("trained", notes, "it leads the better of our two versions by"),
            evidence="memory_write_time",
            gaps=[
                lead_by_seed(results.only("trained"), results.only(arm))
                for arm in ("strategies", "procedures")
            ],
        ),
        Claim(
            "Whole traces serve the curator better than summaries of them.",
            published.UNQUOTED,
            nearby(
                "summaries",
                "trained",
                "no curator was trained on summaries. Switching to them after training gains",
            ),
            evidence="memory_ablations",
        ),
    ]


def claims(sections: Sections) -> list[Claim]:
    shopping = [published.SUCCESS[arm][2] for arm in ("trained", "none")]
    elsewhere = [
        ("A trained curator helps in web shopping.", shopping, "WebShop"),
        ("A large prompted curator helps in tool use.", published.TAU2, "tau2-bench"),
    ]
    return [
        *_main_claims(sections),
        *_ablation_claims(sections),
        *(
            Claim(text, f"{helped}% against {alone}% with no memory, on {benchmark}")
            for text, (helped, alone), benchmark in elsewhere
        ),
    ]
