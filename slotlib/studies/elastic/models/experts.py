"""A mixture of experts in place of an MLP, and the routes that its tokens took."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn

from ....nets.decoder import FeedForward, Hidden, Linear, Shape
from ....nets.placement import Placement


@dataclass(frozen=True)
class Route:
    experts: Int[Tensor, "row token choice"]
    weights: Float[Tensor, "row token choice"]


@dataclass
class Routing:
    """One pass's routes, by layer and loop. With `replay`, only the first loop asks a router."""

    replay: bool = False
    routes: dict[nn.Module, list[Route]] = field(default_factory=dict)
    imbalances: list[Float[Tensor, ""]] = field(default_factory=list)

    @property
    def router_calls(self) -> int:
        return sum(map(len, self.routes.values()))

    def kept_share(self) -> float:
        """Of a token's first-loop experts, the share that it meets again in a later loop."""
        shares = [
            (first.experts[..., None] == route.experts[..., None, :]).any(-1).float().mean()
            for first, *later in self.routes.values()
            for route in later
        ]
        return float(torch.stack(shares).mean()) if shares else 1.0

    def keep_rows(self, rows: Tensor) -> None:
        for routes in self.routes.values():
            routes[:] = [Route(route.experts[rows], route.weights[rows]) for route in routes]


class Experts(nn.Module):
    def __init__(self, shape: Shape, count: int, active: int) -> None:
        super().__init__()
        self.active, self.router = active, Linear(shape.width, count, bias=False)
        self.experts = nn.ModuleList(FeedForward(shape) for _ in range(count))

    def _route(self, x: Hidden, at: Placement, routing: Routing) -> Route:
        taken = routing.routes.setdefault(self, [])
        if routing.replay and taken:
            return taken[0]
        shares, count = self.router(x, at).softmax(-1), len(self.experts)
        weights, experts = shares.topk(self.active)
        # Balanced within each row, so that the loss does not depend on how ranks split a batch.
        loads = F.one_hot(experts, count).to(shares.dtype).mean((1, 2))
        routing.imbalances.append(count * (loads * shares.mean(1)).sum(-1).mean())
        if self.active > 1:  # A lone weight of 1 would give the router no gradient.
            weights = weights / weights.sum(-1, keepdim=True)
        taken.append(Route(experts, weights))
        return taken[-1]

    def forward(self, x: Hidden, at: Placement, routing: Routing) -> Hidden:
        return self.mix(x, at, self._route(x, at, routing))

    def mix(self, x: Hidden, at: Placement, route: Route) -> Hidden:
        chosen, order = route.experts.flatten().sort(stable=True)
        tokens, flat = order // self.active, x.flatten(0, 1)
        loads = chosen.bincount(minlength=len(self.experts)).tolist()
        parts = flat.index_select(0, tokens).split(loads)
        outputs = torch.cat(
            [each(part, at) for each, part in zip(self.experts, parts, strict=True)]
        )
        weighted = outputs * route.weights.flatten()[order, None]
        return torch.zeros_like(flat).index_add(0, tokens, weighted.to(x.dtype)).view_as(x)
