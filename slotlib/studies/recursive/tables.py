"""From stored tables to the headline figures, and the checks on a stage."""

import numpy as np
import pandas as pd

from ...lab.results import Results
from ...lab.study import Check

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
