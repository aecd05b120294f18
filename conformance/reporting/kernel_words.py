"""A comparison's kernels in words, for the terminal, summary.md and the page alike."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from conformance.binaries.names import short_name
from conformance.checks.outputs import named
from conformance.compare.comparison import Comparison
from conformance.compare.kernels import Kernel
from conformance.compare.pairing import Pair
from conformance.compare.timing import Timing
from conformance.model.launch import Evidence
from conformance.model.result import NEW, OLD, Result
from conformance.model.screening import SCREENED, Values
from conformance.model.text import counted

GRAVEST_FIRST = (Values.DIFFERENT, Values.UNCHECKED, Values.ROUNDING, Values.SAME, Values.IDENTICAL)
FIGURES = ("registers", "stack", "spills", "shared", "code_size")
HEADINGS = ("registers", "stack", "spills", "shared", "code", "compile ms", "link ms")
ABOUT_THE_TABLE = (
    "`same` means that both builds agreed on every input that was tried, which is no proof. "
    "`ran` is the share of the new build's instructions that those inputs reached. Sizes are "
    "bytes. Times are of a kernel's whole case: medians where that was timed in turns, or else one "
    "measurement, which for a cached compilation is from an earlier run."
)
_ON_OVERFLOW = "Differs only where arithmetic overflows, which C++ leaves undefined if it is signed"
_WRONG = {
    OLD: "The old side is wrong",
    NEW: "The new side is wrong",
    "": "Either side may be wrong",
}


class Figure(NamedTuple):
    text: str
    """The figure on both sides, as in `22 → 24`, or just `22`."""
    trend: int = 0
    """1 if it is known to have grown, and -1 if to have shrunk."""


@dataclass(frozen=True)
class KernelLine:
    """One kernel in the table of an upgrade."""

    pair: Pair
    kernel: Kernel
    timing: Timing | None

    @property
    def values(self) -> Values:
        return self.kernel.found.answer.values

    @property
    def name(self) -> str:
        return short_name(self.kernel.found.kernel)

    @property
    def is_cured(self) -> bool:
        return self.kernel.found.wrong == OLD

    @property
    def evidence(self) -> list[str]:
        """The weakest that the user's own launches of it have, and then the screen's."""
        found = self.kernel.found
        grades = [
            done.evidence
            for side in filter(None, (self.pair.old, self.pair.new))
            for (step, _), (launch, done) in side.answered_launches.items()
            if step == found.step and named(launch.kernel, [found.kernel])
        ]
        if self.values == Values.UNCHECKED:
            return [Evidence.UNCHECKED]
        launched = sorted(grades, key=list(Evidence).index)[-1:]
        return [*launched, *[SCREENED] * self.kernel.was_screened]

    @property
    def ran(self) -> str:
        """Rounded down, so that 100% is all of it."""
        share = self.kernel.found.answer.covered
        return f"{int(round(share * 100, 6))}%" if share else ""

    @property
    def remarks(self) -> list[str]:
        """What its answer rests on, the most telling first."""
        answer = self.kernel.found.answer
        if answer.witness:
            return [answer.witness.difference, blame(self.kernel)]
        return [one for one in (answer.reason, _ON_OVERFLOW * answer.differs_on_overflow) if one]

    @property
    def figures(self) -> list[Figure]:
        """One for each of `HEADINGS`."""
        new = self.kernel.new
        old = self.kernel.old or new
        resources = [_resource(old.get(name), new.get(name)) for name in FIGURES]
        return [*resources, self._time(compiling=True), self._time(compiling=False)]

    def _time(self, compiling: bool) -> Figure:
        sides = [
            _seconds(one, compiling) if one else None for one in (self.pair.old, self.pair.new)
        ]
        steps, trend = self.pair.new.steps if self.pair.new else [], 0
        if self.timing and all(bool(step.producer) == compiling for step in steps):
            sides = [self.timing.old.median, self.timing.new.median]
            trend = self.timing.is_slower - self.timing.is_faster
        if not self.kernel.old:  # the old side did not get as far as this kernel
            sides = sides[1:]
        shown = ("?" if one is None else f"{one * 1e3:,.{int(one < 0.01)}f}" for one in sides)
        return Figure(" → ".join(shown) if any(sides) else "", trend)


def lines(comparison: Comparison) -> list[KernelLine]:
    """The gravest first. Among equals, those whose resources grew, in the order of `FIGURES`."""
    timings = dict(comparison.timings)

    def rank(line: KernelLine) -> tuple[object, ...]:
        old, new = line.kernel.old, line.kernel.new
        growth = [min((old.get(n) or 0) - (new.get(n) or 0), 0) if old else 0 for n in FIGURES]
        return GRAVEST_FIRST.index(line.values), line.is_cured, growth, line.name

    return sorted((KernelLine(*one, timings.get(one[0])) for one in comparison.kernels), key=rank)


def counts_line(comparison: Comparison) -> str | None:
    counts = comparison.kernel_counts
    cured = sum(kernel.found.wrong == OLD for _, kernel in comparison.kernels)
    parts = ", ".join(
        f"{counts[values]:,} {values}"
        + f" ({cured:,} cured)" * (values == Values.DIFFERENT) * bool(cured)
        for values in GRAVEST_FIRST
        if counts[values]
    )
    return f"Your {counted(counts.total(), 'kernel')}: {parts}." if counts else None


def about_witness(line: KernelLine) -> Iterator[str]:
    difference, *rest = line.remarks
    yield f"{line.name} in {line.pair.row}: {difference}"
    yield from rest
    if folder := line.kernel.witness_folder:
        yield f"To confirm it on a GPU: conformance execute {shlex.quote(folder)}"


def blame(kernel: Kernel) -> str:
    opinions = kernel.found.told("the old side", "the new side") or kernel.found.answer.reason
    return ": ".join(filter(None, [_WRONG[kernel.found.wrong], opinions])) + "."


def _resource(old: int | None, new: int | None) -> Figure:
    was, now = ("?" if one is None else f"{one:,}" for one in (old, new))
    if old == new:
        return Figure(now)
    return Figure(f"{was} → {now}", 0 if old is None or new is None else 1 if new > old else -1)


def _seconds(result: Result, compiling: bool) -> float | None:
    parts = [step.seconds for step in result.steps if bool(step.producer) == compiling]
    if compiling:
        parts += [step.compile_seconds for step in result.steps if step.compile_seconds]
    return sum(parts) if parts else None
