"""Arithmetic on float32 (F) and float64 (D)."""

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.ieee import F32, F64, Array, Format
from conformance.emulator.isa.predicates import FLOAT_COMPARISON, combined, float_test, set_both
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import Instruction, Operand
from conformance.emulator.threads import Threads

_MODES = ("RN", "RZ", "RM", "RP")
_SCALES = {"M2": 2, "M4": 4, "M8": 8, "D2": 1 / 2, "D4": 1 / 4, "D8": 1 / 8}
_ARITHMETIC = "RZ RM RP FTZ SAT"
QUIET = 1 << 51
"""The bit that tells a quiet float64 NaN from a signalling one."""


def _format(op: Instruction) -> Format:
    return F64 if op.opcode[0] == "D" else F32


def rounding(t: Threads, op: Instruction) -> str:
    mode, jitter = op.choice(_MODES, "RN"), t.state.style.jitter
    if mode == "RN" and jitter:
        return "RP" if hash((abs(jitter), t.state.pc)) >> 20 & 1 == (jitter > 0) else "RM"
    return mode


def source(t: Threads, op: Instruction, operand: Operand, of: Format, half: int = 0) -> Array:
    value = t.float(operand, of, half)
    return ieee.flushed(value, of) if "FTZ" in op else value


def result(t: Threads, op: Instruction, value: Array, of: Format) -> Array:
    """The bits of an exact result, after the rounding, clamping and flushing that `op` asks for."""
    mode = rounding(t, op)
    t.state.observer.computed(t, value)
    if "FTZ" in op and np.count_nonzero(value[np.abs(value) < of.least_normal]):
        is_tiny = np.abs(ieee.rounded(value, of, mode, subnormals=False)) < of.least_normal
        value = np.where(is_tiny, value * 0, value)
    if "SAT" in op:
        value = ieee.saturated(value)
    if "RELU" in op:
        value = np.where(value <= 0, 0.0, value)
    return ieee.encode(value, of, mode)


def _write(t: Threads, op: Instruction, value: Array, *sources: Array) -> None:
    """A float64 result that is a NaN takes the payload of the last source that is one."""
    d, of = op.operands[0], _format(op)
    bits = result(t, op, value, of)
    if of is F64 and (is_nan := np.isnan(value)).any():
        bits = np.where(is_nan, np.uint64(F64.nan), bits)
        for one in sources:
            bits = np.where(np.isnan(one), one.view(np.uint64) | QUIET, bits)
    t.write_bits(d, bits, of.width)


def _sources(t: Threads, op: Instruction) -> list[Array]:
    return [source(t, op, one, _format(op)) for one in op.operands[1:]]


def _unsigned(t: Threads, op: Instruction, *places: int) -> list[Array]:
    """Sources without their signs, which a NaN passes through unchanged."""
    return [t.float(op.operands[at].bare, F64) for at in places] if op.opcode[0] == "D" else []


@instruction("FADD UFADD DADD", _ARITHMETIC)
def add(t: Threads, op: Instruction) -> None:
    a, b = _sources(t, op)
    mode = rounding(t, op)
    # Rounding to nearest twice does no harm to a sum when the first format is so much wider.
    total = a + b if mode == "RN" else ieee.add(a, b, _format(op), mode)
    _write(t, op, total, *_unsigned(t, op, 1, 2))


@instruction("FMUL UFMUL DMUL", f"{_ARITHMETIC} {' '.join(_SCALES)}")
def multiply(t: Threads, op: Instruction) -> None:
    a, b = _sources(t, op)
    if scale := op.choice(_SCALES):
        a = a * _SCALES[scale]
    _write(t, op, ieee.multiply(a, b, _format(op), rounding(t, op)), *_unsigned(t, op, 1, 2))


@instruction("FFMA UFFMA DFMA", _ARITHMETIC)
def multiply_add(t: Threads, op: Instruction) -> None:
    a, b, c = _sources(t, op)
    _write(t, op, fused_or_not(t, op, a, b, c, _format(op)), *_unsigned(t, op, 1, 3, 2))


