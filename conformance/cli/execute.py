"""`conformance execute`: launch a run's cubins on this machine's GPU."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conformance.cli.flags import AsJson
from conformance.cli.output import emit, progress, say
from conformance.model.errors import UsageError
from conformance.model.text import counted

if TYPE_CHECKING:
    from conformance.model.result import Result
    from conformance.runs.run_folder import Run


def execute(
    folder: Annotated[Path, typer.Argument(metavar="RUN", show_default=False)],
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Add what the kernels computed to these launch records. Runs of NAME.toml read "
            "NAME.launches.jsonl, and then need no GPU for the same machine code.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Launch the cubins of a run, wherever it was linked, and add the verdicts to it."""
    from conformance.cli.closing import close
    from conformance.runs import run_folder
    from conformance.suites import launch_records
    from conformance.worker.gpu import find_gpu

    run = run_folder.read(folder)
    if save and save.exists():
        launch_records.load(save)  # so that no other file is written over
    if gpu := find_gpu():
        _launch(run, gpu.describe(), as_json)
        run = run_folder.read(folder)
    elif not (save and any(result.executed for result in run.results())):
        raise UsageError("execute needs a GPU, and there is no driver, or it sees no GPU")
    if save:
        _save(run, save)
    raise typer.Exit(close(run, as_json))


def _launch(run: "Run", gpu: str, as_json: bool) -> None:
    import dataclasses

    from conformance.cases import faults
    from conformance.engine import execution
    from conformance.model.known import classify
    from conformance.model.launch import Reply
    from conformance.runs.run_folder import Execution
    from conformance.runs.run_writer import RunWriter, record_of

    def waits(result: "Result") -> bool:
        return execution.can_execute(result, run.intact_artifact)

    waiting = sum(map(waits, run.results()))
    if not waiting and not any(result.executed for result in run.results()):
        raise UsageError(f"{run.folder} has no cubin with values to check that {gpu} can run")

    issues = [*faults.built_in(), *run.header.known_issues]
    replies: dict[str, Reply] = {}
    with RunWriter.reopen(run) as writer, progress("Executing", waiting) as advance:
        for linked in filter(waits, run.results()):
            outputs: dict[str, bytes] = {}
            result = execution.execute(linked, run.intact_artifact, outputs, replies)
            classify(result, issues)
            changed = {f.name: getattr(result, f.name) for f in dataclasses.fields(Execution)}
            writer.append(record_of("execution", changed), outputs)
            advance("")
            if as_json:
                emit(record_of("result", result))
        if run.count >= run.header.cells and (waiting or not run.finished):
            writer.finish()


def _save(run: "Run", path: Path) -> None:
    from conformance.engine.execution import records_of
    from conformance.runs.whole_file import write_whole
    from conformance.suites import launch_records

    fresh = dict(pair for one in run.results() for pair in records_of(one, run.intact_artifact))
    write_whole(path, [launch_records.encoded(path, fresh.items())])
    left = sum(not one.reply.steady for result in run.results() for one in result.launched)
    unsteady = f" Left out: {left:,} that gave other values when repeated." if left else ""
    say(f"Saved {counted(len(fresh), 'launch record')} in {path}.{unsteady}", err=True)
