"""The freeze test on mazes. A pixel arrives at its last change of prediction in the clean run."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from jaxtyping import Bool, Int
from torch import Tensor

from ..models.maze import MazeNetwork, Planes

Path = Bool[Tensor, "maze row column"]
Arrival = Int[Tensor, "maze row column"]


def clean_run(model: MazeNetwork, images: Planes, loops: int) -> tuple[Path, Arrival]:
    state = model(model.begin(images))
    path = model.logits(state.hidden) > 0
    arrival = torch.ones_like(path, dtype=torch.int64)
    while state.loop < loops:
        state, before = model(state), path
        path = model.logits(state.hidden) > 0
        arrival[path != before] = state.loop
    return path, arrival


def frozen_run(model: MazeNetwork, images: Planes, loops: int, last_update: Arrival) -> Path:
    state = model.begin(images)
    for loop in range(1, min(loops, int(last_update.max())) + 1):
        live = (loop <= last_update)[:, None]
        state = replace(state, hidden=model(state).hidden.where(live, state.hidden), loop=loop)
    return model.logits(state.hidden) > 0


@torch.no_grad()
def maze_check(
    model: MazeNetwork,
    images: Bool[np.ndarray, "maze 3 row column"],
    paths: Bool[np.ndarray, "maze row column"],
    loops: int,
    delays: tuple[int, ...],
) -> pd.DataFrame:
    planes = torch.as_tensor(images).to(model.recall.weight)
    clean, arrival = clean_run(model, planes, loops)
    found = {("clean", 0): clean}
    found |= {("freeze", d): frozen_run(model, planes, loops, arrival + d) for d in delays}
    return pd.DataFrame(
        {"size": paths.shape[-1], "method": method, "delay": delay, "mazes": len(paths)}
        | {"solved": (path.cpu().numpy() == paths).all((1, 2)).mean()}
        for (method, delay), path in found.items()
    )
