"""Incremental links (-r), and LTO-IR as an output."""

from conformance.cases.basics import (
    BUMP,
    BUMPS,
    KERNEL,
    LEAF,
    RELAY,
    RELAYS,
    RIVAL,
    RIVALS,
    WORKS,
    computes,
    kernel,
)
from conformance.cases.catalogue.symbols.variables import (
    ADDS_1000,
    CALLS_SWAP,
    OFFSET,
    READS_OFFSET,
    SWAP,
    SWAPS,
)
from conformance.cases.dsl import (
    HEADER,
    NATIVE,
    PRACTICE,
    UNSPECIFIED,
    Area,
    cubin,
    earlier,
    fixture,
    link,
    lto,
    ltoir,
    ptx,
    refusal_says,
    source,
)
from conformance.cases.nvvm_ir import WEAK_BUMP
from conformance.checks.calls import Code
from conformance.checks.code import ElfType, HasSection, SameAs, Uses
from conformance.checks.symbols import Defines, Holds, LeavesUndefined, Omits, Resolved
from conformance.model.case import Step
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind

case = Area("incremental", linker="nvjitlink")

PARTIAL = ElfType("rel")


def to_ltoir(*inputs: StepInput, incremental: bool | None = True) -> Step:
    return lto(*inputs, incremental=incremental, output=Kind.LTOIR)


