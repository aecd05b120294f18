"""What is wrong with a generated program's cell, in a form that survives reducing it."""

import re
from typing import NamedTuple

from conformance.model.failure import DEATHS, Failure, foremost
from conformance.model.result import Outcome, Result
from conformance.model.text import first_error
from conformance.runs.findings import Harm

_PARTICULARS = re.compile(r"""(?<!\w)\\?'[\w$.:<>()*,&\[\] -]*\\?'|\b\w*\d\w*""")
"""Quoted names, and words with a digit in them."""


class HuntSymptom(NamedTuple):
    harm: Harm
    detail: str = ""

    def is_like(self, other: "HuntSymptom | None") -> bool:
        """Code that reads the wrong place may fault in one launch and miscompute in the next."""
        return self == other or bool(
            other and other.harm.takes_a_launch and self.harm.takes_a_launch
        )


def symptom_of(result: Result) -> HuntSymptom | None:
    if result.failures and result.outcome != Outcome.UNSUPPORTED:
        failures = foremost(result.failures)
        return _of_failure(next((one for one in failures if one.check in DEATHS), failures[0]))
    agrees = all(held for step in result.steps for held in step.observed.values())
    if agrees or result.has_values:
        return None
    return HuntSymptom(Harm.SUSPECT, "a chain of links gives other code than one link")


def is_sound(result: Result, harm: Harm) -> bool:
    """Whether it was tried far enough for such harm to show, and shows nothing."""
    is_tried = result.outcome.is_verdict and (result.has_values or not harm.takes_a_launch)
    return is_tried and not symptom_of(result)


def _of_failure(failure: Failure) -> HuntSymptom:
    match failure.check:
        case "values":
            return HuntSymptom(Harm.WRONG_VALUE)
        case "launch":
            return HuntSymptom(Harm.FAILED_LAUNCH)
        case "timeout":
            return HuntSymptom(Harm.HANG, failure.where)
        case "crash" | "exit":
            return HuntSymptom(Harm.CRASH, f"{failure} {failure.seen}".strip())
        case "compiles" if failure.code in DEATHS.values():
            ending = failure.seen.partition("\n")[0].strip("():")
            return HuntSymptom(Harm.HANG if failure.code == "timeout" else Harm.CRASH, ending)
        case "compiles" | "result":
            return HuntSymptom(Harm.REFUSAL, f"{failure.code}: {_gist(failure.seen)}")
        case "no_error":
            return HuntSymptom(Harm.BROKEN_RULE, f"{failure.check}: {_gist(failure.seen)}")
    return HuntSymptom(Harm.BROKEN_RULE, failure.check)


def _gist(message: str) -> str:
    """The first complaint in it, without names and numbers."""
    line = first_error(message.replace("\\n", "\n"))
    complaint = re.split(r"(?i)\b(?:error|fatal)\b[ \w#-]*:", line)[-1]
    return " ".join(_PARTICULARS.sub("_", complaint).split()).strip("'\"")[:100]
