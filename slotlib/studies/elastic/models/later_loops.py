"""What the loops after the first read and propose, in a model with conditioning.

`state` is the loop's input, `first` the input block's output, and the middle block turned `read`
into `written`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch.nn.functional as F

from ....nets.decoder import Hidden


@dataclass(frozen=True)
class LaterLoops:
    reads: Callable[[Hidden, Hidden], Hidden]
    proposes: Callable[[Hidden, Hidden, Hidden], Hidden] = lambda first, read, written: written


LATER_LOOPS = {
    "normed": LaterLoops(lambda state, first: F.rms_norm(state, state.shape[-1:], eps=1e-5)),
    # A pretrained block expects states of the size that it has always seen.
    "plain": LaterLoops(lambda state, first: state),
    # The midpoint method: the block's change is found again halfway, and applied to `first`.
    "midpoint": LaterLoops(
        lambda state, first: (state + first) / 2,
        lambda first, read, written: first + (written - read),
    ),
}
