"""Checks made of other checks."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from conformance.checks.calls import Code
from conformance.checks.outputs import NoOutput
from conformance.model import tables
from conformance.model.check import Check, OfNames, Place, as_table, flattened, read_checks
from conformance.model.errors import UsageError
from conformance.model.observation import Observation, StepResult


@dataclass(frozen=True)
class _Around(Check):
    check: Check

    def ptx_needed_from(self, own_step: int) -> set[int]:
        return self.check.ptx_needed_from(own_step)

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return self.check.names_it_holds_without(negated)

    def written(self) -> Any:
        return as_table(self.check)


class Not(_Around, key="not"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        meant = self.check.as_denied(step)
        return None if all(check.judge(step, steps) for check in meant) else "it does"

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return self.check.names_it_holds_without(not negated)

    def __str__(self) -> str:
        return f"not {self.check}"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        """Symbol by symbol: to deny a list as a whole would let all but one of them through."""
        for check in flattened(read_checks(value, place)):
            if isinstance(check, OfNames) and not isinstance(check, Code):
                yield from (cls(type(check)(name)) for name in check.names)
            else:
                yield cls(check)


class IfRejected(_Around, key="if_rejected"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return self.check.judge(step, steps) if step.result == StepResult.REJECTED else None

    def __str__(self) -> str:
        return f"{self.check} if it refuses"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        return map(cls, flattened(read_checks(value, place)))


@dataclass(frozen=True)
class Either(_Around, key="either"):
    other: Check

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found: list[str | NoOutput] = []
        for alternative in (self.check, self.other):
            try:
                instead = alternative.judge(step, steps)
            except NoOutput as missing:  # the other one may be about a refusal
                found.append(missing)
                continue
            if not instead:
                return None
            found.append(instead)
        first, second = found
        if isinstance(first, NoOutput) and isinstance(second, NoOutput):
            raise first
        return f"{first}, and {second}"

    def ptx_needed_from(self, own_step: int) -> set[int]:
        return self.check.ptx_needed_from(own_step) | self.other.ptx_needed_from(own_step)

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        both = (self.check, self.other)
        return [name for check in both for name in check.names_it_holds_without(negated)]

    def as_denied(self, step: Observation) -> Iterable[Check]:
        return [
            Either(a, b) for a in self.check.as_denied(step) for b in self.other.as_denied(step)
        ]

    def __str__(self) -> str:
        return f"{self.check} or {self.other}"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        def alternative(item: Any) -> Check:
            found = flattened(read_checks(item, place))
            if len(found) != 1:
                raise UsageError(f"an alternative is one check, not {len(found)}")
            return found[0]

        yield functools.reduce(cls, tables.some(alternative)(value))

    def written(self) -> Any:
        return [as_table(self.check), as_table(self.other)]
