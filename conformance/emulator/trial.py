"""What the machine is given, and what it gives back. Several trials run side by side."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from conformance.model.errors import Unsupported

JUNK = 0xC3A5D29B
"""A fill that is unlikely to be right by chance, as an integer, a float or an address."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One launch, as bytes."""

    grid: tuple[int, ...] = (1, 1, 1)
    block: tuple[int, ...] = (1, 1, 1)
    shared_bytes: int = 0
    stack_bytes: int = 0
    parameters: bytes = b""
    buffers: Sequence[bytes] = ()
    """Buffer `n` lies at `addresses.of_buffer(n)`."""
    variables: Mapping[str, bytes] = field(default_factory=dict)
    """What the host writes to the module's variables first."""
    fill: int = JUNK
    """The word that every register and all memory holds until it is written."""
    nudge: int = 0
    """Approximate instructions are exact for 0, err upwards for 1 and downwards for -1.

    Any other number is the seed of errors in both directions.
    """

    @property
    def threads(self) -> int:
        return math.prod(self.grid) * math.prod(self.block)


@dataclass(frozen=True, kw_only=True)
class Style:
    """Other ways to run the same code, which show what its results depend on."""

    backwards: bool = False
    """Take the other choice wherever the order of threads is not defined."""
    other_ties: bool = False
    """Let the other side go first where a branch splits a group in half."""
    strict: bool = False
    """End a trial at any access outside its memory, even one that a GPU would let pass."""
    fused: bool = True
    """Whether a multiply-add rounds once. If not, it rounds twice."""
    jitter: int = 0
    """A seed by which each instruction rounds up or down, where it should round to nearest.

    Its negative makes the opposite choices.
    """


AS_A_GPU = Style()


class Space(Enum):
    GLOBAL = auto()
    SHARED = auto()
    LOCAL = auto()
    CONSTANT = auto()
    GENERIC = auto()


class Use(IntEnum):
    LOAD = auto()
    STORE = auto()
    ATOMIC = auto()


class Miss(NamedTuple):
    """An access to an address at which the trial has no memory."""

    pc: int
    address: int
    use: Use


@dataclass
class TrialOutcome:
    ending: str = ""
    """The error that the driver would report."""
    gave_up: Unsupported | None = None
    """Why the emulator stopped, in which case the rest means nothing."""
    printed: str = ""
    miss: Miss | None = None
    """The first one. A miss close to a buffer is no error on a GPU, so the trial went on."""
    overran: bool = False
    """Whether any such near miss was a write."""
    approximate: bool = False
    """Whether an approximate instruction ran."""
    steps: int = 0
    """The instructions of the warp that ran the most."""

    @property
    def is_over(self) -> bool:
        return bool(self.ending or self.gave_up)
