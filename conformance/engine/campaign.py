"""A whole run, from chosen cases and targets to a run folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from conformance.cases import faults
from conformance.engine import matrix, prefetch, processes, targets
from conformance.engine.matrix import Cell, Plan
from conformance.engine.resuming import Settings, require_same_start
from conformance.engine.screening import run_in_plan
from conformance.model.case import Step
from conformance.model.digest import digest
from conformance.model.errors import UsageError
from conformance.model.library import Library
from conformance.model.result import Outcome
from conformance.model.suite import Suite
from conformance.runs import run_folder
from conformance.runs.run_folder import Header, Run
from conformance.runs.run_writer import new_header, record_of
from conformance.worker.gpu import find_gpu

_CELLS_PER_WORKER = 16
"""Fewer than this are done before another worker has started."""


@dataclass
class Campaign:
    """Made by `prepare`, with everything fetched. Nothing has been written yet."""

    plan: Plan
    header: Header
    settings: Settings
    earlier: Run | None = None
    done: set[str] = field(default_factory=set)
    errors: set[str] = field(default_factory=set)
    """Cells of the earlier run that are tried again."""

    def run(self, on_result: Callable[[dict[str, Any]], None] = lambda record: None) -> Run:
        settings = self.settings
        cells = [cell for cell in self.plan.cells if cell.id not in self.done]
        writer = settings.writer(self.header, self.earlier)

        def store(record: dict[str, Any], artifacts: Mapping[str, bytes]) -> None:
            if record["cell"] not in self.done:
                if record["cell"] in self.errors:
                    writer.withdraw(record["cell"])
                writer.append(record, artifacts)
                self.done.add(record["cell"])
                on_result(record)

        with writer:
            _carry_out(replace(self.plan, cells=cells), settings, store)
            already_closed = not cells and self.earlier and self.earlier.finished
            if len(self.done) == len(self.plan.cells) and not already_closed:
                writer.finish()
        return run_folder.read(settings.out)


def _carry_out(
    plan: Plan, settings: Settings, store: Callable[[dict[str, Any], Mapping[str, bytes]], None]
) -> None:
    workers = settings.workers
    if workers is None:
        worth = len(plan.cells) // _CELLS_PER_WORKER
        workers = 0 if settings.remotes else processes.workers_for(worth, None)
    if plan.cells and (workers or settings.remotes):
        from conformance.engine import scheduler  # pytest takes as long to start as a few cells

        scheduler.run_plan(plan, store, workers, settings.remotes)
        return
    # A few cells with many kernels leave the cores to the screen.
    plan = replace(plan, screen_workers=settings.workers)
    for cell in plan.cells:
        finished = run_in_plan(cell, plan)
        store(record_of("result", finished.result), finished.artifacts)


def size_check(choice: targets.Choice) -> Callable[[int], None]:
    """Takes each suite's number of cases, and refuses too many before they are slowly built."""
    count, sizes = len(targets.outline(choice)), []

    def admit(cases: int) -> None:
        sizes.append(cases)
        matrix.require_within_limit(sum(sizes), count)

    return admit


def prepare(suite: Suite, choice: targets.Choice, settings: Settings) -> Campaign:
    earlier = settings.earlier_run()
    size_check(choice)(len(suite.cases))
    everything = matrix.expand(suite.cases, targets.expand(choice))
    if not everything:
        backends = ", ".join(choice.backends)
        raise UsageError(f"none of the selected cases is about the backends {backends}")
    cells = matrix.shard(everything, *settings.shard) if settings.shard else everything
    header = header_for(cells, prefetch.fetch_for(cells))
    header.plan = _fingerprint(everything)
    header.screens = settings.screens and any(case.suite for case in suite.cases)
    header.records = _records_digest(everything)
    header.shard = list(settings.shard) if settings.shard else None
    header.known_issues = [i for i in suite.known_issues if not faults.is_built_in(i)]
    header.suites, header.issue_files = list(suite.files), list(suite.issue_files)

    plan = Plan(cells, suite.known_issues, settings.screens)
    campaign = Campaign(plan, header, settings, earlier)
    if earlier:
        require_same_start(earlier, header)
        for result in earlier.results():
            (campaign.errors if result.outcome == Outcome.ERROR else campaign.done).add(result.cell)
    return campaign


def header_for(cells: Sequence[Cell], libraries: list[Library]) -> Header:
    gpu = find_gpu()
    return new_header(
        gpu=gpu and f"{gpu.name} ({gpu.arch})",
        driver=gpu and f"{gpu.driver.version} (CUDA {gpu.cuda})",
        libraries=libraries,
        cells=len(cells),
    )


def _fingerprint(cells: Sequence[Cell]) -> str:
    """Free of this host's paths, so that shards from several machines agree on it."""
    distinct = matrix.distinct_cases(cells)
    # Variants share their launches, whose arrays can be large.
    shared = {id(one): one for case in distinct for step in case.steps for one in step.launches}
    digests = {place: digest(launch) for place, launch in shared.items()}

    def hashed(step: Step) -> Step:
        return step.but(launches=[digests[id(one)] for one in step.launches])

    cases = [
        replace(case, suite=None, records=None, steps=tuple(map(hashed, case.steps)))
        for case in distinct
    ]
    chosen = {id(cell.target): cell.target for cell in cells}.values()
    return digest(cases, [(t.label, t.arch, t.conditions, t.versions) for t in chosen])


def _records_digest(cells: Sequence[Cell]) -> str:
    files = {id(cell.case.records): cell.case.records or {} for cell in cells}.values()
    held = (item for records in files for item in sorted(records.items()))
    return digest([(key, [replace(one, origin="") for one in replies]) for key, replies in held])
