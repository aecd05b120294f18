"""Targets: the lowest and highest, the `a` and `f` suffixes, and inputs built for another one."""

from conformance.cases.basics import ALONE, BUMP, KERNEL, WORKS
from conformance.cases.dsl import (
    FORMS,
    GUIDE,
    HEADER,
    PTX_ISA,
    UNSPECIFIED,
    Area,
    compiled,
    cubin,
    fatbin,
    link,
    link_as,
    lto,
    ltoir,
    ptx,
    ptx_text,
    refusal_says,
)
from conformance.checks.calls import Code
from conformance.checks.code import Targets
from conformance.checks.logic import IfRejected
from conformance.checks.symbols import Defines
from conformance.model.kinds import Kind

case = Area("arch")

EMPTY_KERNEL = ptx_text("empty", ".visible .entry entry() { ret; }")

for name, arch, releases in (
    ("lowest-of-cuda-12", "sm_50", "<13"),
    ("lowest-of-cuda-13", "sm_75", "*"),
    ("specific", "sm_90a", "*"),
    ("first-blackwell", "sm_100", ">=12.8"),
    ("family", "sm_100f", ">=12.9"),
    ("highest", "sm_121", ">=12.9"),
):
    case.in_each_form(
        name,
        GUIDE,
        f"A link for {arch} gives code for exactly that target.",
        lambda link, arch=arch: link(KERNEL, BUMP).expect(Targets(arch), *WORKS),  # type: ignore[misc]
        forms=(Kind.PTX, Kind.LTOIR),
        arch=arch,
        allow={"values": "the emulator begins at sm_75"} if arch == "sm_50" else None,
        needs={"nvjitlink": releases, "driver": releases, "producer": releases},
        # The driver's cubins do not record a family target.
        linker="nvjitlink" if arch.endswith("f") else None,
    )

case(
    "missing",
    HEADER,
    "-arch is required.",
    link(ptx(ALONE), arch="", lineinfo=True).rejected(Code("MISSING_ARCH")),
    backends=("nvjitlink", "cuda-bindings", "pynvjitlink"),
)
case(
    "malformed",
    HEADER,
    "An architecture that is no number is refused.",
    link(ptx(ALONE), arch="sm_XX").rejected(),
)
case(
    "unknown",
    HEADER,
    "An architecture that does not exist is refused.",
    link(EMPTY_KERNEL, arch="sm_999").rejected(),
)
case(
    "unknown-without-inputs",
    HEADER,
    "An architecture that does not exist is refused even when there is nothing to compile.",
    link(arch="sm_999").rejected(),
)
case(
    "unknown-has-its-own-code",
    HEADER,
    "An architecture that does not exist is reported as UNRECOGNIZED_ARCH.",
    link(EMPTY_KERNEL, arch="sm_999").rejected(Code("UNRECOGNIZED_ARCH")),
    since="13.0",
    linker="nvjitlink",
)
case(
    "retired-has-its-own-code",
    HEADER,
    "An architecture that CUDA 13 has dropped is reported as UNSUPPORTED_ARCH.",
    link(EMPTY_KERNEL, arch="sm_70").rejected(Code("UNSUPPORTED_ARCH")),
    since="13.0",
    linker="nvjitlink",
)
case(
    "virtual-for-a-cubin",
    UNSPECIFIED,
    "compute_N is documented for PTX output only. What it does for a cubin is recorded.",
    link(EMPTY_KERNEL, arch="compute_90").unspecified(
        Defines("entry"), IfRejected(Code("PTX_COMPILE", "INVALID_INPUT", "INCOMPATIBLE_OPTIONS"))
    ),
    linker="nvjitlink",
)

