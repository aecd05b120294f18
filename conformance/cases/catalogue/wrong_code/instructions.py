"""PTX instructions that the assembler expands, folds or combines wrongly."""

from conformance.cases.catalogue.wrong_code import in_ptx, sets_y, wrapped
from conformance.cases.dsl import PTX_ISA, Area

case = Area("wrong-code", arch="sm_90")
LEAST, MOST = -(2**31), 2**31 - 1

case(
    "shift-of-a-word-widened-to-signed",
    PTX_ISA,
    "cvt.s64.u32 extends with zeros, also when its result is shifted.",
    sets_y(
        'asm("cvt.s64.u32 %0, %1;" : "=l"(y) : "r"(x));\ny <<= 1;',
        lambda x: x << 1,
        y="u64",
        x=("u32", (127, 2**32 - 2)),
    ),
)
case(
    "select-by-the-least-int",
    PTX_ISA,
    "slct takes its second operand when the third is the least int.",
    sets_y('asm("slct.s32.s32 %0, 0, 1, %1;" : "=r"(y) : "r"(-2147483647 - 1));', lambda: 1),
)
case(
    "saturating-video-sum",
    PTX_ISA,
    "vadd.sat of unsigned words stops at the largest word.",
    sets_y(
        'asm("vadd.u32.u32.u32.sat %0, %1, 7;" : "=r"(y) : "r"(x));',
        lambda x: min(x + 7, 2**32 - 1),
        y="u32",
        x=("u32", (5, 2**32 - 2)),
    ),
)
case(
    "saturating-conversion-of-a-negation",
    PTX_ISA,
    "The least int stays negative when it is negated as unsigned, so cvt.sat gives the least byte.",
    sets_y(
        'asm("cvt.sat.s8.s32 %0, %1;" : "=r"(y) : "r"(-x));',
        lambda x: max(-128, min(wrapped(-x), 127)),
        x=("u32", (5, 2**31)),
    ),
)
case(
    "select-by-a-negation",
    PTX_ISA,
    "The least int stays negative when it is negated as unsigned, so slct takes its second operand.",
    sets_y(
        'asm("slct.s32.s32 %0, 1, 4095, %1;" : "=r"(y) : "r"(-x));',
        lambda x: 1 if wrapped(-x) >= 0 else 4095,
        x=("u32", (0, 5, 2**31)),
    ),
)
case(
    "sign-of-a-wrapped-magnitude",
    PTX_ISA,
    "The magnitude of the least int, as abs.s32 stores it, compares as negative.",
    sets_y(
        'asm("{ .reg .pred p; abs.s32 %0, %1; setp.ge.s32 p, %0, 0; selp.b32 %0, 1, 0, p; }"\n'
        '    : "=r"(y) : "r"(x));',
        lambda x: int(x != LEAST),
        x=("i32", (-5, LEAST)),
    ),
)
case(
    "sum-of-constant-pairs",
    PTX_ISA,
    "add.u16x2 of constants adds their low halves.",
    sets_y(
        'unsigned sum;\nasm("add.u16x2 %0, %1, %1;" : "=r"(sum) : "r"(1));\ny = sum;',
        lambda: 2,
        y="i16",
    ),
    needs={"producer": ">=12"},
)
case(
    "negated-magnitude-of-zero",
    PTX_ISA,
    "The negated magnitude of 0 is greater than -1.",
    sets_y(
        'asm("{ .reg .pred p; abs.s32 %0, %1; neg.s32 %0, %0; setp.lt.s32 p, -1, %0;"\n'
        '    "selp.b32 %0, 1, 0, p; }" : "=r"(y) : "r"(x));',
        lambda x: int(x == 0),
        x=("i32", (0, 3)),
    ),
)
case(
    "borrow-of-one-chain-in-another",
    PTX_ISA,
    "The borrow out of one chain of subtractions can be an operand of the next.",
    sets_y(
        """unsigned low, borrowed;
asm("sub.cc.u32 %0, 1, 1; subc.cc.u32 %0, 1, %2; subc.u32 %1, 0, 0;" : "=r"(low), "=r"(borrowed) : "r"(b));
asm("sub.cc.u32 %0, %2, 1; subc.u32 %1, %3, %4;" : "=r"(low), "=r"(y) : "r"(a), "r"(-borrowed), "r"(c));""",
        lambda a, b, c: (b > 1) - c - (a < 1),
        a=("u32", (0, 255)),
        b=("u32", (0, 29)),
        c=("u32", (3, 6)),
    ),
)
case(
    "video-product-with-a-large-addend",
    PTX_ISA,
    "vmad of unsigned operands extends its addend with zeros before it shifts.",
    sets_y(
        'asm("vmad.u32.u32.u32.shr7 %0, %1.h0, %1.b1, %2;" : "=r"(y) : "r"(a), "r"(c));',
        lambda a, c: c >> 7,
        y="u32",
        a=("u32", (1, 1)),
        c=("u32", (256, 2**31)),
    ),
)
case(
    "long-shift-of-a-truth",
    PTX_ISA,
    "shl.b64 by more than 63 gives 0, also of a value that is 0 or 1.",
    sets_y(
        'asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; selp.b64 %0, 1, 0, p;"\n'
        '    "shl.b64 %0, %0, 4294967166; }" : "=l"(y) : "r"(x));',
        lambda x: 0,
        y="u64",
        x=("u32", (0, 9)),
    ),
)
case(
    "unsigned-saturation-of-a-signed-field",
    PTX_ISA,
    "A negative field that bfe.s32 extends is a large word to cvt.sat.s32.u32.",
    sets_y(
        'asm("bfe.s32 %0, %1, 16, 16; cvt.sat.s32.u32 %0, %0;" : "=r"(y) : "r"(x));',
        lambda x: min((x >> 16) % 2**32, MOST),
        x=("i32", (70000, -6)),
    ),
)
case(
    "saturating-product-beside-its-low-half",
    PTX_ISA,
    "mad.hi.sat saturates, though the low half of the same product is used too.",
    sets_y(
        """unsigned low;
asm("mad.hi.sat.s32 %0, %1, 2147483647, -2006736061;" : "=r"(y) : "r"(x));
asm("mul.lo.u32 %0, %1, 2147483647;" : "=r"(low) : "r"(x));
kept = low;""",
        lambda x: max((x * MOST >> 32) - 2006736061, LEAST),
        before="__device__ volatile unsigned kept;\n",
        x=("i32", (5, LEAST)),
    ),
)
case(
    "borrow-from-a-high-product",
    PTX_ISA,
    "Taking 0 from the high half of a product gives no borrow.",
    sets_y(
        'asm("{ .reg .u32 low; sub.cc.u32 low, %1, %2; subc.u32 %0, %3, 0; }" : "=r"(y) : "r"(__mulhi(a, 36)), "r"(b), "r"(c));',
        lambda a, b, c: c - (a * 36 >> 32 < b),
        a=("i32", (0, 1)),
        b=("u32", (0, 1)),
        c=("u32", (5, 5)),
    ),
)
case(
    "saturating-difference-from-the-least-int",
    PTX_ISA,
    "Taking the least int from 1 saturates upwards.",
    in_ptx("sub.sat.s32 %0, 1, %1;", lambda x: min(1 - x, MOST), x=("i32", (5, LEAST))),
    arch="sm_120",
)
case(
    "carry-of-a-complemented-long",
    PTX_ISA,
    "The carry out of a 64-bit sum takes in both words of a complemented term.",
    in_ptx(
        "not.b64 w, %2; add.cc.u64 w, %1, w; addc.u64 %0, 0, 0;",
        lambda a, b: int(a > b),
        y="u64",
        a=("u64", (2**40, 2**40)),
        b=("u64", (2**41, 5)),
    ),
    arch="sm_120",
)
