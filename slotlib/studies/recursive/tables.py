"""From stored tables to the headline figures, and the checks on a stage."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...lab.prose import label, number
from ...lab.results import Results
from ...lab.stats import Estimate
from ...lab.study import Check
from . import published

# With fewer steps, a run cannot be expected to have learned anything.
STEPS_TO_JUDGE = 10
COLUMNS = {
    "loss_before": ("held out", "before"),
    "loss": ("held out", "after"),
    "other_text_loss": ("other", "after"),
}


def scores(results: Results) -> pd.DataFrame:
    """Nats a token after the last loop, and the size in millions of parameters."""
    found = []
    for run in results.runs:
        rows = Results(results.study, [run]).table("metrics")
        losses = rows[rows["last"]].set_index(["text", "when"]).loss
        found.append(
            {"arm": run.arm, "seed": run.seed}
            | {name: losses[place] for name, place in COLUMNS.items()}
            | {"million_parameters": run.record["parameters"] / 1e6}
        )
    return pd.DataFrame(found)


def checks(results: Results) -> list[Check]:
    losses = results.table("metrics").loss
    found = [
        Check("every loss is finite", bool(np.isfinite(losses).all()), f"{len(losses)} values")
    ]
    # Training the early exits may cost the last one something.
    judged = results.where(
        lambda run: (
            run.settings["train_steps"] >= STEPS_TO_JUDGE and run.settings["exits"] == "none"
        )
    )
    if judged:
        rows = scores(judged)
        worse = sorted(set(rows.arm[rows.loss >= rows.loss_before]))
        measured = f"not in {', '.join(worse)}" if worse else "in every run"
        found.append(Check("training lowers the held-out loss", not worse, measured))
    return found


def loss(results: Results) -> Estimate:
    return Estimate.of(scores(results).get("loss", ()))


def by_arm(results: Results) -> pd.DataFrame:
    """Every seed's losses, beside the arm's size and its tokens."""
    rows = []
    for arm in results.arms:
        own = results.only(arm)
        row: dict[str, object] = {"arm": label(arm)}
        for name in COLUMNS:
            row[label(name)] = ", ".join(number(value, 2) for value in scores(own)[name])
        tokens = own.fact("windows_seen").mean * own.runs[0].settings["context"]
        sizes = {"parameters": "parameters", "without embeddings": "non_embedding_parameters"}
        rows.append(
            row | {k: int(own.fact(v).mean) for k, v in sizes.items()} | {"tokens": int(tokens)}
        )
    return pd.DataFrame(rows)


def orderings(sections: Mapping[str, Results]) -> pd.DataFrame:
    """An ordering holds, or is reversed, only if it does so on every seed that both arms have."""
    rows = []
    for section, better, worse, as_published in published.ORDERINGS:
        both = scores(sections[section].only(better, worse))
        gains = Estimate(())
        if len(both) and both.arm.nunique() == 2:
            paired = both.pivot(index="seed", columns="arm", values="loss").dropna()
            gains = Estimate.of(paired[worse] - paired[better])
        verdict = "holds" if gains.min > 0 else "reversed" if gains.max < 0 else "seeds disagree"
        rows.append(
            {"ordering": f"{label(better)} beats {label(worse)}", "published": as_published}
            | {"here": verdict if len(gains) else "not run"}
            | {"nats gained, by seed": ", ".join(number(gain, 3) for gain in gains.values)}
        )
    return pd.DataFrame(rows)
