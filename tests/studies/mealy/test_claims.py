"""The scoreboard's rows, and the floors that stand beside the scores."""

import math

import pandas as pd
import pytest
from helpers import ROOT
from slotlib.chapters.mealy import claims, figures, floors, tables

import slotlib
from slotlib.lab.results.stored import Results, StoredRun
from slotlib.report import plots
from slotlib.report.scoreboard import NOT_REPRODUCED, NOT_TESTED, REPRODUCED, UNCLEAR


@pytest.fixture
def sections(tmp_path):
    return slotlib.load_results("mealy", tmp_path)


def verdict(sections, words):
    (row,) = (claim for claim in claims.claims(sections) if words in claim.text)
    return row.verdict


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("loses its answer", REPRODUCED),
        ("jittered exit", UNCLEAR),
        ("Progressive training", NOT_REPRODUCED),
        ("four iterations later", NOT_REPRODUCED),
        ("twice the trained length", UNCLEAR),
        ("larger block", NOT_TESTED),
    ],
)
def test_the_verdicts_on_the_published_runs(sections, words, expected):
    assert verdict(sections, words) == expected


def test_one_seed_settles_nothing_and_no_run_tests_nothing(sections):
    for name, results in sections.items():
        sections[name] = results.where(lambda run: run.seed == 0)
    assert {claim.verdict for claim in claims.claims(sections)} == {UNCLEAR, NOT_TESTED}
    sections.clear()
    assert {(claim.verdict, claim.ours) for claim in claims.claims(sections)} == {(NOT_TESTED, "")}


def test_a_comparison_needs_both_of_its_arms(sections):
    sections["budgets_32"] = sections["budgets_32"].only("jitter_8")
    assert verdict(sections, "jittered exit") == NOT_TESTED


def test_budgets_are_judged_at_the_sources_length(sections):
    assert {run.settings["length"] for run in tables.budgets_and_baselines(sections).runs} == {32}


def test_an_arm_of_two_sections_does_not_count_its_seeds_twice(sections):
    both = sections["main"].only("sampled_prefix") + sections["long"].only("sampled_prefix")
    assert len(both.runs) == 6
    assert ": 3 seeds an arm" in both.source


def test_every_claim_links_to_a_finding(sections):
    chapter = (ROOT / "notebooks" / "04_analysis" / "mealy" / "chapter.py").read_text(
        encoding="utf-8"
    )
    assert all(f'"{c.evidence}",' in chapter for c in claims.claims(sections) if c.ours)


def test_a_run_without_stored_guesses_gets_the_same_floors(sections, monkeypatch):
    gates = sections["main"].only("plain_gates")
    assert isinstance(gates.runs[0].table("guesses"), pd.DataFrame)
    stored = floors.floors(gates)
    assert stored[floors.CHANCE] < stored[floors.COMMONEST] < stored[floors.LAST_INPUT] < 1
    monkeypatch.setattr(StoredRun, "table", lambda run, name: None)
    assert floors.floors(gates) == pytest.approx(stored)


def test_mazes_and_missing_runs_have_no_floor(sections):
    for results in (sections["maze"], Results(sections.study)):
        assert all(map(math.isnan, floors.floors(results).values()))


@pytest.mark.parametrize("section", ["budgets_32", "controls", "wavefront"])
def test_no_two_arms_of_a_section_share_a_colour(sections, section):
    arms = [a for a in sections[section].arms if a not in ("mixed_sizes", "permutations")]
    assert len(set(plots.colours(arms, figures.COLOURS).values())) == len(arms)
