"""A cheap output head for training, the four divergences, and the weights of the exits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from .... import products

LogShares = Float[Tensor, "token word"]
ExitWeighting = Literal["none", "weighted", "aggressive"]
AGGRESSIVE_WEIGHT = 0.1


@dataclass(frozen=True)
class Candidates:
    """The words that a step scores: the frequent ones, its targets, and a sample of the rest.

    A sampled word stands for several, so the softmax's sum is right on average.
    """

    words: Int[Tensor, " word"]
    log_weights: Float[Tensor, " word"]
    targets: Int[Tensor, " token"]

    @classmethod
    def draw(
        cls,
        targets: Int[Tensor, " token"],
        by_frequency: Int[Tensor, " word"],
        frequent: int,
        sampled: int,
        generator: torch.Generator,
    ) -> "Candidates":
        """On the host, since the number of words fixes a shape."""
        certain = torch.zeros(len(by_frequency), dtype=torch.bool)
        certain[by_frequency[:frequent]] = certain[targets] = True
        kept, rest = certain.nonzero()[:, 0], (~certain).nonzero()[:, 0]
        drawn = rest[torch.randperm(len(rest), generator=generator)[:sampled]]
        log_weights = torch.zeros(len(kept) + len(drawn))
        log_weights[len(kept) :] = math.log(max(1, len(rest)) / max(1, len(drawn)))
        return cls(torch.cat([kept, drawn]), log_weights, torch.searchsorted(kept, targets))

    def to(self, device: torch.device) -> "Candidates":
        return Candidates(*(t.to(device) for t in (self.words, self.log_weights, self.targets)))

    def logits(
        self, state: Float[Tensor, "*token width"], head: Float[Tensor, "word width"]
    ) -> Float[Tensor, "token word"]:
        return products.linear(state.flatten(0, -2).float(), F.embedding(self.words, head))

    def log_shares(self, logits: Float[Tensor, "token word"]) -> LogShares:
        return (logits + self.log_weights).log_softmax(-1)


def _forward_kl(teacher: LogShares, student: LogShares) -> Float[Tensor, ""]:
    return F.kl_div(student, teacher, reduction="batchmean", log_target=True)


def _jensen_shannon(teacher: LogShares, student: LogShares) -> Float[Tensor, ""]:
    middle = torch.logaddexp(teacher, student) - math.log(2)
    return (_forward_kl(teacher, middle) + _forward_kl(student, middle)) / 2


DIVERGENCES: dict[str, Callable[[LogShares, LogShares], Float[Tensor, ""]]] = {
    "forward_kl": _forward_kl,
    "reverse_kl": lambda teacher, student: _forward_kl(student, teacher),
    "jsd": _jensen_shannon,
    "tvd": lambda teacher, student: (teacher.exp() - student.exp()).abs().sum(-1).mean() / 2,
}


def state_error(
    student: Float[Tensor, "row token width"], teacher: Float[Tensor, "row token width"]
) -> Float[Tensor, ""]:
    """Each token's squared error, as a share of its teacher's squared distance from the mean.

    The mean leaves out the first position, whose state is huge in most pretrained models.
    """
    spread = (teacher - teacher[:, 1:].mean((0, 1))).square().sum(-1)
    return ((student - teacher).square().sum(-1) / (spread + 1e-6 * spread.mean())).mean()


def exit_weights(weighting: ExitWeighting, loops: int) -> list[float]:
    if weighting == "weighted":
        return [2 * loop / (loops * (loops + 1)) for loop in range(1, loops + 1)]
    return [AGGRESSIVE_WEIGHT if weighting == "aggressive" else 0.0] * (loops - 1) + [1.0]
