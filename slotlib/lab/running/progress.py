"""Live progress with the time left, in a terminal or JupyterLab but never in a saved notebook."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

from .notebook_paths import in_open_notebook

REFRESH_SECONDS = 0.5
LOG_SECONDS = 20.0
# Before this, starting the workers is most of the time gone.
LEAST_SHARE_TO_JUDGE = 0.1
LAYOUT = "{desc} {percentage:3.0f}%|{bar:10}| {elapsed} gone, {remaining} left"


def _jupyter_line() -> Callable[[str | None], None] | None:
    if not in_open_notebook():
        return None
    display = sys.modules["IPython"].display.display
    handle = display({"text/plain": ""}, raw=True, display_id=True)
    return lambda line: handle.update({"text/plain": line or ""}, raw=True)


def _terminal_line() -> Callable[[str | None], None]:
    # A kernel saves whatever reaches descriptor 2 in the notebook, but keeps the real one too.
    descriptor = getattr(sys.stderr, "_original_stdstream_copy", None) or 2
    live, last = os.isatty(descriptor), time.monotonic()

    def show(line: str | None) -> None:
        nonlocal last
        with suppress(OSError):
            if live:
                width = os.get_terminal_size(descriptor).columns or 80
                os.write(descriptor, f"\r{(line or '')[: width - 1]}\x1b[K".encode())
            elif line and time.monotonic() - last >= LOG_SECONDS:
                last = time.monotonic()
                os.write(descriptor, f"{line}\n".encode())

    return show


def progress_line(label: str, share: float, head_start: float, seconds: float, later: float) -> str:
    options = {"prefix": label, "ascii": True, "bar_format": LAYOUT, "initial": head_start}
    line = tqdm.format_meter(share, 1, seconds, **options)
    if later and share - head_start >= LEAST_SHARE_TO_JUDGE:
        whole = seconds / (share - head_start) * (1 - share + later)
        line += f", ~{math.ceil(whole / 60)} min with later stages"
    return line


@contextmanager
def showing_progress(poll: Callable[[], tuple[str, float]], later: float = 0.0) -> Iterator[None]:
    """`poll` gives a label and the share done. Work done earlier does not count as speed.

    `later` is the work that will follow, as a multiple of this.
    """
    show, stop = _jupyter_line() or _terminal_line(), threading.Event()
    began, (_, head_start) = time.monotonic(), poll()

    def refresh() -> None:
        while not stop.wait(REFRESH_SECONDS):
            label, share = poll()
            share = min(1.0, max(share, head_start))
            show(progress_line(label, share, head_start, time.monotonic() - began, later))

    thread = threading.Thread(target=refresh, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        show(None)


@contextmanager
def with_progress(label: str) -> Iterator[Callable[[float], None]]:
    """For work outside a sweep. Gives a function that takes the share done."""
    done = 0.0

    def advance(share: float) -> None:
        nonlocal done
        done = share

    with showing_progress(lambda: (label, done)):
        yield advance
