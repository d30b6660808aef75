"""Picking scores out of stored tables, against plain pandas."""

import math

import pandas as pd
import pytest

import slotlib
from slotlib.report import by_arm, by_seed, first_value, measured, rows_where


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    sections = slotlib.load_results("elastic", tmp_path_factory.mktemp("nothing_local"))
    return sections["main"].only("baseline", "baseline_deep", "override", "late_conditioned")


def test_a_run_gives_the_mean_of_its_matching_rows(runs):
    rows = runs.table("metrics").query("loops == 1")
    assert measured(runs, "metrics", "loss", loops=1).values == tuple(rows.loss)
    one = runs.only(runs.arms[0])
    expected = one.table("metrics").groupby("seed").loss.mean().to_dict()
    assert by_seed(one, "metrics", "loss").to_dict() == pytest.approx(expected)


def test_what_was_not_run_is_empty_and_no_error(runs):
    rows = rows_where(runs, "routes", "loss", budget=2)
    assert (list(rows), len(rows)) == (["arm", "seed", "loss"], 0)
    assert not measured(runs.only(), "metrics", "loss", loops=1)
    assert math.isnan(first_value(pd.DataFrame(), "seconds", cache="flat"))


def test_a_table_by_arm_leaves_out_an_arm_with_nothing_to_show(runs):
    table = by_arm(runs, lambda own: {"runs": len(own.runs)} if own.only("baseline*") else {})
    assert table.to_numpy().tolist() == [["baseline", 3], ["baseline deep", 3]]
