"""`conformance inspect`: say what files are and which linkers should take them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conformance.cli.flags import AsJson
from conformance.cli.output import emit

if TYPE_CHECKING:
    from conformance.binaries.describe import Description

_SHOWN = 20


def inspect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)],
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every symbol and entry, not the first {_SHOWN}.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Describe files: kind, architectures, toolkit, symbols, entries and oldest linker."""
    import dataclasses

    from conformance.binaries.describe import describe
    from conformance.binaries.limits import read_file
    from conformance.model.errors import UsageError

    problems = []
    for file in files:
        try:
            found = describe(read_file(file), str(file))
        except UsageError as error:  # one bad file must not hide the others
            problems.append(_plain(str(error)))
            continue
        if as_json:
            emit({"type": "file", **dataclasses.asdict(found)})
        else:
            lines = _lines(found, None if everything else _SHOWN)
            typer.echo("\n".join(_plain(line) for line in lines))
    if problems:
        raise UsageError("\n".join(problems))


def _lines(found: "Description", limit: int | None) -> Iterator[str]:
    yield f"{found.name}: {found.kind}, {found.size:,} bytes"
    rows = {
        "architectures": ", ".join(found.architectures),
        "toolkit": found.toolkit or (found.architectures and "unknown"),
        "PTX version": found.ptx_version,
        "IR version": found.ir_version,
        "holds LTO-IR": found.architectures and _yes_or_no(found.holds_ltoir),
        "relocatable": found.relocatable is not None and _yes_or_no(found.relocatable),
        "oldest linker": found.oldest_linker or (found.relocatable and "unknown"),
        "kernels": _names(found.kernels, limit),
        "defined": _names(found.defined, limit),
        "undefined": _names(found.undefined, limit),
    }
    for label, value in [*rows.items(), *(("note", note) for note in found.notes)]:
        if value:
            yield f"  {label:<14} {value}"
    if found.entries:
        yield "  entries"
        yield from _entry_lines(found.entries, limit, indent="    ")


def _entry_lines(entries: "Sequence[Description]", limit: int | None, indent: str) -> Iterator[str]:
    for entry in entries[:limit]:
        facts = [
            entry.kind or "other data",
            *(() if entry.entries else entry.architectures),
            f"{entry.size:,} bytes",
            entry.compression,
        ]
        label = f"{entry.name}: " if entry.name else ""
        yield f"{indent}{label}{', '.join(filter(None, facts))}"
        yield from _entry_lines(entry.entries, limit, indent + "  ")
    if rest := _rest(len(entries), limit):
        yield indent + rest


def _names(names: Sequence[str], limit: int | None) -> str:
    return f"{', '.join(names[:limit])} {_rest(len(names), limit)}".strip()


def _rest(count: int, limit: int | None) -> str:
    return f"and {count - limit:,} more (--all lists them)" if limit and count > limit else ""


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _plain(line: str) -> str:
    """Names come from the files, so control characters are shown rather than obeyed."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
