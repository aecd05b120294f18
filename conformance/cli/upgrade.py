"""`conformance upgrade`: run two toolkits, or two versions of a wrapper, and compare them."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from conformance.cli.diff import MaxGrowth
from conformance.cli.flags import AsJson, CaseFlags, Overwrite, TargetFlags, Workers
from conformance.cli.output import emit, progress
from conformance.cli.requirements import GapFlags
from conformance.model.errors import HarnessError, UsageError

if TYPE_CHECKING:
    from conformance.engine.campaign import Campaign
    from conformance.runs.run_folder import Run


def upgrade(
    old: Annotated[str, Argument(metavar="OLD", show_default=False)],
    new: Annotated[str, Argument(metavar="NEW", show_default=False)],
    cases: CaseFlags,
    targets: TargetFlags,
    gaps: GapFlags,
    max_growth: MaxGrowth = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For both runs and the reports. [default: new, in reports/]"),
    ] = None,
    timing: Annotated[bool, Option(help="After the verdict, compare the links' times.")] = True,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Say whether an upgrade is safe. Exit 1 on a regression or lost coverage.

    OLD and NEW are toolkits (12.9 13.5) or versions of one wrapper (cuda-core==1.2.2
    cuda-core==1.3.1). --producer holds the compiler still while the linker moves.
    """
    from conformance.cli.findings import conclude, conclude_timing, show
    from conformance.compare import sides
    from conformance.compare.diff import compare, join
    from conformance.compare.limits import TIME, parse_limits
    from conformance.compare.reruns import Rerunner
    from conformance.compare.upgrade import repeat_changes, time_links
    from conformance.engine import campaign
    from conformance.reporting.diff import folder
    from conformance.runs.run_writer import new_folder_name

    limits = parse_limits(max_growth or ())
    limits_time = any(limit.name == TIME for limit in limits)
    if limits_time and not timing:
        raise UsageError("--max-growth time=... needs the timing that --no-timing turns off")
    required = gaps.requirements()
    out = out or new_folder_name("upgrade")
    folder.require_writable(out, overwrite)
    choices = sides.choose(old, new, targets.choice(default_backends=()))
    suite = cases.select(campaign.size_check(choices[0]))
    before, after = (
        campaign.prepare(
            suite, choice, campaign.Settings(out=out / side, workers=workers, overwrite=overwrite)
        )
        for side, choice in zip(folder.SIDES, choices, strict=True)
    )
    folder.remove_reports(out)
    try:
        joined = join(_run(before, old), _run(after, new), suite.known_issues)
        joined.notes += sides.caveats(*choices)
        planned = {cell.case.id for side in (before, after) for cell in side.plan.cells}
        joined.cases_without_cells = [c.id for c in suite.cases if c.suite and c.id not in planned]
        rerunner = Rerunner(before.plan.cells, after.plan.cells)
        timings = time_links(joined, rerunner, limits, progress) if limits_time else {}
        repeat_changes(joined, rerunner, progress)
        first = compare(joined, limits, timings, required)
    except KeyboardInterrupt:
        raise HarnessError("interrupted, so there is no verdict") from None
    if limits_time or not timing:
        raise typer.Exit(conclude(first, out, as_json))

    if as_json:
        emit({"type": "verdict", "verdict": first.verdict()[1], "safe": first.verdict()[0] == 0})
    else:
        show(first, out)
    folder.write_reports(first, out)  # after the verdict, since disassembling takes seconds
    with suppress(KeyboardInterrupt):  # the verdict stands
        timings = time_links(joined, rerunner, limits, progress)
        repeat_changes(joined, rerunner, progress)  # timing can show more of them
    timed = compare(joined, limits, timings, required)
    raise typer.Exit(conclude(timed, out, True) if as_json else conclude_timing(first, timed, out))


def _run(prepared: "Campaign", name: str) -> "Run":
    from conformance.reporting.reports import write_reports

    with progress(f"Linking with {name}", len(prepared.plan.cells)) as advance:
        run = prepared.run(lambda record: advance(""))
    write_reports(run)
    return run
