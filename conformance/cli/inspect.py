"""`conformance inspect`: say what files are and which linkers should take them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conformance.cli.flags import AsJson
from conformance.cli.output import emit

if TYPE_CHECKING:
    from conformance.binaries.describe import Description

_SHOWN, _LONGEST = 20, 100


def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", show_default=False)],
    everything: Annotated[
        bool, typer.Option("--all", help="List every symbol and entry, with its whole name.")
    ] = False,
    mangled: Annotated[bool, typer.Option("--mangled", help="Do not demangle C++ names.")] = False,
    as_json: AsJson = False,
) -> None:
    """Describe files, and those in wheels and folders: kind, symbols, kernels, oldest linker."""
    import dataclasses

    from conformance.binaries.names import demangle, short_name
    from conformance.diagnosis.inspection import inspect_path
    from conformance.model.errors import UsageError

    def spell(symbol: str) -> str:
        """One name from CUB can fill a screen."""
        whole = demangle(symbol)
        return whole if everything or len(whole) <= _LONGEST else f"{short_name(symbol)}(…)"

    problems = []
    for found in (each for path in paths for each in inspect_path(path)):
        if isinstance(found, UsageError):  # one bad file must not hide the others
            problems.append(_plain(str(found)))
        elif as_json:
            emit({"type": "file", **dataclasses.asdict(found)})
        else:
            lines = _lines(found, None if everything else _SHOWN, str if mangled else spell)
            typer.echo("\n".join(_plain(line) for line in lines))
    if problems:
        raise UsageError("\n".join(problems))


def _lines(found: "Description", limit: int | None, spell: Callable[[str], str]) -> Iterator[str]:
    yield f"{found.name}: {found.kind}, {found.size:,} bytes"
    for_linkers = found.relocatable is not None
    rows = {
        "architectures": ", ".join(found.architectures),
        "toolkit": found.toolkit or (for_linkers and "unknown"),
        "PTX version": found.ptx_version,
        "IR version": found.ir_version,
        "written by": found.written_by,
        "triple": found.triple,
        "holds LTO-IR": for_linkers and _yes_or_no(found.holds_ltoir),
        "relocatable": for_linkers and _yes_or_no(bool(found.relocatable)),
        "oldest linker": found.oldest_linker or (found.relocatable and "unknown"),
        "calls": found.calls_linker and f"nvJitLink {found.calls_linker} or newer, of that major",
    }
    lists = {"kernels": found.kernels, "defined": found.defined, "undefined": found.undefined}
    for label, value in rows.items():
        yield from _row(label, [value] if isinstance(value, str) and value else [])
    for label, names in lists.items():
        yield from _row(label, _names([*map(spell, names[:limit])], _rest(len(names), limit)))
    resources = list(_resources(found, spell))
    yield from _row(
        "resources", [*resources[:limit], *filter(None, [_rest(len(resources), limit)])]
    )
    for note in found.notes:
        yield from _row("note", [note])
    if found.entries:
        yield "  entries"
        yield from _entry_lines(found.entries, limit, indent="    ")


def _row(label: str, lines: Sequence[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        yield f"  {'' if number else label:<14} {line}"


def _resources(found: "Description", spell: Callable[[str], str]) -> Iterator[str]:
    for kernel, used in found.resources.items():
        figures = [f"{used.registers} registers"]
        sizes = {"stack": used.stack, "shared": used.shared, "constant": used.constant}
        sizes |= {"local": used.local, "code": used.code_size}
        figures += [f"{size:,} B {what}" for what, size in sizes.items() if size]
        figures += ["a stack that recursion leaves open"] if used.stack is None else []
        figures += [f"{used.spills} spills"] if used.spills else []
        figures += [f"at most {used.max_threads} threads"] if used.max_threads else []
        yield f"{spell(kernel)} on {found.architectures[0]}: {', '.join(figures)}"
    for entry in found.entries:
        yield from _resources(entry, spell)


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


def _names(names: Sequence[str], rest: str) -> list[str]:
    """C++ names hold commas themselves, so each gets a line."""
    lines = [*names] if any("(" in name for name in names) else [", ".join(names)]
    return [line for line in (*lines, rest) if line]


def _rest(count: int, limit: int | None) -> str:
    return f"and {count - limit:,} more (--all lists them)" if limit and count > limit else ""


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _plain(line: str) -> str:
    """Names come from the files, so control characters are shown rather than obeyed."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
