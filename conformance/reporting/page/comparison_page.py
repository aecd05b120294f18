"""The page of a comparison."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from conformance.binaries.names import short_name
from conformance.compare.changes import Change
from conformance.compare.comparison import Comparison
from conformance.compare.pairing import Pair
from conformance.compare.timing import Timing
from conformance.model.launch import Evidence
from conformance.model.result import Outcome, Result
from conformance.model.screening import SCREENED, Values
from conformance.reporting.page import kernels
from conformance.reporting.page.causes import Cause
from conformance.reporting.page.document import Document
from conformance.reporting.page.listings import Cubin
from conformance.reporting.page.looks import EVIDENCE, Look

_MOST_RESOURCE_CHANGES = 5000
_SIGNS = {
    Change.VALUES_CHANGED: ("≠", "bad"),
    Change.OVER_LIMIT: ("↑", "bad"),
    Change.COVERAGE_LOST: ("∅", "bad"),
    Change.NOT_JUDGED: ("!", "unsure"),
    Change.NEW_FAILURE: ("+", "failing"),
    Change.SLOWER: ("▲", "unsure"),
    Change.FIXED: ("★", "good"),
    Change.FAULT_LOST: ("★", "good"),
    Change.COVERAGE_GAINED: ("+", "info"),
    Change.FASTER: ("▼", "good"),
    Change.OUTPUT_CHANGED: ("≠", "info"),
}
_CHANGES = {
    change: Look("change", change, *_SIGNS.get(change, usual), urgent=bool(change.exit_status))
    for change in Change
    for usual in [("✕", "bad") if change.exit_status else ("≈", "unsure")]
}
_OUTCOMES = {
    (side, outcome): Look(side, outcome, glyph, tone, urgent=outcome == Outcome.ERROR)
    for side in ("old", "new")
    for outcome, glyph, tone in (
        (Outcome.ERROR, "!", "unsure"),
        (Outcome.CRASH, "↯", "failing"),
        (Outcome.TIMEOUT, "…", "failing"),
        (Outcome.FAIL, "○", "failing"),
        (Outcome.PASS, "✓", "quiet"),
        (Outcome.UNSUPPORTED, "·", "none"),
    )
}
# A finding names one cause for a cell. These count every cell whose output differs so.
_RESOURCES = Look("output", "resources changed", "#", "info")
_PTX = Look("output", "PTX changed", "¶", "info")
_CODE = Look("output", "machine code changed", "§", "info")


def render(comparison: Comparison, folder: Path) -> Iterator[str]:
    """`folder` is where the page will lie."""
    grave = {
        place
        for finding in comparison.findings
        if finding.change.exit_status
        for pair, _ in finding.cells
        for place in _places(pair)
    }
    numbers: dict[tuple[str, str], int] = {}

    def state_of(side: str, result: Result, number: int) -> Look:
        numbers[side, result.cell] = number
        if (side, result.cell) in grave:
            document.urgent.add(number)
        return _OUTCOMES[side, result.outcome]

    document = Document([*_CHANGES.values(), *_OUTCOMES.values(), _RESOURCES, _PTX, _CODE])
    title = f"CUDA link upgrade: {comparison.title.replace(' -> ', ' → ')}"
    yield document.opening(title, comparison.verdict(), comparison.new)
    for side, run in (("old", comparison.old), ("new", comparison.new)):
        yield from document.cells(
            run, partial(state_of, side), side, place=_way(folder, run.folder)
        )

    def cell(pair: Pair) -> int:
        """A change is marked on the new cell, unless there is none."""
        return numbers[_places(pair)[-1]]

    for pair, output in comparison.outputs:
        for look, differs in (
            (_RESOURCES, output.resources),
            (_PTX, output.ptx),
            (_CODE, output.code),
        ):
            if differs:
                document.mark(cell(pair), look)
    for pair, kernel in comparison.kernels:
        if kernel.old and kernel.found.answer.values != Values.IDENTICAL:
            document.mark(cell(pair), _CODE)  # also where its output is linked on to get that
        if kernel.was_screened:
            document.mark(cell(pair), EVIDENCE[SCREENED])
        elif kernel.found.answer.values == Values.UNCHECKED:
            document.mark(cell(pair), EVIDENCE[Evidence.UNCHECKED])
    document.listings.add(_telling_code(comparison), len(numbers))
    changes = [(pair, one) for pair, output in comparison.outputs for one in output.resources]
    changes.sort(key=lambda item: (item[1].old - item[1].new) / max(item[1].old, 1))
    notes = list(comparison.notes)
    if len(changes) > _MOST_RESOURCE_CHANGES:
        notes.append(
            f"Of {len(changes):,} resource changes this page has the {_MOST_RESOURCE_CHANGES:,} "
            "that grew most; comparison.jsonl has all."
        )
    yield from document.closing(
        comparison.reach,
        notes,
        [
            Cause(
                _CHANGES[finding.change],
                finding.cause,
                finding.grade,
                finding.fault,
                cells=[cell(pair) for pair, _ in finding.cells],
                details=[detail for _, detail in finding.cells],
            )
            for finding in comparison.findings
        ],
        baselines={
            document.columns["new", new]: document.columns["old", old]
            for old, new in comparison.columns
            if old and new
        },
        kernels=kernels.table_of(comparison, cell),
        timings=[{"cell": cell(pair), **_timing(timing)} for pair, timing in comparison.timings],
        resources=[
            {"cell": cell(pair), **asdict(one), "kernel": short_name(one.kernel)}
            for pair, one in changes[:_MOST_RESOURCE_CHANGES]
        ],
    )


def _way(start: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(folder.resolve(), start.resolve())).as_posix()
    except ValueError:  # on another drive
        return folder.resolve().as_posix()


def _telling_code(comparison: Comparison) -> Iterator[tuple[Cubin, Cubin]]:
    """Machine code that changed along with a verdict, or in a user's own case."""
    for finding in comparison.findings:
        for pair, _ in finding.cells:
            if (
                pair.old
                and pair.new
                and (finding.change != Change.OUTPUT_CHANGED or pair.new.is_users)
            ):
                for before, after in zip(pair.old.steps, pair.new.steps, strict=False):
                    old, new = before.machine_code, after.machine_code
                    if old and new and old != new:
                        yield (comparison.old, old), (comparison.new, new)


def _places(pair: Pair) -> list[tuple[str, str]]:
    return [(side, one.cell) for side, one in (("old", pair.old), ("new", pair.new)) if one]


def _timing(timing: Timing) -> dict[str, Any]:
    change = Change.SLOWER if timing.is_slower else Change.FASTER if timing.is_faster else None
    return {
        "change": change,
        "cache": timing.cache,
        "old": {"seconds": timing.old.seconds, "phases": timing.old.phases},
        "new": {"seconds": timing.new.seconds, "phases": timing.new.phases},
    }
