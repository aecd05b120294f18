"""Checks on what the library returned and said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from conformance.checks.outputs import excerpt
from conformance.model.case import Check
from conformance.model.observation import Observation

Channel = Literal["error_log", "info_log", "stdout", "stderr", "warnings"]


def _text(step: Observation, channel: Channel) -> str:
    return "\n".join(step.warnings) if channel == "warnings" else getattr(step, channel)


class Code(Check):
    """The refusal has one of these result names."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return None if step.code in self.names else f"it {step.describe()}"

    def __str__(self) -> str:
        return f"return {' or '.join(self.names)}"

    def __repr__(self) -> str:
        return f"Code{self.names}"


@dataclass(frozen=True)
class Returns(Check):
    """What one of a step's listed calls returned: a result name, or `an error` for any."""

    position: int
    name: str

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = step.returns[self.position]
        holds = found != "SUCCESS" if self.name == "an error" else found == self.name
        return None if holds else f"the calls returned {', '.join(step.returns)}"

    def __str__(self) -> str:
        return f"return {self.name} from call {self.position + 1}"


@dataclass(frozen=True)
class Says(Check):
    channel: Channel
    pattern: str

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        text = _text(step, self.channel)
        return None if re.search(self.pattern, text) else f"it holds {excerpt(text)}"

    def __str__(self) -> str:
        return f"have /{self.pattern}/ in {self.channel}"


@dataclass(frozen=True)
class Silent(Check):
    channel: Channel

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        text = _text(step, self.channel)
        return f"it holds {excerpt(text)}" if text.strip() else None

    def __str__(self) -> str:
        return f"leave {self.channel} empty"


@dataclass(frozen=True)
class Passes(Check):
    """A wrapper handed this flag to the library."""

    flag: str

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return None if self.flag in step.flags else f"it passed {' '.join(step.flags)}"

    def __str__(self) -> str:
        return f"pass {self.flag}"


@dataclass(frozen=True)
class Fact(Check):
    name: str
    pattern: str

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = step.facts.get(self.name)
        holds = found is not None and re.fullmatch(self.pattern, str(found))
        return None if holds else f"it is {found}"

    def __str__(self) -> str:
        return f"have {self.name} = {self.pattern}"


@dataclass(frozen=True)
class FactAtMost(Check):
    name: str
    limit: int

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = step.facts.get(self.name)
        return None if isinstance(found, int) and found <= self.limit else f"it is {found}"

    def __str__(self) -> str:
        return f"have {self.name} <= {self.limit}"
