"""NVVM IR modules for the built-in cases, in LLVM 7 syntax."""

from conformance.cases.dsl import source
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind

FROM_IR = (Kind.PTX, Kind.LTOIR)

_PRELUDE = """\
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128\
-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
"""


_VERSION = "i32 2, i32 0, i32 3, i32 1"


def whole_module(body: str, version: str = _VERSION) -> str:
    return f"{_PRELUDE}{body}\n!nvvmir.version = !{{!90}}\n!90 = !{{{version}}}\n"


def module(name: str, body: str, version: str = _VERSION) -> StepInput:
    return source(f"{name}.ll", whole_module(body, version))


def kernel_module(
    name: str,
    computation: str,
    declarations: str = "",
    element: str = "i32",
    used: bool = True,
    debug_flag: int | None = None,
) -> StepInput:
    """`entry(in, out)`, where `computation` makes `%y` from the thread's `%x`.

    `debug_flag` adds debug metadata, with that merge behaviour on `Debug Info Version`.
    """
    signature = f"void ({element}*, {element}*)*"
    lines = [
        "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
        f"%from = getelementptr {element}, {element}* %in, i32 %t",
        f"%to = getelementptr {element}, {element}* %out, i32 %t",
        f"%x = load {element}, {element}* %from",
        *computation.splitlines(),
        f"store {element} %y, {element}* %to",
        "ret void",
    ]
    scope, location = (" !dbg !4", ", !dbg !7") if debug_flag else ("", "")
    text = [
        declarations,
        "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
        f"define void @entry({element}* %in, {element}* %out){scope} {{\nstart:",
        *(line + location for line in lines),
        "}",
        f'!nvvm.annotations = !{{!91}}\n!91 = !{{{signature} @entry, !"kernel", i32 1}}',
    ]
    if used:
        text.append(
            f"@llvm.used = appending global [1 x i8*] [i8* bitcast ({signature} @entry to i8*)], "
            'section "llvm.metadata"'
        )
    return module(name, "\n".join(text) + (_debug_metadata(debug_flag) if debug_flag else ""))


def _debug_metadata(merge_behaviour: int) -> str:
    return f"""
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, producer: "conformance", \
isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug)
!1 = !DIFile(filename: "kernel.src", directory: ".")
!2 = !{{i32 {merge_behaviour}, !"Debug Info Version", i32 3}}
!4 = distinct !DISubprogram(name: "entry", linkageName: "entry", scope: !1, file: !1, line: 1, \
type: !5, isLocal: false, isDefinition: true, scopeLine: 1, isOptimized: false, unit: !0)
!5 = !DISubroutineType(types: !6)
!6 = !{{null}}
!7 = !DILocation(line: 2, column: 1, scope: !4)"""


CALL_BUMP = ("%y = call i32 @bump(i32 %x)", "declare i32 @bump(i32)")
IR_KERNEL = kernel_module("kernel", *CALL_BUMP)
IR_DEBUG_KERNEL = kernel_module("debug", *CALL_BUMP, debug_flag=1)
_BUMP = "i32 @bump(i32 %x) {\n%m = mul i32 %x, 3\n%y = add i32 %m, 7\nret i32 %y\n}"
IR_BUMP = module("bump", f"define {_BUMP}")
# Weak symbols are written as IR, because older NVRTC ignores __attribute__((weak)).
WEAK_DEFINITION = f"define weak {_BUMP}"
WEAK_BUMP = module("weak", WEAK_DEFINITION)
IR_SQRT = kernel_module(
    "root",
    "%y = call float @llvm.nvvm.sqrt.f(float %x)",
    "declare float @llvm.nvvm.sqrt.f(float)",
    "float",
)
