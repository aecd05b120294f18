"""Write the reports of a run folder from its results."""

from conformance.model.errors import UsageError
from conformance.reporting import junit, summary
from conformance.reporting.page import run_page
from conformance.runs.own_files import foreign_reports
from conformance.runs.requirements import USUAL, Requirements
from conformance.runs.run_folder import Run
from conformance.runs.tally import Tally
from conformance.runs.whole_file import write_whole


def write_reports(
    run: Run, requirements: Requirements = USUAL, of_a_hunt: tuple[int, str] | None = None
) -> Tally:
    for path in foreign_reports(run.folder):
        raise UsageError(
            f"{path} is not a report of this program, so it stays; "
            f"`conformance report {run.path} --out DIR` writes the reports elsewhere"
        )
    run.hold()
    tally = Tally.of(run.results(), requirements)
    tally.of_a_hunt = of_a_hunt
    write_whole(run.folder / "summary.md", [summary.of_run(run, tally)])
    write_whole(run.folder / "junit.xml", junit.render(run, tally))
    write_whole(run.folder / "report.html", run_page.render(run, tally))
    return tally
