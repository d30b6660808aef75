"""Group-relative policy optimization, as JitMem uses it."""

import torch
from jaxtyping import Float
from torch import Tensor

PerToken = Float[Tensor, " token"]


def advantages(rewards: Float[Tensor, "group sample"]) -> Float[Tensor, "group sample"]:
    """Not divided by the standard deviation, so a group of equal rewards gives zeros."""
    return rewards - rewards.mean(-1, keepdim=True)


def divergence(now: PerToken, reference: PerToken) -> PerToken:
    """Schulman's estimate of the KL divergence from sampled tokens. It is never negative."""
    return torch.expm1(reference - now) - (reference - now)


def token_losses(
    now: PerToken,
    sampled: PerToken,
    reference: PerToken,
    advantage: PerToken,
    clip: float,
    kl_weight: float,
) -> PerToken:
    """Takes log-probabilities under the policy now, when it sampled, and at its start."""
    ratio = (now - sampled).exp()
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
    return kl_weight * divergence(now, reference) - gain
