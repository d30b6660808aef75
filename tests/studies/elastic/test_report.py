"""The chapter's sums on the pretrained model, against the stored tables."""

import pytest
from slotlib.chapters.elastic import converted

import slotlib


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    return slotlib.load_results("elastic", tmp_path_factory.mktemp("nothing_local"))


@pytest.mark.parametrize(("arm", "control"), converted.CONTROLS.items())
def test_a_recipe_differs_from_its_control_only_in_its_loops(sections, arm, control):
    ours, theirs = (sections["pretrained"].settings[name] for name in (arm, control))
    differing = {key for key in ours if ours[key] != theirs[key] and not key.startswith("eval_")}
    assert differing <= {"loops", "loop_weights", "later_loops", "later_gain", "stopper_windows"}


def test_the_untrained_model_scores_alike_at_every_k(sections):
    untrained = sections["pretrained"].only("untrained")
    for text in converted.TEXTS:
        assert converted.gain_over_one_loop(untrained, text).mean == pytest.approx(0, abs=1e-5)


def test_a_difference_weighs_every_token_alike(sections):
    rows = sections["pretrained"].table("losses").query("text == 'lambada' and seed == 1")
    ours, theirs = rows.query("arm == 'normed' and budget == 3"), rows.query("arm == 'control'")
    expected = (ours.loss.sum() - theirs.loss.sum()) / ours.tokens.sum()
    found = converted.above(sections["pretrained"], "normed", "lambada", 3)
    assert found.values[1] == pytest.approx(expected)
    assert converted.smallest_visible(sections["pretrained"], "normed", "lambada") > found.margin
