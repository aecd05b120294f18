"""`conformance repro`: a folder to attach to a bug report."""

import typer

from conformance.cli.flags import AsJson, TargetFlags
from conformance.cli.output import emit, say
from conformance.cli.triage_flags import GoodRelease, OutFolder, SubjectFlags, When


def repro(
    what: SubjectFlags,
    targets: TargetFlags,
    out: OutFolder,
    good: GoodRelease = None,
    when: When = None,
    as_json: AsJson = False,
) -> None:
    """Export a fault as stand-alone programs with a README, and run them to confirm it.

    Exits 1 when the folder is written but its programs do not show a fault.
    """
    from conformance.runs.out_folder import require_empty
    from conformance.runs.run_writer import record_of
    from conformance.triage import symptoms
    from conformance.triage.bisection import behaviour
    from conformance.triage.export.bundle import export
    from conformance.triage.export.confirm import CANNOT_LAUNCH

    require_empty(out)
    symptom = symptoms.parse(when) if when is not None else None
    cell, control = what.cells(targets, good)
    result, done = export(cell, control, out, symptom)
    if as_json:
        emit(record_of("result", result))
        emit(record_of("repro", done) | {"folder": str(out)})
    else:
        say(f"{cell.id}: {result.reason or behaviour(result)}")
        for trial in done.trials:
            why = ", for want of a GPU" * (trial.agrees and trial.status == CANNOT_LAUNCH.status)
            say(f"  {trial.program} on {trial.version}: {trial.ending}{why}")
        say(done.summary, "green" if done.confirmed else "yellow")
        say(f"Wrote {out / 'README.md'}")
    raise typer.Exit(0 if done.confirmed else 1)
