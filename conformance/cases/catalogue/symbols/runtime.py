"""What the driver and the device runtime supply: printf, assert, malloc and cudadevrt."""

from conformance.cases.basics import KERNEL, computes, exported, kernel
from conformance.cases.dsl import GUIDE, LANGUAGE, PRACTICE, Area, cpp, link, maps, ptx, source
from conformance.checks.calls import Says
from conformance.checks.logic import Either
from conformance.checks.symbols import Defines, LeavesUndefined, Omits
from conformance.model.inputs import StepInput, ToolkitFile
from conformance.model.kinds import Kind
from conformance.model.launch import Argument, Launch

case = Area("symbols")

case.in_each_form(
    "runtime/printf",
    LANGUAGE,
    "printf in a callee is left for the driver to supply, and prints.",
    lambda link: link(
        KERNEL, exported("bump", 'printf("got %d and %s\\n", x, "text"); return x;')
    ).expect(LeavesUndefined("vprintf"), maps([5], [5], prints="got 5 and text")),
)
case.in_each_form(
    "runtime/assert",
    LANGUAGE,
    "An assert in a callee lets good values through and stops the kernel on a bad one.",
    lambda link: link(KERNEL, exported("bump", "assert(x > 0); return x;")).expect(
        LeavesUndefined("__assertfail"), maps([5], [5]), maps([-5], [-5], error="ASSERT")
    ),
    forms=(Kind.CUBIN, Kind.LTOIR),
)
case.in_each_form(
    "runtime/malloc-and-free",
    LANGUAGE,
    "Memory that one module allocates can be read and freed by another.",
    lambda link: link(
        kernel(
            "take(box(x))",
            "__device__ int *box(int); static __device__ int take(int *p) { int y = *p; free(p); return y; }",
        ),
        source(
            "box",
            "__device__ __noinline__ int *box(int x) { int *p = (int *)malloc(4); *p = x + 1; return p; }",
        ),
    ).expect(LeavesUndefined("malloc", "free"), computes(lambda x: x + 1)),
)
case.in_each_form(
    "runtime/maths-in-two-modules",
    LANGUAGE,
    "The helper routines that two modules need for division and sine do not collide.",
    lambda link: link(
        kernel("(int)(100 * sin(1.0 / (x | 1))) + bump(x)", "__device__ int bump(int);"),
        exported("bump", "return (int)(100 * sin(1.0 / (x | 1)));"),
    ).expect(Defines("entry"), maps([0, 2, 8], [168, 64, 22])),
    forms=(Kind.CUBIN, Kind.LTOIR),
)

case(
    "runtime/toolkit-header",
    LANGUAGE,
    "A module that includes a header of the toolkit links like any other.",
    link(
        ptx(KERNEL),
        ptx(
            cpp(
                "halves",
                '#include <cuda_fp16.h>\nextern "C" __device__ int bump(int x) { return __half2int_rn(__int2half_rn(x)); }',
            )
        ),
    ).expect(Defines("bump"), maps([3, 2049, 4099], [3, 2048, 4100])),
)

DEVICE_RUNTIME = StepInput(
    name="libcudadevrt.a", recipe=ToolkitFile("libcudadevrt.a", Kind.ARCHIVE)
)
PARENT = source(
    "parent",
    "__global__ void child(int *out) { *out = 7; }\n__global__ void entry(int *out) { child<<<1, 1>>>(out); }",
)
LAUNCHER = "__cudaCDP2LaunchDeviceV2"

case.in_each_form(
    "cudadevrt/launch-from-a-kernel",
    GUIDE,
    "With libcudadevrt.a, a kernel can launch another.",
    lambda link: link(PARENT, DEVICE_RUNTIME).expect(
        Defines("entry", "child", LAUNCHER), Launch(arguments=(Argument(expect=(7,)),))
    ),
    forms=(Kind.PTX, Kind.LTOIR),
    allow={"values": "the emulator does not model launches from the device"},
)
case(
    "cudadevrt/missing",
    PRACTICE,
    "Without libcudadevrt.a, a launch from a kernel fails the link, and the symbol is named.",
    link(ptx(PARENT)).rejected(Either(Says("error_log", LAUNCHER), Says("stderr", LAUNCHER))),
    linker="nvjitlink",
)
case(
    "cudadevrt/unneeded",
    PRACTICE,
    "A link that does not use the device runtime gets none of its launch code.",
    link(ptx(kernel("x")), DEVICE_RUNTIME).expect(Omits(LAUNCHER), computes(lambda x: x)),
)
