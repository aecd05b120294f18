"""Short runs of instructions that the assembler merges into fewer, or works out for itself."""

import math

from conformance.cases.catalogue.wrong_code import MATH_API, in_ptx, sets_y, wrapped
from conformance.cases.dsl import PTX_ISA, Area

case = Area("wrong-code", arch="sm_90")

case(
    "magnitude-of-a-nan-compared",
    MATH_API,
    "The magnitude of a NaN is a NaN, which is not at least 0.",
    sets_y("y = fabsf(x) >= 0.0f;", lambda x: int(x == x), x=("f32", (2.0, math.nan))),
)
case(
    "sign-of-a-large-magnitude",
    PTX_ISA,
    "The magnitude of a long just above the least one is not negative.",
    in_ptx(
        "abs.s64 w, %1; setp.lt.s64 p, w, 0; selp.b32 %0, 1, 0, p;",
        lambda x: 0,
        x=("i64", (-5, 1 - 2**63)),
    ),
)
case(
    "sum-with-half-a-negation",
    PTX_ISA,
    "A negation that is shifted right and added is rounded down, not up.",
    in_ptx(
        "cvt.s32.s64 t, %1; neg.s32 t, t; shr.s32 t, t, 1; add.s32 %0, t, 1;",
        lambda x: (wrapped(-x) >> 1) + 1,
        x=("i64", (2, 1)),
    ),
)
case(
    "truth-table-with-a-repeated-operand",
    PTX_ISA,
    "lop3 follows its table when two of its operands are one register.",
    in_ptx(
        "lop3.b32 t, %1, %1, %2, 0xd0; and.b32 %0, t, %1;",
        lambda a, b: a,
        a=("i32", (3, -1)),
        b=("i32", (4, 1)),
    ),
)
case(
    "signed-minimum-of-an-unsigned-maximum",
    PTX_ISA,
    "The unsigned maximum of a word and 0 can be negative for a signed minimum.",
    in_ptx("max.u32 t, %1, 0; min.s32 %0, t, 0;", lambda x: min(x, 0), x=("i32", (3, -1))),
)
case(
    "carry-of-a-word-shifted-out",
    PTX_ISA,
    "Adding 9 to a word whose bits were all shifted out gives no carry.",
    in_ptx(
        "shl.b32 t, %1, 20; shl.b32 t, t, 20; add.cc.u32 t, t, 9; addc.u32 %0, 7, 0;",
        lambda x: 7,
        x=("u32", (0, 5)),
    ),
)
case(
    "all-ones-compared-with-zero",
    PTX_ISA,
    "A negated truth value, as an unsigned word, is at least 0.",
    in_ptx(
        "setp.ne.u32 p, %1, 0; selp.b32 t, 1, 0, p; neg.s32 t, t;\n"
        "setp.ge.u32 p, t, 0; selp.b32 %0, 1, 0, p;",
        lambda x: 1,
        x=("u32", (0, 7)),
    ),
)
case(
    "logical-not-flipped-by-a-mask",
    PTX_ISA,
    "An exclusive or with all ones flips every bit of the result of cnot.",
    in_ptx(
        "cnot.b32 t, %2; setp.ne.u32 p, %1, 0; selp.b32 n, -1, 0, p; xor.b32 %0, t, n;",
        lambda a, b: -(a != 0) ^ (b == 0),
        a=("u32", (0, 8)),
        b=("u32", (5, 5)),
    ),
)
case(
    "sign-of-a-byte-of-a-constant",
    PTX_ISA,
    "A selector of prmt with its top bit set gives the sign of a byte, also of a constant's.",
    in_ptx("prmt.b32 t, 0x8000, %1, 0x4449; and.b32 %0, t, 255;", lambda x: 255, x=("u32", (0, 1))),
)
case(
    "unsigned-test-inside-a-signed-one",
    PTX_ISA,
    "A signed comparison says nothing of the unsigned one of the same words.",
    in_ptx(
        "mov.b32 %0, 0; setp.le.s32 p, -9, %1; @p bra INSIDE; bra END;\n"
        "INSIDE: setp.le.u32 p, 0xfffffff7, %1; @p bra END; mov.b32 %0, 1; END:",
        lambda x: int(x >= 0),
        x=("i32", (-1, 3, -20)),
    ),
)
case(
    "high-product-summed-in-a-loop",
    PTX_ISA,
    "A loop of four rounds adds its term four times.",
    in_ptx(
        "mov.u32 %0, %%tid.x; mov.b32 n, 4;\n"
        "TOP: setp.eq.u32 p, n, 0; @p bra END; sub.u32 n, n, 1;\n"
        "mul.hi.s32 t, %1, 1000000007; add.s32 %0, %0, t; bra TOP; END:",
        lambda x: 4 * (x * 1000000007 >> 32),
        x=("i32", 500),
    ),
)
case(
    "low-bit-set-in-an-odd-square",
    PTX_ISA,
    "Setting the lowest bit of an odd square leaves it as it is.",
    in_ptx(
        "or.b32 t, %1, 1; mul.lo.s32 t, t, t; or.b32 %0, t, 1;",
        lambda x: (x | 1) ** 2,
        x=("u32", (9, 2)),
    ),
)
case(
    "packed-magnitude-of-a-float",
    PTX_ISA,
    "cvt.pack takes the magnitude that it is given, also of a float that was converted.",
    sets_y(
        'asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(y) : "r"((int)a), "r"(abs((int)b)));',
        lambda a, b: int(a) << 8 | abs(int(b)),
        a=("f32", (1.0, 1.0)),
        b=("f32", (9.0, -9.0)),
    ),
)
case(
    "choice-between-cut-and-saturated",
    PTX_ISA,
    "A half word that is chosen and then widened has 0 in its upper half.",
    in_ptx(
        ".reg .b16 cut; cvt.u16.u32 cut, %2; cvt.sat.u16.s32 h, %2;\n"
        "setp.lt.u16 p, %1, 9; selp.b16 h, cut, h, p; cvt.u32.u16 %0, h;",
        lambda c, x: x % 2**16 if c < 9 else max(x, 0),
        c=("u16", (20, 1)),
        x=("i32", (-62, -62)),
    ),
)
case(
    "choice-by-a-truth-table-of-constants",
    PTX_ISA,
    "The result of lop3 on constants can be tested and chosen.",
    sets_y(
        "y = table(1, 0, 1) ? table(1, 0, 1) : 0;",
        lambda: 0,
        y="u32",
        before="""inline __device__ unsigned table(unsigned a, unsigned b, unsigned c) {
  unsigned r;
  asm("lop3.b32 %0, %1, %2, %3, 0xd0;" : "=r"(r) : "r"(a), "r"(b), "r"(c));
  return r;
}
""",
    ),
)
