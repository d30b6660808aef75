"""Several continuations of one prompt as a tree, so that what they share is computed once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

Ids = Sequence[int]


def until_distinct(options: Sequence[Ids]) -> list[Ids]:
    """Each option up to the first token that no other one shares."""
    shared = Counter(tuple(ids[:end]) for ids in options for end in range(1, len(ids)))
    return [
        ids[: next((n for n in range(1, len(ids)) if shared[tuple(ids[:n])] == 1), len(ids))]
        for ids in options
    ]


@dataclass(frozen=True)
class Forest:
    """A row is one prompt's tree. Its nodes are the inputs: a root, then all but last tokens.

    `rows`, `nodes` and `targets` have an entry for each token of each continuation, in order.
    """

    tokens: Int[Tensor, "row node"]
    depths: Int[Tensor, "row node"]
    visible: Bool[Tensor, "row node node"]
    rows: Int[Tensor, " target"]
    nodes: Int[Tensor, " target"]
    targets: Int[Tensor, " target"]

    @classmethod
    def of(
        cls, roots: Ids, continuations: Sequence[Sequence[Ids]], device: torch.device
    ) -> "Forest":
        trees: list[dict[tuple[int, ...], int]] = [{} for _ in roots]
        reads = [
            (row, tree.setdefault((root, *ids[:place]), len(tree)), token)
            for row, (root, tree, own) in enumerate(zip(roots, trees, continuations, strict=True))
            for ids in own
            for place, token in enumerate(ids)
        ]
        size = max(map(len, trees))
        tokens, depths = torch.zeros(2, len(trees), size, dtype=torch.long).numpy()
        visible = torch.eye(size, dtype=torch.bool).repeat(len(trees), 1, 1).numpy()
        for row, tree in enumerate(trees):
            for path, node in tree.items():
                tokens[row, node], depths[row, node] = path[-1], len(path) - 1
                if len(path) > 1:
                    visible[row, node] |= visible[row, tree[path[:-1]]]
        arrays = (tokens, depths, visible, *zip(*reads, strict=True))
        return cls(*(torch.tensor(each, device=device) for each in arrays))

    def log_probabilities(self, logits: Float[Tensor, "row node word"]) -> Float[Tensor, " target"]:
        chosen = logits[self.rows, self.nodes, self.targets].float()
        return chosen - logits.float().logsumexp(-1)[self.rows, self.nodes]

    def among_branches(self, logits: Float[Tensor, "row node word"]) -> Float[Tensor, " target"]:
        """Log-probabilities where only the tree's own tokens may be written."""
        words, columns = self.targets.unique(return_inverse=True)
        allowed = logits.new_zeros(*logits.shape[:2], len(words), dtype=torch.bool)
        allowed[self.rows, self.nodes, columns] = True
        kept = logits[..., words].float().masked_fill(~allowed, -torch.inf)
        return kept.log_softmax(-1)[self.rows, self.nodes, columns]
