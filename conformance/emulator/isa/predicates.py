"""The parts that all comparisons share."""

import operator
from collections.abc import Callable

import numpy as np

from conformance.emulator.ieee import Array
from conformance.emulator.syntax import NO_SLOT, Instruction, Operand
from conformance.emulator.threads import Threads

Binary = Callable[[Array, Array], Array]

ORDERS: dict[str, Binary] = {
    "EQ": operator.eq, "NE": operator.ne, "LT": operator.lt,
    "LE": operator.le, "GT": operator.gt, "GE": operator.ge,
}  # fmt: skip
LOGIC: dict[str, Binary] = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
FLOAT_TESTS = (*ORDERS, *(f"{name}U" for name in ORDERS), "NUM", "NAN")
INTEGER_COMPARISON = " ".join((*ORDERS, *LOGIC))
FLOAT_COMPARISON = " ".join((*FLOAT_TESTS, *LOGIC))


def float_test(op: Instruction, a: Array, b: Array) -> Array:
    """A test that ends in U also holds where either number is a NaN."""
    name = op.choice(FLOAT_TESTS)
    if name in ("EQ", "LT", "LE", "GT", "GE", "NEU"):  # as IEEE 754 has them
        return ORDERS[name[:2]](a, b)
    unordered = np.isnan(a) | np.isnan(b)
    if name in ("NUM", "NAN"):
        return unordered if name == "NAN" else ~unordered
    holds = ORDERS[name[:2]](a, b)
    return holds | unordered if name.endswith("U") else holds & ~unordered


def combined(t: Threads, op: Instruction, holds: Array, other: Operand) -> Array:
    if other.text == "PT" and "AND" in op:
        return holds
    return LOGIC[op.choice(LOGIC)](holds, t.truth(other))


def set_both(t: Threads, op: Instruction, holds: Array, other: Operand) -> None:
    """The first result gets the test and the second its opposite, each combined with `other`."""
    p, q = op.operands[:2]
    second = combined(t, op, ~holds, other) if q.slot != NO_SLOT else holds
    t.write(p, combined(t, op, holds, other))
    t.write(q, second)
