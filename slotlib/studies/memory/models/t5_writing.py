"""Decoding with a T5, where the samples of one prompt share all work until they differ.

transformers' `generate` repeats it for each sample, which takes most of a round of GRPO.
"""

from collections.abc import Sequence
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Heads = Float[Tensor, "row head token width"]
States = Float[Tensor, "row token model"]


def _heads(states: States, count: int) -> Heads:
    return states.unflatten(-1, (count, -1)).transpose(1, 2).float()


def _attend(queries: States, keys: Heads, values: Heads, bias: Tensor) -> States:
    scores = _heads(queries, keys.shape[1]) @ keys.mT + bias
    return (scores.softmax(-1) @ values).transpose(1, 2).flatten(2).to(queries.dtype)


def draw(
    logits: Float[Tensor, "row word"], rows: Int[Tensor, " answer"] | slice = slice(None)
) -> Int[Tensor, " answer"]:
    """With one random number an answer; `multinomial` takes one for every word."""
    sums = logits.float().softmax(-1).cumsum(-1)[rows]
    mark = torch.rand_like(sums[..., -1:]) * sums[..., -1:]
    return torch.searchsorted(sums, mark, right=True).clamp_max(sums.shape[-1] - 1)[..., 0]


class _Decoder:
    """A row is one distinct beginning of an answer. Rows stay in the order of their prompts."""

    def __init__(self, network: Any, encoded: Sequence[Tensor], most_tokens: int) -> None:
        self.network, blocks = network, network.decoder.block
        joined, sizes = torch.cat(list(encoded)), [*map(len, encoded)]

        def padded(states: Tensor, value: float = 0.0) -> Tensor:
            return pad_sequence(list(states.split(sizes)), batch_first=True, padding_value=value)

        self.prompts = [
            [_heads(padded(part(joined)), own.n_heads).contiguous() for part in (own.k, own.v)]
            for own in (block.layer[1].EncDecAttention for block in blocks)
        ]
        self.padding = padded(torch.zeros(len(joined), device=joined.device), -torch.inf)
        self.bias = blocks[0].layer[0].SelfAttention.compute_bias(most_tokens, most_tokens)
        self.earlier: list[list[Heads]] = [[] for _ in blocks]
        self.owners = torch.arange(len(encoded), device=joined.device)

    def step(
        self, parents: Int[Tensor, " row"], tokens: Int[Tensor, " row"], place: int
    ) -> Float[Tensor, "row word"]:
        """Each new row is a row of the last step, and one more token."""
        network, self.owners = self.network, self.owners[parents]
        seats = torch.arange(len(parents), device=parents.device)
        seats = seats - torch.searchsorted(self.owners, self.owners)
        table = len(self.padding), int(seats.max()) + 1
        states = network.decoder.embed_tokens(tokens[:, None])
        layers = zip(network.decoder.block, self.prompts, self.earlier, strict=True)
        for block, prompt, kept in layers:
            own, cross, forward = block.layer
            normed, attention = own.layer_norm(states), own.SelfAttention
            new = [_heads(part(normed), attention.n_heads) for part in (attention.k, attention.v)]
            kept[:] = [
                torch.cat([a[parents], b], 2) for a, b in zip(kept, new, strict=False)
            ] or new
            nearness = self.bias[:, :, place, None, : place + 1]
            states = states + attention.o(_attend(attention.q(normed), kept[0], kept[1], nearness))
            # A prompt's rows ask it together, as if they were one row's tokens.
            queries = cross.EncDecAttention.q(cross.layer_norm(states))[:, 0]
            asking = queries.new_zeros(*table, queries.shape[-1])
            asking[self.owners, seats] = queries
            read = _attend(asking, prompt[0], prompt[1], self.padding[:, None, None])
            states = forward(states + cross.EncDecAttention.o(read[self.owners, seats, None]))
        states = network.decoder.final_layer_norm(states[:, 0])
        if network.config.scale_decoder_outputs:
            states = states * network.model_dim**-0.5
        return network.lm_head(states)


def write(
    network: Any, encoded: Sequence[Float[Tensor, "token model"]], most_tokens: int, samples: int
) -> Int[Tensor, "answer token"]:
    """That many answers to each prompt in turn, or the likeliest. Any tokens may follow an end."""
    decoder, ends = _Decoder(network, encoded, most_tokens), network.generation_config
    parents, written = decoder.owners, []
    tokens = torch.full_like(parents, ends.decoder_start_token_id)
    rows, stops = parents.repeat_interleave(max(1, samples)), parents.new_tensor(ends.eos_token_id)
    live = torch.ones_like(rows, dtype=torch.bool)
    for place in range(most_tokens):
        logits = decoder.step(parents, tokens, place)
        written.append(draw(logits, rows) if samples else logits.argmax(-1)[rows])
        live &= ~torch.isin(written[-1], stops)
        if not live.any():
            break
        words = logits.shape[-1]
        distinct, next_rows = (rows * words + written[-1])[live].unique(return_inverse=True)
        parents, tokens = distinct // words, distinct % words
        rows = torch.zeros_like(rows).masked_scatter(live, next_rows)
    return torch.stack(written, 1)
