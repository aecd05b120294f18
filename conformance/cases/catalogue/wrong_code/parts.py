"""Bytes and half words that are taken out of a word, or narrowed and widened again."""

from conformance.cases.catalogue.wrong_code import ENTRY, MATH_API, in_ptx, program, sets_y, wrapped
from conformance.cases.dsl import LANGUAGE, PTX_ISA, Area
from conformance.model.launch import Argument, Launch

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
case(
    "larger-half-word-compared-with-zero",
    PTX_ISA,
    "The larger of 0 and a half word equals 0 only if that half word does.",
    in_ptx(
        "max.u16 h, 0, %1; cvt.u32.u16 t, h; setp.eq.s32 p, t, 0; selp.b32 %0, 7, t, p;",
        lambda x: x or 7,
        x=("u16", (0, 3)),
    ),
)
case(
    "pair-from-a-short-parameter",
    MATH_API,
    "An unsigned short that is widened for __vadd2 has 0 in its upper half.",
    sets_y("y = __vadd2(x, 1);", lambda other, x: x + 1, other=("u16", 0xFFFF), x=("u16", 3)),
)
case(
    "larger-of-constant-pairs",
    MATH_API,
    "__vmaxu2 of constants gives the larger of their low halves.",
    sets_y("y = __vmaxu2(255, 1);", lambda: 255, y="u16"),
)
case(
    "saturation-that-is-always-zero",
    PTX_ISA,
    "cvt.sat.u16 of a value that is never positive gives 0.",
    program(
        ENTRY
        + """(unsigned *wide, unsigned short *out, int *copy, const short *in, const int *other) {
  short x = in[threadIdx.x];
  int z = other[threadIdx.x];
  wide[threadIdx.x] = x;
  unsigned short y;
  asm("cvt.sat.u16.s32 %0, %1;" : "=h"(y) : "r"(min(-x, (int)x)));
  out[threadIdx.x] = y;
  copy[threadIdx.x] = z ^ -(int)threadIdx.z;
}"""
    ).expect(
        Launch(
            block=2,
            arguments=(
                Argument(expect=(8, -42)),
                Argument(dtype="u16", expect=(0, 0)),
                Argument(expect=(1, 2)),
                Argument(dtype="i16", values=(8, -42)),
                Argument(values=(1, 2)),
            ),
        )
    ),
    arch="sm_120",
)
