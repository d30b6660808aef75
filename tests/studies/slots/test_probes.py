import pytest

import slotlib

BASE = {"modulus": 7, "observe_mod": 3, "train_steps": 0, "eval_lengths": [2], "eval_examples": 2}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    arms = {"exact": {}, "random": {"transition_mode": "neural"}}
    base = BASE | {"idle_steps": [0, 2, 6]}
    return slotlib.sweep("slots", arms, base, out=tmp_path_factory.mktemp("probes"))


def test_idle_steps_change_nothing_for_exact_arithmetic(results):
    idle = results.only("exact").table("idle")
    assert (len(idle), idle.kind.nunique()) == (6, 2)
    assert [*idle.belief_mass, *idle.recall] == pytest.approx([1] * 12)


def test_idle_steps_really_run(results):
    idle = results.only("random").table("idle")
    assert (idle.groupby("kind").belief_mass.nunique() > 1).all()


def test_a_swapped_state_follows_its_donor(results):
    follows = results.only("exact").table("swaps").groupby("follows").belief_mass
    assert follows.min()["donor"] == pytest.approx(1)
    assert follows.max()["receiver"] < 0.15


def test_an_odd_number_of_idle_steps_is_refused(tmp_path):
    with pytest.raises(slotlib.BadInput, match="must be even"):
        slotlib.sweep("slots", {"arm": {"idle_steps": [3]}}, BASE, out=tmp_path)