def fused_or_not(t: Threads, op: Instruction, a: Array, b: Array, c: Array, of: Format) -> Array:
    mode = rounding(t, op)
    if t.state.style.fused or mode != "RN":
        return ieee.fma(a, b, c, of, mode)
    product = ieee.decode(ieee.encode(a * b, of), of)
    return (ieee.flushed(product, of) if "FTZ" in op else product) + c


def extreme(op: Instruction, a: Array, b: Array, wants_least: Array) -> Array:
    """-0 is less than 0. A NaN loses to a number, unless the instruction says NAN."""
    a_is_less = (a < b) | (a == b) & np.signbit(a)
    chosen = np.where((a_is_less == wants_least) & ~np.isnan(a) | np.isnan(b), a, b)
    return np.where(np.isnan(a) | np.isnan(b), np.nan, chosen) if "NAN" in op else chosen


def with_xor_sign(
    t: Threads, value: Array, a: Operand, b: Operand, of: Format, half: int = 0
) -> Array:
    x, y = (np.signbit(t.float(one.bare, of, half)) ^ bool(one.sign) for one in (a, b))
    return np.copysign(value, np.where(x ^ y, -1.0, 1.0))


@instruction("FMNMX UFMNMX FMNMX3", "FTZ NAN XORSIGN")
def minimum_or_maximum(t: Threads, op: Instruction) -> None:
    d, a, *others, least = op.operands
    value = source(t, op, a, F32)
    for other in others:
        value = extreme(op, value, source(t, op, other, F32), t.truth(least))
    if "XORSIGN" in op:
        value = with_xor_sign(t, value, a, others[0], F32)
    t.write(d, ieee.encode(value, F32))


@instruction("FSETP UFSETP DSETP", f"{FLOAT_COMPARISON} FTZ MIN MAX")
def compare(t: Threads, op: Instruction) -> None:
    """MIN and MAX tell whether `a` is the one to select, and whether both are NaNs."""
    p, q, a, b, other = op.operands
    x, y = source(t, op, a, _format(op)), source(t, op, b, _format(op))
    if "MIN" not in op and "MAX" not in op:
        return set_both(t, op, float_test(op, x, y), other)
    chosen = extreme(op, x, y, np.array(["MIN" in op]))
    selects_a = ~np.isnan(x) & (chosen.view(np.uint64) == x.view(np.uint64))
    results = [combined(t, op, one, other) for one in (selects_a, np.isnan(x) & np.isnan(y))]
    t.write(p, results[0])
    return t.write(q, results[1])


@instruction("FSET UFSET", f"{FLOAT_COMPARISON} FTZ BF")
def compare_to_number(t: Threads, op: Instruction) -> None:
    """True is 1.0 under BF, and otherwise all ones."""
    d, a, b, other = op.operands
    holds = combined(t, op, float_test(op, source(t, op, a, F32), source(t, op, b, F32)), other)
    t.write(d, holds * (0x3F800000 if "BF" in op else -1))


@instruction("FSEL UFSEL")
def select(t: Threads, op: Instruction) -> None:
    """It moves bits, so it is also used for the halves of a float64."""
    d, a, b, p = op.operands
    x, y = (
        t.bits(one) & (F32.sign - 1 if one.absolute else 2 * F32.sign - 1)
        ^ F32.sign * bool(one.sign)
        for one in (a, b)
    )
    t.write(d, np.where(t.truth(p), x, y))


@instruction("FCHK")
def check_division(t: Threads, op: Instruction) -> None:
    """Whether a / b needs the slow way, which is right for all numbers.

    The hardware's bounds are not documented. Within these, the fast way is right too.
    """
    p, a, b = op.operands
    x, y = np.abs(t.float(a, F32)), np.abs(t.float(b, F32))
    t.write(p, ~((np.minimum(x, y) > 2.0**-50) & (np.maximum(x, y) < 2.0**50)))
