"""`conformance link`: one link of the user's files on every chosen target."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from conformance.cli.flags import AsJson, LinkFlags, Overwrite, Screen, TargetFlags, Workers
from conformance.cli.output import emit, progress, say
from conformance.model.errors import UsageError
from conformance.model.kinds import Kind

if TYPE_CHECKING:
    from conformance.engine.matrix import Cell
    from conformance.engine.runner import Finished


def link(
    what: LinkFlags,
    targets: TargetFlags,
    output_file: Annotated[
        Path | None, Option("-o", metavar="FILE", help="Write the output here (one target only).")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep a run folder too.")] = None,
    overwrite: Overwrite = False,
    workarounds: Annotated[
        bool, Option("--workarounds", help="Avoid known faults, as the Python API does.")
    ] = False,
    screen: Screen = True,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Link your files on every chosen target. Exits 1 if any fails, or miscompiles a kernel."""
    from conformance.api import reference
    from conformance.cli import link_report
    from conformance.engine import matrix, prefetch, processes
    from conformance.engine.screening import Screening
    from conformance.engine.targets import expand
    from conformance.model.result import Outcome
    from conformance.runs.run_writer import record_of, require_writable
    from conformance.runs.tally import Tally

    if out:
        require_writable(out, overwrite)
    cells = matrix.expand([what.as_case()], expand(targets.choice()))
    if output_file:
        _check_output_file(output_file, what.files or [], cells)
    prefetch.fetch_for(cells)

    if not as_json:
        producers = [cell.target.producer.version for cell in cells]
        link_report.say_what_is_compiled(cells[0].case.steps[0].inputs, producers)
    started, done = time.monotonic(), []
    screening = Screening(workers=workers, progress=progress) if len(cells) == 1 else Screening()
    one_link = partial(
        reference.link, with_workarounds=workarounds, screening=screening if screen else None
    )
    count = processes.workers_for(len(cells), workers)
    for at, finished in enumerate(processes.in_order(one_link, cells, count)):
        done.append(finished)
        if as_json:
            emit(record_of("result", finished.result))
        elif len(cells) > 1:
            link_report.say_one(cells[at].target.label, finished.result)
    results = [finished.result for finished in done]
    if not as_json:
        link_report.show(results)
        link_report.say_what_was_screened(results)
        link_report.say_time(results, time.monotonic() - started)
    for remark in Tally.of(results).idle_pins():
        say(f"warning: {remark}", err=True)
    if out:
        _keep(out, overwrite, cells, done)

    outcomes = {result.outcome for result in results}
    if output_file and outcomes == {Outcome.PASS}:
        path = results[0].steps[0].artifacts[cells[0].case.steps[0].output]
        _write(output_file, done[0].artifacts[path])
    if Outcome.ERROR in outcomes or outcomes == {Outcome.UNSUPPORTED}:
        if as_json:
            say(f"error: {next(r.reason for r in results if not r.outcome.is_verdict)}", err=True)
        raise typer.Exit(2)
    raise typer.Exit(0 if outcomes == {Outcome.PASS} else 1)


def _check_output_file(path: Path, inputs: list[Path], cells: "list[Cell]") -> None:
    if len(cells) > 1:
        raise UsageError(f"-o takes one target's output, and there are {len(cells)}; use --out DIR")
    if path.exists() and any(path.samefile(given) for given in inputs):
        raise UsageError(f"-o would overwrite the input {path}")
    made, named = cells[0].case.steps[0].output, path.suffix[1:].lower()
    if named in (Kind.CUBIN, Kind.PTX, Kind.LTOIR) and named != made:
        raise UsageError(f"{path} would hold {made}; pass --output {named}, or name another file")
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"-o takes a file in a folder that exists, not {path}")


def _write(path: Path, data: bytes) -> None:
    from conformance.runs.whole_file import write_whole

    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(data)
    else:
        write_whole(path.resolve(), [data])


def _keep(out: Path, overwrite: bool, cells: "list[Cell]", done: "list[Finished]") -> None:
    from conformance.cli.closing import keep_witnesses
    from conformance.engine.campaign import header_for
    from conformance.reporting.reports import write_reports
    from conformance.runs import run_folder
    from conformance.runs.run_writer import RunWriter, record_of

    libraries = {library: None for each in done for library in each.result.libraries.values()}
    header = header_for(cells, list(libraries))
    header.screens = any(each.result.screened for each in done)
    with RunWriter.start(out, header, overwrite) as writer:
        for finished in done:
            writer.append(record_of("result", finished.result), finished.artifacts)
        writer.finish()
    run = run_folder.read(out)
    write_reports(run)
    keep_witnesses(run, cells)
