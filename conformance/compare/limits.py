"""How far a kernel's figures, or a link's time, may grow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from conformance.compare.figures import FIGURES
from conformance.compare.timing import LEAST_RATIO
from conformance.model.errors import UsageError, unknown

TIME = "time"
_FORM = re.compile(r"\s*([\w-]+)\s*=\s*\+?(\d{1,12}(?:\.\d{1,6})?)\s*(%?)\s*", re.ASCII)


@dataclass(frozen=True)
class Limit:
    name: str
    amount: Fraction
    relative: bool

    def exceeded(self, old: float, new: float) -> bool:
        allowed = Fraction(old) * self.amount / 100 if self.relative else self.amount
        return new - old > allowed

    def __str__(self) -> str:
        return f"{self.name} grew by more than {float(self.amount):g}{'%' * self.relative}"


def parse_limits(texts: Iterable[str]) -> list[Limit]:
    return list(dict.fromkeys(map(_parse, texts)))


def _parse(text: str) -> Limit:
    match = _FORM.fullmatch(text)
    if not match:
        raise UsageError(
            f"--max-growth takes NAME=AMOUNT, like registers=8 or code_size=10%, not {text!r}"
        )
    name = match[1].lower().replace("-", "_")
    if name not in (*FIGURES, TIME):
        raise unknown("figure", match[1], (*FIGURES, TIME))
    if name == TIME and not match[3]:
        raise UsageError(f"--max-growth takes time as a percentage, like time=25%, not {text!r}")
    if name == TIME and 1 + Fraction(match[2]) / 100 < Fraction(str(LEAST_RATIO)):
        least = f"{LEAST_RATIO - 1:.0%}"
        raise UsageError(f"timing cannot tell a change below {least} from noise, so raise {text!r}")
    return Limit(name, Fraction(match[2]), relative=bool(match[3]))
