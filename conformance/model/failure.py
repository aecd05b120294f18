"""What went wrong, as data. Sentences are made from it, and never read back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

DEATHS = {"crash": "crashed", "exit": "exited", "timeout": "timeout"}
"""The process did not come back. By check, with the step's result."""
BLOCKING = frozenset({*DEATHS, "compiles", "input", "result", "format", "architecture"})
"""The step has no output of the right kind, so its other checks are not judged."""
OF_LAUNCHES = frozenset({"launch", "prints", "values"})
SCREEN = "screen"
RULES = ("no_error", "no_undefined", "kernel_exists", SCREEN)
"""The checks that every step gets unasked: those of `checks.rules`, and the screen."""
LEFT_OUT = "LEFT_OUT"
"""The code of an `input` failure where a capture lacks a header that this compiler reads."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    check: str
    """A key of `expect`, or one of the checks above, which every step gets."""
    step: int = 1
    """The step's number, counted from 1."""
    launch: int = 0
    """Which of a step's launches, from the second on."""
    wanted: str = ""
    where: str = ""
    """The native call, the kernel or the source file."""
    code: str = ""
    """The result name, signal or exit status."""
    names: tuple[str, ...] = field(default=(), compare=False)
    """The symbols or arguments that the check fails for, if it is about several."""
    seen: str = field(default="", compare=False)
    """What was there instead. It varies, so it does not tell two failures apart."""

    def __str__(self) -> str:
        """Users' known-issue files hold these words, so they cannot change."""
        match self.check:
            case "crash" | "exit" | "timeout":
                place = f" in {self.where}" if self.where else ""
                return DEATHS[self.check] + place + (f" with {self.code}" if self.code else "")
            case "compiles":
                return f"{self.where} did not compile"
            case "input":
                return "lacks an earlier step's output"
            case "result":
                refused = self.wanted == "linked"
                return f"rejected with {self.code}" if refused else "linked, but must be rejected"
            case "format":
                return f"gave output that is not {self.wanted}"
            case "architecture":
                return "gave output for another architecture"
            case "launch":
                instead = f" instead of {self.wanted}" if self.wanted else ""
                return f"launch of {self.where} ends with {self.code}{instead}"
            case "prints":
                return f"{self.where} must print {self.wanted}"
            case "values":
                return f"{self.where} computes wrong values"
            case "screen":
                return f"{self.where} computes other values than its unoptimised build"
        return f"must {self.wanted}"

    @property
    def is_refusal(self) -> bool:
        """A link that must succeed was refused."""
        return (self.check, self.wanted) == ("result", "linked")


def foremost(failures: Sequence[Failure]) -> list[Failure]:
    """The failures, without those that may only follow from an earlier, blocking one."""
    blocked = min((one.step for one in failures if one.check in BLOCKING), default=None)
    return [
        one
        for one in failures
        if blocked is None or one.step <= blocked or one.check in {*DEATHS, *OF_LAUNCHES}
    ]
