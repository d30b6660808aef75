"""What the later loops do: how they move the state and the routes, and on which tokens."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

from ...nets.decoder import Hidden, Tokens
from .models.experts import Experts, Route
from .models.looped import Elastic

# In nats of entropy, which unlike the loss does not depend on what the next token turns out to be.
SURE, UNSURE = 1.5, 4.0


def state_changes(network: Elastic, parts: tuple[Tokens, ...]) -> Iterator[dict[str, Any]]:
    """The median over tokens, since a pretrained model's first token has a huge state."""
    steps, shares = [], []
    for tokens in parts:
        states = torch.stack(network.states(tokens, network.begin(network.design.loops)))
        steps.append(states.diff(dim=0).norm(dim=-1).flatten(1))
        shares.append(steps[-1] / states[:-1].norm(dim=-1).flatten(1))
    sizes, of_state = torch.cat(steps, 1), torch.cat(shares, 1)
    for loop, (size, share) in enumerate(zip(sizes, of_state, strict=True), 1):
        of_first = float((size / sizes[0]).nanmedian())
        yield {"loop": loop, "of_state": float(share.nanmedian()), "of_first_loop": of_first}


def _last_loop(network: Elastic, experts: Experts, tokens: Tokens) -> tuple[Hidden, Route, Route]:
    """With dynamic routing: what these experts read in the last loop, and their two end routes."""
    this_pass, read = network.begin(network.design.loops, replay=False), list[Hidden]()
    with experts.register_forward_pre_hook(lambda _, given: read.append(given[0])):
        network.states(tokens, this_pass)
    first, *_, last = this_pass.routing.routes[experts]
    return read[-1], first, last


def route_cosines(network: Elastic, parts: tuple[Tokens, ...]) -> Iterator[dict[str, Any]]:
    """For each layer of experts, the last loop beside the first.

    `frequencies` compares how often each expert is used. The others compare a token's output under
    its dynamic route with that under its `replayed` one, or one `shifted` by half a sequence.
    """
    for layer, experts in enumerate(m for m in network.modules() if isinstance(m, Experts)):
        uses, alike = [], {"replayed": list[Tensor](), "shifted": list[Tensor]()}
        for tokens in parts:
            x, first, last = _last_loop(network, experts, tokens)
            at, half = network.outer.placement(tokens.shape[1]), tokens.shape[1] // 2
            shifted = Route(first.experts.roll(half, 1), first.weights.roll(half, 1))
            dynamic = experts.mix(x, at, last)
            for name, route in (("replayed", first), ("shifted", shifted)):
                alike[name].append(F.cosine_similarity(experts.mix(x, at, route), dynamic, dim=-1))
            chosen = torch.stack([first.experts, last.experts]).flatten(1)
            uses.append(F.one_hot(chosen, len(experts.experts)).sum(1).float())
        early, late = torch.stack(uses).sum(0)
        cosines = {name: float(torch.cat(own).mean()) for name, own in alike.items()}
        yield {"layer": layer, "frequencies": float(F.cosine_similarity(early, late, 0))} | cosines


def token_kinds(
    inputs: Tokens, targets: Tokens, logits: Float[Tensor, "row token word"]
) -> dict[str, Bool[Tensor, "row token"]]:
    """`logits` are those of one loop."""
    log_shares = F.log_softmax(logits, -1)
    entropy = -(log_shares.exp() * log_shares).sum(-1)
    seen = (targets[:, :, None] == inputs[:, None, :]).tril().any(-1)
    return {
        "seen earlier in the window": seen,
        "new to the window": ~seen,
        "one loop is sure": entropy < SURE,
        "one loop is fairly sure": (entropy >= SURE) & (entropy < UNSURE),
        "one loop is unsure": entropy >= UNSURE,
    }
