"""Arithmetic on pairs of float16, or under BF16_V2 of bfloat16. MMA only names the unit used."""

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.ieee import BF16, F16, F32, Array, Format
from conformance.emulator.isa import floats
from conformance.emulator.isa.predicates import FLOAT_COMPARISON, combined, float_test
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import Instruction, Operand, OperandKind
from conformance.emulator.threads import Threads

_HALVES = "H0_H0 H1_H1 H0_H1 H1_H0"
_ARITHMETIC = "BF16_V2 MMA FTZ SAT RELU"


def _format(op: Instruction) -> Format:
    return BF16 if "BF16_V2" in op else F16


def _source(t: Threads, op: Instruction, operand: Operand, half: int) -> Array:
    if operand.suffix == "F32":  # one float32, cut short, serves as both halves
        return ieee.decode(ieee.encode(t.float(operand, F32), F16, "RZ"), F16)
    return floats.source(t, op, operand, _format(op), half)


def _write(t: Threads, op: Instruction, low: Array, high: Array) -> None:
    """F32 asks for the low result alone, as a float32."""
    d, of = op.operands[0], _format(op)
    if "F32" in op:
        t.write(d, floats.result(t, op, low, F32))
    else:
        t.write(d, floats.result(t, op, low, of) | floats.result(t, op, high, of) << 16)


def _pairs(t: Threads, op: Instruction, operands: tuple[Operand, ...]) -> list[list[Array]]:
    """The sources of the low result, and those of the high one."""
    return [[_source(t, op, one, half) for one in operands] for half in (0, 1)]


@instruction("HADD2", f"{_ARITHMETIC} F32", f"{_HALVES} F32")
def add(t: Threads, op: Instruction) -> None:
    _write(t, op, *(a + b for a, b in _pairs(t, op, op.operands[1:])))


@instruction("HMUL2", _ARITHMETIC, _HALVES)
def multiply(t: Threads, op: Instruction) -> None:
    _write(t, op, *(a * b for a, b in _pairs(t, op, op.operands[1:])))


@instruction("HFMA2", _ARITHMETIC, _HALVES)
def multiply_add(t: Threads, op: Instruction) -> None:
    d, a, b, c = op.operands
    if (a.text, b.text, c.kind) == ("-RZ", "RZ", OperandKind.IMMEDIATE) and set(op.modifiers) <= {
        "MMA"
    }:
        return t.write(d, c.word)  # how the assembler moves a constant on an idle unit
    pairs = _pairs(t, op, (a, b, c))
    return _write(t, op, *(floats.fused_or_not(t, op, a, b, c, _format(op)) for a, b, c in pairs))


@instruction("HMNMX2", "BF16_V2 FTZ NAN XORSIGN", _HALVES)
def minimum_or_maximum(t: Threads, op: Instruction) -> None:
    _, a, b, least = op.operands
    results = [floats.extreme(op, x, y, t.truth(least)) for x, y in _pairs(t, op, (a, b))]
    if "XORSIGN" in op:
        results = [
            floats.with_xor_sign(t, results[half], a, b, _format(op), half) for half in (0, 1)
        ]
    _write(t, op, *results)


def _tests(t: Threads, op: Instruction) -> list[Array]:
    a, b, other = op.operands[-3:]
    return [combined(t, op, float_test(op, x, y), other) for x, y in _pairs(t, op, (a, b))]


@instruction("HSETP2", f"{FLOAT_COMPARISON} BF16_V2 FTZ", _HALVES)
def compare(t: Threads, op: Instruction) -> None:
    for p, holds in zip(op.operands[:-3], _tests(t, op), strict=True):
        t.write(p, holds)


@instruction("HSET2", f"{FLOAT_COMPARISON} BF16_V2 FTZ BF", _HALVES)
def compare_to_numbers(t: Threads, op: Instruction) -> None:
    """True is 1.0 under BF, and otherwise all ones."""
    (d,), (low, high) = op.operands[:-3], _tests(t, op)
    true = int(ieee.encode(np.ones(1), _format(op))[0]) if "BF" in op else 0xFFFF
    t.write(d, low * true | high * true << 16)
