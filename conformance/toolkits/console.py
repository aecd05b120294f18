"""What fetching tells the user. All of it goes to stderr."""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

cancelled = threading.Event()
"""Tells downloads in other threads to stop."""
_bars_lock = threading.Lock()
_URL = re.compile(r"\b((?!file:)\w+://)(?:\S*@)?([^\s/?#`'\")]*)([^\s?#`'\")]*)[^\s`'\")]*")
# Private indexes take a token at any place in the path.
_USUAL_STEP = re.compile(
    r"|\+?simple|pypi|api|packages|whl|(?:nvidia|cuda|numba)[-_][a-z_-]+(?:cu1\d)?"
)


def without_secrets(text: str) -> str:
    """The text, with only the host and the usual words left of each URL in it."""

    def harmless(url: re.Match[str]) -> str:
        steps = (step if _USUAL_STEP.fullmatch(step) else "***" for step in url[3].split("/"))
        return url[1] + url[2] + "/".join(steps)

    return _URL.sub(harmless, text)


def say(message: str) -> None:
    sys.stderr.write(f"{without_secrets(message)}\n")
    sys.stderr.flush()


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def download_progress(label: str, total_bytes: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the size of each piece that arrives."""
    say(f"Fetching {label}" + (f" ({total_bytes / 1e6:.1f} MB)" if total_bytes else ""))
    if not sys.stderr.isatty():
        yield lambda _size: None
        return

    with _bars_lock:
        bars = _bars()
        bars.start()
        task = bars.add_task(label, total=total_bytes)
    try:
        yield lambda size: bars.advance(task, size)
    finally:
        with _bars_lock:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


@cache
def _bars() -> "Progress":
    """One display for all downloads, since a terminal can hold only one."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        transient=True,
    )
