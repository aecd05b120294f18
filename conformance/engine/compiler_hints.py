"""The cause and cure of a source that NVRTC or libNVVM refuses."""

import re

from conformance.binaries import text
from conformance.model.job import Request
from conformance.model.kinds import Kind

_FROM_SM_100 = "from sm_100 on, with CUDA 12.8 or newer"
_READS_LLVM_7 = "for older architectures it reads the IR of LLVM 7"
_LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64"
    "-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)
_PARSE_ERROR = re.compile(r"^(.*) \((\d+), (\d+)\): parse ", re.MULTILINE)
_SINCE_LLVM_7 = re.compile(
    r"(?:fneg|freeze|poison|bfloat|noundef|willreturn|mustprogress|nofree|nosync|nocallback|immarg"
    r"|memory|captures|range|nofpclass|dead_on_\w+|initializes|writable|disjoint|nneg|samesign"
    r"|nusw|nuw|nsw|splat|align|fadd|fsub|fmax|fmin|spFlags|#dbg_\w+)\b"
)
_MATHS = re.compile(
    r"\bcall [^@\n]*@llvm\.(sin|cos|tan|exp|exp2|exp10|log|log2|log10|powi?)\.f(32|64)"
)
_ORDERING = re.compile(r"^\s*(?:%\S+ = )?(load atomic|store atomic|fence)\b", re.MULTILINE)

_MISSING_HEADER = re.compile(r'(?:cannot|could not) open source file "([^"\n]+)"')
_OF_THE_HOST = re.compile(r"\w+|(std\w+|math|string|assert|float|limits|time|unistd|sys/\w+)\.h")
_IN_LIBCUDACXX = {
    "array", "atomic", "cassert", "cfloat", "climits", "cmath", "complex", "cstddef", "cstdint",
    "limits", "tuple", "type_traits", "utility",
}  # fmt: skip
_WITHOUT_HOST_CODE = (
    "put what is for the host under #ifndef __CUDACC_RTC__, or give the PTX that nvcc makes of it"
)

# `{}` stands for a value in the compiler's own words.
_BY_MESSAGE = {
    r"Producer: 'LLVM ?([\d.]+)\w*' Reader: 'LLVM 7": (
        f"this is bitcode of LLVM {{}}, which libNVVM takes {_FROM_SM_100}; {_READS_LLVM_7}, so "
        "give it text with typed pointers"
    ),
    r"(?:DBG|debug metadata) version \S+ incompatible with current version (\d+\.\d+)": (
        "the last two numbers of !nvvmir.version must be this libNVVM's debug version, {}; ask "
        "nvvmIRVersion for it, or leave them out of a module without debug information"
    ),
    r"IR version \S+ incompatible with current version (\d+\.\d+)": (
        "the module's !nvvmir.version is missing, or is not {}; state what nvvmIRVersion gives"
    ),
    r"(?i)(invalid or missing data layout|DataLayoutError|incompatible DataLayout)": (
        f'libNVVM needs its own data layout, which is not LLVM\'s: target datalayout = "{_LAYOUT}"'
    ),
    r"(does not contain a triple|compatible with this triple|create target machine)": (
        'the module must state: target triple = "nvptx64-nvidia-cuda"'
    ),
    r"nontrivial global (ctor|dtor)": (
        "nothing runs @llvm.global_{}s on a GPU; give each global a constant initialiser"
    ),
}


def hint(request: Request, log: str) -> str:
    """The cause and cure of a failed compilation, or nothing where they are not known."""
    modules = {
        payload.name: payload.data.decode(errors="replace")
        for payload in request.inputs
        if payload.kind == Kind.NVVM_IR and not payload.data.startswith(text.BITCODE_MAGICS)
    }
    if not any(payload.kind == Kind.NVVM_IR for payload in request.inputs):
        return _for_nvrtc(log)
    for pattern, cure in _BY_MESSAGE.items():
        if found := re.search(pattern, log):
            return cure.format(found[1])
    if place := _PARSE_ERROR.search(log):
        module = modules.get(place[1], next(iter(modules.values()), ""))
        lines = module.split("\n")[int(place[2]) - 1 :]
        return _newer_syntax(lines[0][int(place[3]) :].lstrip(", ")) if lines else ""
    return _unsupported("\n".join(modules.values())) if "unsupported operation" in log else ""


def _for_nvrtc(log: str) -> str:
    """Most refusals of working code come from a file that was written for nvcc."""
    if missing := _MISSING_HEADER.search(log):
        name = missing[1]
        if not _OF_THE_HOST.fullmatch(name):
            return (
                f"if {name} is yours, give its folder with --compile-flag=-I, or in compile.include"
            )
        twin = f"c{name[:-2]}" if name.endswith(".h") else name
        cure = f"include <cuda/std/{twin}> instead, or " if twin in _IN_LIBCUDACXX else ""
        return f"NVRTC has no host headers such as <{name}>; {cure}{_WITHOUT_HOST_CODE}"
    if "host functions are not allowed in JIT mode" in log or "host variables are not" in log:
        return f"NVRTC compiles only device code; {_WITHOUT_HOST_CODE}"
    return ""


def _newer_syntax(rest_of_line: str) -> str:
    if re.match(r"ptr\b", rest_of_line):
        return (
            f"libNVVM takes opaque pointers (`ptr`) {_FROM_SM_100}; {_READS_LLVM_7}, so write "
            "typed pointers such as `i32*`"
        )
    if word := _SINCE_LLVM_7.match(rest_of_line):
        return f"libNVVM takes `{word[0]}` there {_FROM_SM_100}; {_READS_LLVM_7}, which lacks it"
    return ""


def _unsupported(source: str) -> str:
    if called := _MATHS.search(source):
        instead = f"__nv_{called[1]}{'f' if called[2] == '32' else ''}"
        return f"libNVVM has no llvm.{called[1]}.f{called[2]}; call libdevice's {instead} instead"
    if ordered := _ORDERING.search(source):
        return (
            f"libNVVM takes `{ordered[1]}` {_FROM_SM_100}; before that, use volatile accesses "
            "with llvm.nvvm.membar.gl, or inline PTX"
        )
    return ""
