"""`conformance support`: wheel in, requirement out."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from conformance.cli.fault_report import show_met
from conformance.cli.flags import AsJson, Overwrite, Screen, TargetFlags, Workers
from conformance.cli.output import STATUS_COLOURS, emit, progress, say, table, wrapped

if TYPE_CHECKING:
    from conformance.diagnosis.support.attempts import FileLink
    from conformance.diagnosis.support.survey import Support

_WHERE_TO_LOOK = (
    "`conformance faults` lists them; `conformance upgrade OLD NEW PATH` tries your kernels."
)


def support(
    paths: Annotated[list[Path], Argument(metavar="PATH...", show_default=False)],
    targets: TargetFlags,
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For every link. Repeatable.")
    ] = None,
    compile_flag: Annotated[
        list[str] | None, Option(metavar="RAW", help="For sources that are named. Repeatable.")
    ] = None,
    name_expression: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A template's instance to compile: 'fill<int>'. Repeatable."),
    ] = None,
    screen: Screen = True,
    workers: Workers = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write a page here.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find the nvJitLink releases that take the device code in files, folders and wheels.

    Tries every release unless --toolkit is given, and the files' own architectures unless --arch
    is. Exits 1 if a wheel's requirements admit a release that fails or a compiler that is newer
    than its linker, or if no release works.
    """
    from conformance.diagnosis.support.survey import survey
    from conformance.reporting.page import lone_page, support_page
    from conformance.suites.single import parse_options

    if out:
        lone_page.require_writable(out, support_page.TITLE, overwrite)
    with ExitStack() as stack:
        advance = None

        def on_each(attempt: "FileLink", total: int) -> None:
            nonlocal advance
            advance = advance or stack.enter_context(progress("Linking", total))
            advance(attempt.release)

        options = parse_options(option or ())
        flags, names = compile_flag or (), name_expression or ()
        found = survey(paths, targets.choice(), options, flags, workers, on_each, names, screen)
    if as_json:
        _emit(found)
    else:
        _show(found)
    if out:
        lone_page.write(out, support_page.render(found, [path.name for path in paths]))
        say(f"Report: {out / lone_page.NAME}", err=as_json)
    raise typer.Exit(found.status)


def _emit(found: "Support") -> None:
    whole = asdict(found)
    for attempt in whole.pop("attempts"):
        emit({"type": "attempt", **attempt})
    for arch, own in whole.pop("architectures").items():
        emit({"type": "architecture", "arch": arch, **own})
    for file, own in whole.pop("files").items():
        emit({"type": "file", "file": file, **own})
    emit({"type": "summary", **whole})
    if found.status == 2:
        say(f"error: {found.verdict}", err=True)


def _show(found: "Support") -> None:
    from conformance.diagnosis.support.survey import span

    show_met(found.met, "these files")
    for heading, ranges in (("file", found.files), ("architecture", found.architectures)):
        if rows := [(name, span(own.supported)) for name, own in ranges.items()]:
            table([(heading, "nvJitLink"), *rows], left=2)
            say()
    say(f"All of it: {span(found.supported)}")
    for limit in found.limits:
        where = f" for {limit.arch}" if limit.arch else ""
        say(f"  {span(limit.releases)} {limit.state}: {limit.file}{where}", "red")
        say(wrapped(limit.message, "    "))
    if found.faults:
        some = (
            f"{len(found.faults)} known miscompilations of supported releases could reach such code"
        )
        say("\n" + wrapped(f"{some}, and no link shows them. {_WHERE_TO_LOOK}"))
    say("\n" + "\n".join(wrapped(note) for note in found.notes))
    if found.requirements:
        say("\nRequirements, one for each CUDA major:")
        say("\n".join(f"  {one}" for one in found.requirements))
    say(f"\n{found.verdict}", STATUS_COLOURS[found.status])
