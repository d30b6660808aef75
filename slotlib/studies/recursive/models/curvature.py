"""How much an error in each of a decoder's matrices would cost on some text, and fits by that cost.

An error E in a matrix costs about tr(G E C E'), where C is the covariance of its inputs and G that
of the loss's gradient at its outputs. This is K-FAC's approximation (Martens and Grosse, 2015).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

Matrix = Float[Tensor, "output input"]
Square = Float[Tensor, "feature feature"]
# Shares of the median variance that are added to all, since the text is short.
INPUT_DAMPING, GRADIENT_DAMPING = 1e-3, 1e-1
ROUNDS = 6


class Moments:
    """The mean and the covariance of vectors that arrive in batches.

    Unless `centred`, the covariance is about zero: with no bias, nothing can make up for a mean.
    """

    def __init__(self, centred: bool = True) -> None:
        self.count, self.centred = 0, centred

    def add(self, vectors: Float[Tensor, "*token feature"]) -> None:
        rows = vectors.detach().flatten(0, -2)
        if not self.count:
            # Some channels have a huge mean, which would swamp their variance in float32.
            self.origin, self.total = rows.mean(0), torch.zeros_like(rows[0])
            self.products = rows.new_zeros(rows.shape[1], rows.shape[1])
        rows = rows - self.origin
        self.count += len(rows)
        self.total += rows.sum(0)
        self.products.addmm_(rows.T, rows)

    def reorder(self, order: Int[Tensor, " feature"]) -> None:
        self.origin, self.total = self.origin[order], self.total[order]
        self.products = self.products[order][:, order]

    @property
    def mean(self) -> Float[Tensor, " feature"]:
        return self.origin + self.total / self.count

    @property
    def centre(self) -> Float[Tensor, " feature"]:
        return self.mean * self.centred

    def covariance(self, damping: float) -> Square:
        shift = self.total.double() / self.count
        plain = self.products.double() / self.count - shift.outer(shift)
        variances = plain.diagonal()
        rounding = 1e-5 * variances + 1e-9 * variances.max() + 1e-30
        variances += damping * variances.median() + rounding
        return plain if self.centred else plain + self.mean.double().outer(self.mean.double())


@dataclass(frozen=True)
class Measured:
    """One matrix of the source, with what went in and what came back."""

    weight: Matrix
    inputs: Moments
    gradients: Moments


@contextmanager
def watching(parts: Sequence[nn.Module], see: Callable[[Any, Any, Tensor], None]) -> Iterator[None]:
    hooks = [part.register_forward_hook(see) for part in parts]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()


def _common_axes(covariances: Sequence[Square]) -> tuple[Square, Float[Tensor, "depth feature"]]:
    """Axes on which two covariances are both diagonal, and each one's variances on them."""
    scaled = [each / each.trace() for each in covariances]
    whiten = torch.linalg.inv(torch.linalg.cholesky(torch.stack(scaled).sum(0))).T
    axes = whiten @ torch.linalg.eigh(whiten.T @ scaled[0] @ whiten).eigenvectors
    return axes, torch.stack([(each @ axes * axes).sum(0) for each in covariances])


def fit_shared(
    depths: Sequence[Measured], rank: int, generator: torch.Generator
) -> tuple[Matrix, Float[Tensor, "depth output rank"], Float[Tensor, "depth rank input"]]:
    """One matrix and each depth's low-rank term, whose errors together cost the least.

    Each round improves the terms by a step of subspace iteration, then the matrix by a step that
    is exact for two depths.
    """
    gradients = [depth.gradients.covariance(GRADIENT_DAMPING) for depth in depths]
    inputs = [depth.inputs.covariance(INPUT_DAMPING) for depth in depths]
    (rows, row_costs), (columns, column_costs) = _common_axes(gradients), _common_axes(inputs)
    costs = row_costs.T @ column_costs
    left, right = (torch.linalg.cholesky(torch.stack(each)) for each in (gradients, inputs))
    targets = torch.stack([depth.weight.double() for depth in depths])
    shared, errors = torch.zeros_like(targets[0]), left.mT @ targets @ right
    kept = torch.randn(*targets.shape[:2], rank, generator=generator).to(targets)
    for done in range(ROUNDS):
        unexplained = errors - kept @ (kept.mT @ errors) if done else errors
        slope = (left @ unexplained @ right.mT).sum(0)
        direction = rows @ (rows.T @ slope @ columns / costs) @ columns.T
        change = left.mT @ direction @ right
        step = ((change * unexplained).sum() / change.square().sum()).nan_to_num(0)
        shared, errors = shared + step * direction, errors - step * change
        for _ in range(2):
            kept = torch.linalg.qr(errors @ (errors.mT @ kept)).Q
    up = torch.linalg.solve_triangular(left.mT, kept, upper=True)
    down = (left @ kept).mT @ (targets - shared)
    # As after an SVD, the scale is all in `up` and the rows of `down` are orthonormal.
    basis, mixing = torch.linalg.qr(down.mT)
    return shared, up @ mixing.mT, basis.mT
