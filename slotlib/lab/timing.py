"""Wall-clock time of a piece of work, on any device."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch

MATMUL_SIZE, MATMULS = 1024, 16
MATMUL_GIGAFLOP = MATMULS * 2 * MATMUL_SIZE**3 / 1e9


def wall_seconds(work: Callable[[], object], device: torch.device) -> float:
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    wait()
    began = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - began


def matmuls(device: torch.device) -> Callable[[], None]:
    """`MATMUL_GIGAFLOP` of large float32 products, whose speed stands for the machine's peak."""
    square = torch.randn(MATMUL_SIZE, MATMUL_SIZE, device=device)

    def multiply() -> None:
        for _ in range(MATMULS):
            square @ square

    return multiply


def median_seconds(
    jobs: Sequence[Callable[[], object]], device: torch.device, rounds: int
) -> list[float]:
    """A round times every job in turn, so that all meet the same noise."""
    timed = [[wall_seconds(job, device) for job in jobs] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*timed, strict=True)]
