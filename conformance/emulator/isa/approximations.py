"""MUFU, whose last bits are not documented.

The emulator gives the exact result, correctly rounded. A trial's `nudge` moves it by as much as the
hardware may err, which shows how far those bits reach into a kernel's outputs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.ieee import F32, F64, FORMATS, Array
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import Instruction
from conformance.emulator.threads import Threads, with_float_signs


class _Function(NamedTuple):
    exact: Callable[[Array], Array]
    relative_error: float
    absolute_error: float = 0.0


def _turns(x: Array) -> Array:
    return (x - np.rint(x)) * (2 * np.pi)


_FUNCTIONS = {
    "RCP": _Function(np.reciprocal, 2**-24),
    "RSQ": _Function(lambda x: 1 / np.sqrt(x), 2**-23),
    "SQRT": _Function(np.sqrt, 2**-23),
    "EX2": _Function(np.exp2, 2**-22),
    "LG2": _Function(np.log2, 2**-22, 2**-22),
    "SIN": _Function(lambda x: np.copysign(1, x) * np.sin(_turns(np.abs(x))), 0, 2**-20.5),
    "COS": _Function(lambda x: np.cos(_turns(x)), 0, 2**-20.5),
    "TANH": _Function(np.tanh, 2**-11),
    "RCP64H": _Function(np.reciprocal, 2**-20),
    "RSQ64H": _Function(lambda x: 1 / np.sqrt(x), 2**-20),
}
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


@instruction("MUFU", f"{' '.join(_FUNCTIONS)} F16 BF16", "H0 H1")
def approximate(t: Threads, op: Instruction) -> None:
    """The 64H functions take and give the high word of a float64."""
    d, a = op.operands
    name = op.choice(_FUNCTIONS)
    function, of = _FUNCTIONS[name], FORMATS[op.choice(("F16", "BF16"), "F32")]
    if name.endswith("64H"):
        of, x = F64, with_float_signs(ieee.decode(t.bits(a).astype(np.uint64) << 32, F64), a)
    else:
        x = t.float(a, of)
    flushes = name != "TANH" and "F16" not in op
    value = function.exact(ieee.flushed(x, of) if flushes else x)

    t.state.approximate[t.trial] = True
    if (nudges := t.state.nudges[t.trial]).any():
        relative = max(function.relative_error, 2.0 ** -(of.fraction_bits + 1))
        error = np.maximum(np.abs(value) * relative, function.absolute_error)
        value = np.where(np.isfinite(value), value + error * _direction(nudges, x), value)
    value = ieee.flushed(value, of) if flushes else value
    if of is F64:
        high = ieee.encode(value, F64) + (1 << 31) >> 32
        t.write(d, np.where(np.isnan(value), F32.nan, high))
    else:
        t.write(d, ieee.encode(value, of))


def _direction(nudges: Array, x: Array) -> Array:
    """-1, 0 or 1. As on hardware, the same input always errs in the same way."""
    mixed = ((x.view(np.uint64) >> 29) + nudges.astype(np.uint64) * _SCRAMBLER) * _SCRAMBLER
    return np.where(np.abs(nudges) <= 1, nudges, np.where(mixed >> 63, 1, -1))