case.in_each_form(
    "gives-a-relocatable-cubin",
    HEADER,
    "-r gives ET_REL, which a later link makes executable.",
    lambda join: (
        join(KERNEL, BUMP, incremental=True).expect(PARTIAL, Defines("entry")),
        link(earlier(0)).expect(ElfType("exec"), *WORKS),
    ),
)
case.in_each_form(
    "keeps-undefined-calls",
    HEADER,
    "-r leaves an undefined call for a later link to resolve.",
    lambda join: (
        join(KERNEL, incremental=True).expect(PARTIAL, LeavesUndefined("bump")),
        link(earlier(0), cubin(BUMP)).expect(*WORKS),
    ),
)
case.in_each_form(
    "keeps-uncalled-functions",
    HEADER,
    "-r keeps an exported function that nothing calls yet.",
    lambda join: (
        join(BUMP, incremental=True).expect(PARTIAL, Defines("bump")),
        link(cubin(KERNEL), earlier(0)).expect(*WORKS),
    ),
)
case.in_each_form(
    "keeps-undefined-variables",
    HEADER,
    "-r leaves an undefined variable for a later link to resolve.",
    lambda join: (
        join(READS_OFFSET, incremental=True).expect(LeavesUndefined("offset")),
        link(earlier(0), cubin(OFFSET)).expect(*ADDS_1000),
    ),
)
case.in_each_form(
    "keeps-unread-variables",
    HEADER,
    "-r keeps a variable that nothing reads yet, with its value.",
    lambda join: (
        join(OFFSET, incremental=True).expect(Holds("offset", (1000,))),
        link(cubin(READS_OFFSET), earlier(0)).expect(*ADDS_1000),
    ),
)
case(
    "weak-stays-weak",
    PRACTICE,
    "A weak definition that went through -r can still be replaced.",
    link(cubin(KERNEL), cubin(RIVAL)),
    link(cubin(KERNEL), ptx(WEAK_BUMP), incremental=True),
    link(earlier(1), cubin(RIVAL)).expect(SameAs(0, function="bump"), RIVALS),
)
case.in_each_form(
    "chain-equals-one-shot",
    PRACTICE,
    "Adding one module at a time ends with the code of a one-shot link.",
    lambda join: (
        join(KERNEL, RELAY, LEAF),
        join(KERNEL, incremental=True),
        join(earlier(1), RELAY, incremental=True).expect(
            Defines("entry", "bump"), LeavesUndefined("leaf")
        ),
        join(earlier(2), LEAF).expect(SameAs(0), RELAYS),
    ),
    forms=NATIVE,
)
case(
    "two-partial-links",
    PRACTICE,
    "The outputs of two incremental links can be linked with each other.",
    link(ptx(KERNEL), incremental=True),
    link(ptx(RELAY), ptx(LEAF), incremental=True),
    link(earlier(0), earlier(1)).expect(Defines("entry", "bump", "leaf"), RELAYS),
)
case(
    "relinking-changes-nothing",
    PRACTICE,
    "An incremental link of an incremental link's output has the same code and symbols.",
    link(ptx(KERNEL), ptx(RELAY), incremental=True),
    link(earlier(0), incremental=True).expect(SameAs(0), SameAs(0, "symbols")),
)
case(
    "resolved-output-runs-as-it-is",
    "cuda.core's documentation of `incremental`",
    "An incremental output with nothing left undefined can be loaded and launched.",
    link(ptx(KERNEL), ptx(BUMP), incremental=True).expect(PARTIAL, *WORKS),
)
case(
    "unresolved-at-the-end",
    PRACTICE,
    "A call that is still undefined in the final link fails it.",
    link(ptx(KERNEL), incremental=True),
    link(earlier(0)).rejected(),
)
case(
    "duplicate-across-stages",
    PRACTICE,
    "A second strong definition in a later stage fails the link.",
    link(ptx(KERNEL), ptx(BUMP), incremental=True),
    link(earlier(0), ptx(RIVAL)).rejected(),
)
case(
    "duplicate-within-a-stage",
    PRACTICE,
    "Two strong definitions fail an incremental link too.",
    link(ptx(BUMP), ptx(RIVAL), incremental=True).rejected(),
)
case(
    "constant-memory-across-stages",
    PRACTICE,
    "Constant arrays from two stages share a bank without overlapping.",
    link(
        cubin(
            kernel(
                "near[x & 1] + far(x)",
                "__constant__ int near[2] = {1, 2}; __device__ int far(int);",
            )
        ),
        incremental=True,
    ),
    link(
        earlier(0),
        cubin(
            source(
                "far",
                "__constant__ int away[2] = {30, 40}; __device__ int far(int x) { return away[x & 1]; }",
            )
        ),
    ).expect(
        Holds("near", (1, 2)), Holds("away", (30, 40)), computes(lambda x: 42 if x & 1 else 31)
    ),
)
case(
    "shared-memory-across-stages",
    PRACTICE,
    "A kernel is given the shared memory of a callee from an earlier stage.",
    link(
        cubin(
            source(
                "swap",
                f"__device__ int swap(int x) {{ __shared__ int tile[1000]; {SWAP.format('tile')} }}",
            )
        ),
        incremental=True,
    ),
    link(cubin(CALLS_SWAP), earlier(0)).expect(Uses("shared", ">=", 4000), SWAPS),
)
case(
    "function-table-across-stages",
    PRACTICE,
    "An address in an initialiser is filled in when a later stage defines the function.",
    link(
        cubin(
            kernel(
                "table[0](x)", "__device__ int bump(int); __device__ int (*table[1])(int) = {bump};"
            )
        ),
        incremental=True,
    ),
    link(earlier(0), cubin(BUMP)).expect(Defines("bump"), BUMPS),
)
case(
    "debug-sections-survive",
    PRACTICE,
    "DWARF survives an incremental link.",
    link(cubin(KERNEL, "-G"), debug=True, incremental=True),
    link(earlier(0), cubin(BUMP, "-G"), debug=True).expect(HasSection(".debug_info"), *WORKS),
)
case(
    "takes-containers",
    HEADER,
    "Fatbins and host objects can go into an incremental link.",
    link(fixture("kernel-12.0.fatbin"), fixture("relay-12.0.o"), incremental=True).expect(
        LeavesUndefined("leaf")
    ),
    link(earlier(0), fixture("leaf-12.0.o")).expect(Resolved(), RELAYS),
)
case(
    "lto/inlines-within-a-stage",
    HEADER,
    "Incremental LTO inlines what it has, and leaves the rest undefined.",
    lto(ltoir(KERNEL), ltoir(RELAY), incremental=True).expect(LeavesUndefined("leaf")),
    link(earlier(0), cubin(LEAF)).expect(Omits("bump"), Resolved(), RELAYS),
)
case(
    "lto/extends-a-native-stage",
    HEADER,
    "An incremental cubin can be completed with LTO-IR.",
    link(ptx(KERNEL), incremental=True),
    lto(earlier(0), ltoir(BUMP)).expect(*WORKS),
)
case(
    "lto/with-ptx-output",
    UNSPECIFIED,
    "-r with -ptx is refused, or gives PTX that keeps the kernel.",
    lto(ltoir(KERNEL), ltoir(BUMP), incremental=True, output=Kind.PTX).unspecified(
        Defines("entry"), refusal_says("ptx")
    ),
)

