"""An executor is an initializer and a transition."""

from collections.abc import Callable

import torch
from jaxtyping import Int
from torch import Tensor, nn

from .state import SlotState

StepFunction = Callable[[SlotState, Int[Tensor, " batch"], Int[Tensor, " batch"]], SlotState]


class Transition(nn.Module):
    """Applies one instruction to each program's slots. Override `forward`."""

    training_dtype = torch.float32

    @property
    def product_dtype(self) -> torch.dtype:
        """The type for large matrix products. Weights, softmaxes and evaluation stay float32."""
        return self.training_dtype if self.training else torch.float32

    def forward(
        self, state: SlotState, op: Int[Tensor, " batch"], arg: Int[Tensor, " batch"]
    ) -> SlotState:
        raise NotImplementedError

    def prepare(self) -> StepFunction:
        """Override this too where some work can be shared by all the steps of a rollout."""
        return self


class Executor(nn.Module):
    def __init__(self, modulus: int, initializer: nn.Module, transition: Transition) -> None:
        super().__init__()
        self.modulus = modulus
        self.initializer = initializer
        self.transition = transition

    def start(self, d: Int[Tensor, " batch"]) -> SlotState:
        """The state before any step. A large batch runs the initializer once per value of d."""
        if len(d) <= self.modulus:
            return self.initializer(d)
        return self.initializer(torch.arange(self.modulus, device=d.device))[d]
