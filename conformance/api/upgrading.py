"""An upgrade from start to verdict, which `conformance.upgrade` and the command share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.compare import given_files, kernels, sides
from conformance.compare.comparison import Comparison
from conformance.compare.diff import Joined, compare, join
from conformance.compare.given_files import GivenFiles
from conformance.compare.limits import Limit
from conformance.compare.pairing import Pair
from conformance.compare.reruns import Rerunner
from conformance.compare.timing import Timing
from conformance.compare.upgrade import repeat_changes, time_links
from conformance.engine import campaign, matrix, targets
from conformance.engine.campaign import Campaign
from conformance.engine.resuming import Settings
from conformance.engine.targets import Choice
from conformance.model.case import Case
from conformance.model.progress import Progress, unseen
from conformance.model.suite import Suite
from conformance.reporting import witnesses
from conformance.reporting.diff import folder
from conformance.reporting.reports import write_reports
from conformance.runs.requirements import USUAL, Requirements
from conformance.runs.run_folder import Run


def screen(
    joined: Joined,
    cell_of: kernels.CellOf,
    out: Path | None,
    workers: int | None,
    progress: Progress,
) -> None:
    """Give `joined` its answers on the user's kernels, and write their witnesses into `out`."""
    runs = joined.old, joined.new
    joined.screen = kernels.screen(joined.pairs, runs, cell_of, workers, progress)
    for pair in joined.pairs:
        for kernel in joined.screen[pair.cells].each if pair.cells in joined.screen else ():
            if out and kernel.found.answer.witness:
                kernel.witness_folder = str(witnesses.write_for_pair(out, pair, kernel))


@dataclass(kw_only=True)
class Upgrading:
    old: str
    new: str
    shared: Choice
    """The target flags, which hold for both sides."""
    out: Path
    overwrite: bool = False
    workers: int | None = None
    limits: Sequence[Limit] = ()
    requirements: Requirements = USUAL
    progress: Progress = unseen
    _notes: list[str] = field(default_factory=list)
    _passed_over: dict[str, str] = field(default_factory=dict)
    _timings: dict[Pair, Timing] = field(default_factory=dict)

    def __post_init__(self) -> None:
        folder.require_writable(self.out, self.overwrite)
        self.choices = sides.choose(self.old, self.new, self.shared)

    def cases_for(self, given: GivenFiles) -> list[Case]:
        archs = list(dict.fromkeys(map(targets.resolve_arch, self.shared.archs)))
        target = targets.expand(self.choices[0])[0]
        cases, left_out = given_files.cases_for(given, target, archs)
        self._notes += left_out
        self._passed_over = dict.fromkeys(given_files.unnamed_python(given), given_files.NAME_IT)
        return cases

    def run(self, suite: Suite) -> None:
        """Link both sides, and learn all that the verdict rests on but the links' times."""
        settings = Settings(
            out=self.out, workers=self.workers, overwrite=self.overwrite, screens=False
        )
        before, after = (
            campaign.prepare(suite, choice, replace(settings, out=self.out / side))
            for side, choice in zip(folder.SIDES, self.choices, strict=True)
        )
        folder.remove_reports(self.out)
        runs = self._linked(before, self.old), self._linked(after, self.new)
        self._joined: Joined = join(*runs, suite.known_issues)
        unmoved = matrix.unmoved_note(after.plan.cells)
        self._joined.notes += [
            *self._notes,
            *sides.caveats(*self.choices),
            *filter(None, [unmoved]),
        ]
        planned = {cell.case.id for side in (before, after) for cell in side.plan.cells}
        idle = [case.id for case in suite.cases if case.suite and case.id not in planned]
        self._joined.cases_without_cells, self._joined.passed_over = idle, self._passed_over
        self._rerunner = Rerunner(before.plan.cells, after.plan.cells)
        repeat_changes(self._joined, self._rerunner, self.progress)
        cells = {cell.id: cell for side in (before, after) for cell in side.plan.cells}
        screen(self._joined, lambda one: cells[one.cell], self.out, self.workers, self.progress)

    def time(self) -> None:
        self._timings = time_links(self._joined, self._rerunner, self.limits, self.progress)
        repeat_changes(self._joined, self._rerunner, self.progress)  # timing can show more of them

    def comparison(self) -> Comparison:
        return compare(self._joined, self.limits, self._timings, self.requirements)

    def _linked(self, prepared: Campaign, name: str) -> Run:
        with self.progress(f"Linking with {name}", len(prepared.plan.cells)) as advance:
            run = prepared.run(lambda record: advance(""))
        write_reports(run)
        return run
