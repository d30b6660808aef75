"""The machine's faster matrix product.

On a CPU torch multiplies float32 with its BLAS, which on some processors has under half the speed
of the oneDNN that it also ships. In bfloat16 it takes oneDNN by itself.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

CPU_INFO = Path("/proc/cpuinfo")
# oneDNN lays the weight out anew for each product, which only a large one repays.
LEAST_ROWS, LEAST_WEIGHTS = 48, 2**16


# `x @ weight.T`, outside autograd. `weight` is contiguous, or its transpose is.
Linear = Callable[
    [Float[Tensor, "row input"], Float[Tensor, "output input"]], Float[Tensor, "row output"]
]


def plain(x: Tensor, weight: Tensor) -> Tensor:
    return torch.mm(x, weight.T)


def onednn(x: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, None, "none", [], "")


def available(dtype: torch.dtype, device: torch.device) -> list[Linear]:
    if device.type == "cpu" and torch.backends.mkldnn.enabled:
        square = torch.ones(2, 2, dtype=dtype)
        # The operator is private, and some builds and processors lack it.
        with suppress(AttributeError, RuntimeError):
            onednn(square, square)
            return [plain, onednn]
    return [plain]


def _blas_lags() -> bool:
    """torch's BLAS is Intel's MKL, which does not use the AVX-512 of AMD's processors."""
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    has_mkl: bool = torch.backends.mkl.is_available()  # type: ignore[no-untyped-call]
    return wide and has_mkl and CPU_INFO.exists() and b"AuthenticAMD" in CPU_INFO.read_bytes()


@cache
def fastest(dtype: torch.dtype, device: torch.device) -> Linear:
    """Never chosen by a timing: the two round differently, and a resumed run must not change."""
    gains = dtype == torch.float32 and onednn in available(dtype, device) and _blas_lags()
    return onednn if gains else plain


class _ByOnednn(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return onednn(x, weight)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (to_x, to_weight) = ctx.saved_tensors, ctx.needs_input_grad
        return (
            onednn(slope.contiguous(), weight.T) if to_x else None,
            onednn(slope.T.contiguous(), x.T) if to_weight else None,
        )


def linear(
    x: Float[Tensor, "*row input"],
    weight: Float[Tensor, "output input"],
    bias: Float[Tensor, " output"] | None = None,
) -> Float[Tensor, "*row output"]:
    """`F.linear`, by the faster product where it is large."""
    large = weight.numel() >= LEAST_WEIGHTS and x.numel() >= LEAST_ROWS * x.shape[-1]
    if (
        not large
        or torch.is_autocast_enabled(x.device.type)
        or torch.compiler.is_compiling()
        or fastest(weight.dtype, x.device) is plain
    ):
        return F.linear(x, weight, bias)
    rows = x.reshape(-1, x.shape[-1]).contiguous()
    laid_out = weight if weight.T.is_contiguous() else weight.contiguous()
    product: Tensor = _ByOnednn.apply(rows, laid_out)
    return (product if bias is None else product + bias).unflatten(0, x.shape[:-1])
