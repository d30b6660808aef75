"""Three ways to shrink a decoder that share nothing, fitted to the text that a fold is.

dropped   leaves out the whole layers that the loss misses least.
pruned    leaves out attention heads and MLP neurons, and refits the rest.
low_rank  writes every matrix as a product of two thin ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from jaxtyping import Int
from torch import Tensor, nn

from ....nets.decoder import Decoder, Linear, Shape
from ....nets.preparation import Progress
from .batches import Batch
from .calibration import Loss, choose_neurons, embedded, matrix_paths, measure, refit
from .conversion import around_layers
from .curvature import GRADIENT_DAMPING, INPUT_DAMPING, Measured
from .folded import FactoredLinear, Folded, Folding
from .matching import attention_of, features_of, mlp_of

# After the first round, only this many of the cheapest layers are tried again.
TRIED_AGAIN, SHARE_TO_CHOOSE_LAYERS = 3, 4


def _loss_through(source: Decoder, depths: Sequence[int], batch: Batch, loss: Loss) -> float:
    at = source.placement(batch.inputs.shape[1], 0, batch.positions)
    state = source.embed(batch.inputs, at.positions)
    for depth in depths:
        state = source.layer(depth)(state, at)
    # The same sampled words for every choice of layers.
    return float(loss(source.final_norm(state), batch, torch.Generator().manual_seed(0)))


def dropped(
    source: Decoder, folding: Folding, batches: Sequence[Batch], loss: Loss, progress: Progress
) -> Folded:
    kept, some = list(range(source.shape.layers)), batches[::SHARE_TO_CHOOSE_LAYERS]
    costs = dict.fromkeys(kept, 0.0)
    for done in progress.through(range(len(kept) - folding.fold(source.shape).layers)):
        tried = sorted(kept, key=costs.__getitem__)[: TRIED_AGAIN if done else None]
        for depth in tried:
            rest = [other for other in kept if other != depth]
            costs[depth] = sum(_loss_through(source, rest, batch, loss) for batch in some)
        kept.remove(min(tried, key=costs.__getitem__))
    model = around_layers(source, replace(folding, depths=tuple(kept)))
    for layer, depth in zip(model.layers, kept, strict=True):
        layer.load_state_dict(source.layer(depth).state_dict())
    return model


def room_for_neurons(source: Shape, folding: Folding) -> int:
    """How many neurons all the MLPs may have, beside the heads that are kept."""

    def size(own: Folding) -> int:
        with torch.device("meta"):
            return sum(each.numel() for each in Folded(source, own).layers.parameters())

    none, one = (size(replace(folding, neurons=(n,) * source.layers)) for n in (0, 1))
    room = int((folding.keep * size(Folding(1)) - none) * source.layers / (one - none))
    if room < source.layers:
        raise ValueError(
            f"keep {folding.keep} leaves no room for the MLPs; raise it, or lower heads"
        )
    return min(room, source.layers * source.mlp_width)


def choose_heads(out: Measured, count: int, keep: int) -> Int[Tensor, " head"]:
    """Drops, one at a time, the head whose output the others can best make up for."""
    covariance = out.inputs.covariance(INPUT_DAMPING)
    root = torch.linalg.cholesky(out.gradients.covariance(GRADIENT_DAMPING))
    product, kept = root.T @ out.weight.double() @ covariance, torch.arange(count)

    def explained(heads: Int[Tensor, " head"]) -> float:
        own = features_of(heads, count, len(covariance))
        part = product[:, own]
        return float((part.T * torch.linalg.solve(covariance[own][:, own], part.T)).sum())

    while len(kept) > keep:
        kept = max((kept[kept != head] for head in kept), key=explained)
    return kept


def _copy_units(
    ours: list[Linear], theirs: list[Linear], units: Tensor, count: int, writing: Measured
) -> None:
    """The last matrix makes up for the units that are gone, by least squares."""
    for part, whole in zip(ours[:-1], theirs, strict=False):
        rows = features_of(units, count, len(whole.weight))
        part.load_state_dict({name: tensor[rows] for name, tensor in whole.state_dict().items()})
    covariance, weight = writing.inputs.covariance(INPUT_DAMPING), writing.weight.double()
    own, last, centre = features_of(units, count, len(covariance)), ours[-1], writing.inputs.centre
    last.weight.copy_(torch.linalg.solve(covariance[own][:, own], covariance[own] @ weight.T).T)
    if last.bias is not None:
        error = writing.weight @ centre - last.weight @ centre[own]
        last.bias.copy_(theirs[-1].get_parameter("bias") + error)


def _copy_norms(source: Decoder, model: Folded) -> None:
    norms = {key: value for key, value in source.layers.state_dict().items() if "_norm." in key}
    model.layers.load_state_dict(norms, strict=False)


def pruned(
    source: Decoder, folding: Folding, batches: Sequence[Batch], loss: Loss, progress: Progress
) -> Folded:
    """Layers compete for neurons, but each keeps as many heads, since the cache has one shape."""
    measuring, refitting = progress.split(1, 1)
    shape, layers = source.shape, [*map(source.layer, range(source.shape.layers))]
    found, streams = measure(
        source, ["attention.out", "mlp.down"], measuring.through(batches), loss
    )
    downs = [found[layer.mlp.down] for layer in layers]
    neurons = choose_neurons(downs, room_for_neurons(shape, folding))
    model = around_layers(source, replace(folding, neurons=tuple(map(len, neurons))))
    _copy_norms(source, model)
    states = embedded(model, batches)
    for depth, theirs in enumerate(refitting.through(layers)):
        ours, out = model.layer(depth), found[theirs.attention.out]
        heads = choose_heads(out, shape.kv_heads, model.shape.kv_heads)
        _copy_units(attention_of(ours), attention_of(theirs), heads, shape.kv_heads, out)
        _copy_units(mlp_of(ours), mlp_of(theirs), neurons[depth], shape.mlp_width, downs[depth])
        place = slice(0, len(neurons[depth]))
        states = refit(model, depth, place, batches, states, streams[depth])
    return model


def _factor(part: FactoredLinear, theirs: nn.Module, whole: Measured) -> None:
    """The product whose error costs the least, as `curvature` counts cost."""
    left = torch.linalg.cholesky(whole.gradients.covariance(GRADIENT_DAMPING))
    right = torch.linalg.cholesky(whole.inputs.covariance(INPUT_DAMPING))
    weighed = left.T @ whole.weight.double()
    kept = torch.linalg.svd(weighed @ right, full_matrices=False).U[:, : len(part.down)]
    # As in an adapter, the scale is all in `up` and the rows of `down` are orthonormal.
    basis, mixing = torch.linalg.qr(weighed.T @ kept)
    part.up.copy_(torch.linalg.solve_triangular(left.T, kept, upper=True) @ mixing.T)
    part.down.copy_(basis.T)
    if part.bias is not None:
        error = (whole.weight - part.matrix(0)) @ whole.inputs.centre
        part.bias.copy_(theirs.get_parameter("bias") + error)


def low_rank(
    source: Decoder, folding: Folding, batches: Sequence[Batch], loss: Loss, progress: Progress
) -> Folded:
    measuring, fitting = progress.split(1, 1)
    found = measure(source, matrix_paths(source), measuring.through(batches), loss)[0]
    model = around_layers(source, folding)
    _copy_norms(source, model)
    for path, part in fitting.through(list(model.layers.named_modules())):
        if isinstance(part, FactoredLinear):
            _factor(part, theirs := source.layers.get_submodule(path), found[theirs])
    return model


CONTROLS: dict[str, Callable[[Decoder, Folding, Sequence[Batch], Loss, Progress], Folded]] = {
    control.__name__: torch.no_grad()(control) for control in (dropped, pruned, low_rank)
}
