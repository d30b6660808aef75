"""A run's headline scores, and the checks that a stage must pass."""

import math

import pandas as pd

from ...lab import Check, Results, finite_check, learning_check

# With fewer steps, a run cannot be expected to have learned anything.
STEPS_TO_JUDGE = 50


def scores(results: Results) -> pd.DataFrame:
    return results.table("metrics").reindex(columns=["arm", "seed", "loops", "loss", "accuracy"])


def checks(results: Results) -> list[Check]:
    found = [finite_check(scores(results).loss)]
    judged = results.where(lambda run: run.record["steps"] >= STEPS_TO_JUDGE)
    guessing = set()
    for run in judged.runs:
        s = results.study.settings.parse(run.settings, stored=True)
        words = run.record["vocabulary"] if s.model else s.shape.vocabulary
        if scores(Results(results.study, [run])).loss.min() >= math.log(words):
            guessing.add(run.arm)
    return found + learning_check("the loss is below that of an even guess", judged, guessing)
