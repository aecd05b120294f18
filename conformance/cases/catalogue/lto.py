"""Link-time optimisation."""

from conformance.cases.basics import BUMP, KERNEL, WORKS
from conformance.cases.dsl import GUIDE, Area, cubin, fatbin, fixture, link, lto, ltoir, ptx
from conformance.checks import Omits, PtxLacks

case = Area("lto")

case(
    "inlines-across-modules",
    GUIDE,
    "A small function from another module is inlined into its caller.",
    lto(ltoir(KERNEL), ltoir(BUMP)).expect(*WORKS, Omits("bump"), PtxLacks(r"\bcall\b")),
)
case("a", GUIDE, "x", link(ptx(KERNEL), cubin(BUMP)).expect(*WORKS))
case("b", GUIDE, "x", link(ptx(KERNEL), fatbin(cubin(BUMP))).expect(*WORKS))
case("c", GUIDE, "x", link(ptx(KERNEL), fixture("bump-12.0.a")).expect(*WORKS))
