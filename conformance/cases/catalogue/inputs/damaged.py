"""Mislabelled, empty, cut and missing inputs: refused, and never a crash.

Each bad input comes on top of a link that is complete without it, so that only the input itself
can be the reason for a refusal.
"""

from conformance.cases.basics import ALONE, BUMP, KERNEL, WORKS
from conformance.cases.catalogue.inputs.kinds import CALLEES
from conformance.cases.dsl import (
    GUIDE,
    HEADER,
    PRACTICE,
    PTX_ISA,
    UNSPECIFIED,
    Area,
    cubin,
    cut,
    given,
    link,
    lto,
    ltoir,
    ptx,
    ptx_text,
    raw,
)
from conformance.checks.calls import Code, Says
from conformance.checks.logic import IfRejected
from conformance.model.case import Step
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind

case = Area("inputs")

# Zeros lie after the short inputs, so that a read past the end finds the same bytes in every run.
PADDING = bytes(1 << 16)


def _padding_for(stated: Kind) -> bytes | None:
    """Old archive readers run off the end of anything else. Wrappers cannot express padding."""
    return PADDING if stated == Kind.ARCHIVE else None


def beside_a_kernel(bad: StepInput) -> Step:
    uses_ltoir = Kind.LTOIR in (bad.kind, bad.label)
    return lto(ltoir(ALONE), bad) if uses_ltoir else link(cubin(ALONE), bad)


for kind, label in (
    (Kind.PTX, Kind.CUBIN),
    (Kind.PTX, Kind.LTOIR),
    (Kind.CUBIN, Kind.PTX),
    (Kind.CUBIN, Kind.FATBIN),
    (Kind.CUBIN, Kind.LTOIR),
    (Kind.FATBIN, Kind.CUBIN),
    (Kind.LTOIR, Kind.CUBIN),
    (Kind.OBJECT, Kind.CUBIN),
    (Kind.OBJECT, Kind.ARCHIVE),
    (Kind.ARCHIVE, Kind.OBJECT),
):
    case(
        f"mislabelled/{kind}-as-{label}",
        HEADER,
        f"{kind} input that is stated to be {label} is refused.",
        beside_a_kernel(given(CALLEES[kind], label=label, beyond=_padding_for(label))).rejected(),
        linker="nvjitlink",
    )
case(
    "mislabelled/has-its-own-code",
    HEADER,
    "A wrong input type is reported as INCORRECT_INPUT_TYPE.",
    beside_a_kernel(given(ptx(BUMP), label=Kind.CUBIN)).rejected(Code("INCORRECT_INPUT_TYPE")),
    since="13.0",
    linker="nvjitlink",
)
case(
    "mislabelled/type-none",
    HEADER,
    "The input type NONE is an error.",
    beside_a_kernel(given(ptx(BUMP), label="none")).rejected(
        Code("INVALID_INPUT", "INCORRECT_INPUT_TYPE")
    ),
)
case(
    "mislabelled/ptx-as-index",
    HEADER,
    "PTX that is stated to be an index file is refused.",
    beside_a_kernel(given(ptx(BUMP), label="index")).rejected(
        Code("INVALID_INPUT", "INCORRECT_INPUT_TYPE")
    ),
)
case(
    "garbage/as-any",
    HEADER,
    "Data of no known kind is reported as UNRECOGNIZED_INPUT.",
    beside_a_kernel(given(raw("junk", b"\x01junk" * 64, Kind.CUBIN), label="any")).rejected(
        Code("UNRECOGNIZED_INPUT")
    ),
)

# Compiled PTX is half header, and would still be valid when cut there.
LONG_KERNEL = ptx_text("long", ".visible .entry long() {\n" + "bar.sync 0;\n" * 50 + "}")

for kind, whole in CALLEES.items():
    case(
        f"garbage/as-{kind}",
        HEADER,
        f"Data that is not {kind} at all is refused.",
        beside_a_kernel(
            given(raw("junk", b"\x01junk" * 64, kind), beyond=_padding_for(kind))
        ).rejected(),
    )
    case(
        f"empty/{kind}",
        UNSPECIFIED,
        f"{kind} input of no bytes is refused or ignored.",
        beside_a_kernel(given(raw("empty", b"", kind), beyond=PADDING)).unspecified(*WORKS),
    )
    if kind == Kind.PTX:
        whole = LONG_KERNEL
    for name, fraction in (("half", 0.5), ("nine-tenths", 0.9)):
        case(
            f"cut/{kind}-to-{name}",
            PRACTICE,
            f"{kind} input that is cut short is refused.",
            beside_a_kernel(given(cut(whole, fraction), beyond=PADDING)).rejected(),
        )

case(
    "missing-file",
    HEADER,
    "A file that does not exist is refused.",
    beside_a_kernel(given(ptx(BUMP), by="missing-file")).rejected(),
)
case(
    "missing-file-is-named",
    PRACTICE,
    "The refusal of a missing file names it.",
    beside_a_kernel(given(ptx(BUMP), by="missing-file", name="absent.ptx")).rejected(
        Says("error_log", r"absent\.ptx")
    ),
    since="12.2",
    linker="nvjitlink",
)
case(
    "null-pointer",
    HEADER,
    "A null data pointer is refused.",
    beside_a_kernel(given(ptx(BUMP), by="null")).rejected(Code("INVALID_INPUT", "NULL_INPUT")),
)
case(
    "ptx/unknown-instruction",
    PTX_ISA,
    "PTX that does not assemble is refused, and the log says why.",
    beside_a_kernel(ptx_text("bad", ".visible .entry bad() { frobnicate; ret; }")).rejected(
        Code("PTX_COMPILE", "INVALID_PTX"), Says("error_log", "frobnicate")
    ),
)
case(
    "ptx/for-a-newer-architecture",
    PTX_ISA,
    "PTX for sm_90 is refused in a link for sm_80.",
    beside_a_kernel(ptx(BUMP, arch="sm_90")).rejected(),
    arch="sm_80",
)
case(
    "cubin/not-relocatable",
    UNSPECIFIED,
    "Whether a finished cubin can be an input.",
    link(
        cubin(KERNEL),
        cubin(BUMP),
        cubin(raw("done.cu", "__global__ void done() {}", Kind.CUDA), "-rdc=false"),
    ).unspecified(*WORKS, IfRejected(Code("INVALID_INPUT", "NO_BINARY_FOR_GPU", "INVALID_CUBIN"))),
)
case(
    "cubin/callee-not-relocatable",
    GUIDE,
    "A cubin compiled without -rdc cannot satisfy a call.",
    link(cubin(KERNEL), cubin(BUMP, "-rdc=false")).rejected(),
)
