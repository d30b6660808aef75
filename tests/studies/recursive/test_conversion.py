import math

import pytest
import torch
from tiny_models import FAMILIES, jitter, random_tokens, their_model

from slotlib.nets.huggingface import from_theirs
from slotlib.studies.recursive.models.conversion import fold, source_layers, unfold
from slotlib.studies.recursive.models.folded import Folding
from slotlib.studies.recursive.models.losses import DIVERGENCES, Candidates, exit_weights


def ranks(rank):
    return dict.fromkeys(["query", "kv", "out", "ffn"], rank)


def test_each_initialization_takes_its_layers():
    assert source_layers("stepwise", 6, 3) == [[0], [3], [5]]
    assert source_layers("stepwise", 6, 2) == [[0], [5]]
    assert source_layers("average", 6, 2) == [[0, 2, 4], [1, 3, 5]]
    assert source_layers("lower", 6, 3) == [[0], [1], [2]]
    source = from_theirs(their_model("gpt2"))
    shared = fold(source, Folding(2), "average").layers[1].state_dict()
    for name, tensor in shared.items():
        pair = [source.layers[index].state_dict()[name] for index in (1, 4)]
        assert torch.allclose(tensor, sum(pair) / 2)


@pytest.mark.parametrize("init", ["stepwise", "average", "lower"])
@pytest.mark.parametrize("family", FAMILIES)
def test_full_rank_is_the_source_only_with_its_own_norms(family, init):
    source, tokens = from_theirs(their_model(family)).double(), random_tokens()
    for loops, own_norms in [(2, True), (3, True), (2, False)]:
        model = fold(source, Folding(loops, ranks=ranks("full"), own_norms=own_norms), init)
        assert torch.allclose(model(tokens), source(tokens), atol=1e-9) == own_norms
        assert torch.allclose(unfold(model).layers[4].mlp.up.weight, source.layers[4].mlp.up.weight)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loop_computes_what_its_layers_written_out_do(family):
    folding = Folding(3, ranks={"query": 2, "ffn": 5}, own_norms=True)
    model = jitter(fold(from_theirs(their_model(family)).double(), folding, "random"))
    assert torch.allclose(model(random_tokens()), unfold(model)(random_tokens()))


@pytest.mark.parametrize("adapter_init", ["svd", "zero"])
def test_an_adapter_costs_its_formula_and_can_always_learn(adapter_init):
    source, tokens = from_theirs(their_model("gpt2")), random_tokens()
    strict = fold(source, Folding(), "lower")
    relaxed = fold(source, Folding(ranks=ranks(3)), "lower", adapter_init)
    added = relaxed.parameter_counts()["parameters"] - strict.parameter_counts()["parameters"]
    assert added == 6 * 3 * (4 * (16 + 16) + 2 * (16 + 64))
    assert torch.equal(relaxed(tokens), strict(tokens)) == (adapter_init == "zero")
    relaxed(tokens).square().mean().backward()
    assert all(by_loop.any() for by_loop in relaxed.layers[0].mlp.up.up.grad)


def test_the_cheap_head_is_right_on_average_and_exact_with_every_word():
    generator = torch.Generator().manual_seed(0)
    state, head = (torch.randn(rows, 4, generator=generator) / 2 for rows in (6, 200))
    targets, order, exact = torch.tensor([3, 199, 3, 50, 0, 7]), torch.arange(200), state @ head.T
    sums = []
    for _ in range(300):
        some = Candidates.draw(targets, order, 10, 20, generator)
        assert torch.equal(some.words[some.targets], targets)
        sums.append((some.logits(state, head) + some.log_weights).exp().sum(-1))
    assert torch.allclose(torch.stack(sums).mean(0), exact.exp().sum(-1), rtol=0.02)
    every = Candidates.draw(targets, order, 10, 500, generator)
    shares = every.log_shares(every.logits(state, head))
    assert torch.allclose(shares, exact.log_softmax(-1)[:, every.words], atol=1e-6)


def test_the_divergences_and_exit_weights_of_a_worked_case():
    teacher, student = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.25, 0.75]]).log()
    entropy = {p: -p * math.log(p) - (1 - p) * math.log(1 - p) for p in (0.25, 0.375, 0.5)}
    assert {name: float(f(teacher, student)) for name, f in DIVERGENCES.items()} == pytest.approx(
        {
            "forward_kl": math.log(4 / 3) / 2,
            "reverse_kl": math.log(2) - entropy[0.25],
            "jsd": entropy[0.375] - (entropy[0.25] + entropy[0.5]) / 2,
            "tvd": 0.25,
        },
        abs=1e-6,
    )
    assert exit_weights("weighted", 3) == pytest.approx([1 / 6, 2 / 6, 3 / 6])
    assert exit_weights("aggressive", 3) == [0.1, 0.1, 1]
