"""The head and its loss in one pass, a few tokens at a time."""

from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor
from torch.autograd import Function

from ....nets import fused

# The logits of this many tokens stay in the cache.
LOSS_TOKENS = 256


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
    if fused.pays(x):
        return _HeadLoss.apply(x, head, targets)
    return F.cross_entropy(F.linear(x, head), targets)
