import math
from collections import Counter

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from slotlib.nets.decoder import Decoder, Shape
from slotlib.nets.placement import CopyingPlacement
from slotlib.studies.elastic.loop_effects import route_cosines
from slotlib.studies.elastic.models.decoding import Reader
from slotlib.studies.elastic.models.depths import Depths, estimated_cost, executed_depth
from slotlib.studies.elastic.models.experts import Routing
from slotlib.studies.elastic.models.looped import Design, Elastic
from slotlib.studies.elastic.models.stopping import fit_stopper, with_stopping
from slotlib.studies.elastic.models.updates import UPDATES
from slotlib.studies.elastic.task.hops import Hops

SHAPE = Shape(20, 16, 4, 8, 12, 2, 2, 4, 4)
TOKENS = torch.randint(20, (3, 9), generator=torch.Generator().manual_seed(0))
RULES = ["replace", "residual", "delta", "adaptive_delta"]
DESIGNS = [
    {},
    {"rule": "residual", "reinject": True},
    {"conditioning_rank": 2, "reinject": True},
    {"experts": 4},
    {"experts": 4, "replay": True, "conditioning_rank": 2},
]


def make(jittered=True, **design):
    model = Elastic(SHAPE, Design((1, 2, 1), **{"loops": 4} | design)).double()
    generator = torch.Generator().manual_seed(1)
    for parameter in model.parameters() if jittered else ():
        parameter.data += 0.3 * torch.randn(parameter.shape, generator=generator)
    return model


def test_each_rule_on_a_worked_case():
    state, candidate = torch.full((1, 1, 8), 1.0), torch.full((1, 1, 8), 3.0)
    steps = [UPDATES[rule](SHAPE)(state, state, candidate).detach() for rule in RULES]
    after = [float((state + step).mean()) for step in steps]
    assert after == pytest.approx([3, 4, 1 + 2 * 0.347, 1 + 2 * 0.347], abs=1e-3)
    assert (
        sum(each.numel() for each in UPDATES["adaptive_delta"](SHAPE).parameters()) == 8**2 + 2 * 8
    )


@pytest.mark.parametrize("loops", [1, 3])
def test_replacing_is_a_plain_decoder_with_the_middle_written_out(loops):
    model = make(rule="replace")
    plain = Decoder(SHAPE).double()
    plain.embeddings, plain.final_norm = model.outer.embeddings, model.outer.final_norm
    first, last = model.outer.layers
    plain.layers = torch.nn.ModuleList([first, *list(model.middle) * loops, last])
    assert torch.allclose(model(TOKENS, loops), plain(TOKENS))


def test_a_conditioned_loop_follows_its_equations():
    model = make(conditioning_rank=2, reinject=True)
    told, at, this_pass = model.conditioning, model.outer.placement(9), model.begin(3)
    first, state, later, _ = model.states(TOKENS, this_pass)
    code, u = told.code(2 / 3, 3 / 4), state + first
    scale, shift, injected = told.entry(code).chunk(3)
    x = (1 + scale) * F.rms_norm(u, [8], eps=1e-5) + shift + injected * first
    pairs = [
        p for m in model.middle for p in [(m.attention_norm, m.attention), (m.mlp_norm, m.mlp)]
    ]
    for (norm, sublayer), own in zip(pairs, told.middle, strict=True):
        scale, shift, gate, gain = own.heads(code).split([8, 8, 2, 8])
        x1 = (1 + scale) * norm(x) + shift
        x = x + (1 + gain) * sublayer(x1 + (gate * (x1 @ own.down.weight.T)) @ own.up.weight.T, at)
    beta = (u @ model.update.weight.T + model.update.bias).sigmoid() * F.softplus(
        model.update.gamma
    )
    assert torch.allclose(later, state + told.exit(code) * beta * (x - state))


@pytest.mark.parametrize("rule", RULES)
def test_new_conditioning_changes_nothing_and_later_loops_can_learn(rule):
    checkpoint, model = make(rule=rule), make(False, rule=rule, conditioning_rank=2)
    model.load_state_dict(checkpoint.state_dict(), strict=False)
    for loops in (1, 2, 4, 7):
        assert torch.allclose(model(TOKENS, loops), checkpoint(TOKENS, 1), atol=1e-12)
    optimizer = torch.optim.Adam(model.conditioning.parameters(), 0.01)
    for _ in range(3):
        optimizer.zero_grad()
        F.cross_entropy(model(TOKENS, 3).mT, TOKENS.flip(1)).backward()
        optimizer.step()
    assert all(each.grad.any() for each in model.conditioning.parameters())
    *_, second, third = model.states(TOKENS, model.begin(3))
    assert (third - second).abs().max() > 1e-3


def test_the_published_distribution_and_costs():
    depths = Depths("override", 4, ranks=4, override=0.1)
    assert (*depths.shares(), depths.mean) == pytest.approx((0.325, 0.225, 0.225, 0.225, 2.35))
    assert [executed_depth((14, 24, 14), k) for k in (1, 2, 3, 4)] == [52, 76, 100, 124]
    assert [round(estimated_cost((14, 24, 14), 2.35, rho), 2) for rho in (0.25, 0.5)] == [
        1.16,
        1.31,
    ]


