"""The verdicts and figures that are computed from stored runs."""

import pandas as pd
import pytest
from slotlib.chapters.memory import abstaining, highlights, households, tables

import slotlib
from slotlib.report.scoreboard import NOT_REPRODUCED, NOT_TESTED, REPRODUCED, UNCLEAR


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return slotlib.load_results("memory", tmp_path_factory.mktemp("no_runs"))


def verdicts(sections):
    return {claim.text: claim.verdict for claim in highlights.claims(sections)}


def test_a_verdict_needs_the_sources_comparison_and_repeats(published):
    found = verdicts(published)
    assert {text: verdict for text, verdict in found.items() if verdict != NOT_TESTED} == {
        "A trained curator beats no memory.": REPRODUCED,
        "A trained curator beats a prompted one.": REPRODUCED,
        "The curator needs the retrieved traces.": REPRODUCED,
        "The curator needs to see the task.": REPRODUCED,
        "The trained curator beats a trained library of skills (SkillOS).": UNCLEAR,
        "A trained library of skills beats no memory.": REPRODUCED,
        "A curator that is only prompted beats no memory.": UNCLEAR,
        "The trained curator beats notes written beforehand (ReasoningBank, MemP).": UNCLEAR,
    }


def test_the_opposite_outcomes_give_the_opposite_verdict(published, monkeypatch):
    stored = tables.episodes
    monkeypatch.setattr(tables, "episodes", lambda own: stored(own).eval("won = 1 - won"))
    assert verdicts(published)["A trained curator beats no memory."] == NOT_REPRODUCED
    assert "It learns" not in highlights.finding(published)


def test_a_lead_in_the_mean_does_not_beat_the_rules(published):
    homes = published["households"]
    assert households.ahead_of(homes, households.best_rule(homes)).mean > 0
    assert "does not clearly beat a fixed rule" in highlights.finding(published)


def test_abstaining_beats_copying_in_houses_that_no_other_run_met(published):
    fresh = published["abstaining"]
    ours, copy = fresh.only("abstaining"), fresh.only(abstaining.best_copy(fresh))
    lead = tables.lead_by_house(ours, copy)
    assert len(lead) == 20 and lead.mean > abstaining.TARGET and abstaining.beats_copying(fresh)
    assert lead.values == pytest.approx(list(abstaining.by_house(ours) - abstaining.by_house(copy)))
    assert not abstaining.beats_copying(fresh.where(lambda run: run.seed == 0))
    others = published.everything.where(
        lambda run: run.section != "abstaining" and run.settings["eval_split"] == "unseen"
    )
    assert set(tables.episodes(others).order).isdisjoint(abstaining.by_house(ours).index)


def test_the_figure_of_leads_has_every_house_in_view(published):
    fresh = published["abstaining"].where(lambda run: run.settings["eval_tasks"] > 0)
    (axes,) = abstaining.leads(fresh).axes
    low, high = axes.get_xlim()
    drawn = [x for line in axes.lines for x in line.get_xdata()]
    assert len(drawn) >= 100 and -1 < low < min(drawn) < 0 < max(drawn) < high < 1


def test_copying_has_the_threshold_that_did_best_on_validation(published):
    tuning = published["abstaining_tuning"].only("copy*")
    best = max(tuning.arms, key=lambda arm: tables.success(tuning.only(arm)).mean)
    chosen = published["abstaining"].settings["selective_copy"]
    assert chosen["least_match"] == tuning.settings[best]["least_match"]


def test_under_every_cap_copying_wins_more_on_less_than_the_curator(published):
    spent = households.spending(published["budgets"])
    assert households.wins_more_on_less(spent, "copy", "trained")
    assert not households.wins_more_on_less(spent, "trained", "copy")
    assert not households.wins_more_on_less(spent, "copy", "absent")


def test_spending_is_what_was_spent_under_each_cap(tmp_path):
    def spender(task, briefing, env):
        info = env.reset()[1]
        while True:
            env.spend(100)
            info = env.step(info["commands"][0])[-1]
            if not info["commands"]:
                return

    base = {"environment": "households", "agent": spender, "step_limit": 16}
    arms = {f"none-{cap}": {"method": "none", "token_budget": cap} for cap in (250, 2_000)}
    results = slotlib.sweep("memory", arms, base | {"eval_tasks": 10}, out=tmp_path)
    spent = households.spending(results)
    rows = spent.set_index("cap")
    assert rows.tokens[250] <= 300 < rows.tokens[2_000] < 2_000
    assert rows.won[250] < rows.won[2_000] == 1
    (line,) = households.success_by_tokens(spent).axes[0].lines
    assert line.get_xydata().tolist() == rows[["tokens", "won"]].to_numpy().tolist()
    assert list(households.spending_table(spent)) == ["method", "cap of 250", "cap of 2000"]


def test_recall_of_places_stands_beside_the_best_single_place():
    rows = pd.DataFrame(
        [
            (6, "desk", "put pen in desk.", True),
            (1, "bed, chest", "put duvet in desk, put duvet in bed.", False),
            (1, "chest", "put belt in sink.", False),
            (1, "chest", "put tie in sink.", False),
            (1, "fridge", "put egg in fridge.", True),
        ],
        columns=["tasks", "belongs in", "briefing", "right"],
    )
    assert tables.recall_of_places(rows) == pytest.approx((5, 2, 3, 4, 0.7, 0.6))
