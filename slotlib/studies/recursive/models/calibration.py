"""Two starts of our own, which read a little text before they fold a model.

fitted  chooses the shared matrices and the adapters whose errors cost the least on that text.
split   does so for attention. The depths divide each MLP's neurons among them, and each depth's
        own biases switch the others' off. So an MLP shares its call, but not what it knows.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, get_args

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from ....nets.decoder import Decoder, Hidden, Linear
from ....nets.preparation import SILENT, Progress
from .batches import Batch
from .conversion import fold
from .curvature import GRADIENT_DAMPING, INPUT_DAMPING, Measured, Moments, fit_shared, watching
from .folded import Folded, Folding, RelaxedLinear
from .matching import match

Calibrated = Literal["fitted", "split"]
CALIBRATED = get_args(Calibrated)
# From what the head would read of a batch, and that batch: the loss. A generator may follow.
Loss = Callable[..., Float[Tensor, ""]]
Neurons = Int[Tensor, " neuron"]
SWITCHED_OFF, PRUNING_ROUNDS, REFIT_DAMPING = -1_000.0, 4, 3e-2


def matrix_paths(source: Decoder) -> list[str]:
    return [path for path, part in source.layer(0).named_modules() if isinstance(part, Linear)]


def measure(
    source: Decoder,
    paths: Sequence[str],
    batches: Iterable[Batch],
    loss: Loss,
    always_centred: bool = False,
) -> tuple[dict[nn.Module, Measured], list[list[Hidden]]]:
    """The matrices at `paths` in every layer, and each layer's output for each batch."""
    parts = [layer.get_submodule(path) for layer in source.layers for path in paths]
    found = {
        part: Measured(
            part.get_parameter("weight"),
            Moments(always_centred or part.bias is not None),
            Moments(),
        )
        for part in parts
    }
    streams: dict[nn.Module, list[Hidden]] = {layer: [] for layer in source.layers}
    outputs: dict[nn.Module, Tensor] = {}

    def see(part: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if part in streams:
            streams[part].append(output.detach())
        else:
            found[part].inputs.add(inputs[0])
            outputs[part] = output if output.requires_grad else output.requires_grad_()

    with watching([*parts, *streams], see), torch.enable_grad():
        for batch in batches:
            total = loss(source.states(batch.inputs, batch.positions)[-1], batch)
            gradients = torch.autograd.grad(total, list(outputs.values()))
            for part, gradient in zip(outputs, gradients, strict=True):
                found[part].gradients.add(gradient)
    return found, list(streams.values())


def choose_neurons(depths: Sequence[Measured], room: int) -> list[Neurons]:
    """Drops those that cost the least once the rest make up for them, as optimal brain surgeon."""
    covariances = [depth.inputs.covariance(INPUT_DAMPING) for depth in depths]
    products = [
        torch.linalg.cholesky(depth.gradients.covariance(GRADIENT_DAMPING)).T
        @ depth.weight.double()
        @ covariance
        for depth, covariance in zip(depths, covariances, strict=True)
    ]
    kept = [torch.arange(len(each), device=each.device) for each in covariances]
    for size in torch.linspace(sum(map(len, kept)), room, PRUNING_ROUNDS + 1)[1:].round().int():
        worth = []
        for own, covariance, product in zip(kept, covariances, products, strict=True):
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance[own][:, own]))
            worth.append((product[:, own] @ inverse).square().sum(0) / inverse.diagonal())
        stays = torch.cat(worth).argsort(descending=True, stable=True).argsort() < size
        parts = stays.split([len(own) for own in kept])
        kept = [own[stay] for own, stay in zip(kept, parts, strict=True)]
    return kept


def _fit(part: RelaxedLinear, depths: Sequence[Measured], generator: torch.Generator) -> None:
    shared, up, down = fit_shared(depths, part.rank, generator)
    part.weight.copy_(shared)
    if part.rank:
        part.up.copy_(up)
        part.down.copy_(down)
    if part.bias is not None:
        # A bias makes up for the mean of the error.
        errors = [(d.weight - part.matrix(loop)) @ d.inputs.mean for loop, d in enumerate(depths)]
        part.bias.add_(torch.stack(errors) if part.own_bias else torch.stack(errors).mean(0))


