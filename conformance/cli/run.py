"""`conformance run`: the matrix."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from conformance.cli.flags import AsJson, CaseFlags, Overwrite, Screen, TargetFlags, Workers
from conformance.cli.output import emit, progress, say
from conformance.cli.requirements import GapFlags
from conformance.model.errors import UsageError

if TYPE_CHECKING:
    from conformance.engine.campaign import Campaign
    from conformance.runs.run_folder import Run


def run(
    cases: CaseFlags,
    targets: TargetFlags,
    gaps: GapFlags,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. [default: a new one in reports/]")
    ] = None,
    workers: Workers = None,
    tx: Annotated[
        list[str] | None,
        Option("--tx", metavar="SPEC", help="A pytest-xdist worker, such as ssh=host. Repeatable."),
    ] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run only part I of N.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish the run in --out.")] = False,
    screen: Screen = True,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Run the built-in cases, or your suites, on every backend unless some are named."""
    from conformance.backends import registry
    from conformance.cli.closing import close, keep_witnesses
    from conformance.engine import campaign, matrix
    from conformance.engine.resuming import Settings
    from conformance.runs.run_writer import new_folder_name

    if resume and (overwrite or not out):
        raise UsageError("--resume takes the --out of the run to finish, and no --overwrite")
    requirements = gaps.requirements()
    settings = Settings(
        out=out or new_folder_name(),
        workers=workers,
        remotes=tx or (),
        shard=parse_shard(shard) if shard else None,
        resume=resume,
        overwrite=overwrite,
        screens=screen,
    )
    choice = targets.choice([*registry.BUILT_IN])
    prepared = campaign.prepare(cases.select(campaign.size_check(choice)), choice, settings)
    if note := matrix.unmoved_note(prepared.plan.cells):
        say(f"warning: {note}", err=True)
    done = _carry_out(prepared, as_json)
    status = close(done, as_json, requirements)
    keep_witnesses(done, prepared.plan.cells)
    raise typer.Exit(status)


def _carry_out(prepared: "Campaign", emit_results: bool) -> "Run":
    """Run with live progress. After Ctrl-C, gives the run as far as it got."""
    from conformance.runs import run_folder

    surprises = 0
    with progress("Linking", len(prepared.plan.cells), len(prepared.done)) as advance:

        def on_result(record: dict[str, Any]) -> None:
            nonlocal surprises
            surprises += record["status"] != "expected"
            advance(f"{surprises:,} unexpected")
            if emit_results:
                emit(record)

        try:
            return prepared.run(on_result)
        except KeyboardInterrupt:
            pass
    out = prepared.settings.out
    say(f"Interrupted. `conformance run ... --out {out} --resume` finishes this run.", err=True)
    return run_folder.read(out)


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 1/4, not {text!r}")
    return int(match[1]), int(match[2])
