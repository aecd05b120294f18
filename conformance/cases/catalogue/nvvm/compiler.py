"""libNVVM's API and options. `Returns` counts the listed calls from 0."""

from typing import Any

from conformance.cases.dsl import NVVM_HEADER, NVVM_IR, UNSPECIFIED, Area, given, raw
from conformance.cases.nvvm_ir import (
    IR_BUMP,
    IR_DEBUG_KERNEL,
    IR_KERNEL,
    IR_SQRT,
    kernel_module,
    module,
)
from conformance.checks.calls import Code, Fact, Returns, Says, Silent
from conformance.checks.code import DiffersFrom, PtxHas, PtxLacks, SameAs, Targets
from conformance.checks.logic import Either
from conformance.checks.symbols import Defines, LeavesUndefined, Omits, Resolved
from conformance.model.case import Step
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind
from conformance.model.options import Options
from conformance.suites.files import LIBDEVICE

# No linker takes part, so these run once per toolkit, beside the nvjitlink backend.
case = Area("nvvm", backends=("nvjitlink",))


def program(*modules: StepInput, flags: str = "", calls: str = "", **fields: Any) -> Step:
    step = Step(
        producer="nvvm", inputs=modules, output=Kind.PTX, options=Options(flags=flags.split())
    )
    return step.but(calls=tuple(calls.split()), result="any" if calls else "linked", **fields)


def floats(name: str, computation: str, declarations: str = "") -> StepInput:
    return kernel_module(name, computation, declarations, "float")


BROKEN = raw("broken.ll", "this is not LLVM IR\n", Kind.NVVM_IR)
EXPONENTIAL = floats(
    "exp", "%y = call float @__nv_expf(float %x)", "declare float @__nv_expf(float)"
)
SPARE = module("spare", "define i32 @spare(i32 %x) {\nret i32 %x\n}")

case(
    "create-and-destroy",
    NVVM_HEADER,
    "A program can be created and destroyed.",
    program(calls="create destroy").expect(Returns(0, "SUCCESS"), Returns(1, "SUCCESS")),
)
case(
    "version",
    NVVM_HEADER,
    "The library states its version.",
    program(calls="version").expect(Fact("version", r"\d+\.\d+")),
)
case(
    "ir-version",
    NVVM_IR,
    "CUDA 12 and 13 take NVVM IR 2, with debug metadata 3.",
    program(calls="ir_version").expect(Fact("ir_version", r"2\.\d+ debug 3\.\d+")),
)
for name, arch, version in (("before-blackwell", "sm_90", "7"), ("blackwell", "sm_120", r"[12]\d")):
    case(
        f"llvm-version/{name}",
        NVVM_IR,
        "The LLVM dialect is 7 before Blackwell, and a modern one from there on.",
        program(calls="llvm_version").expect(Fact("llvm_version", version)),
        arch=arch,
        needs={"producer": ">=13.2"},
    )
case(
    "error-strings",
    NVVM_HEADER,
    "Each result code has its own name as its string.",
    program(calls="error_strings").expect(
        Fact(
            "error_strings",
            "NVVM_SUCCESS .*OUT_OF_MEMORY .*PROGRAM_CREATION_FAILURE .*IR_VERSION_MISMATCH "
            ".*INVALID_INPUT .*INVALID_PROGRAM .*INVALID_IR .*INVALID_OPTION "
            ".*NO_MODULE_IN_PROGRAM .*COMPILATION",
        )
    ),
)
case(
    "new-program-is-empty",
    NVVM_HEADER,
    "The result and the log of a new program are a single NUL.",
    program(calls="create ptx logs destroy").expect(
        Fact("result_size", "1"), Fact("log_size", "1")
    ),
)
case(
    "no-program",
    NVVM_HEADER,
    "A call on a null program is reported as INVALID_PROGRAM.",
    program(IR_BUMP, calls="add complete").expect(
        Returns(0, "INVALID_PROGRAM"), Returns(1, "INVALID_PROGRAM")
    ),
)
for name, lazy in (("eager", False), ("lazy", True)):
    case(
        f"null-module/{name}",
        NVVM_HEADER,
        "A null module is reported as INVALID_INPUT.",
        program(given(IR_BUMP, by="null", lazy=lazy)).rejected(Code("INVALID_INPUT")),
    )
