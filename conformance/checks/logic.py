"""Checks made of other checks."""

from collections.abc import Sequence
from dataclasses import dataclass

from conformance.checks.outputs import NoOutput
from conformance.model.case import Check
from conformance.model.observation import Observation, StepResult


@dataclass(frozen=True)
class _Around(Check):
    check: Check

    def ptx_needed_from(self, own_step: int) -> set[int]:
        return self.check.ptx_needed_from(own_step)


class Not(_Around):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return None if self.check.judge(step, steps) else "it does"

    def __str__(self) -> str:
        return f"not {self.check}"


class IfRejected(_Around):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return self.check.judge(step, steps) if step.result == StepResult.REJECTED else None

    def __str__(self) -> str:
        return f"{self.check} if it refuses"


@dataclass(frozen=True)
class Either(_Around):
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

    def __str__(self) -> str:
        return f"{self.check} or {self.other}"
