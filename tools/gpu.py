"""`make gpu`: the CUDA tests, the step benchmarks, the main stage and a fold, each in a set time.

This file needs only Python, so that it can run before anything is installed. gpu_parts.py does the
work, and docs/scaling.md says how to publish the archives.
"""

import argparse
import os
import signal
import subprocess
import sys
import tarfile
import time
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KIT = ROOT / ".whl"
# With the time to stop and to pack, each is under 8 minutes.
PART_SECONDS = {"tests": 300, "steps": 440, "main": 440, "fold": 250}
# These can take many calls, each of which resumes the last, so they run only when named.
LONG_PART_SECONDS = {"mealy": 440, "ladder": 440}
SECONDS = PART_SECONDS | LONG_PART_SECONDS
STOPPING_SECONDS = 15
MOST_ARCHIVE_BYTES = 16_000_000
SEES_A_GPU = "import torch; assert torch.cuda.is_available(); torch.ones(2).cuda().sum().item()"


def environment() -> dict[str, str]:
    """In which Python finds this checkout, and whatever `make gpu-kit` gathered."""
    # Where slotlib is installed so is all that it needs, and the wheels may suit another Python.
    installed = any(distributions(name="slotlib"))
    site, wheels = KIT / "site", [] if installed else sorted(KIT.glob("*.whl"))
    if wheels and not site.exists():
        flags = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--target", str(site)]
        subprocess.run([sys.executable, "-m", "pip", "install", *flags, *wheels], check=True)
    paths = [str(ROOT), *([str(site)] if wheels else []), os.environ.get("PYTHONPATH")]
    own = {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "PYTHONUNBUFFERED": "1"}
    if (KIT / "release").exists():
        own["SLOTLIB_RELEASE"] = str(KIT / "release")
    return os.environ | own


def within(seconds: float, command: list[str], env: dict[str, str], log: Path) -> str:
    """Runs the command with its output in `log`, and returns its fault, if any."""
    with log.open("wb") as file:
        options = {"cwd": ROOT, "env": env, "stdout": file, "stderr": file}
        process = subprocess.Popen(command, start_new_session=True, **options)
        try:
            return f"failed with status {status}" if (status := process.wait(seconds)) else ""
        except subprocess.TimeoutExpired:
            return f"was stopped after {seconds} seconds"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
                try:
                    process.wait(STOPPING_SECONDS)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)


def run_part(part: str, out: Path, work: Path, env: dict[str, str], rehearse: bool) -> bool:
    folder, began = work / part, time.monotonic()
    folder.mkdir(parents=True, exist_ok=True)
    script, log = ROOT / "tools" / "gpu_parts.py", folder / "log.txt"
    print(f"{part}: at most {SECONDS[part]} seconds, logged in {log}", flush=True)
    command = [sys.executable, str(script), part, str(folder), "cpu" if rehearse else "cuda"]
    fault = within(SECONDS[part], command, env, log)
    archive = out / f"{part}.tar.gz"
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(log, f"outputs/local/gpu/{part}.log")
        if (results := folder / "published").exists():
            # Unpacked by mistake, a rehearsal must not pass for a GPU's results.
            packed.add(results, "outputs/local/rehearsed" if rehearse else "outputs/published")
    if archive.stat().st_size > MOST_ARCHIVE_BYTES:
        fault = fault or "left an archive of over 16 MB"
    print(*log.read_text(errors="replace").splitlines()[-40 if fault else -12 :], sep="\n")
    print(f"{part} {fault or 'is done'} ({time.monotonic() - began:.0f} seconds): {archive}")
    return not fault


def main() -> int:
    parser = argparse.ArgumentParser(prog="make gpu")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(SECONDS))
    parser.add_argument("--out", type=Path, default=ROOT / "outputs" / "local" / "gpu")
    parser.add_argument("--work", type=Path, default=ROOT / "outputs" / "local")
    parser.add_argument("--rehearse", action="store_true", help="at a small size, on the CPU")
    options, fault = parser.parse_args(), ""
    if unknown := [part for part in options.parts if part not in SECONDS]:
        fault = f"unknown part {unknown[0]!r}; choose from {', '.join(SECONDS)}"
    elif not options.rehearse:
        probe = subprocess.run([sys.executable, "-c", SEES_A_GPU], capture_output=True)
        if probe.returncode:
            fault = (
                "this Python has no torch that can use a CUDA GPU. GPU_PYTHON=... names another, "
                "and REHEARSE=1 runs every part at a small size on the CPU"
            )
    if fault:
        print(f"make gpu: {fault}", file=sys.stderr)
        return 2
    options.out.mkdir(parents=True, exist_ok=True)
    work = options.work.resolve() / ("gpu_rehearsal" if options.rehearse else "gpu_work")
    env, parts = environment(), options.parts or PART_SECONDS
    passed = [run_part(part, options.out, work, env, options.rehearse) for part in parts]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
