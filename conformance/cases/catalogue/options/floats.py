"""The four floating-point options of LTO: on, off and unset."""

from conformance.cases.dsl import HEADER, UNSPECIFIED, Area, link, lto, ltoir, maps, ptx, source
from conformance.cases.nvvm_ir import IR_SQRT
from conformance.checks.code import DiffersFrom, PtxHas, PtxLacks, SameAs
from conformance.checks.symbols import Defines
from conformance.model.inputs import StepInput

case = Area("options")


def formula(name: str, expression: str) -> StepInput:
    return source(
        name, f"__global__ void entry(const float *in, float *out) {{ *out = {expression}; }}"
    )


PRODUCT = formula("product", "in[0] * in[1]")
QUOTIENT = formula("quotient", "in[0] / in[1]")
MULTIPLY_ADD = formula("fused", "in[0] * in[1] + in[2]")
ROOT = formula("root", "sqrtf(in[0])")

SUBNORMAL = 2.0**-140
KEEPS_SUBNORMAL = maps([SUBNORMAL, 1.0], [SUBNORMAL], "f32", block=1)
FLUSHES = maps([SUBNORMAL, 1.0], [0.0], "f32", block=1)

# (1 + e)(1 - e) - 1 is -e * e exactly, and 0 when the product is rounded first.
EPSILON = 2.0**-13
FUSES = maps([1 + EPSILON, 1 - EPSILON, -1.0], [-(EPSILON**2)], "f32", block=1)
ROUNDS_TWICE = maps([1 + EPSILON, 1 - EPSILON, -1.0], [0.0], "f32", block=1)

DIVIDES_EXACTLY = maps([10.0, 3.0], [10 / 3], "f32", block=1)
DIVIDES_NEARLY = maps([10.0, 3.0], [10 / 3], "f32", 1e-6, block=1)
ROOTS_EXACTLY = maps([2.0], [2**0.5], "f32")
ROOTS_NEARLY = maps([2.0], [2**0.5], "f32", 1e-6)

# Option, module, its default; then the instruction and the value with the default, and without.
for option, module, default, usual, usual_value, other, other_value in (
    ("ftz", PRODUCT, False, r"mul(\.rn)?\.f32", KEEPS_SUBNORMAL, r"mul(\.rn)?\.ftz\.f32", FLUSHES),
    ("prec_div", QUOTIENT, True, r"div\.rn\.f32", DIVIDES_EXACTLY, r"div\.(full|approx)\.f32", DIVIDES_NEARLY),
    ("prec_sqrt", IR_SQRT, True, r"sqrt\.rn\.f32", ROOTS_EXACTLY, r"sqrt\.approx\.f32", ROOTS_NEARLY),
    ("fma", MULTIPLY_ADD, True, r"fma\.rn\.f32", FUSES, r"mul\.rn\.f32", ROUNDS_TWICE),
):  # fmt: skip
    flag = option.replace("_", "-")
    case(
        f"{flag}/unset",
        HEADER,
        f"Without -{flag}, LTO behaves as with -{flag}={default:d}.",
        lto(ltoir(module)).expect(PtxHas(usual), PtxLacks(other), usual_value),
    )
    case(
        f"{flag}/{default:d}",
        HEADER,
        f"-{flag}={default:d} is the default.",
        lto(ltoir(module)),
        lto(ltoir(module), **{option: default}).expect(SameAs(0), PtxHas(usual), usual_value),
    )
    case(
        f"{flag}/{not default:d}",
        HEADER,
        f"-{flag}={not default:d} changes the instruction that LTO chooses.",
        lto(ltoir(module), **{option: not default}).expect(
            PtxHas(other), PtxLacks(usual), other_value
        ),
    )

case(
    "prec-sqrt/sqrtf-from-cuda",
    UNSPECIFIED,
    "Whether -prec-sqrt=0 reaches sqrtf, whose precision NVRTC fixes when it compiles.",
    lto(ltoir(ROOT), prec_sqrt=False)
    .expect(PtxHas(r"sqrt\."), ROOTS_NEARLY)
    .observe(PtxHas(r"sqrt\.approx")),
)
case(
    "prec-div/leaves-doubles-alone",
    HEADER,
    "-prec-div=0 is about single precision: double division stays exact.",
    lto(
        ltoir(
            source(
                "double",
                "__global__ void entry(const double *in, double *out) { *out = in[0] / in[1]; }",
            )
        ),
        prec_div=False,
    ).expect(PtxHas(r"div\.rn\.f64"), maps([10.0, 3.0], [10 / 3], "f64", block=1)),
)
case(
    "fma/explicit-call-stays-fused",
    HEADER,
    "-fma=0 stops contraction, not a call of fmaf.",
    lto(ltoir(formula("explicit", "fmaf(in[0], in[1], in[2])")), fma=False).expect(
        PtxHas(r"fma\.rn\.f32"), FUSES
    ),
)
case(
    "fma/across-modules",
    HEADER,
    "-fma=0 also holds for a product and a sum that meet only through inlining.",
    lto(
        ltoir(
            source(
                "sum",
                "__device__ float times(float, float); __global__ void entry(const float *in, float *out) { *out = times(in[0], in[1]) + in[2]; }",
            )
        ),
        ltoir(source("times", "__device__ float times(float a, float b) { return a * b; }")),
        fma=False,
    ).expect(PtxLacks(r"fma\."), ROUNDS_TWICE),
)
case(
    "ftz/compiled-with-ftz",
    UNSPECIFIED,
    "Whether a module compiled with -ftz=true still flushes when the link does not say so.",
    lto(ltoir(PRODUCT, "-ftz=true")).expect(PtxHas(r"mul\.")).observe(PtxHas(r"\.ftz")),
)
case(
    "ftz/without-lto",
    UNSPECIFIED,
    "Whether -ftz=1 changes PTX input, whose instructions already say how they round.",
    link(ptx(PRODUCT)),
    link(ptx(PRODUCT), ftz=True).expect(Defines("entry")).observe(DiffersFrom(0)),
)