# The callee's form and target, the link's target, the first release with both, and the answer.
for name, make, built, linked, since, fits in (
    ("cubin/older-minor", cubin, "sm_80", "sm_86", "12.0", True),
    ("cubin/newer-minor", cubin, "sm_86", "sm_80", "12.0", False),
    ("cubin/older-major", cubin, "sm_80", "sm_90", "12.0", False),
    ("cubin/plain-into-specific", cubin, "sm_90", "sm_90a", "12.0", True),
    ("cubin/family-into-member", cubin, "sm_100f", "sm_103", "12.9", True),
    ("ptx/older-major", ptx, "sm_75", "sm_90", "12.0", True),
    ("ptx/plain-into-specific", ptx, "sm_90", "sm_90a", "12.0", True),
    ("ptx/specific-into-newer", ptx, "sm_90a", "sm_100", "12.8", False),
    ("ptx/family-into-member", ptx, "sm_100f", "sm_103", "12.9", True),
    ("ptx/family-into-another", ptx, "sm_100f", "sm_120", "12.9", False),
    ("ltoir/older-major", ltoir, "sm_75", "sm_90", "12.0", True),
    ("ltoir/hopper-into-blackwell", ltoir, "sm_90", "sm_120", "12.8", True),
):
    step = (lto if make is ltoir else link)(make(KERNEL), make(BUMP, arch=built))
    case(
        f"input/{name}",
        PTX_ISA if make is ptx else GUIDE,
        f"{make.__name__} input for {built} {'serves' if fits else 'cannot serve'} a link for {linked}.",
        step.expect(*WORKS, Targets(linked)) if fits else step.rejected(),
        arch=linked,
        since=since,
        # Nothing says that the driver finalises a family's cubin for a GPU that it does not have.
        linker="nvjitlink" if name == "cubin/family-into-member" else None,
    )
case(
    "input/cubin/family-into-another",
    GUIDE,
    "A cubin for the sm_100 family cannot be finalised for sm_120.",
    link(cubin(KERNEL), cubin(BUMP, arch="sm_100f")).rejected(
        Code("FINALIZE", "ARCH_MISMATCH", "INVALID_INPUT")
    ),
    arch="sm_120",
    since="12.9",
    linker="nvjitlink",
)
case(
    "input/ltoir/newer-major",
    UNSPECIFIED,
    "LTO-IR for sm_90 is not promised to serve a link for sm_80. If it does, the code is for sm_80.",
    lto(ltoir(KERNEL), ltoir(BUMP, arch="sm_90")).unspecified(
        *WORKS, Targets("sm_80"), refusal_says("arch")
    ),
    arch="sm_80",
)
case(
    "input/mismatch-has-its-own-code",
    HEADER,
    "Input for another architecture is reported as ARCH_MISMATCH, or as the INVALID_INPUT that the header lists for AddData.",
    link(cubin(KERNEL), cubin(BUMP, arch="sm_80")).rejected(Code("ARCH_MISMATCH", "INVALID_INPUT")),
    arch="sm_90",
    since="13.0",
    linker="nvjitlink",
)
for form in FORMS:
    case(
        f"input/{form}/specific-into-plain",
        UNSPECIFIED,
        f"{form} input for sm_90a need not serve a link for sm_90. If it does, the code is right.",
        link_as(form, KERNEL, compiled(form, BUMP, arch="sm_90a")).unspecified(
            *WORKS, refusal_says("bump|90a|(?i:arch)")
        ),
        arch="sm_90",
    )

for name, built, linked, since in (
    ("specific-into-itself", "sm_90a", "sm_90a", "12.4"),
    ("plain-into-specific", "sm_90", "sm_90a", "12.4"),
    ("family-into-its-base", "sm_100f", "sm_100", "12.9"),
    ("family-into-member", "sm_100f", "sm_103", "12.9"),
    ("old-into-newest-specific", "sm_75", "sm_120a", "12.8"),
):
    case(
        f"ltoir-in-fatbin/{name}",
        GUIDE,
        f"A fatbin with LTO-IR for {built} serves a link for {linked}.",
        lto(ltoir(KERNEL), fatbin(ltoir(BUMP, arch=built))).expect(*WORKS, Targets(linked)),
        arch=linked,
        since=since,
    )
for built, linked, since in (("sm_90a", "sm_90", "12.4"), ("sm_120a", "sm_120", "12.8")):
    case(
        f"ltoir-in-fatbin/{built}-into-{linked}",
        GUIDE,
        "A fatbin for a specific target is documented to fail in a link for any other. If it links, the code is right.",
        lto(ltoir(KERNEL), fatbin(ltoir(BUMP, arch=built))).unspecified(
            *WORKS, refusal_says(r"bump\.fatbin")
        ),
        arch=linked,
        since=since,
    )