def _split(
    model: Folded, source: Decoder, shared: int, found: dict[nn.Module, Measured]
) -> list[slice]:
    """Fills one shared MLP, and returns the neurons that each loop has in it."""
    mlp, places, first = model.layer(shared).mlp, [], 0
    theirs = [source.layer(depth).mlp for depth in model.depths_of(shared)]
    chosen = choose_neurons([found[each.down] for each in theirs], model.shape.mlp_width)
    for loop, (their, neurons) in enumerate(zip(theirs, chosen, strict=True)):
        assert mlp.up.bias is not None and their.up.bias is not None
        place = slice(first, first := first + len(neurons))
        mlp.up.weight[place] = their.up.weight[neurons]
        mlp.down.weight[:, place] = their.down.weight[:, neurons]
        mlp.up.bias[loop] = SWITCHED_OFF
        mlp.up.bias[loop, place] = their.up.bias[neurons]
        places.append(place)
    return places


def embedded(model: Folded, batches: Sequence[Batch]) -> list[Hidden]:
    placements = (model.placement(b.inputs.shape[1], 0, b.positions) for b in batches)
    return [model.embed(b.inputs, at.positions) for b, at in zip(batches, placements, strict=True)]


def refit(
    model: Folded,
    depth: int,
    place: slice,
    batches: Sequence[Batch],
    states: list[Hidden],
    targets: list[Hidden],
) -> list[Hidden]:
    """A depth's neurons learn, by least squares, to steer its output back to the source's."""
    loop, shared = divmod(depth, model.shape.layers)
    layer, active = model.layer(shared), []
    down = layer.mlp.down
    with watching([down], lambda part, inputs, output: active.append(inputs[0][..., place])):
        states = [
            layer(state, model.placement(state.shape[1], loop, batch.positions))
            for state, batch in zip(states, batches, strict=True)
        ]
    if place.start == place.stop:
        return states
    neurons = Moments(down.bias is not None)
    errors = (torch.cat(targets) - torch.cat(states)).flatten(0, 1)
    neurons.add(torch.cat(active))
    products = (torch.cat(active) - neurons.centre).flatten(0, 1).T @ errors / neurons.count
    change = torch.linalg.solve(neurons.covariance(REFIT_DAMPING), products.double()).to(errors)
    shift = (errors.mean(0) - neurons.mean @ change) * neurons.centred
    down.weight[:, place] += change.T
    if down.bias is not None:
        down.bias.view(model.loops, -1)[loop] += shift
    return [state + each @ change + shift for state, each in zip(states, active, strict=True)]


@torch.no_grad()
def calibrate(
    source: Decoder,
    folding: Folding,
    batches: Sequence[Batch],
    loss: Loss,
    split: bool,
    matched: bool,
    seed: int,
    progress: Progress = SILENT,
) -> Folded:
    """`matched` reorders the source's units in place, and counts the means that no bias absorbs."""
    fitted = [path for path in matrix_paths(source) if not (split and path.startswith("mlp."))]
    measuring, fitting, splitting, refitting = progress.split(2, 1 if split else 8, split, split)
    measured = [*fitted, "mlp.down"] if split else fitted
    found, streams = measure(source, measured, measuring.through(batches), loss, not matched)
    generator, kept = torch.Generator().manual_seed(seed), folding.fold(source.shape).layers
    if matched:
        match(source, found, kept)
    model = fold(source, folding, "average", "zero", seed)
    for shared, path in fitting.through([*itertools.product(range(kept), fitted)]):
        part = model.layer(shared).get_submodule(path)
        assert isinstance(part, RelaxedLinear)
        theirs = [source.layer(depth).get_submodule(path) for depth in model.depths_of(shared)]
        _fit(part, [found[each] for each in theirs], generator)
    if split:
        places = [_split(model, source, shared, found) for shared in splitting.through(range(kept))]
        states = embedded(model, batches)
        for depth, targets in enumerate(refitting.through(streams)):
            place = places[depth % kept][depth // kept]
            states = refit(model, depth, place, batches, states, targets)
    return model
