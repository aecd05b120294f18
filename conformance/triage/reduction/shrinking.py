"""Shrink a case until no pass helps, the time is up, or the user has had enough."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from conformance.engine.reduction import Reduction
from conformance.model import host
from conformance.model.case import Case
from conformance.model.digest import digest
from conformance.triage.reduction.big_cuts import bytes_in
from conformance.triage.reduction.oracle import Oracle
from conformance.triage.reduction.passes import Shrinker, big_passes, fine_passes, option_parts
from conformance.worker.pool import POOL

Stop = Literal["minimal", "budget", "interrupted"]


@dataclass(frozen=True)
class Size:
    steps: int
    inputs: int
    options: int
    bytes: int

    @classmethod
    def of(cls, case: Case) -> "Size":
        inputs = [item for step in case.steps for item in step.inputs]
        options = sum(len(option_parts(step.options)) for step in case.steps)
        return cls(len(case.steps), len(inputs), options, sum(bytes_in(i.recipe) for i in inputs))


class Shrinking:
    def __init__(self, oracle: Oracle, report: Callable[["Shrinking"], None]) -> None:
        """`report` is called after each trial."""
        self.trials = 0
        self.working_on = ""
        self._oracle, self._report = oracle, report
        self._reduction = Reduction(oracle.starting_case, self._try, lambda one: digest(one.steps))

    @property
    def best(self) -> Case:
        return self._reduction.best

    def run(self, seconds: float) -> Stop:
        deadline, big = time.time() + seconds, big_passes(self._oracle.compile)
        try:
            with host.ending_as_by_ctrl_c():
                for shrinkers in (big, fine_passes() | big):
                    passes = [partial(self._apply, *named) for named in shrinkers.items()]
                    if not self._reduction.run(passes, deadline):
                        return "budget"
        except KeyboardInterrupt:
            POOL.close()  # a server may have been left in the middle of an exchange
            return "interrupted"
        return "minimal"

    def _apply(self, name: str, shrink: Shrinker[Case], reduction: Reduction[Case]) -> None:
        def keeps(candidate: Case) -> bool:
            kept = reduction.keeps(candidate)
            self._report(self)
            return kept

        self.working_on = name
        shrink(reduction.best, keeps)

    def _try(self, candidate: Case) -> bool:
        self.trials += 1
        return self._oracle(candidate)
