import pytest
import torch
import torch.nn.functional as F
from tiny_models import FAMILIES, random_tokens, their_model

from slotlib.nets.huggingface import from_theirs
from slotlib.studies.recursive.models import curvature
from slotlib.studies.recursive.models.batches import Batch
from slotlib.studies.recursive.models.calibration import SWITCHED_OFF, calibrate, choose_neurons
from slotlib.studies.recursive.models.curvature import Measured, Moments, fit_shared
from slotlib.studies.recursive.models.folded import Folding

ATTENTION, TOKENS = ["query", "kv", "out"], random_tokens(32, 17)


def moments(vectors):
    found = Moments()
    for part in vectors.split(7):
        found.add(part)
    return found


def random_depths(count, outputs=5, inputs=7):
    torch.manual_seed(0)
    skewed = lambda width: moments(torch.randn(60, width) @ torch.randn(width, width))  # noqa: E731
    return [
        Measured(torch.randn(outputs, inputs), skewed(inputs), skewed(outputs))
        for _ in range(count)
    ]


def cost_matrix(depth):
    gradients = depth.gradients.covariance(curvature.GRADIENT_DAMPING)
    return torch.kron(gradients, depth.inputs.covariance(curvature.INPUT_DAMPING))


def cost(depths, matrices):
    errors = [(d.weight - matrix).flatten() for d, matrix in zip(depths, matrices, strict=True)]
    return sum(error @ cost_matrix(d) @ error for d, error in zip(depths, errors, strict=True))


def calibrated(source, folding, split, matched=False):
    def loss(state, batch):
        return F.cross_entropy(F.linear(state, source.head).flatten(0, 1), batch.targets)

    return calibrate(source, folding, [*map(Batch, TOKENS.split(8))], loss, split, matched, seed=0)


def test_moments_survive_a_huge_mean():
    vectors = torch.randn(50, 3, generator=torch.Generator().manual_seed(0)) + 1e4
    assert torch.allclose(moments(vectors).mean, vectors.mean(0))
    expected = vectors.double().T.cov(correction=0)
    assert torch.allclose(moments(vectors).covariance(0), expected, atol=1e-3)


def test_the_shared_matrix_solves_the_whole_linear_system():
    depths = random_depths(2)
    system = sum(map(cost_matrix, depths))
    right = sum(cost_matrix(depth) @ depth.weight.double().flatten() for depth in depths)
    shared = fit_shared(depths, 0, torch.Generator())[0]
    assert torch.allclose(shared.flatten(), torch.linalg.solve(system, right))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_more_rank_costs_less_and_full_rank_nothing(count):
    depths, costs = random_depths(count), []
    for rank in (0, 1, 3, 5):
        shared, up, down = fit_shared(depths, rank, torch.Generator().manual_seed(0))
        costs.append(round(float(cost(depths, shared + up @ down)), 6))
    assert (costs, costs[-1]) == (sorted(costs, reverse=True), 0)


def test_a_neuron_that_copies_another_or_says_nothing_goes_first():
    torch.manual_seed(0)
    active, gradients = torch.randn(200, 3), moments(torch.randn(200, 2))
    copying = Measured(torch.ones(2, 3), moments(active[:, [0, 0, 2]]), gradients)
    silent = Measured(torch.ones(2, 3) * torch.tensor([1, 0, 1]), moments(active), gradients)
    first, second = choose_neurons([copying, silent], room=4)
    assert (len(first), int(first[-1]), second.tolist()) == (2, 2, [0, 2])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fit_at_full_rank_is_the_source(family):
    source = from_theirs(their_model(family)).double()
    ranks = dict.fromkeys([*ATTENTION, "ffn"], "full")
    model = calibrated(source, Folding(3, ranks=ranks, own_norms=True), split=False)
    assert torch.allclose(model(random_tokens()), source(random_tokens()), atol=1e-6)


@pytest.mark.parametrize("family", ["gpt2", "neox"])
@torch.no_grad()
def test_a_split_is_the_source_where_half_of_its_neurons_do_nothing(family):
    source = from_theirs(their_model(family)).double()
    for layer in source.layers:
        layer.mlp.down.weight[:, ::2] = 0
    ranks = dict.fromkeys(ATTENTION, "full")
    model = calibrated(source, Folding(2, ranks=ranks, own_norms=True), split=True)
    assert torch.allclose(model(random_tokens()), source(random_tokens()), atol=1e-6)
    assert ((model.layers[0].mlp.up.bias == SWITCHED_OFF).sum(0) == 1).all()
