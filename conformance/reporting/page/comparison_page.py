"""The page of a comparison."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from conformance.binaries.names import demangle
from conformance.compare.changes import Change
from conformance.compare.comparison import Comparison
from conformance.compare.kernels import Kernel
from conformance.compare.pairing import Pair
from conformance.compare.timing import Timing
from conformance.model.result import OLD, Outcome, Result
from conformance.model.screening import Values
from conformance.model.text import counted
from conformance.reporting import kernel_words
from conformance.reporting.page.causes import Cause
from conformance.reporting.page.document import Document
from conformance.reporting.page.listings import Cubin
from conformance.reporting.page.looks import Look

_MOST_RESOURCE_CHANGES = 5000
_SIGNS = {
    Change.VALUES_CHANGED: ("≠", "bad"),
    Change.OVER_LIMIT: ("↑", "bad"),
    Change.COVERAGE_LOST: ("∅", "bad"),
    Change.NOT_JUDGED: ("!", "unsure"),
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
_KERNELS = {
    values: Look("kernel", values, glyph, tone)
    for values, glyph, tone in (
        (Values.DIFFERENT, "≠", "bad"),
        (Values.UNCHECKED, "◌", "unsure"),
        (Values.ROUNDING, "≈", "info"),
        (Values.SAME, "=", "quiet"),
        (Values.IDENTICAL, "≡", "quiet"),
    )
}
# A finding names one cause for a cell. These count every cell whose output differs so.
_RESOURCES = Look("output", "resources changed", "#", "info")
_PTX = Look("output", "PTX changed", "¶", "info")
_CODE = Look("output", "machine code changed", "§", "info")


def render(comparison: Comparison) -> Iterator[str]:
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
        yield from document.cells(run, partial(state_of, side), side)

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
    document.listings.add(_telling_code(comparison))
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
        kernels=[
            {"cell": cell(pair), **_kernel(one)}
            for pair, one in sorted(comparison.kernels, key=lambda item: _rank(item[1]))
        ],
        kernelCounts=kernel_words.counts_line(comparison),
        timings=[{"cell": cell(pair), **_timing(timing)} for pair, timing in comparison.timings],
        resources=[
            {"cell": cell(pair), **asdict(one), "kernel": demangle(one.kernel)}
            for pair, one in changes[:_MOST_RESOURCE_CHANGES]
        ],
    )


def _rank(kernel: Kernel) -> int:
    return list(_KERNELS).index(kernel.found.answer.values)


def _kernel(kernel: Kernel) -> dict[str, Any]:
    answer, look = kernel.found.answer, _KERNELS[kernel.found.answer.values]
    if answer.witness:
        about = [answer.witness.difference, kernel_words.blame(kernel), kernel.witness_folder]
    else:
        ran = f", which ran {answer.covered:.0%} of its instructions" if answer.covered else ""
        inputs = counted(answer.inputs, "stated input" if kernel.by_launches else "input")
        about = [f"On {inputs}{ran}" if answer.inputs else "", answer.reason]
        about += [kernel_words.ON_OVERFLOW] * answer.differs_on_overflow
    return {
        "name": demangle(kernel.found.kernel),
        "look": (look._replace(tone="good") if kernel.found.wrong == OLD else look)._asdict(),
        "about": list(filter(None, about)),
        "old": kernel.old,
        "new": kernel.new,
    }


def _telling_code(comparison: Comparison) -> Iterator[tuple[Cubin, Cubin]]:
    """Machine code that changed along with a verdict, or in a user's own case."""
    changed = {id(pair): output.code for pair, output in comparison.outputs}
    for finding in comparison.findings:
        for pair, _ in finding.cells:
            if finding.change != Change.OUTPUT_CHANGED or (pair.new and pair.new.is_users):
                for _, old, new in changed.get(id(pair), ()):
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
