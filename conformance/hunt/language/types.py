"""The types of generated programs, and the conversions between scalars."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Literal

Number = int | float


class Node:
    """A frozen dataclass that tree walks descend into."""

    __match_args__: ClassVar[tuple[str, ...]]
    """The names of its fields, as `dataclass` sets them."""


@dataclass(frozen=True)
class Scalar:
    name: str
    spelling: str
    bits: int
    kind: Literal["bool", "signed", "unsigned", "float"]

    @cached_property
    def least(self) -> int:
        return -(1 << self.bits - 1) if self.kind == "signed" else 0

    @cached_property
    def most(self) -> int:
        return self.least + (1 << self.bits) - 1

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    def wrap(self, value: int) -> int:
        least = self.least
        return value if least <= value <= self.most else (value - least & self.most - least) + least

    def takes(self, value: Number) -> bool:
        """Whether C++ defines the conversion of `value` to this type."""
        if isinstance(value, float) and self.is_integer:
            return math.isfinite(value) and self.least <= int(value) <= self.most
        return True

    def convert(self, value: Number) -> Any:
        """Convert a value as C++ does, or to 0 where C++ leaves that undefined."""
        if self.kind == "bool":
            return int(value != 0)
        if self.kind == "float":
            return self.nearest(value)
        return self.wrap(int(value)) if self.takes(value) else 0

    def nearest(self, value: Number | Fraction, rounding: Callable[[Any], int] = round) -> float:
        """Rounded once, to even unless told otherwise. Going through a double would round twice."""
        if isinstance(value, int) and abs(value) < 2**53:
            value = float(value)
        if isinstance(value, float) and (self.bits == 64 or not math.isfinite(value)):
            return value
        digits, least_exponent, limit = _FORMATS[self.name]
        if isinstance(value, float):
            scale = max(math.frexp(value)[1] - digits, least_exponent)
            rounded: float | Fraction = rounding(math.ldexp(value, -scale)) * 2.0**scale
        else:
            exact = Fraction(value)
            # Every denominator is a power of two.
            exponent = exact.numerator.bit_length() - exact.denominator.bit_length() + 1
            unit = Fraction(2) ** max(exponent - digits, least_exponent)
            rounded = rounding(exact / unit) * unit
        if abs(rounded) >= 2**limit:
            return math.inf if rounded > 0 else -math.inf
        return float(rounded)

    def fused(self, a: float, b: float, c: float) -> float:
        """`a * b + c`, rounded once."""
        if math.isfinite(a) and math.isfinite(b):
            return self.nearest(Fraction(a) * Fraction(b) + Fraction(c)) if math.isfinite(c) else c
        return a * b + c


_FORMATS = {
    "f16": (11, -24, 16), "bf16": (8, -133, 128), "f32": (24, -149, 128), "f64": (53, -1074, 1024),
}  # fmt: skip
"""Binary digits, the exponent of the least subnormal, and that at which a number overflows."""

BOOL = Scalar("bool", "bool", 1, "bool")
I8, U8 = Scalar("i8", "signed char", 8, "signed"), Scalar("u8", "unsigned char", 8, "unsigned")
I16, U16 = Scalar("i16", "short", 16, "signed"), Scalar("u16", "unsigned short", 16, "unsigned")
I32, U32 = Scalar("i32", "int", 32, "signed"), Scalar("u32", "unsigned", 32, "unsigned")
I64 = Scalar("i64", "long long", 64, "signed")
U64 = Scalar("u64", "unsigned long long", 64, "unsigned")
I128 = Scalar("i128", "__int128", 128, "signed")
U128 = Scalar("u128", "unsigned __int128", 128, "unsigned")
F32, F64 = Scalar("f32", "float", 32, "float"), Scalar("f64", "double", 64, "float")
F16, BF16 = Scalar("f16", "", 16, "float"), Scalar("bf16", "", 16, "float")
"""No value has these two types. Operations on floats round to them."""

INTEGERS = (I8, U8, I16, U16, I32, U32, I64, U64, I128, U128)
FLOATS = (F32, F64)


def integer(bits: int, signed: bool) -> Scalar:
    return next(t for t in INTEGERS if t.bits == bits and (t.kind == "signed") == signed)


def promoted(scalar: Scalar) -> Scalar:
    """The type in which C++ does arithmetic on it."""
    return I32 if scalar.bits < 32 else scalar


@dataclass(frozen=True)
class Array(Node):
    item: "Type"
    length: int


@dataclass(frozen=True)
class Field(Node):
    name: str
    type: "Type"
    width: int | None = None
    """The number of bits, if it is a bit-field."""

    def hold(self, value: Any) -> Any:
        """What is left of a value once it is stored here."""
        if self.width is None or not isinstance(self.type, Scalar):
            return value
        least = -(1 << self.width - 1) if self.type.kind == "signed" else 0
        return (value - least) % (1 << self.width) + least


@dataclass(frozen=True)
class Struct(Node):
    name: str
    fields: tuple[Field, ...]
    packed: bool = False
    alignment: int | None = None

    def field(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]


@dataclass(frozen=True)
class Pointer(Node):
    target: "Type"
    writable: bool


Type = Scalar | Array | Struct | Pointer
