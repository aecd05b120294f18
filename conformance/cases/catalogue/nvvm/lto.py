"""libNVVM's output in the linker, as compilers for other languages use the two."""

from conformance.cases.basics import BUMP, BUMPS, KERNEL, WORKS, computes
from conformance.cases.dsl import (
    NVVM_HEADER,
    NVVM_IR,
    PRACTICE,
    UNSPECIFIED,
    Area,
    link,
    lto,
    ltoir,
    maps,
    ptx,
    refusal_says,
)
from conformance.cases.nvvm_ir import CALL_BUMP, IR_BUMP, IR_DEBUG_KERNEL, IR_KERNEL, kernel_module
from conformance.checks.code import HasSection, PtxHas
from conformance.checks.symbols import Defines, Omits, Resolved
from conformance.model.inputs import StepInput

case = Area("nvvm")

for name, caller, callee in (
    ("ir-calls-ir", IR_KERNEL, IR_BUMP),
    ("ir-calls-cuda", IR_KERNEL, BUMP),
    ("cuda-calls-ir", KERNEL, IR_BUMP),
):
    case(
        f"gen-lto/{name}",
        NVVM_HEADER,
        "LTO-IR from -gen-lto is optimised together with any other.",
        lto(ltoir(caller), ltoir(callee)).expect(*WORKS, Omits("bump")),
    )
case(
    "ptx-links-with-cuda",
    NVVM_HEADER,
    "PTX from libNVVM links with PTX from NVRTC.",
    link(ptx(IR_KERNEL), ptx(BUMP)).expect(*WORKS),
)

UNMARKED = kernel_module("unmarked", *CALL_BUMP, used=False)
case(
    "without-llvm-used/kernel-as-ptx",
    NVVM_IR,
    "Through PTX, a kernel needs no entry in llvm.used.",
    link(ptx(UNMARKED), ptx(BUMP)).expect(*WORKS),
)
case(
    "without-llvm-used/kernel-as-ltoir",
    UNSPECIFIED,
    "Whether LTO keeps a kernel that is not in llvm.used.",
    lto(ltoir(UNMARKED), ltoir(BUMP)).expect(Resolved()).observe(Defines("entry")),
)
REPORTS = kernel_module(
    "status",
    "store i32 %x, i32 addrspace(1)* @status\n%y = add i32 %x, 0",
    "@status = addrspace(1) global i32 0",
)
case(
    "without-llvm-used/variable-as-ptx",
    NVVM_IR,
    "Through PTX, a variable that only the host reads needs no entry in llvm.used.",
    link(ptx(REPORTS)).expect(Defines("entry", "status"), computes(lambda x: x)),
)
case(
    "without-llvm-used/variable-as-ltoir",
    UNSPECIFIED,
    "Whether LTO keeps a variable that only the host reads and that is not in llvm.used.",
    lto(ltoir(REPORTS)).expect(Defines("entry")).observe(Defines("status")),
)

for name, flags in (("plain", ()), ("lineinfo", ("-lineinfo",))):
    case(
        f"debug-flag/error-behaviour-with-{name}-cuda",
        NVVM_IR,
        "A module whose Debug Info Version has the merge behaviour 1 links with CUDA C++.",
        lto(ltoir(IR_DEBUG_KERNEL), ltoir(BUMP, *flags)).expect(*WORKS),
    )
    case(
        f"debug-flag/warning-behaviour-with-{name}-cuda",
        NVVM_IR,
        "The merge behaviour 2, as LLVM writes it, is not NVVM IR. A refusal of it names the flag.",
        lto(
            ltoir(kernel_module("debug", *CALL_BUMP, debug_flag=2)), ltoir(BUMP, *flags)
        ).unspecified(*WORKS, refusal_says("Debug Info Version")),
    )
case(
    "debug/through-lto",
    NVVM_HEADER,
    "LTO-IR made with -g links with -g, and keeps its line table.",
    lto(ltoir(IR_DEBUG_KERNEL, "-g", "-opt=0"), ltoir(BUMP), debug=True).expect(
        HasSection(".debug_line"), *WORKS
    ),
)
for chip, arch in (("hopper", "sm_90"), ("blackwell", "sm_120")):
    case(
        f"debug/numba-debug-on-{chip}",
        PRACTICE,
        "LTO-IR that a toolkit's libNVVM makes with -numba-debug links with that toolkit's linker.",
        lto(ltoir(IR_DEBUG_KERNEL, "-g", "-opt=0", "-numba-debug"), ltoir(BUMP)).expect(
            Defines("entry"), BUMPS
        ),
        arch=arch,
        needs={"producer": ">=13.1"},
    )


def through_shared_memory(name: str, declaration: str) -> StepInput:
    """Stores to element 0 of a shared array of no stated size, then loads element `x >> 16`."""
    element = "getelementptr inbounds [0 x i32], [0 x i32] addrspace(3)* @pool, i32 0, i32"
    computation = (
        f"%first = {element} 0\n%which = lshr i32 %x, 16\n%chosen = {element} %which\n"
        "store i32 %x, i32 addrspace(3)* %first\n%y = load i32, i32 addrspace(3)* %chosen"
    )
    return kernel_module(name, computation, f"@pool = {declaration}, align 4")


STORE_THEN_LOAD = PtxHas(r"(?s)st\.shared.*ld\.shared")
case(
    "zero-length-shared/external",
    NVVM_IR,
    "In dynamic shared memory, a store stays before a load that may read it.",
    lto(ltoir(through_shared_memory("external", "external addrspace(3) global [0 x i32]"))).expect(
        STORE_THEN_LOAD, maps([41], [41], shared_bytes=4)
    ),
)
case(
    "zero-length-shared/internal",
    UNSPECIFIED,
    "Every access to a defined array of length 0 is out of bounds. What LTO makes of it is recorded.",
    lto(ltoir(through_shared_memory("internal", "internal addrspace(3) global [0 x i32] undef")))
    .unspecified(Defines("entry"), refusal_says("pool"))
    .observe(STORE_THEN_LOAD),
)