for name, call, code in (
    ("compile", "complete", "COMPILATION"),
    ("verify", "verify", "INVALID_IR"),
):
    case(
        f"{name}/without-a-module",
        NVVM_HEADER,
        "A program without a module is reported as NO_MODULE_IN_PROGRAM.",
        program(calls=f"create {call} destroy").expect(Returns(1, "NO_MODULE_IN_PROGRAM")),
    )
    case(
        f"{name}/invalid-ir",
        NVVM_HEADER,
        f"Text that is not IR is reported as {code}, and the log names the module.",
        program(BROKEN, calls=f"create add {call} logs destroy").expect(
            Returns(2, code), Says("error_log", r"broken\.ll")
        ),
    )
    case(
        f"{name}/unknown-option",
        NVVM_HEADER,
        "An unknown option is reported as INVALID_OPTION, and named in the log.",
        program(IR_BUMP, flags="-frobnicate", calls=f"create add {call} logs destroy").expect(
            Returns(2, "INVALID_OPTION"), Says("error_log", "frobnicate")
        ),
    )
case(
    "compile/old-ir-version",
    NVVM_IR,
    "A module of NVVM IR 1 is reported as IR_VERSION_MISMATCH.",
    program(module("old", "define void @f() {\nret void\n}", version="i32 1, i32 5")).rejected(
        Code("IR_VERSION_MISMATCH")
    ),
)
case(
    "verify/then-compile",
    NVVM_HEADER,
    "A valid program verifies with an empty log, and compiles afterwards.",
    program(IR_KERNEL, IR_BUMP, calls="create add verify complete ptx logs destroy").expect(
        Returns(2, "SUCCESS"), Returns(3, "SUCCESS"), Silent("info_log"), Defines("entry")
    ),
)
case(
    "verify/use-before-definition",
    NVVM_HEADER,
    "IR that parses but uses a value before its definition does not verify.",
    program(
        module("early", "define i32 @f() {\n%a = add i32 %b, 1\n%b = add i32 1, 1\nret i32 %a\n}"),
        calls="create add verify destroy",
    ).expect(Returns(2, "INVALID_IR")),
)
case(
    "verify/thread-local-variable",
    UNSPECIFIED,
    "Whether the verifier notices a thread-local variable, which NVVM IR does not support.",
    program(
        module("tls", "@v = thread_local addrspace(1) global i32 0"),
        calls="create add verify destroy",
    )
    .expect(Returns(1, "SUCCESS"), Either(Returns(2, "SUCCESS"), Returns(2, "INVALID_IR")))
    .observe(Returns(2, "INVALID_IR")),
)
case(
    "compile/twice",
    UNSPECIFIED,
    "A second compilation of one program is refused, or gives the same PTX.",
    program(IR_KERNEL, IR_BUMP),
    program(IR_KERNEL, IR_BUMP, calls="create add complete ptx complete ptx destroy").expect(
        SameAs(0, "ptx")
    ),
)

case(
    "modules/one",
    NVVM_HEADER,
    "A module compiles to PTX that holds its kernel and declares its callee.",
    program(IR_KERNEL).expect(
        PtxHas(r"\.entry entry"), LeavesUndefined("bump"), Silent("info_log")
    ),
)
case(
    "modules/are-linked",
    NVVM_HEADER,
    "The modules of a program are linked as IR, so calls between them are inlined.",
    program(IR_KERNEL, IR_BUMP).expect(Resolved(), PtxLacks(r"\bcall\b")),
)
case(
    "modules/duplicate-definition",
    NVVM_HEADER,
    "Two modules that define one function fail, and the log names it.",
    program(IR_BUMP, given(IR_BUMP, name="again.ll")).rejected(Says("error_log", "bump")),
)
case(
    "modules/eager-keeps-everything",
    NVVM_HEADER,
    "A function that nothing calls is kept from a module that is not lazy.",
    program(IR_BUMP, SPARE).expect(Defines("bump", "spare")),
)
case(
    "modules/lazy-gives-what-is-needed",
    NVVM_HEADER,
    "A lazy bitcode module, here libdevice, gives the functions that other modules call.",
    program(EXPONENTIAL).expect(LeavesUndefined("__nv_expf")),
    program(EXPONENTIAL, LIBDEVICE).expect(Resolved(), PtxHas(r"ex2\.approx")),
)
case(
    "modules/lazy-gives-nothing-else",
    NVVM_HEADER,
    "A lazy module that nothing needs adds nothing.",
    program(IR_BUMP, LIBDEVICE).expect(Defines("bump"), Omits("__nv_*")),
)
case(
    "modules/lazy-text",
    UNSPECIFIED,
    "A lazy module is documented to be bitcode. Whether text works too is recorded.",
    program(IR_KERNEL, given(IR_BUMP, lazy=True)).unspecified(Defines("entry"), Resolved()),
)
case(
    "modules/only-size-bytes-matter",
    NVVM_HEADER,
    "Only `size` bytes of a module are read.",
    program(given(IR_BUMP, beyond=b"@@@")).expect(Defines("bump")),
)

