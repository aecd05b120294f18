"""What the linked kernel asks of the GPU, and the limits on it."""

from conformance.cases.basics import ALONE, BUMP, BUMPS, INPUTS, KERNEL, computes, exported, kernel
from conformance.cases.dsl import LANGUAGE, PRACTICE, Area, maps, source
from conformance.checks.code import Uses
from conformance.checks.symbols import SymbolIs
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind

case = Area("resources")
BOTH_PATHS = (Kind.CUBIN, Kind.LTOIR)


def with_shared(name: str, words: int) -> StepInput:
    return exported(
        name, f"__shared__ int a[{words}]; a[threadIdx.x] = x; __syncthreads(); return a[x & 1];"
    )


def with_constant(name: str, words: int) -> StepInput:
    return source(
        name,
        f"__constant__ int {name}_data[{words}]; __device__ int {name}(int x) {{ return {name}_data[x & 7]; }}",
    )


CALLS_BOTH = kernel("one(x) + two(x)", "__device__ int one(int), two(int);")

case.in_each_form(
    "none-when-none-is-used",
    PRACTICE,
    "A kernel without shared or local memory is given none.",
    lambda link: link(KERNEL, BUMP).expect(Uses("shared", "==", 0), Uses("stack", "==", 0), BUMPS),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "shared-memory-is-per-kernel",
    PRACTICE,
    "A kernel is not charged for the shared memory of another kernel's callee.",
    lambda link: link(
        ALONE,
        source("other", "__device__ int one(int); __global__ void other(int *p) { *p = one(*p); }"),
        with_shared("one", 2000),
    ).expect(Uses("shared", "<", 2000), Uses("shared", ">=", 8000, kernel="other"), BUMPS),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "too-much-shared-memory",
    LANGUAGE,
    "A kernel whose callees need over 48 KiB of static shared memory between them fails the link.",
    lambda link: link(CALLS_BOTH, with_shared("one", 8000), with_shared("two", 8000)).rejected(),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "constant-memory-adds-up",
    LANGUAGE,
    "Constant arrays that fit in 64 KiB together are all kept, at their size.",
    lambda link: link(CALLS_BOTH, with_constant("one", 8000), with_constant("two", 8000)).expect(
        SymbolIs("one_data", "size", 32000),
        SymbolIs("two_data", "size", 32000),
        computes(lambda x: 0),
    ),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "too-much-constant-memory",
    LANGUAGE,
    "Modules that need over 64 KiB of constant memory between them fail the link.",
    lambda link: link(
        CALLS_BOTH, with_constant("one", 10000), with_constant("two", 10000)
    ).rejected(),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "stack-of-a-callee",
    PRACTICE,
    "A kernel's stack covers the local arrays of the functions that it calls.",
    lambda link: link(
        KERNEL,
        exported(
            "bump",
            'volatile int a[500]; _Pragma("unroll 1") for (int i = 0; i < 500; i++) a[i] = i + x; return a[x & 255];',
        ),
    ).expect(Uses("stack", ">=", 2000), computes(lambda x: x + (x & 255))),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "registers-of-a-callee",
    PRACTICE,
    "A kernel is given as many registers as its hungriest callee needs.",
    lambda link: link(
        kernel("hoard(in)", "__device__ int hoard(const volatile int *);"),
        source(
            "hoard",
            """__device__ __noinline__ int hoard(const volatile int *in) {
                int v[48], sum = 0;
                _Pragma("unroll") for (int i = 0; i < 48; i++) v[i] = in[i % 8];
                _Pragma("unroll") for (int i = 0; i < 48; i++) sum += in[0] ^ v[47 - i];
                return sum;
            }""",
        ),
    ).expect(Uses("registers", ">", 48), computes(lambda x: 6 * sum(INPUTS))),
    forms=BOTH_PATHS,
)
case.in_each_form(
    "launch-bounds",
    LANGUAGE,
    "__launch_bounds__ survives the link, and a larger block cannot be launched.",
    lambda link: link(
        source(
            "bounded",
            "__device__ int bump(int); __global__ void __launch_bounds__(64) "
            "entry(const int *in, int *out) { out[threadIdx.x] = bump(in[threadIdx.x]); }",
        ),
        BUMP,
    ).expect(Uses("max_threads", "==", 64), BUMPS, maps([0] * 65, [7] * 65, error="INVALID_VALUE")),
    forms=BOTH_PATHS,
)
