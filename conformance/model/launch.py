"""A kernel launch and the values that it must give."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from conformance.model.errors import UsageError
from conformance.model.tables import one_of

Number = int | float

DTYPES = {
    "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I",
    "i64": "q", "u64": "Q", "f16": "e", "bf16": "E", "f32": "f", "f64": "d",
}  # fmt: skip
"""Each type's letter in `struct`. `E`, for bfloat16, is this project's own."""
read_dtype = one_of("dtype", DTYPES)

POISON = b"\xa5"
"""Fills an output before the launch, so that a kernel that skips it fails."""
HELD_AGAINST_HARDWARE = ("sm_90",)
"""The architectures on which the emulator's instructions were compared with a GPU's."""


def size_of(dtype: str) -> int:
    return int(dtype.lstrip("iubf")) // 8


def is_float(dtype: str) -> bool:
    return "f" in dtype


def pack(dtype: str, values: Sequence[Number]) -> bytes:
    if dtype == "bf16":  # the upper half of an f32
        return b"".join(struct.pack("<f", _nearest_bf16(value))[2:] for value in values)
    return struct.pack(f"<{len(values)}{DTYPES[dtype]}", *values)


def _nearest_bf16(value: Number) -> float:
    """Rounded once, to eight bits: going through an f32 would round twice."""
    if not math.isfinite(value):
        return value
    last_bit = max(math.frexp(value)[1] - 8, -133)
    return math.copysign(math.ldexp(round(math.ldexp(value, -last_bit)), last_bit), value)


def require_fit(dtype: str, values: Sequence[Number]) -> None:
    for value in values:
        try:
            pack(dtype, [value])
        except (struct.error, OverflowError):
            raise UsageError(f"{value!r} does not fit the dtype {dtype}") from None


def unpack(dtype: str, data: bytes) -> list[Number]:
    if dtype == "bf16":
        return unpack("f32", pack("u32", [int(half) << 16 for half in unpack("u16", data)]))
    return [value for (value,) in struct.iter_unpack(f"<{DTYPES[dtype]}", data)]


@dataclass(frozen=True, kw_only=True)
class Pointer:
    """An address that is written into an argument before the launch, as in a struct of arrays."""

    at: int
    """The byte of its own argument at which the address is written."""
    to: int
    """The argument that it points into, counted from 1."""
    offset: int = 0
    """The byte of that argument that it points at."""

    @property
    def place(self) -> slice:
        """The bytes of its own argument that the address takes."""
        return slice(self.at, self.at + 8)


@dataclass(frozen=True, kw_only=True)
class Argument:
    """A buffer, a scalar, or a variable of the module.

    A buffer without `values` is an output, and is poisoned before the launch.
    """

    dtype: str = "i32"
    values: tuple[Number, ...] | None = None
    expect: tuple[Number, ...] | None = None
    tolerance: float = 0.0
    """Relative; 0 asks for the exact value."""
    scalar: bool = False
    """Pass `values` by value rather than through a pointer."""
    variable: str | None = None
    """Write and read this `__device__` or `__constant__` variable; it is not passed."""
    count: int | None = None
    """The length of an output that is only recorded."""
    pointers: tuple[Pointer, ...] = ()
    """The addresses inside it. After the launch, their bytes read as `values` gave them."""
    indirect: bool = False
    """A buffer that only `pointers` lead to; it is not passed."""
    margins: tuple[float, ...] | None = None
    """How far approximate instructions may move each of `values`, in an emulated reply."""
    stored: dict[str, str] | None = None
    """The artifacts that hold its large arrays in a result, by field."""

    @property
    def length(self) -> int:
        return len(self.values or self.expect or ()) or self.count or 0

    @property
    def size(self) -> int:
        """The argument's size in bytes."""
        return self.length * size_of(self.dtype)

    def before(self) -> bytes:
        """What is written before the launch, without addresses. A variable may get nothing."""
        data = pack(self.dtype, self.values or ())
        return data if self.variable else data.ljust(self.size, POISON)

    @property
    def is_expected(self) -> bool:
        """Whether it has an `expect`, here or in an artifact."""
        return bool(self.expect) or "expect" in (self.stored or ())

    @property
    def is_bare_output(self) -> bool:
        """Whether it has neither `values` nor `expect`, here or in an artifact."""
        return not (self.values or self.expect or self.stored)

    @property
    def is_passed(self) -> bool:
        """Whether it is one of the kernel's parameters."""
        return not (self.variable or self.indirect)

    def title(self, place: int) -> str:
        return self.variable or f"argument {place}"


@dataclass(frozen=True, kw_only=True)
class Launch:
    kernel: str = "entry"
    arguments: tuple[Argument, ...] = ()
    grid: int | tuple[int, ...] = 1
    block: int | tuple[int, ...] = 1
    shared_bytes: int = 0
    stack_bytes: int | None = None
    """The stack of each thread. For a recursive kernel it is found by trial, unless given."""
    seconds: float | None = None
    prints: str | None = None
    """Text that the kernel must print."""
    error: str | None = None
    """The driver error that the launch must end with, such as `ASSERT`."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The three dimensions of the grid, then those of the block."""
        given = ((one,) if isinstance(one, int) else one for one in (self.grid, self.block))
        return tuple(size for sizes in given for size in (*sizes, 1, 1)[:3])


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What a launch did, unjudged."""

    gpu: str
    """The architecture of the GPU."""
    ending: str = ""
    """The driver's error, a signal or a time-out. Empty after success."""
    call: str = ""
    printed: str = ""
    computed: tuple[Argument, ...] = ()
    """Each argument afterwards, in `values`. A scalar has none."""
    steady: bool = True
    """Whether a second launch gave the same."""
    unwritten: bool = False
    """The emulator saw that it depends on a register or on memory that nothing wrote."""
    origin: str = field(default="", compare=False)
    """The file and line of the launch record that holds it, for messages."""


class Evidence(StrEnum):
    """How much is known of what kernels compute, the most first."""

    LAUNCHED = "launched"
    RECORDED = "recorded"
    """The very same machine code was launched before, and that reply was kept."""
    EMULATED = "emulated"
    """The machine code ran on the CPU."""
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Launched:
    step: int
    number: int
    """The launch's place in its step. Both this and `step` count from 1."""
    evidence: Evidence
    reply: Reply
