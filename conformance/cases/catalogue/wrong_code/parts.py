"""Bytes and half words that are taken out of a word, or narrowed and widened again."""

from conformance.cases.catalogue.wrong_code import MATH_API, sets_y, wrapped
from conformance.cases.dsl import LANGUAGE, Area

case = Area("wrong-code", arch="sm_90")

case(
    "upper-half-of-a-signed-byte",
    LANGUAGE,
    "The upper half of a widened signed byte holds only its sign.",
    sets_y(
        "union { int word; unsigned short half[2]; } u = {x};\ny = u.half[1];",
        lambda x: x >> 16 & 0xFFFF,
        x=("i8", (127, -128)),
    ),
)
case(
    "byte-of-a-negation",
    LANGUAGE,
    "The low byte of a negation is widened by its own sign.",
    sets_y(
        "union { unsigned word; signed char byte[4]; } u = {-x};\ny = u.byte[0];",
        lambda x: wrapped(-x, 8),
        y="i16",
        x=("u32", (1, 128)),
    ),
)
case(
    "top-bit-of-a-saturated-difference",
    MATH_API,
    "The upper half of __vsubus2 can have its top bit set.",
    sets_y(
        "y = __vsubus2(a, b) >> 31;",
        lambda a, b: (a >> 16) - (b >> 16) >> 15,
        a=("u32", (0x7000_0000, 0xFFFF_0000)),
        b=("u32", (0x1000_0000, 0x1000_0000)),
    ),
    arch="sm_80",
)
case(
    "magnitude-of-the-least-short",
    MATH_API,
    "The magnitude of the least short, as an int, is 32768.",
    sets_y("y = abs(x);", abs, x=("i16", (-7, -32768))),
    arch="sm_120",
)
