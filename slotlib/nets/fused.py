"""Three steps of training, arranged to pass over memory less often on a CPU."""

from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor
from torch.autograd import Function

# The logits of this many tokens stay in the cache.
LOSS_TOKENS = 256


def pays(x: Tensor) -> bool:
    return x.requires_grad and x.is_cpu and not torch.is_autocast_enabled("cpu")


class _RmsNorm(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        scale = (x.norm(dim=-1, keepdim=True).square() / len(weight) + epsilon).rsqrt()
        ctx.save_for_backward(normed := x * scale, scale, weight)
        return normed * weight

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        normed, scale, weight = ctx.saved_tensors
        product = grad * normed
        along = (product @ weight)[..., None] / len(weight)
        inward = (grad * weight).addcmul_(normed, along, value=-1).mul_(scale)
        return inward, product.flatten(0, -2).sum(0), None


def rms_norm(
    x: Float[Tensor, "row token width"], weight: Float[Tensor, " width"], epsilon: float
) -> Float[Tensor, "row token width"]:
    if pays(x):
        return _RmsNorm.apply(x, weight, epsilon)
    return F.rms_norm(x, x.shape[-1:], weight, epsilon)


def rotated_heads(
    x: Float[Tensor, "row token width"],
    weight: Float[Tensor, "output width"],
    rotation: Float[Tensor, "part row head token feature"],
) -> Float[Tensor, "row head token feature"]:
    """Queries or keys, turned by one complex product.

    Each pair of features comes out side by side, which changes no product of a query and a key.
    """
    half = rotation.shape[-1] // 2
    paired = weight.unflatten(0, (-1, 2, half)).transpose(1, 2).flatten(0, 2)
    numbers = torch.view_as_complex(F.linear(x, paired).unflatten(-1, (-1, half, 2)))
    turns = torch.complex(*rotation[..., :half]).transpose(1, 2)
    return torch.view_as_real(numbers * turns).flatten(-2).transpose(1, 2)


class _HeadLoss(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, head: Tensor, targets: Tensor) -> Tensor:
        total, to_x, to_head = x.new_zeros(()), [], torch.zeros_like(head)
        for part, right in zip(
            x.split(LOSS_TOKENS), targets[:, None].split(LOSS_TOKENS), strict=True
        ):
            logs = F.linear(part, head).log_softmax(-1)
            total -= logs.gather(1, right).sum()
            errors = logs.exp_().scatter_add_(1, right, logs.new_full(right.shape, -1))
            to_x.append(errors @ head)
            to_head.addmm_(errors.T, part)
        ctx.save_for_backward(torch.cat(to_x), to_head)
        return total / len(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        to_x, to_head = ctx.saved_tensors
        return to_x * (grad / len(to_x)), to_head * (grad / len(to_x)), None


def head_loss(
    x: Float[Tensor, "token width"],
    head: Float[Tensor, "word width"],
    targets: Int[Tensor, " token"],
) -> Float[Tensor, ""]:
    """The mean cross-entropy of the head's logits."""
    if pays(x):
        return _HeadLoss.apply(x, head, targets)
    return F.cross_entropy(F.linear(x, head), targets)
