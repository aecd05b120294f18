"""What the screen says of two builds of one kernel."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.model.launch import Launch, Reply

SCREENED = "screened"
"""What reports call the screen's evidence, beside the kinds that a launch can have."""


class Values(StrEnum):
    """How the values that two builds compute are related."""

    IDENTICAL = "identical"
    """The machine code is the same, so nothing had to run."""
    SAME = "same"
    ROUNDING = "rounding"
    """Only the rounding of floating-point results changed."""
    DIFFERENT = "different"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, kw_only=True)
class Witness:
    """An input on which two builds differ, with what each of them gave."""

    launch: Launch
    """A launch that expects the old build's values."""
    old: Reply
    new: Reply
    difference: str
    """The first value that differs, as in `argument 2[0] is 258, not 0`."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    values: Values
    inputs: int = 0
    """How many inputs both builds were compared on."""
    covered: float = 0.0
    """The share of the new build's instructions that ran on those inputs."""
    reason: str = ""
    """Why the kernel is unchecked."""
    witness: Witness | None = None
    differs_on_overflow: bool = False
    """The builds differ on inputs that were left out, because arithmetic overflows on them."""
