"""`conformance diff`: compare two runs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from conformance.cli.flags import AsJson, Overwrite, Workers
from conformance.cli.output import progress
from conformance.cli.requirements import GapFlags
from conformance.model.errors import UsageError

MaxGrowth = Annotated[
    list[str] | None,
    Option(
        "--max-growth",
        metavar="NAME=AMOUNT",
        help="Exit 1 if a figure grows by more, as in registers=8 or code_size=10%. Of a kernel: "
        "registers, stack, spills, shared, constant, local, code_size. In `upgrade` also time. "
        "Repeatable.",
    ),
]


def diff(
    old: Annotated[Path, Argument(metavar="OLD_RUN", show_default=False)],
    new: Annotated[Path, Argument(metavar="NEW_RUN", show_default=False)],
    gaps: GapFlags,
    max_growth: MaxGrowth = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write reports here.")] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Compare two runs: exit 0 if the second is safe, 1 if not, and 2 if that cannot be told."""
    from conformance.api.upgrading import screen
    from conformance.cases import faults
    from conformance.cli.findings import conclude
    from conformance.compare import rebuilding
    from conformance.compare.diff import compare, join
    from conformance.compare.limits import TIME, parse_limits
    from conformance.reporting.diff import folder
    from conformance.runs import run_folder

    limits = parse_limits(max_growth or ())
    if any(limit.name == TIME for limit in limits):
        raise UsageError("two runs hold no times that can be compared; `upgrade` measures them")
    requirements = gaps.requirements(launches_here=False)
    if out:
        folder.require_writable(out, overwrite)
    built_in = faults.built_in()
    joined = join(run_folder.read(old), run_folder.read(new), built_in)
    joined.notes.append("Times were not compared; `conformance upgrade` measures them.")
    if out:
        folder.remove_reports(out)
    screen(joined, rebuilding.cell_of, out, workers, progress)
    raise typer.Exit(conclude(compare(joined, limits, requirements=requirements), out, as_json))
