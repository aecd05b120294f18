"""What commands print. Users' text never reaches the terminal as markup or control codes."""

import json
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from conformance.model.text import printable

STATUS_COLOURS = ("green", "red", "yellow")
"""The colour of a verdict, by its exit status."""
_SECONDS_BETWEEN_LINES = 30
_WIDTH = 100


def say(text: str = "", colour: str | None = None, *, err: bool = False) -> None:
    typer.secho(printable(text), fg=colour, err=err)


def wrapped(text: str, indent: str = "") -> str:
    """A paragraph whose later lines are indented. No name or flag is broken."""
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def emit(record: Mapping[str, Any]) -> None:
    typer.echo(json.dumps(record))


def table(rows: Sequence[Sequence[object]], left: int = 1) -> None:
    """The first row is the heading. The first `left` columns are text, the others numbers."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heading, *body = ([Text(printable(str(cell))) for cell in row] for row in rows)
    drawn = Table(box=None, pad_edge=False)
    for index, title in enumerate(heading):
        drawn.add_column(title, justify="left" if index < left else "right")
    for row in body:
        drawn.add_row(*row)
    # No cell is folded, so that a name can be copied or searched for.
    for number, line in enumerate(Console(width=10_000).render_lines(drawn, pad=False)):
        typer.secho("".join(part.text for part in line).rstrip(), bold=number == 0)


@contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Gives a function to call after each item, with a status to show. Writes to stderr."""
    if sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.TextColumn(printable(label), markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}", markup=False),
        )
        console = Console(stderr=True)
        with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=total, completed=done)
            yield lambda status: bar.update(task, advance=1, description=printable(status))
        return

    last_line = time.monotonic()

    def advance(status: str) -> None:
        nonlocal done, last_line
        done += 1
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            of_all = "" if total is None else f" of {total:,}"
            say(f"{label}: {done:,}{of_all}  {status}".rstrip(), err=True)

    yield advance
