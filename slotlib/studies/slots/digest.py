"""The study in the report's first and last chapters."""

from ...lab.digest import Claim, Summary, Trial, share
from ...lab.prose import claim, percent
from ...lab.results import Results, Sections
from ...lab.stats import Estimate
from . import figures
from .original import LENGTHS, VARIANTS
from .tables import measured, wrong_entries

CLAIMS = {
    "pilot_oracle_init_neural_full_belief": "Given its slots, an MLP learns the step at p=11.",
    "main_oracle_init_neural_full_belief": "The same MLP collapses at p=31.",
    "main_learned_init_exact_final_query": "An MLP initializer holds back even exact arithmetic.",
}
PROBED = {
    "multilinear_p31": "multilinear, p=31",
    "multilinear": "multilinear",
    "oracle_mlp": "oracle + MLP",
    "sinkhorn_mlp": "Sinkhorn + MLP",
    "routed": "routed primitives",
    "gru": "GRU",
}


def _at(sections: Sections, arm: str) -> Results:
    """Only at the size that the original gave that stage."""
    stage = arm.partition("_")[0]
    modulus = {"pilot": 11, "main": 31}[stage]
    return sections[stage].only(arm).where(lambda run: run.settings["modulus"] == modulus)


def summary(sections: Sections) -> Summary:
    ours = _at(sections, "main_sinkhorn_init_multilinear_full_belief")
    mlp = _at(sections, "main_oracle_init_neural_full_belief")
    long, short = measured(ours, length=1000), measured(mlp, length=24)
    shown = (mlp + ours) or sections["main"] or sections.everything
    return Summary(
        "Slots: can a step of exact arithmetic be learned?",
        claim(
            long.min >= 0.999 and short.max < 0.5,
            f"""**Yes, if the step multiplies features.** Trained on short programs, it keeps
            {percent(long)} of its belief on the true states after 1,000 steps. The original's MLP,
            rerun here, keeps {percent(short)} after 24.""",
        )
        + claim(
            long.min >= 0.999 and wrong_entries(ours).max == 0,
            " Every seed of ours passes a check of each state and instruction.",
            "",
        ),
        figures.by_length(shown, with_long=True),
        f"Tracking two hidden registers through a program. {shown.source}",
        "long_programs",
    )


def claims(sections: Sections) -> list[Claim]:
    found = []
    for arm, text in CLAIMS.items():
        length = LENGTHS[VARIANTS[arm].modulus][-1]
        ours, theirs = measured(_at(sections, arm), length=length), VARIANTS[arm].belief_mass[-1]
        near = ours.could_give(theirs / 100) or abs(ours.mean - theirs / 100) < 0.05
        published = f"{theirs}% belief mass after {length} steps"
        found.append(Claim(text, published, share(ours), near, "results-beside-the-original"))
    return found


def after_idling(results: Results, table: str, steps: int) -> Estimate:
    """For each run, the belief mass under the worse kind of idle step. A swap follows the donor."""
    rows = results.table(table).reindex(columns=["seed", "idle_steps", "follows", "belief_mass"])
    rows = rows[(rows.idle_steps == steps) & (rows.follows != "receiver")]
    return Estimate.of(rows.groupby("seed").belief_mass.min())


def most_idle_steps(results: Results) -> int:
    return max((n for run in results.runs for n in run.settings.get("idle_steps", ())), default=0)


def trials(sections: Sections) -> list[Trial]:
    found, most = [], most_idle_steps(sections["probes"])
    for arm in sections["probes"].arms:
        own = sections["probes"].only(arm)
        fresh, kept = (after_idling(own, "idle", steps) for steps in (0, most))
        moved = after_idling(own, "swaps", most)
        found.append(Trial(PROBED.get(arm, arm), fresh, kept, transplanted=moved))
    return found
