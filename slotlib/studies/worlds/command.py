"""What `slotlib learn` says."""

import json
import sys
from pathlib import Path
from typing import Any

from .api import learned_run
from .sources import load_world
from .training import DOT_FILE, PICTURE_FILE


def learn_and_tell(
    world: str, out: Path, seconds: float, seed: int, settings: dict[str, Any], as_json: bool
) -> str:
    def begin() -> None:
        print(
            f"Learning {load_world(world)!r}, for up to {seconds:g} CPU-seconds.", file=sys.stderr
        )

    run = learned_run(world, out, seconds, seed, settings, begin)
    facts = {key: run.record[key] for key in ("certified", "cpu_seconds", "counterexample")}
    if as_json:
        return json.dumps({"model": str(run.folder), **facts})
    verdict = "Certified at every length" if facts["certified"] else "Not certified"
    lines = [f"{verdict}, after {facts['cpu_seconds']:,.1f} CPU-seconds."]
    if not facts["certified"]:
        lines.append(f"A shortest input on which it fails: {facts['counterexample']}")
    drawn = [name for name in (DOT_FILE, PICTURE_FILE) if name in run.record["files"]]
    return "\n".join([*lines, f"The model is in {run.folder}, with {' and '.join(drawn)}."])
