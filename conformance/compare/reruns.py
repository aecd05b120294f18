"""Run some cells again, old and new in turn, to tell a change from chance and from noise."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from conformance.compare.pairing import Pair
from conformance.compare.timing import ROUNDS, Phases, Timing
from conformance.engine import runner
from conformance.engine.matrix import Cell
from conformance.model.failure import OF_LAUNCHES
from conformance.model.result import Attempt, Ending, Outcome, Result

_MOST_TIMED = 12
_SECONDS_FOR_TIMING = 120
_RERUNS = 3
_RERUNS_IF_UNSTEADY = 20


class Rerunner:
    """Runs cells again one at a time, so that no link competes with another."""

    def __init__(self, old: Iterable[Cell], new: Iterable[Cell]) -> None:
        self._old = {cell.id: cell for cell in old}
        self._new = {cell.id: cell for cell in new}
        self._repeated: set[Pair] = set()

    def has_repeated(self, pair: Pair) -> bool:
        return pair in self._repeated

    def with_other_endings(self, pair: Pair) -> Pair:
        """The first verdicts stand; this only learns whether either side can end otherwise."""
        assert pair.old and pair.new
        old_cell, new_cell = self._cells(pair)
        old, new = pair.old.endings, pair.new.endings
        timed_out = Outcome.TIMEOUT in (pair.old.outcome, pair.new.outcome)
        for done in range(1 if timed_out else _RERUNS_IF_UNSTEADY):  # each costs the whole limit
            steady = len(old) == len(new) == 1 and not pair.intermittent
            if (steady and done == _RERUNS) or (pair.new.ending in old and pair.old.ending in new):
                break
            old |= runner.run(old_cell).result.endings
            new |= runner.run(new_cell).result.endings
        self._repeated.add(pair)
        if len(old) == len(new) == 1:  # no chance at all, whatever a known issue says
            return replace(pair, intermittent=())
        return replace(pair, old=_ending_in(pair.old, old), new=_ending_in(pair.new, new))

    def worth_timing(self, pairs: Iterable[Pair]) -> list[Pair]:
        """Plain links that pass on both sides, those whose single times differ most first."""
        gaps = {
            pair: abs(pair.new.seconds - pair.old.seconds)
            for pair in pairs
            if pair.old and pair.new and _links(pair.old) and _links(pair.new)
            if all(step.times == 1 for step in self._new[pair.new.cell].case.steps)
        }
        return sorted(gaps, key=gaps.__getitem__, reverse=True)

    def time(self, pair: Pair) -> Timing | Pair:
        """Times both sides. If a link fails meanwhile, gives the pair with that ending instead."""
        assert pair.old and pair.new
        old, new = map(_without_launches, self._cells(pair))
        timing = Timing(new.conditions.cache)
        turns = [(old, timing.old), (new, timing.new)]
        warm = False  # the first round is not counted: it reads the libraries from disk
        while not timing.is_settled:
            for cell, series in turns:
                result = runner.run(cell).result
                if not result.passed:
                    self._repeated.discard(pair)
                    if cell is old:
                        return replace(pair, old=_ending_as(pair.old, result))
                    return replace(pair, new=_ending_as(pair.new, result))
                if warm:
                    series.links.append(_phases(result))
            turns.reverse()  # neither side always goes first
            warm = True
        return timing

    def _cells(self, pair: Pair) -> tuple[Cell, Cell]:
        assert pair.old and pair.new
        return _once(self._old[pair.old.cell]), _once(self._new[pair.new.cell])


def in_doubt(pairs: Sequence[Pair]) -> list[int]:
    """The places of the pairs that ended differently."""
    return [
        index
        for index, pair in enumerate(pairs)
        if pair.old and pair.new and pair.judged_twice and pair.old.ending != pair.new.ending
        if not any(_only_a_launch_failed(cell) for cell in (pair.old, pair.new))
    ]


def _only_a_launch_failed(cell: Result) -> bool:
    """A record never varies, and a launch has been repeated already."""
    return bool(cell.failures) and all(f.check in OF_LAUNCHES for f in cell.failures)


def affordable(pairs: Iterable[Pair]) -> list[Pair]:
    """The first few whose rounds fit in the time, going by their single times."""
    chosen: list[Pair] = []
    seconds_left: float = _SECONDS_FOR_TIMING
    for pair in pairs:
        assert pair.old and pair.new
        seconds = (ROUNDS + 1) * (pair.old.seconds + pair.new.seconds)
        if seconds <= seconds_left and len(chosen) < _MOST_TIMED:
            chosen.append(pair)
            seconds_left -= seconds
    return chosen


def _once(cell: Cell) -> Cell:
    conditions = {**cell.case.conditions, "repeat": 1}
    return replace(cell, case=replace(cell.case, record_ptx=False, conditions=conditions))


def _without_launches(cell: Cell) -> Cell:
    steps = tuple(step.but(launches=()) for step in cell.case.steps)
    return replace(cell, case=replace(cell.case, steps=steps))


def _ending_in(cell: Result, endings: set[Ending]) -> Result:
    return replace(cell, attempts=[Attempt(**ending._asdict()) for ending in endings])


def _ending_as(cell: Result, rerun: Result) -> Result:
    """The cell with a rerun's ending as its own, and its first ending among its attempts."""
    return replace(_ending_in(cell, cell.endings), **rerun.ending._asdict(), reason=rerun.reason)


def _links(cell: Result) -> bool:
    answers = {step.answer for step in cell.steps}
    return cell.passed and cell.seconds > 0 and answers == {"linked"}


def _phases(result: Result) -> Phases:
    total: Phases = {}
    for step in result.steps:
        for name, seconds in step.phases.items():
            total[name] = total.get(name, 0.0) + seconds
    return total