case(
    "ltoir-output/relinks-to-the-same-bytes",
    HEADER,
    "Linking the LTO-IR output gives the cubin of the direct link.",
    lto(ltoir(KERNEL), ltoir(BUMP)),
    to_ltoir(ltoir(KERNEL), ltoir(BUMP), incremental=None),
    lto(earlier(1, Kind.LTOIR)).expect(SameAs(0, "cubin"), BUMPS),
)
case(
    "ltoir-output/can-be-extended",
    HEADER,
    "Partial LTO-IR can be completed later, and the late callee is inlined.",
    to_ltoir(ltoir(KERNEL)),
    lto(earlier(0, Kind.LTOIR), ltoir(BUMP)).expect(*WORKS, Omits("bump")),
)
case(
    "ltoir-output/chain-equals-one-shot",
    HEADER,
    "Adding one LTO-IR module at a time ends with the code of a one-shot link.",
    lto(ltoir(KERNEL), ltoir(RELAY), ltoir(LEAF)),
    to_ltoir(ltoir(LEAF)),
    to_ltoir(earlier(1, Kind.LTOIR), ltoir(RELAY)),
    lto(ltoir(KERNEL), earlier(2, Kind.LTOIR)).expect(SameAs(0), RELAYS),
)
case(
    "ltoir-output/keeps-variables",
    HEADER,
    "LTO-IR output keeps a variable that nothing reads yet.",
    to_ltoir(ltoir(OFFSET)),
    lto(ltoir(READS_OFFSET), earlier(0, Kind.LTOIR)).expect(*ADDS_1000),
)
case(
    "ltoir-output/from-a-fatbin",
    HEADER,
    "LTO-IR inside a fatbin reaches the LTO-IR output.",
    to_ltoir(fixture("bump-lto-12.0.fatbin")),
    lto(ltoir(KERNEL), earlier(0, Kind.LTOIR)).expect(*WORKS, Omits("bump")),
)
case(
    "ltoir-output/needs-lto",
    HEADER,
    "There is no LTO-IR output without -lto.",
    link(ptx(KERNEL), ptx(BUMP), output=Kind.LTOIR).rejected(),
)
for name, native in (("ptx", ptx(BUMP)), ("cubin", cubin(BUMP))):
    case(
        f"ltoir-output/does-not-lose-{name}-input",
        "cuda.core's documentation of `Linker.link`",
        "LTO-IR output holds only LTO-IR, so a link of it takes the native input again, or is refused.",
        to_ltoir(ltoir(KERNEL), native, incremental=None),
        lto(earlier(0, Kind.LTOIR)).rejected(),
        lto(earlier(0, Kind.LTOIR), native).expect(*WORKS),
        backends=("nvjitlink", "cuda-bindings"),
    )
case(
    "ltoir-output/cuda-core-refuses-native-input",
    "cuda.core's documentation of `Linker.link`",
    "cuda.core refuses PTX input for LTO-IR output, which would leave it out.",
    to_ltoir(ltoir(KERNEL), ptx(BUMP), incremental=None).rejected(Code("ValueError")),
    backends=("cuda-core",),
)
