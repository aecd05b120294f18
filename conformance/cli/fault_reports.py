"""`conformance faults --reports`: for each defect of a release, a folder to send to its vendor."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from conformance.cases import faults
from conformance.cases.catalogue import all_cases
from conformance.cases.faults import Fault
from conformance.diagnosis.machine_code import as_text
from conformance.engine import runner, targets
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.model.errors import Unsupported
from conformance.model.result import Outcome
from conformance.reporting import vendor_report
from conformance.runs.out_folder import require_empty
from conformance.runs.whole_file import write_whole
from conformance.toolkits import catalogue
from conformance.triage.export.bundle import export


def write(chosen: Sequence[Fault], toolkit: str, out: Path) -> Iterator[tuple[Fault, Path | None]]:
    """Each fault with its report, or with none if no case shows it on this host."""
    require_empty(out)
    (target,) = targets.expand(targets.Choice(toolkits=[toolkit]))
    cases, releases = all_cases(), catalogue.stored_releases() or [target.toolkit.version]
    for fault in chosen:
        named = (case for case in cases if any(issue.names(case.id) for issue in fault.issues))
        cells = (
            Cell(case, target) for case in named if case.linker != "driver" and not case.backends
        )
        tried = ((cell, runner.run(cell, fault.issues)) for cell in cells)
        shown = (
            pair
            for pair in tried
            if pair[1].result.fault and pair[1].result.outcome != Outcome.PASS
        )
        pair = next(shown, None)
        yield fault, pair and _write_one(faults.named(fault.name) or fault, *pair, releases, out)


def _write_one(
    fault: Fault, cell: Cell, finished: Finished, releases: Sequence[str], out: Path
) -> Path:
    folder, result = out / fault.name, finished.result
    export(cell, None, folder)
    if fault.issues[0].instruction and (cubin := result.steps[-1].artifacts.get("cubin")):
        with suppress(Unsupported):
            write_whole(folder / vendor_report.LISTING, [as_text(finished.artifacts[cubin]), "\n"])
    listed = (folder / vendor_report.LISTING).exists()
    write_whole(
        folder / vendor_report.NAME,
        [vendor_report.text(fault, cell.case, result, releases, listed)],
    )
    return folder / vendor_report.NAME