for flag, subject, usual, changed in (
    ("-opt=0", (IR_KERNEL, IR_BUMP), r"mad\.lo[^}]*st\.global", r"\bcall\b"),
    ("-ftz=1", (floats("square", "%y = fmul float %x, %x"),), r"mul(\.rn)?\.f32", r"mul(\.rn)?\.ftz\.f32"),
    ("-prec-div=0", (floats("third", "%y = fdiv float 3.0, %x"),), r"div\.rn\.f32", r"div\.(full|approx)\.f32"),
    ("-prec-sqrt=0", (IR_SQRT,), r"sqrt\.rn\.f32", r"sqrt\.approx\.f32"),
    ("-fma=0", (floats("fused", "%p = fmul float %x, %x\n%y = fadd float %p, 1.0"),), r"fma\.rn\.f32", r"mul\.rn\.f32"),
):  # fmt: skip
    case(
        f"option/{flag.strip('-').partition('=')[0]}",
        NVVM_HEADER,
        f"{flag} changes the instructions, against a control without it.",
        program(*subject).expect(PtxHas(usual), PtxLacks(changed)),
        program(*subject, flags=flag).expect(PtxHas(changed)),
    )
case(
    "option/opt-3-is-the-default",
    NVVM_HEADER,
    "-opt=3 is the default.",
    program(IR_KERNEL, IR_BUMP),
    program(IR_KERNEL, IR_BUMP, flags="-opt=3").expect(SameAs(0, "ptx")),
)
case(
    "option/debug",
    NVVM_HEADER,
    "-g with -opt=0 gives PTX with DWARF sections.",
    program(IR_DEBUG_KERNEL, flags="-g -opt=0").expect(
        PtxHas(r"\.section\s+\.debug_info"), PtxHas(r"\.target.*debug")
    ),
)
case(
    "option/debug-when-optimising",
    UNSPECIFIED,
    "-g with -opt=3 is refused, or gives the kernel.",
    program(IR_DEBUG_KERNEL, flags="-g -opt=3")
    .unspecified(Defines("entry"))
    .observe(PtxHas(r"\.debug_info")),
)
case(
    "option/arch",
    NVVM_HEADER,
    "-arch sets the PTX's target.",
    program(IR_BUMP).expect(Targets("sm_86")),
    arch="sm_86",
)
case(
    "option/unknown-arch",
    NVVM_HEADER,
    "An architecture that does not exist is reported as INVALID_OPTION.",
    program(IR_BUMP, flags="-arch=compute_999").rejected(Code("INVALID_OPTION")),
)

SWITCH = module(
    "switch",
    "define void @pick(i32 %x) {\nswitch i32 %x, label %done ["
    + " ".join(f"i32 {n}, label %case{n}" for n in range(12))
    + "]\n"
    + "".join(
        f'case{n}:\ncall void asm sideeffect "pmevent {n};", ""()\nbr label %done\n'
        for n in range(12)
    )
    + "done:\nret void\n}",
)
case(
    "option/jump-table-density",
    NVVM_HEADER,
    "A low -jump-table-density turns a dense switch into a jump table.",
    program(SWITCH).expect(PtxLacks(r"brx\.idx")),
    program(SWITCH, flags="-jump-table-density=10").expect(PtxHas(r"brx\.idx")),
    needs={"producer": ">=12.4"},
    arch="sm_90",
)
case(
    "option/ptx-version-target",
    NVVM_HEADER,
    "-ptx-version-target sets the PTX's ISA version.",
    program(IR_BUMP, flags="-ptx-version-target=87").expect(PtxHas(r"\.version 8\.7")),
    needs={"producer": ">=13.5"},
    arch="sm_100",
)
case(
    "option/nvvm-latest",
    NVVM_HEADER,
    "-nvvm-latest uses the newer optimiser before Blackwell.",
    program(IR_KERNEL, IR_BUMP),
    program(IR_KERNEL, IR_BUMP, flags="-nvvm-latest").expect(
        DiffersFrom(0, "ptx"), Defines("entry")
    ),
    needs={"producer": ">=13.5"},
    arch="sm_90",
)
