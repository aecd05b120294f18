"""`conformance bisect`: the exact release at which a behaviour changes."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from conformance.cli.flags import AsJson, TargetFlags
from conformance.cli.output import emit, say
from conformance.cli.triage_flags import SubjectFlags, When
from conformance.model.text import one_line

if TYPE_CHECKING:
    from conformance.triage.bisection import Boundary, Sounding

_COLOURS = {"good": "green", "bad": "red", "skipped": "yellow"}


def bisect(
    what: SubjectFlags,
    targets: TargetFlags,
    good: Annotated[str, Option(metavar="T", help="The release to start from.")],
    bad: Annotated[str, Option(metavar="T", help="One that differs from it, newer or older.")],
    when: When = None,
    move: Annotated[
        str, Option(metavar="WHAT", help="linker, producer, or a wrapper such as cuda-core.")
    ] = "linker",
    as_json: AsJson = False,
) -> None:
    """Find the first release that behaves like --bad and not like --good.

    Exits 1 when releases that give no answer hide the exact place.
    """
    from conformance.runs.run_writer import record_of
    from conformance.triage import axes, symptoms
    from conformance.triage.bisection import Bisection

    def report(probe: "Sounding") -> None:
        if as_json:
            emit(record_of("probe", probe))
        else:
            line = f"{probe.release:<9} {probe.side:<7} {one_line(probe.behaviour)}"
            say(line, _COLOURS[probe.side])

    symptom = symptoms.parse(when) if when is not None else None
    case, choice = what.subject(targets)
    boundary = Bisection(case, axes.between(good, bad, move, choice), report).run(symptom)
    if as_json:
        emit(record_of("boundary", boundary))
    else:
        _show(boundary)
    raise typer.Exit(1 if boundary.undecided else 0)


def _show(boundary: "Boundary") -> None:
    say(f"\nMoved the {boundary.moved} and followed {boundary.followed}.")
    say(f"last good: {boundary.last_good}")
    say(f"first bad: {boundary.first_bad}")
    if boundary.undecided:
        say(f"The change may also be in {', '.join(boundary.undecided)}, which gave no answer.")
    if boundary.cause:
        say(f"The compiler moved too; crossing the two shows that the {boundary.cause} matters.")
