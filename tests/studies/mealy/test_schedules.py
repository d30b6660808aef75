"""The band and the learned gate, against updating everything and keeping only a part."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from slotlib.benchmarks.mealy import PeakMemory

import slotlib
from slotlib import BadInput
from slotlib.lab import read_yaml
from slotlib.studies import mealy
from slotlib.studies.mealy.api import TrainedModel
from slotlib.studies.mealy.build import build_networks, training_traces
from slotlib.studies.mealy.config import MealySettings
from slotlib.studies.mealy.models.interventions import read_answers
from slotlib.studies.mealy.models.wavefront import follow

TINY = read_yaml(ROOT / "params" / "mealy" / "test.yaml")["base"] | {"window": 1}
del TINY["eval_delays"]


def make(length, **values):
    s = MealySettings.parse(TINY | values)
    traces = training_traces(s, np.random.default_rng(0), length)
    return TrainedModel("tiny", s, build_networks(s).double().eval()), traces


@settings(max_examples=25, deadline=None)
@given(st.integers(1, 9), st.integers(1, 14), *[st.integers(0, 2)] * 2, *[st.integers(1, 2)] * 2)
@torch.no_grad()
def test_a_band_is_the_whole_update_kept_in_part(length, loops, lead, trail, window, layers):
    sizes = {"band": lead + 1 + trail, "band_lead": lead, "window": window, "layers": layers}
    trained, traces = make(length, **sizes)
    model, k = trained.networks.transformer, torch.arange(length + 1)[:, None]
    state = model.begin(traces)
    hidden = state.hidden
    for loop in range(1, loops + 1):
        whole = model.block(state.table_input, hidden + state.trace_input)[1]
        hidden = torch.where((k > 0) & (k - lead <= loop) & (loop <= k + trail), whole, hidden)
    torch.testing.assert_close(model.advance(state, loops).hidden, hidden)
    assert np.array_equal(follow(model, traces, loops), read_answers(model, traces, loops))


@pytest.mark.parametrize("length, window, layers", [(34, 1, 2), (35, 1, 2), (66, 1, 2), (75, 2, 2)])
def test_a_wide_band_gives_the_same_answers_in_pieces(length, window, layers):
    trained, traces = make(length, band=200, band_lead=99, window=window, layers=layers)
    model = trained.networks.transformer
    assert np.array_equal(follow(model, traces, 6), read_answers(model, traces, 6))


def test_a_run_holds_no_more_for_a_longer_trace():
    peaks = []
    for length in (10, 40):
        trained, traces = make(length, band=2)
        with PeakMemory() as memory:
            rollout = mealy.run(trained, traces)
            assert len(rollout.table()) == length and "trained on" not in repr(rollout)
            assert 0 <= rollout.accuracy(3, 5) <= 1
        assert "answers" not in vars(rollout)
        peaks.append(memory.peak)
    assert 0 < peaks[0] == peaks[1]


def test_a_rollout_is_the_same_with_an_intervention_that_does_nothing():
    trained, traces = make(6, band=2, band_lead=1)
    traces = replace(
        traces, rows=traces.rows[:1], start=traces.start[:1, :1], actions=traces.actions[:1, :1]
    )
    plain, frozen = (mealy.run(trained, traces, 8, edit) for edit in (None, mealy.Freeze()))
    assert plain._grid() == frozen._grid() and plain.table().equals(frozen.table())
    with pytest.raises(BadInput, match="already updates only some"):
        mealy.hold(trained, traces, "fixed delay", 1)


@pytest.mark.parametrize(("bias", "updates"), [(-99, 0), (99, 5)])
def test_a_gate_updates_what_it_counts(bias, updates):
    trained, traces = make(5, update_cost=1)
    model = trained.networks.transformer
    model.gate.last.bias.data.fill_(bias)
    state = model.advance(model.begin(traces), 5)
    assert state.updates == updates and not state.hidden[:, :, 0].any()
    assert state.hidden[:, :, 1:].any() == bool(updates)


def test_runs_score_long_traces(tmp_path):
    arms = {"all": {}, "band": {"band": 1}, "gated": {"update_cost": 9, "after": "all", "lr": 0.3}}
    results = slotlib.sweep("mealy", arms, TINY | {"eval_long_lengths": 12}, out=tmp_path)
    updates = results.table("long").query("permutation").set_index("arm").updates
    assert (updates["all"], updates["band"]) == (12, 1) and updates["gated"] < 6


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"band": 1, "window": 0}, "band needs a window"),
        ({"band": 1, "band_lead": 1}, "less than band"),
        ({"band": 1, "update_cost": 1}, "not both"),
        ({"band": 1, "wait_factor": 1}, "wait_factor needs a model that updates all"),
    ],
)
def test_what_a_schedule_cannot_go_with(values, cause):
    with pytest.raises(BadInput, match=cause):
        MealySettings.parse(TINY | values)
