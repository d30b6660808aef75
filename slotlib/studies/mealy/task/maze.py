"""Perfect mazes, a pixel for each cell and wall. The label is the one path from start to goal."""

import zlib

import numpy as np
from jaxtyping import Bool

from .sampler import BUCKETS, SPLIT_BUCKETS, Split

OPEN, START, GOAL = range(3)
MOVES = ((0, 2), (2, 0), (0, -2), (-2, 0))
Cell = tuple[int, int]


def _carve(rng: np.random.Generator, size: int) -> dict[Cell, Cell | None]:
    """Depth-first search from a random cell. Gives each pixel's neighbour toward that cell."""
    row, column = (2 * rng.integers((size + 1) // 2, size=2)).tolist()
    towards: dict[Cell, Cell | None] = {(row, column): None}
    trail, draws = [(row, column)], iter(rng.random(size * size).tolist())
    while trail:
        row, column = here = trail[-1]
        near = [(row + down, column + right) for down, right in MOVES]
        fresh = [c for c in near if min(c) >= 0 and max(c) < size and c not in towards]
        if not fresh:
            trail.pop()
            continue
        there = fresh[int(next(draws) * len(fresh))]
        door = (row + there[0]) // 2, (column + there[1]) // 2
        towards |= {door: here, there: door}
        trail.append(there)
    return towards


def _way_back(towards: dict[Cell, Cell | None], cell: Cell | None) -> list[Cell]:
    way = []
    while cell is not None:
        way.append(cell)
        cell = towards[cell]
    return way


def random_mazes(
    rng: np.random.Generator, count: int, size: int, split: Split = "train"
) -> tuple[Bool[np.ndarray, "maze 3 row column"], Bool[np.ndarray, "maze row column"]]:
    """`size` is odd. The walls alone decide a maze's split."""
    images, paths = np.zeros((count, 3, size, size), bool), np.zeros((count, size, size), bool)
    for image, path in zip(images, paths, strict=True):
        while True:
            towards, image[OPEN] = _carve(rng, size), False
            image[OPEN][tuple(zip(*towards, strict=True))] = True
            if zlib.crc32(image[OPEN].tobytes()) % BUCKETS in SPLIT_BUCKETS[split]:
                break
        cells = [cell for cell in towards if cell[0] % 2 == cell[1] % 2 == 0]
        start, goal = (cells[index] for index in rng.choice(len(cells), 2, replace=False))
        image[START][start] = image[GOAL][goal] = True
        first, second = _way_back(towards, start), set(_way_back(towards, goal))
        meeting = next(cell for cell in first if cell in second)
        path[tuple(zip(meeting, *(set(first) ^ second), strict=True))] = True
    return images, paths
