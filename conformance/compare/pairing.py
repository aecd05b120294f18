"""Which cell of the old run each cell of the new run is compared with."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from conformance.compare.snapshots import Snapshot, Table
from conformance.runs.places import Column, Row


@dataclass(frozen=True, slots=True)
class Pair:
    row: Row
    old_column: Column | None
    new_column: Column | None
    old: Snapshot | None
    new: Snapshot | None

    @property
    def backend(self) -> str:
        column = self.new_column or self.old_column
        assert column
        return column.backend

    @property
    def cells(self) -> tuple[str, str]:
        """The ids of both, which stay when a rerun changes the pair."""
        return self.old.cell if self.old else "", self.new.cell if self.new else ""

    @property
    def judged_twice(self) -> bool:
        return all(cell and cell.outcome.is_verdict for cell in (self.old, self.new))


ColumnPair = tuple[Column | None, Column | None]


def pair_columns(old: Collection[Column], new: Collection[Column]) -> list[ColumnPair]:
    """Each new target with the old one that it follows, then the old ones that are simply gone.

    An old target that is no baseline is left out if its backend has moved on to another.
    """
    pairs: list[ColumnPair] = [(_baseline(column, old), column) for column in new]
    baselines = {before for before, _ in pairs}
    moved_on = {column.backend for column in new if column not in old}
    gone = [column for column in old if column not in baselines and column.backend not in moved_on]
    return pairs + [(column, None) for column in gone]


def pair_cells(old: Table, new: Table, columns: list[ColumnPair]) -> Iterator[Pair]:
    for old_column, new_column in columns:
        before = old[old_column] if old_column else {}
        after = new[new_column] if new_column else {}
        for row in sorted(before.keys() | after.keys()):
            yield Pair(row, old_column, new_column, before.get(row), after.get(row))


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
