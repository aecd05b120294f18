"""`conformance hunt`: generate programs, and find the links that get them wrong."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from conformance.cli.flags import AsJson, Overwrite, TargetFlags, Workers
from conformance.cli.output import STATUS_COLOURS, emit, progress, say
from conformance.cli.run import parse_shard
from conformance.model.errors import UsageError, unknown
from conformance.model.text import counted, one_line

if TYPE_CHECKING:
    from conformance.hunt.campaign import Hunt
    from conformance.runs.findings import HuntFinding

_PROGRAMS = 100


def hunt(
    targets: TargetFlags,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. [default: a new one in reports/]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the programs and routes.")] = 0,
    programs: Annotated[
        int | None,
        Option(min=1, metavar="N", help=f"How many. [default: {_PROGRAMS}, unless --seconds]"),
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Start no program after this time.")
    ] = None,
    first: Annotated[int, Option(min=0, metavar="N", help="The first program's number.")] = 0,
    routes: Annotated[int, Option(min=1, max=20, metavar="N", help="For each program.")] = 6,
    without: Annotated[
        list[str] | None,
        Option(metavar="FEATURE", help="Leave it out of programs or routes. Repeatable."),
    ] = None,
    focus: Annotated[
        list[str] | None, Option(metavar="FEATURE", help="Use it everywhere. Repeatable.")
    ] = None,
    meet: Annotated[
        list[str] | None,
        Option(metavar="FAULT", help="Do not steer around this known fault, or `all`. Repeatable."),
    ] = None,
    releases: Annotated[
        str | None,
        Option("--range", metavar="T", help="Try each new finding on these toolkits, such as all."),
    ] = None,
    workers: Workers = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run only part I of N.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the hunt in --out.")] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Generate programs whose values are known, link each by many routes, and reduce what fails.

    Unless --arch is given, programs take turns on all architectures. A toolkit that is named
    without its patch stands for each of its patches.
    """
    from conformance import toolkits
    from conformance.cases import faults
    from conformance.engine.resuming import Settings
    from conformance.hunt import ground, ranges
    from conformance.hunt.campaign import Hunt
    from conformance.hunt.generation.features import FEATURES, NOT_FLAT
    from conformance.hunt.recipe import ALL, Recipe
    from conformance.hunt.routes import ROUTE_FEATURES, Language
    from conformance.model.host import cores
    from conformance.runs.run_writer import new_folder_name

    if resume and (overwrite or not out):
        raise UsageError("--resume takes the --out of the hunt to go on with, and no --overwrite")
    if seconds is not None and not seconds > 0:
        raise UsageError("--seconds must be above 0")
    left_out = _names("feature", without, FEATURES | ROUTE_FEATURES)
    wanted = _names("feature", focus, FEATURES)
    met = _names("fault", meet, [ALL, *(fault.name for fault in faults.listed())])
    if set([Language.CUDA] if NOT_FLAT & set(wanted) else Language) <= set(left_out):
        raise UsageError("--without leaves no language in which these programs can be written")
    for name in set(left_out) & set(wanted):
        raise UsageError(f"{name} is given to both --focus and --without")
    others = releases.split(",") if releases else []
    toolkits.resolve(others)  # a mistake must not wait for the end of the hunt
    choice = targets.choice()
    planned = Hunt(
        recipe=Recipe(seed=seed, routes=routes, without=left_out, focus=wanted, meet=met),
        ground=ground.of(choice),
        settings=Settings(
            out=out or new_folder_name("hunt"),
            workers=workers,
            shard=parse_shard(shard) if shard else None,
            resume=resume,
            overwrite=overwrite,
        ),
        first=first,
        programs=programs or (None if seconds else _PROGRAMS),
        seconds=seconds,
    )
    try:
        _carry_out(planned, as_json)
        if others:
            on_others = replace(choice, toolkits=others, producers=())
            ranges.measure(planned.settings.out, on_others, cores() if workers is None else workers)
    except KeyboardInterrupt:
        say("Interrupted. The same command with --resume goes on from here.", err=True)
    raise typer.Exit(_close(planned, as_json))


def _names(what: str, given: list[str] | None, known: Collection[str]) -> tuple[str, ...]:
    names = sorted({name.strip() for listed in given or () for name in listed.split(",")})
    for name in set(names) - set(known):
        raise unknown(what, name, known)
    return tuple(names)


def _carry_out(planned: "Hunt", emit_results: bool) -> None:
    with progress("Hunting", len(planned.numbers) if planned.programs else None) as advance:

        def on_program(records: list[dict[str, Any]]) -> None:
            advance(counted(len(planned.found), "finding"))
            for record in records if emit_results else ():
                emit(record)

        planned.run(on_program)


def _close(planned: "Hunt", as_json: bool) -> int:
    from conformance.hunt import verdict
    from conformance.reporting.reports import write_reports
    from conformance.runs import findings, run_folder
    from conformance.runs.run_writer import record_of

    run = run_folder.read(planned.settings.out)
    found = findings.read_all(run.folder)
    status, sentence, figures = verdict.of(run, found)
    write_reports(run, of_a_hunt=(status, sentence))
    for finding in found:
        if as_json:
            emit(record_of("finding", finding) | {"folder": str(finding.folder(run.folder))})
        else:
            _show(finding, run.folder)
    if as_json:
        emit({"type": "summary", "verdict": sentence, "folder": str(run.folder), **figures})
        if status == 2:
            say(f"error: {sentence}", err=True)
    else:
        if avoided := planned.avoided:
            steered = counted(len(avoided), "known fault")
            say(f"The programs were steered around {steered}; --meet all looks for those too.")
        say(sentence, STATUS_COLOURS[status])
        say(f"Report: {run.folder / 'report.html'}")
    return status


def _show(finding: "HuntFinding", folder: Path) -> None:
    from conformance.hunt.ranges import in_words

    cells = counted(len(finding.cells), "cell")
    if finding.fault:
        say(f"Known fault {finding.fault}, in {cells}: {finding.reason}")
        say(f"  {'; '.join(finding.shown_by)}\n  {finding.folder(folder)}\n")
        return
    stage = "" if finding.stage == "undecided" else f" from the {finding.stage}"
    stage = stage.replace("the LTO", "LTO")
    say(
        f"{finding.harm.capitalize()}{stage}, in {cells} ({finding.toolkit}, {finding.arch})", "red"
    )
    say(f"  {one_line(finding.seen or finding.symptom, 300)}")
    size = "reduced to" if finding.reduced else "not fully reduced,"
    traits = one_line(", ".join(finding.traits), 200)
    say(f"  {size} {counted(finding.lines, 'line')}: {traits}".removesuffix(": "))
    if finding.resembles:
        say(f"  like {' and '.join(finding.resembles)}, but not shown to be so")
    if finding.releases:
        say(f"  {in_words(finding.releases)}")
    say(f"  {finding.folder(folder)}\n")
