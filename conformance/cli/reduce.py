"""`conformance reduce`: the smallest case that has the same fault."""

import shlex
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from conformance.cli.flags import AsJson, TargetFlags
from conformance.cli.output import emit, say
from conformance.cli.triage_flags import GoodRelease, OutFolder, SubjectFlags, When
from conformance.model.errors import UsageError
from conformance.model.text import counted

if TYPE_CHECKING:
    from conformance.engine.targets import Target
    from conformance.triage.reduction.result import Reduced
    from conformance.triage.reduction.shrinking import Shrinking, Size

_SECONDS_BETWEEN_LINES = 5
_ENDINGS = {
    "minimal": "Nothing more can be removed",
    "budget": "The time budget ran out",
    "interrupted": "Interrupted",
}


def reduce(
    what: SubjectFlags,
    targets: TargetFlags,
    out: OutFolder,
    good: GoodRelease = None,
    when: When = None,
    budget: Annotated[float, Option(metavar="S", help="Seconds to search for.")] = 600,
    as_json: AsJson = False,
) -> None:
    """Remove inputs, options and text for as long as the fault stays the same.

    Ctrl-C keeps the best result so far. Exits 1 when the written files do not show the fault.
    """
    from conformance.runs.out_folder import require_empty
    from conformance.runs.run_writer import record_of
    from conformance.triage import symptoms
    from conformance.triage.reduction.oracle import oracle_for
    from conformance.triage.reduction.result import reduce_into

    if not budget > 0:
        raise UsageError("--budget must be above 0")
    require_empty(out)
    symptom = symptoms.parse(when) if when is not None else None
    cell, control = what.cells(targets, good)
    oracle = oracle_for(cell, control, symptom)
    say(f"Keeping: {oracle.fault}", err=True)
    reduced = reduce_into(out, cell, oracle, budget, _progress())
    if as_json:
        emit(record_of("reduced", reduced))
    else:
        _show(reduced, cell.target, good, when)
    raise typer.Exit(0 if reduced.verified else 1)


def _progress() -> "Callable[[Shrinking], None]":
    """A line for each new pass, and then one every few seconds."""
    from conformance.triage.reduction.shrinking import Size

    shown, due = "", 0.0

    def report(shrinking: "Shrinking") -> None:
        nonlocal shown, due
        if shrinking.working_on != shown or time.monotonic() > due:
            shown, due = shrinking.working_on, time.monotonic() + _SECONDS_BETWEEN_LINES
            say(
                f"trial {shrinking.trials:,} ({shown}): {_words(Size.of(shrinking.best))}", err=True
            )

    return report


def _words(size: "Size") -> str:
    parts = [counted(size.steps, "step")] if size.steps > 1 else []
    parts += [counted(size.inputs, "input"), counted(size.options, "option")]
    return ", ".join([*parts, counted(size.bytes, "byte")])


def _show(reduced: "Reduced", target: "Target", good: str | None, when: str | None) -> None:
    say(f"{_ENDINGS[reduced.ending]} after {counted(reduced.trials, 'trial')}.")
    say(f"before: {_words(reduced.before)}")
    say(f"after:  {_words(reduced.after)}")
    if not reduced.verified:
        say(f"{reduced.suite} did not show the fault when read back; try --repeat N.", "red")
        return
    say(f"{reduced.suite} shows the fault when read back. To export it:", "green")
    command = ["conformance", "repro", "--suite", reduced.suite, "--toolkit", target.toolkit.name]
    command += ["--backend", target.backend] if target.backend != "nvjitlink" else []
    command += ["--producer", target.producer.name] if target.producer != target.toolkit else []
    command += [f"--with={name}=={version}" for name, version in target.pins.items()]
    command += ["--good", good] if good else []
    command += [f"--when={when}"] if when else []
    say(f"  {shlex.join(command)} --out report")
