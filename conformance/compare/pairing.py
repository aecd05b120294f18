"""Which cell of the old run each cell of the new run is compared with."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from conformance.model.known import KnownIssue
from conformance.model.library import Library
from conformance.model.result import Ending, Outcome, Result, StepRecord
from conformance.runs.places import Column, Row
from conformance.runs.run_folder import Run

Table = dict[Column, dict[Row, Result]]


@dataclass(frozen=True, slots=True)
class Pair:
    """Two results at one place. A pair is known by that place, whatever reruns add to it."""

    row: Row
    old_column: Column | None
    new_column: Column | None
    old: Result | None = field(compare=False)
    new: Result | None = field(compare=False)
    intermittent: tuple[KnownIssue, ...] = field(default=(), compare=False)
    """The known issues that strike either side by chance."""

    @property
    def backend(self) -> str:
        column = self.new_column or self.old_column
        assert column
        return column.backend

    @property
    def cells(self) -> tuple[str, str]:
        """The ids of the old cell and the new one."""
        return self.old.cell if self.old else "", self.new.cell if self.new else ""

    @property
    def judged_twice(self) -> bool:
        return all(cell and cell.outcome.is_verdict for cell in (self.old, self.new))

    def can_end(self, side: Result, ending: Ending) -> bool:
        """Whether that side has been seen to end so, or is known to by chance."""
        return ending in side.endings or any(
            ending.outcome == Outcome.PASS or issue.explains(*ending)
            for issue in self.intermittent
            if issue.applies_to(side)
        )


ColumnPair = tuple[Column | None, Column | None]


def tabulate(run: Run) -> Table:
    table: Table = {}
    libraries: dict[object, dict[str, Library]] = {}
    for result in run.results():
        shared = libraries.setdefault(tuple(result.libraries.items()), result.libraries)
        lean = replace(_without_bulk(result), libraries=shared)
        table.setdefault(Column.of(result), {})[Row.of(result)] = lean
    return table


def pair_columns(old: Collection[Column], new: Collection[Column]) -> list[ColumnPair]:
    """Each new target with the old one that it follows, then the old ones that are simply gone.

    An old target that is no baseline is left out if its backend has moved on to another.
    """
    pairs: list[ColumnPair] = [(_baseline(column, old), column) for column in new]
    baselines = {before for before, _ in pairs}
    moved_on = {column.backend for column in new if column not in old}
    gone = [column for column in old if column not in baselines and column.backend not in moved_on]
    return pairs + [(column, None) for column in gone]


def pair_cells(
    old: Table, new: Table, columns: list[ColumnPair], issues: Sequence[KnownIssue]
) -> Iterator[Pair]:
    intermittent = [issue for issue in issues if issue.intermittent]
    for old_column, new_column in columns:
        before = old[old_column] if old_column else {}
        after = new[new_column] if new_column else {}
        for row in sorted(before.keys() | after.keys()):
            sides = before.get(row), after.get(row)
            own = (one for one in intermittent if any(map(one.applies_to, filter(None, sides))))
            yield Pair(row, old_column, new_column, *sides, tuple(own))


def _without_bulk(result: Result) -> Result:
    """Drops logs, symbols and a built-in case's arrays, so that two large runs fit in memory."""

    def lean(step: StepRecord) -> StepRecord:
        logs = dict.fromkeys(("error_log", "info_log", "stdout", "stderr"), "")
        bulk: dict[str, Any] = logs | {"warnings": [], "defined": [], "undefined": [], "phases": {}}
        if not result.is_users:
            bulk["launches"] = [replace(one, arguments=()) for one in step.launches]
        return replace(step, **bulk)

    launched = [
        one if result.is_users else replace(one, reply=replace(one.reply, computed=()))
        for one in result.launched
    ]
    return replace(result, steps=list(map(lean, result.steps)), launched=launched, rule="")


def _baseline(column: Column, old: Collection[Column]) -> Column | None:
    """Itself; else, of the most alike, the newest that is not newer, or failing that the oldest."""
    if column in old:
        return column

    def likeness(other: Column) -> tuple[bool, ...]:
        return (
            other.compiler == column.compiler,
            other.producer == column.producer,  # or each side compiles with its own toolkit
            other.pins == column.pins,
            other.toolkit == column.toolkit,
        )

    family = [other for other in old if other.backend == column.backend]
    if not family:
        return None
    best = max(map(likeness, family))
    alike = sorted((other for other in family if likeness(other) == best), key=lambda c: c.age)
    return next((other for other in reversed(alike) if other.age <= column.age), alike[0])
