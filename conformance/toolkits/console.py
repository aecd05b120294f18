"""What fetching tells the user. All of it goes to stderr."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def without_secrets(text: str) -> str:
    """Drop the user, password and query of every URL in `text`."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s`'\")]*", r"\1", text)


def say(message: str) -> None:
    sys.stderr.write(f"{without_secrets(message)}\n")
    sys.stderr.flush()


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def download_progress(label: str, total_bytes: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the size of each piece that arrives."""
    if not sys.stderr.isatty():
        size = f" ({total_bytes / 1e6:.1f} MB)" if total_bytes else ""
        say(f"Fetching {label}{size}")
        yield lambda _size: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(f"Fetching {label}", total=total_bytes)
        yield lambda size: bar.advance(task, size)
