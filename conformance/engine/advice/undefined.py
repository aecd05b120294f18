"""Why a symbol is undefined: a near twin in another input, or a library that was left out."""

import re
from collections.abc import Iterator

from conformance.binaries.names import demangle, parts
from conformance.engine.advice.link import Link
from conformance.model.versions import numbers

_DEVICE_RUNTIME = re.compile(
    r"__cudaCDP|cuda(?:CG|Device|Event|Free$|Func|Get|Launch|Malloc$|Mem|Occupancy|Peek|Runtime|Stream)"
)
_LIBDEVICE = re.compile(r"__nv_[a-z]")
_INTERNAL_SCOPE = re.compile(r"_INTERNAL_|\(anonymous namespace\)|_GLOBAL__N_")
_MOST_SYMBOLS = 20
_KERNEL = (4, " as a kernel, which is launched and not called; make it __device__")
_LIBDEVICE_ALONE_FROM = (12, 8)
"""An older libdevice states no data layout, so libNVVM takes it only beside another module."""


def missing_library(link: Link) -> str | None:
    for name in link.undefined:
        if _DEVICE_RUNTIME.match(name):
            return f"{name} is part of the CUDA device runtime; add libcudadevrt.a to the inputs"
        if _LIBDEVICE.match(name):
            compiles_alone = numbers(link.versions.get("producer", "")) >= _LIBDEVICE_ALONE_FROM
            return (
                f"{name} is part of libdevice, CUDA's maths library, which is bitcode that no "
                "linker adds by itself; give the toolkit's nvvm/libdevice/libdevice.10.bc to "
                "libNVVM with the module that calls it (nvvmLazyAddModuleToProgram)"
                + (", or add that file to the inputs here" if compiles_alone else "")
            )
    return None


def twin(link: Link) -> str | None:
    """The definition that is nearest to an undefined symbol, and what sets the two apart."""
    found = (one for name in link.undefined[:_MOST_SYMBOLS] for one in _twins(link, name))
    return min(found, key=lambda one: one[0], default=(0, None))[1]


def _twins(link: Link, wanted: str) -> Iterator[tuple[int, str]]:
    base = parts(wanted).base
    for item in link.inputs_with_symbols:
        # A mangled name holds its base as it is, unless that is an operator.
        for name in (n for n in item.defined if base in n or base.startswith("operator")):
            if name != wanted and parts(name).base == base:
                distance, cure = _KERNEL if name in item.kernels else _difference(wanted, name)
                shown = _without_internal_scope(name)
                yield (
                    distance,
                    f"{demangle(wanted)} is undefined, but {item.name} defines {shown}{cure}",
                )


def _difference(wanted: str, defined: str) -> tuple[int, str]:
    """How far apart two symbols of one base name are, and how the sentence goes on."""
    needed, present = parts(wanted), parts(defined)
    if _INTERNAL_SCOPE.search(present.scope) or defined.startswith("_ZL"):
        return 1, " for itself alone; take it out of `static` or the unnamed namespace"
    is_c = [not name.startswith("_Z") for name in (wanted, defined)]
    is_function = bool(needed.parameters or present.parameters)
    if is_c[0] and is_function and (present.scope or present.template_arguments):
        # A member or a template cannot have C linkage, and a name does not show what is a class.
        return 3, f'; define an extern "C" function {wanted} that calls it'
    if needed.scope != present.scope and not (any(is_c) and is_function):
        return 3, ", in another namespace or class; declare it where it is defined"
    if any(is_c):
        linkage = "C" if is_c[1] else "C++"
        cure = 'write extern "C" on both sides or on neither, with the same parameters'
        return 0, f" with {linkage} linkage; {cure}"
    if needed.template_arguments != present.template_arguments:
        return 2, ", another instance; instantiate the template explicitly for these arguments"
    return 2, ", another overload; make the declaration and the definition agree in their types"


def _without_internal_scope(name: str) -> str:
    scope, *rest = parts(name)
    return "".join(rest) if _INTERNAL_SCOPE.search(scope) else demangle(name)
