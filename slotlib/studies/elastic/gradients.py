"""One update's gradient over ranks of different depths, in one process or in several."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import torch
import torch.distributed as dist
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ...nets.decoder import Tokens
from .config import tokens_at_once
from .models.looped import Elastic


def process() -> tuple[int, int]:
    """This process's number, and how many there are."""
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


class Objective(nn.Module):
    def __init__(self, network: Elastic, balance_weight: float, bfloat16: bool) -> None:
        super().__init__()
        self.network, self.balance_weight, self.autocast = network, balance_weight, bfloat16

    def forward(
        self, inputs: Tokens, targets: Tokens, loops: int, conditioned: bool
    ) -> Float[Tensor, ""]:
        this_pass = self.network.begin(loops, conditioned=conditioned)
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.autocast):
            loss = F.cross_entropy(self.network(inputs, this_pass).flatten(0, 1), targets.flatten())
        if imbalances := this_pass.routing.imbalances:
            loss = loss + self.balance_weight * torch.stack(imbalances).mean()
        return loss


def shared_out(objective: Objective) -> nn.Module:
    """A rank at one loop leaves some parameters unused, which the others must not wait for."""
    if process()[1] == 1:
        return objective
    return DistributedDataParallel(objective, find_unused_parameters=True, broadcast_buffers=False)


def _calls(depths: Sequence[int], own: range, at_once: int) -> Iterator[tuple[int, list[int]]]:
    for loops in sorted({depths[rank] for rank in own}, reverse=True):
        ranks = [rank for rank in own if depths[rank] == loops]
        for first in range(0, len(ranks), at_once):
            yield loops, ranks[first : first + at_once]


def add_gradients(
    objective: nn.Module,
    batch: tuple[Tokens, Tokens],
    depths: Sequence[int],
    conditioned: bool = True,
) -> Float[Tensor, ""]:
    """Rank r takes the r-th part of the batch through `depths[r]` loops. Returns the mean loss."""
    (number, processes), device = process(), next(objective.parameters()).device
    inputs, targets = (each.unflatten(0, (len(depths), -1)) for each in batch)
    own = range(number, len(depths), processes)
    shape = next(part.shape for part in objective.modules() if isinstance(part, Elastic))
    calls = list(_calls(depths, own, max(1, tokens_at_once(shape) // inputs[0].numel())))
    total = torch.zeros((), device=device)
    for index, (loops, ranks) in enumerate(calls, 1):
        part = (each[ranks].flatten(0, 1).to(device) for each in (inputs, targets))
        waits = isinstance(objective, DistributedDataParallel) and index < len(calls)
        with objective.no_sync() if waits else nullcontext():  # type: ignore[operator]
            loss = objective(*part, loops, conditioned) * len(ranks) / len(own)
            loss.backward()
        total += loss.detach()
    if processes > 1:
        dist.all_reduce(total)
    return total / processes
