"""A whole hunt, from a seed and targets to a run folder with its findings."""

import itertools
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from conformance.engine import prefetch, processes
from conformance.engine.campaign import header_for
from conformance.engine.resuming import Settings, require_same_start
from conformance.engine.targets import Target
from conformance.hunt.examiner import Lead
from conformance.hunt.generation.programs import REVISION
from conformance.hunt.ground import Ground
from conformance.hunt.inquiry import Errand, Inquiry, is_understood
from conformance.hunt.recipe import ALL, Recipe, program_of
from conformance.hunt.symptoms import symptom_of
from conformance.model.case import Case
from conformance.model.digest import digest
from conformance.model.host import cores
from conformance.model.result import Result
from conformance.runs import findings
from conformance.runs.findings import HuntFinding
from conformance.runs.run_folder import Header, Run
from conformance.runs.run_writer import RunWriter, record_of
from conformance.runs.whole_file import explaining_disk_errors
from conformance.suites import writer as suite_writer

_GRACE = 45
"""Seconds that reducing may go on after a hunt's own time is up."""
_BATCH = 64
"""Cells that a worker links before it checks their values."""


@dataclass(kw_only=True)
class Hunt:
    recipe: Recipe
    ground: Ground
    settings: Settings
    first: int = 0
    programs: int | None = None
    seconds: float | None = None
    found: dict[str, HuntFinding] = field(default_factory=dict)

    @property
    def numbers(self) -> range:
        """The numbers of the programs in this shard."""
        index, count = self.settings.shard or (1, 1)
        return range(self.first + index - 1, self.first + (self.programs or 10**15), count)

    @property
    def avoided(self) -> set[str]:
        """The known faults that its programs are steered around, on any of its targets."""
        return {name for row in self.ground for one in row for name in self.recipe.avoided(one)}

    def run(self, on_program: Callable[[list[dict[str, Any]]], None]) -> None:
        """`on_program` gets the records of each program's cells."""
        out = self.settings.out
        writer, earlier = self._open()
        with writer:
            with explaining_disk_errors(out):
                if not earlier:
                    findings.remove_all(out)
                (out / findings.FINDINGS).mkdir(exist_ok=True)
            self.found = {one.name: one for one in findings.read_all(out)}
            count = self.settings.workers
            count = min(cores(), len(self.numbers)) if count is None else count
            inquiries = self._inquiries(earlier.results() if earlier else iter(()), count or 1)
            with closing(processes.as_they_end((one.run for one in inquiries), count)) as reports:
                for report in itertools.chain.from_iterable(reports):
                    records = [record_of("result", one.result) for one in report.finished]
                    for record, one in zip(records, report.finished, strict=True):
                        writer.append(record, one.artifacts)
                    for lead in report.leads:
                        self._file(lead, out)
                    on_program(records)
            writer.finish()

    def _open(self) -> tuple[RunWriter, Run | None]:
        """Unlike a run, a hunt may go on with another GPU: that is how its failures get reduced."""
        earlier, header = self.settings.earlier_run(), self._header()
        if earlier:
            require_same_start(earlier, header, on_any_host=True)
        return self.settings.writer(header, earlier), earlier

    def _header(self) -> Header:
        # Enough routes to need every library of the first program's targets.
        sample = replace(self.recipe, routes=40, meet=(ALL,))
        cells = [cell for cell, _ in sample.cells(self.first, self._targets(self.first))]
        labels = [(t.label, t.arch, t.conditions, t.versions) for row in self.ground for t in row]
        return replace(
            header_for(cells, prefetch.fetch_for(cells)),
            # A hunt against the clock is whole wherever it ends.
            cells=0 if self.seconds else len(self.numbers) * self._cells_each,
            plan=digest(REVISION, self.recipe, self.first, self.programs, labels),
            shard=list(self.settings.shard) if self.settings.shard else None,
        )

    def _targets(self, number: int) -> list[Target]:
        return [row[(self.recipe.seed + self._turn(number)) % len(row)] for row in self.ground]

    def _turn(self, number: int) -> int:
        """The programs of one turn share their targets, and so one start of the disassembler."""
        return number // math.ceil(_BATCH / self.recipe.routes)

    @property
    def _cells_each(self) -> int:
        return self.recipe.routes * len(self.ground)

    def _inquiries(self, results: Iterator[Result], workers: int) -> Iterator[Inquiry]:
        end = time.time() + (self.seconds or math.inf)
        size = min(math.ceil(len(self.numbers) / workers), math.ceil(_BATCH / self._cells_each))
        for _, alike in itertools.groupby(
            self._errands(results, end), lambda e: self._turn(e.number)
        ):
            while errands := list(itertools.islice(alike, size)):
                understood = filter(is_understood, self.found.values())
                yield Inquiry(
                    recipe=self.recipe,
                    errands=errands,
                    understood=[replace(one, cells=[]) for one in understood],
                    last_start=end,
                    deadline=end + _GRACE,
                )

    def _errands(self, results: Iterator[Result], end: float) -> Iterator[Errand]:
        explained = {cell for finding in self.found.values() for cell in finding.cells}
        earlier: dict[int, dict[str, Result | None]] = defaultdict(dict)
        for result in results:
            is_open = result.cell not in explained and symptom_of(result)
            earlier[program_of(result.case)][result.cell] = result if is_open else None
        last_begun = max(earlier, default=self.numbers.start)
        in_time = itertools.takewhile(lambda n: n <= last_begun or time.time() < end, self.numbers)
        for number in in_time:
            cells = earlier.pop(number, {})
            if len(cells) < self._cells_each or any(cells.values()):
                yield Errand(number, self._targets(number), cells)

    def _file(self, lead: Lead, out: Path) -> None:
        """A finding keeps the shortest program that it has been shown."""
        finding = lead.finding
        before = self.found.get(finding.name)
        is_better = not before or (finding.reduced, -finding.lines) > (
            before.reduced,
            -before.lines,
        )
        if before:
            cells = list(dict.fromkeys(before.cells + finding.cells))
            finding = replace(finding if lead.case and is_better else before, cells=cells)
        self.found[finding.name] = finding
        with explaining_disk_errors(out):
            if lead.case and is_better:
                findings.write_program(finding, out, _as_files(lead.case))
            findings.write(finding, out)


def _as_files(case: Case) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        folder = suite_writer.write(case, Path(scratch)).parent
        return {path.name: path.read_bytes() for path in folder.iterdir()}
