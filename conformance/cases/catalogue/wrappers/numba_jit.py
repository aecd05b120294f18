"""numba-cuda as its users reach it: `cuda.jit(link=...)` on a Python kernel."""

from dataclasses import replace
from typing import Any

from conformance.cases.basics import BUMP, BUMPS, RIVAL, RIVALS
from conformance.cases.catalogue.wrappers.numba_cuda import HUNGRY, NEEDS, PYTHON
from conformance.cases.dsl import WRAPPER, Area, cubin, fixture, given, link, ltoir, ptx
from conformance.checks.calls import Says, Silent
from conformance.checks.code import DiffersFrom, HasSection, Uses
from conformance.checks.symbols import Defines, Omits, Resolved
from conformance.model.case import Step
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind

case = Area("numba/jit", backends=("numba",), needs=NEEDS, record_ptx=False)

ENTRY = "_ZN9functions5entry*"
WORKS = (Defines(ENTRY), Resolved(), replace(BUMPS, kernel=ENTRY))


def jit(*linked: StepInput, function: str = "entry", **options: Any) -> Step:
    signature = "void(CPointer(int32), CPointer(int32))"
    return link(PYTHON, *linked, **options).but(
        extras={"jit": {"function": function, "signature": signature}}
    )


for name, callee, optimised in (
    ("ptx", ptx(BUMP), False),
    ("cubin", cubin(BUMP), False),
    ("ltoir", ltoir(BUMP), True),
    ("source", BUMP, True),
    ("fatbin-with-ltoir", fixture("bump-lto-12.0.fatbin"), True),
    ("object-with-ltoir", fixture("bump-lto-12.0.o"), True),
):
    case(
        name,
        WRAPPER,
        "A kernel calls a function that `link` names. With lto=True, LTO-IR is inlined.",
        jit(callee, lto=optimised).expect(*WORKS, (Omits if optimised else Defines)("bump")),
    )
case(
    "register-cap",
    WRAPPER,
    "max_registers caps a kernel's registers.",
    jit(function="hungry").expect(Uses("registers", ">", 32, kernel=HUNGRY)),
    jit(function="hungry", max_registers=32).expect(Uses("registers", "<=", 32, kernel=HUNGRY)),
)
case(
    "lineinfo-with-source",
    WRAPPER,
    "A kernel with line information links with CUDA C++ under LTO.",
    jit(BUMP, lto=True, lineinfo=True).expect(HasSection(".debug_line"), *WORKS),
)
case(
    "undefined-function-is-named",
    WRAPPER,
    "The exception of a failed link names an undefined function.",
    jit(lto=True).rejected(Says("error_log", "bump")),
)
case(
    "file-rewritten",
    WRAPPER,
    "A file that was rewritten is linked with its new contents.",
    jit(given(ptx(BUMP), by="file", name="callee.ptx")),
    jit(given(ptx(RIVAL), by="file", name="callee.ptx")).expect(
        DiffersFrom(0, function="bump"), replace(RIVALS, kernel=ENTRY)
    ),
)
for kind, suffix in (("fatbin", "fatbin"), ("archive", "a")):
    case(
        f"lto-ptx/{kind}",
        WRAPPER,
        f"inspect_lto_ptx shows the kernel after LTO, with the callee of an in-memory {kind} inlined.",
        jit(fixture(f"bump-lto-12.0.{suffix}"), lto=True, output=Kind.PTX).expect(
            Omits("bump"), Silent("warnings")
        ),
    )
