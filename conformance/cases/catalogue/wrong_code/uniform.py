"""Values that are the same in all threads, which GPUs keep in constants or in a datapath apart."""

from conformance.cases.catalogue.wrong_code import MATH_API, in_ptx, sets_y
from conformance.cases.dsl import PTX_ISA, Area

case = Area("wrong-code", arch="sm_120")

case(
    "reversal-of-a-uniform-negation",
    MATH_API,
    "__brevll of a negation reverses the bits of the negated value.",
    sets_y(
        "y = __brevll(-x);",
        lambda x: int(f"{-x % 2**64:064b}"[::-1], 2) % 2**32,
        y="u32",
        x=("u64", 5),
    ),
)
case(
    "saturated-distance-of-uniform-halves",
    PTX_ISA,
    "vabsdiff2.sat gives the magnitude of each difference, also of values that all threads share.",
    sets_y(
        'asm("vabsdiff2.u32.u32.u32.sat %0, %1, %2, %1;" : "=r"(y) : "r"(a), "r"(b));\n'
        "y += threadIdx.x;",
        lambda a, b: abs(a - b),
        y="u32",
        a=("u32", 3),
        b=("u32", 10),
    ),
)
case(
    "extension-by-a-parameter",
    PTX_ISA,
    "szext keeps as many bits as a parameter of the kernel says.",
    in_ptx(
        "szext.clamp.u32 %0, %1, %2;", lambda x, n: x % 2**n, x=("u32", (255, 220)), n=("u32", 3)
    ),
    arch="sm_80",
)
