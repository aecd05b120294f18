"""The one loop that makes a failing thing smaller. Each format brings its own passes."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T")
Proposer = Callable[[T], Iterable[T]]
"""Gives the candidates that are one edit away, in the same order each time."""


class _OutOfTime(Exception):
    pass


@dataclass
class Reduction(Generic[T]):
    best: T
    fails: Callable[[T], bool]
    """Whether a candidate still shows the fault."""
    key: Callable[[T], Hashable] = hash
    is_valid: Callable[[T], bool] = lambda candidate: True
    """A cheap test, which spares a proposed candidate its trial."""
    foresee: Callable[[Sequence[T]], None] = lambda candidates: None
    """Is told of the next `ahead` proposed candidates, before the first of them is tried."""
    ahead: int = 1
    _tried: set[Hashable] = field(default_factory=set)
    _deadline: float = math.inf

    def run(self, passes: "Sequence[Pass[T]]", deadline: float = math.inf) -> bool:
        """Apply the passes until none helps. False if `time.time()` reached `deadline` first."""
        self._deadline, before = deadline, None
        try:
            while before is not self.best:
                before = self.best
                for one in passes:
                    one(self)
        except _OutOfTime:
            return False
        return True

    def keeps(self, candidate: T) -> bool:
        """Whether the candidate has become the best. None is tried twice."""
        self._require_time()
        if (key := self.key(candidate)) in self._tried:
            return False
        self._tried.add(key)
        if kept := self.fails(candidate):
            self.best = candidate
        return kept

    def try_each(self, propose: Proposer[T]) -> None:
        """Tries each candidate. After a success it goes on from the same position, not the top."""
        position: int | None = 0
        while position is not None:
            numbered = enumerate(islice(propose(self.best), position, None), position)
            position = next((at for at, one in self._foreseen(numbered) if self.keeps(one)), None)

    def _foreseen(self, numbered: Iterable[tuple[int, T]]) -> Iterator[tuple[int, T]]:
        fresh = (pair for pair in numbered if self._is_worth_a_trial(pair[1]))
        while window := list(islice(fresh, self.ahead)):
            self.foresee([candidate for _, candidate in window])
            yield from window

    def _is_worth_a_trial(self, candidate: T) -> bool:
        self._require_time()
        if (key := self.key(candidate)) not in self._tried and not self.is_valid(candidate):
            self._tried.add(key)
        return key not in self._tried

    def _require_time(self) -> None:
        if time.time() >= self._deadline:
            raise _OutOfTime


Pass = Callable[[Reduction[T]], object]
"""Offers smaller candidates to `Reduction.keeps`, by itself or through `Reduction.try_each`."""


def proposing(propose: Proposer[T]) -> Pass[T]:
    return lambda reduction: reduction.try_each(propose)
