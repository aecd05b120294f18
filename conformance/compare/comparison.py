"""What a comparison found, and its verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from conformance.compare.changes import Change
from conformance.compare.kernels import Kernel
from conformance.compare.outputs import OutputDiff
from conformance.compare.pairing import ColumnPair, Pair
from conformance.compare.timing import Timing
from conformance.model.grade import Grade
from conformance.model.result import OLD, Result
from conformance.model.screening import Values
from conformance.model.text import counted
from conformance.model.versions import spans
from conformance.runs.reach import Reach
from conformance.runs.run_folder import Run

_PHRASES = {
    Change.VALUES_CHANGED: "computed other values",
    Change.FAULT_GAINED: "gained a known fault",
    Change.OVER_LIMIT: "went over a limit",
    Change.COVERAGE_LOST: "lost coverage",
    Change.NOT_JUDGED: "could not be judged",
}


@dataclass
class Finding:
    """The cells that changed in the same way for the same cause."""

    change: Change
    cause: str
    grade: Grade | None = None
    fault: str = ""
    cells: list[tuple[Pair, str]] = field(default_factory=list)
    """Each pair, with the detail that is particular to it."""

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(pair.row.case for pair, _ in self.cells))

    @property
    def heading(self) -> str:
        return f"{self.grade}: {self.cause}" if self.grade else self.cause


@dataclass
class Comparison:
    old: Run
    new: Run
    columns: list[ColumnPair]
    pairs: list[Pair]
    findings: list[Finding]
    """The findings, the gravest first."""
    outputs: list[tuple[Pair, OutputDiff]]
    """The pairs whose resources, PTX or machine code changed."""
    timings: list[tuple[Pair, Timing]]
    notes: list[str]
    reach: Reach
    doubts: list[str]
    """Reasons for "Cannot tell" that belong to no cell."""
    kernels: list[tuple[Pair, Kernel]]
    """The user's own kernels, each with its pair of cells."""

    @property
    def kernel_counts(self) -> Counter[Values]:
        return Counter(kernel.found.answer.values for _, kernel in self.kernels)

    @property
    def title(self) -> str:
        """The two sides, as in `12.9.86 -> 13.5.79`."""
        cells = [[p.old for p in self.pairs], [p.new for p in self.pairs]]
        old, new = (", ".join(sorted({c.platform for c in side if c})) for side in cells)
        places = ("", "") if old == new else (f" on {old}", f" on {new}")
        return " -> ".join(_span(self.columns, side) + places[side] for side in (0, 1))

    @property
    def compared(self) -> int:
        return sum(pair.judged_twice for pair in self.pairs)

    @property
    def counts(self) -> Counter[Change]:
        """Cells by change, the gravest first."""
        cells = {(one.change, pair): None for one in self.findings for pair, _ in one.cells}
        return Counter(change for change, _ in cells)

    @property
    def is_one_release(self) -> bool:
        judged = (pair for pair in self.pairs if pair.judged_twice)
        return all(p.old and p.new and _tools(p.old) == _tools(p.new) for p in judged)

    def verdict(self) -> tuple[int, str]:
        """The exit status, and one sentence that accounts for it."""
        counts = self.counts
        grave = [
            f"{counted(count, 'cell')} {_PHRASES.get(change, change)}"
            for change, count in counts.items()
            if change.exit_status
        ]
        # One regression settles it, whatever else could not be judged.
        if any(change.exit_status == 1 for change in counts):
            return 1, f"Not safe: {', '.join(grave)}."
        if doubts := grave + self.doubts:
            return 2, f"Cannot tell: {_listed(doubts)}."
        if not self.compared:
            return 2, "Cannot tell: no cell was judged in both runs."
        found = (
            f"{'no regressions' if counts else 'no findings'} in {counted(self.compared, 'cell')}"
        )
        gaps = list(self.reach.shortfalls().values())
        buts = ["both sides are the same release"] * self.is_one_release + gaps
        safe = "Safe only as far as checked" if gaps else "Safe"
        sentence = f"{safe}: {found}, but {_listed(buts)}." if buts else f"{safe}: {found}."
        cured = sum(kernel.found.wrong == OLD for _, kernel in self.kernels)
        return 0, sentence + f" It cures a miscompile in {counted(cured, 'kernel')}." * bool(cured)


def _tools(result: Result) -> tuple[object, ...]:
    builds = sorted(library.sha256 for library in result.libraries.values())
    return result.toolkit, result.platform, result.versions, builds


def _listed(parts: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _span(columns: list[ColumnPair], side: int) -> str:
    """Names the targets that moved, or all of them if none did."""
    moved = [pair for pair in columns if all(pair) and pair[0] != pair[1]] or columns
    present = [column for pair in moved if (column := pair[side])]
    following = [column for column in present if column.toolkit == column.toolkit_name] or present
    labels = list(dict.fromkeys(c.label for c in sorted(following, key=lambda c: c.age)))
    return spans(labels, labels) if len(labels) > 2 else ", ".join(labels)
