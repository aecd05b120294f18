"""A comparison's kernels in words, for the terminal and for summary.md."""

import shlex
from collections.abc import Iterator

from conformance.binaries.names import demangle
from conformance.compare.comparison import Comparison
from conformance.compare.kernels import Kernel
from conformance.compare.pairing import Pair
from conformance.model.result import NEW, OLD
from conformance.model.screening import Values
from conformance.model.text import counted

ON_OVERFLOW = "Differs only where arithmetic overflows, which C++ leaves undefined if it is signed"
_WRONG = {
    OLD: "The old side is wrong",
    NEW: "The new side is wrong",
    "": "Either side may be wrong",
}


def counts_line(comparison: Comparison) -> str | None:
    counts = comparison.kernel_counts
    parts = ", ".join(f"{counts[values]:,} {values}" for values in Values if counts[values])
    return f"Your {counted(counts.total(), 'kernel')}: {parts}." if counts else None


def differing(comparison: Comparison) -> list[tuple[Pair, Kernel]]:
    """Those with a witness, and cures last."""
    found = [(pair, one) for pair, one in comparison.kernels if one.found.answer.witness]
    return sorted(found, key=lambda item: item[1].found.wrong == OLD)


def about_witness(pair: Pair, kernel: Kernel) -> Iterator[str]:
    found = kernel.found
    assert found.answer.witness
    yield f"{demangle(found.kernel)} in {pair.row}: {found.answer.witness.difference}"
    yield blame(kernel)
    if kernel.witness_folder:
        yield f"To confirm it on a GPU: conformance execute {shlex.quote(kernel.witness_folder)}"


def blame(kernel: Kernel) -> str:
    opinions = kernel.found.told("the old side", "the new side") or kernel.found.answer.reason
    return ": ".join(filter(None, [_WRONG[kernel.found.wrong], opinions])) + "."
