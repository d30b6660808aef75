import pytest
from helpers import TINY

import slotlib
from slotlib.studies.slots import load_model
from slotlib.studies.slots.fingerprint import fingerprint

CELL = '''
import torch
from slotlib.studies.slots import SlotState, Transition
SCALE = 2.0
def mix(x, power=1):
    return SCALE * x ** power
class Mine(Transition):
    """A docstring."""
    def __init__(self, settings):
        super().__init__()
        self.layer = torch.nn.Linear(settings.modulus, settings.modulus)
    def forward(self, state, op, arg):
        return SlotState(mix(self.layer(state.registers)).softmax(-1), state.log_weights)
'''


def defined(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return scope["Mine"]


@pytest.mark.parametrize(
    "edit", [("2.0", "3.0"), ("power=1", "power=2"), ("SCALE * x", "SCALE + x"), ("(-1)", "(-2)")]
)
def test_any_edit_changes_the_hash(edit):
    assert fingerprint(defined(CELL)) != fingerprint(defined(CELL.replace(*edit)))


def test_layout_and_comments_do_not():
    moved = "\n\n# A comment.\n" + CELL.replace("A docstring", "Another")
    assert fingerprint(defined(CELL)) == fingerprint(defined(moved))


def test_an_edited_class_trains_anew_and_the_same_one_does_not(tmp_path):
    for source, stored in ((CELL, 1), (CELL, 1), (CELL.replace("2.0", "3.0"), 2)):
        mine = defined(source)
        results = slotlib.sweep("slots", {"mine": {"transition_mode": mine}}, TINY, out=tmp_path)
        assert len(list(tmp_path.glob("slots/runs/*"))) == stored
    assert type(load_model(results).executor.transition) is mine


def test_a_class_from_a_cell_runs_on_local_workers(tmp_path):
    arms = {"mine": {"transition_mode": defined(CELL)}}
    results = slotlib.sweep("slots", arms, TINY, [0, 1], out=tmp_path, workers=2)
    assert set(results.table("metrics").seed) == {0, 1}
    assert load_model(results).settings.transition_mode.__name__ == "Mine"
