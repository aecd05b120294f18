"""In a run, the machine code that computed wrong values, and code that got the same case right."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.model.failure import OF_LAUNCHES
from conformance.model.result import Outcome, Result
from conformance.model.versions import Numbers
from conformance.runs.places import Column, Row


class _Launched(NamedTuple):
    age: tuple[Numbers, ...]
    is_right: bool
    is_surprise: bool
    cubins: dict[int, str]
    """The cubins by step. A wrong cell has only those that went wrong."""


class WrongValues:
    def __init__(self) -> None:
        self._cells: dict[tuple[Row, str], list[_Launched]] = {}

    def note(self, result: Result) -> None:
        cubins = {at: step.artifacts["cubin"] for at, step in result.launchable_steps.items()}
        failed = {one.step for one in result.failures if one.check in OF_LAUNCHES}
        is_right = result.outcome == Outcome.PASS
        if own := {at: name for at, name in cubins.items() if is_right or at in failed}:
            cell = _Launched(Column.of(result).age, is_right, result.is_surprise, own)
            self._cells.setdefault((Row.of(result), result.backend), []).append(cell)

    def cubins(self) -> Iterator[list[str]]:
        """Each wrong one, with the right one that the page sets beside it at first.

        Surprises come first, then the first and the last release of a fault, then those between.
        """
        ranked = []
        for cells in self._cells.values():
            cells.sort(key=lambda cell: cell.age)
            for at, cell in enumerate(cells):
                before, after = (
                    [c for c in some if c.is_right] for some in (cells[:at], cells[at:])
                )
                rivals = before[-1:] or after[:1]
                if not cell.is_right and (rivals or cell.is_surprise):
                    is_first = at == 0 or cells[at - 1].is_right
                    is_last = at + 1 == len(cells) or cells[at + 1].is_right
                    ranked.append(((cell.is_surprise, is_first, is_last), [cell, *rivals]))
        for _, together in sorted(ranked, key=lambda item: item[0], reverse=True):
            for step in together[0].cubins:
                yield [cell.cubins[step] for cell in together if step in cell.cubins]