@pytest.mark.parametrize(
    "depths",
    [
        Depths("fixed", 3, 2),
        Depths("synchronized", 3, 2, weights=(2, 0, 1)),
        Depths("override", 4, 1, 0.1),
        Depths("independent", 4, 3),
    ],
    ids=lambda depths: depths.sampling,
)
def test_draws_follow_their_distribution(depths):
    drawn = np.array([depths.draw(0, step) for step in range(3_000)])
    shares = np.bincount(drawn.ravel(), minlength=depths.loops + 1)[1:] / drawn.size
    assert shares == pytest.approx(depths.shares(), abs=0.025)
    assert (drawn == drawn[:, :1]).all() == (depths.sampling != "independent")


@given(st.integers(1, 9), st.floats(0, 1))
def test_every_rank_takes_its_turn_at_one_loop(ranks, share):
    depths = Depths("override", 2, ranks, share, weights=(0, 1))
    turns = (np.array([depths.draw(0, step) for step in range(20)]) == 1).sum(0)
    assert (turns.sum(), np.ptp(turns) <= 1) == (math.floor(20 * ranks * share), True)


@pytest.mark.parametrize("active", [1, 2])
def test_experts_match_running_all_of_them(active):
    model = make(experts=4, active_experts=active)
    layer, at = model.middle[0].mlp, model.outer.placement(9)
    x = model.outer.embed(TOKENS, at.positions)
    shares = layer.router(x, at).softmax(-1)
    weights = shares * (shares >= shares.topk(active).values[..., -1:])
    weights = weights / weights.sum(-1, keepdim=True) if active > 1 else weights
    every = torch.stack([expert(x, at) for expert in layer.experts], -1)
    assert torch.allclose(layer(x, at, Routing()), (every * weights[..., None, :]).sum(-1))


@torch.no_grad()
def test_route_cosines_see_a_changed_route():
    moving = [*route_cosines(make(experts=4), TOKENS.split(2))]
    assert len(moving) == 2 and all(max(row["replayed"], row["shifted"]) < 1 for row in moving)
    still = make(experts=4, rule="delta")
    still.update.beta.zero_()
    for row in route_cosines(still, TOKENS.split(2)):
        assert (row["frequencies"], row["replayed"]) == pytest.approx((1, 1))
        assert row["shifted"] < 0.9


def test_replay_asks_each_router_once():
    model = make(experts=4)
    dynamic, replayed = model.begin(3), model.begin(3, replay=True)
    assert not torch.allclose(model(TOKENS, dynamic), model(TOKENS, replayed))
    assert (dynamic.routing.router_calls, replayed.routing.router_calls) == (6, 2)
    assert 0 < dynamic.routing.kept_share() < replayed.routing.kept_share() == 1
    assert torch.equal(model(TOKENS, 1), model(TOKENS, model.begin(1, replay=True)))


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_decoding_is_the_full_pass_unless_only_the_last_loop_is_kept(design):
    model, sizes = make(**design), Counter()
    for loops in (1, 3):
        for policy in ("per_loop", "last_loop"):
            reader, full = Reader(model, 3, 9, loops, policy), model(TOKENS, loops)
            assert torch.allclose(reader.feed(TOKENS[:, :4]), full[:, 3])
            same = torch.allclose(reader.follow(TOKENS[:, 4:]), full[:, 4:])
            assert same == (policy == "per_loop" or loops == 1)
            sizes[reader.cache_bytes // (2 * TOKENS.numel() * 8 * 8)] += 1
    assert sizes == {4: 3, 8: 1}


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_stopping_while_decoding_is_what_gets_scored(design):
    torch.manual_seed(0)
    model, lessons = make(**design).float(), torch.randint(20, (16, 9))
    model.stopper = fit_stopper(model, lessons.split(4))
    model.double()
    with torch.no_grad():
        assert torch.allclose(with_stopping(model, TOKENS, 4)[0], model(TOKENS, 4))
        assert with_stopping(model, TOKENS, 1)[1].max() == 1
        assert with_stopping(model, lessons, 2.5)[1].double().mean() == pytest.approx(2.5, abs=0.3)
        logits, taken = with_stopping(model, TOKENS, 2.5)
    reader = Reader(model, 3, 9, 4, mean_loops=2.5)
    assert torch.allclose(reader.follow(TOKENS), logits)
    assert (reader.loops_run, len(taken.unique()) > 1) == (taken.sum(), True)


@given(st.integers(2, 5), st.integers(1, 6), st.integers(0, 99))
def test_each_answer_is_the_value_that_its_chain_leads_back_to(chains, most_hops, seed):
    task = Hops(chains, most_hops)
    inputs, targets = task.sample(2, np.random.default_rng(seed))
    assert task.parts()[inputs].max() < task.vocabulary
    assert len(task.parts().unique(dim=0)) == len(task.parts())
    for row, answers, hops in zip(inputs, targets, task.hops(targets), strict=True):
        known = {value: (value, -1) for value in range(chains)}
        for token, answer, taken in zip(row.tolist(), answers, hops, strict=True):
            name, source = divmod(token, task.sources)
            assert chains + name not in known
            known[chains + name] = known[source][0], known[source][1] + 1
            assert known[chains + name] == (answer, taken)
        assert hops.max() == most_hops


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_a_stopped_token_shows_the_next_loop_what_it_found(design):
    model, earlier = make(**design), {}
    this_pass, at = model.begin(4), model.outer.placement(TOKENS.shape[1])
    first, state, *_ = model.states(TOKENS, this_pass)
    recording = CopyingPlacement(at.positions, at.rotation, at.loops, TOKENS < 0, earlier)
    model.step(state, first, 2, recording, this_pass)
    assert torch.allclose(model.resting_keys(state, first, 1, at, this_pass)[0], earlier[0])
