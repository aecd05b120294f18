"""Conversions. Where two types are named, the destination's comes first."""

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.ieee import F32, F64, FORMATS, Array, Format
from conformance.emulator.isa import floats
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import Instruction
from conformance.emulator.threads import Threads

_INTEGERS = {
    f"{sign}{n}": np.dtype(f"{kind}{n // 8}")
    for sign, kind in ("Si", "Uu")
    for n in (8, 16, 32, 64)
}
_TO_WHOLE = {"TRUNC": "RZ", "FLOOR": "RM", "CEIL": "RP", "": "RN"}
_FLOAT_TYPES, _INTEGER_TYPES = " ".join(FORMATS), " ".join(_INTEGERS)
_PARTS = {"": 0, "B0": 0, "B1": 8, "B2": 16, "B3": 24, "H0": 0, "H1": 16}
"""The bit at which each part of a register starts."""


def _float_type(op: Instruction) -> Format:
    return FORMATS[op.choice(FORMATS, "F32")]


def _integer_type(op: Instruction) -> np.dtype[np.integer]:
    return _INTEGERS[op.choice(_INTEGERS, "S32")]


def _whole(op: Instruction, value: Array) -> Array:
    return ieee.TO_INTEGER[_TO_WHOLE[op.choice(_TO_WHOLE)]](value)


def _clamped(value: Array, to: np.dtype[np.integer]) -> Array:
    limits = np.iinfo(to)
    inside = np.clip(np.nan_to_num(value), limits.min, np.nextafter(float(limits.max + 1), 0))
    return np.where(value >= float(limits.max), to.type(limits.max), inside.astype(to))


def _quiet(bits: Array, value: Array) -> Array:
    return np.where(np.isnan(value), bits | floats.QUIET, bits)


@instruction("I2F UI2F I2FP UI2FP", f"{_FLOAT_TYPES} {_INTEGER_TYPES} RZ RM RP", " ".join(_PARTS))
def integer_to_float(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    to, of, mode = _float_type(op), _integer_type(op), floats.rounding(t, op)
    if of.itemsize == 8:
        value = ieee.from_integers((t.u64(a) if a.sign else t.long(a)).view(of), to, mode)
    else:
        value = (t.u32(a) >> _PARTS[a.suffix]).astype(of).astype(np.float64)
    t.write_bits(d, ieee.encode(value, to, mode), to.width)


@instruction("F2I UF2I", f"{_FLOAT_TYPES} {_INTEGER_TYPES} TRUNC FLOOR CEIL FTZ NTZ", "H0 H1")
def float_to_integer(t: Threads, op: Instruction) -> None:
    """It saturates. A NaN gives 0 under NTZ, and otherwise only the top bit."""
    d, a = op.operands
    to, value = _integer_type(op), floats.source(t, op, a, _float_type(op))
    result = _clamped(_whole(op, value), to)
    if "NTZ" not in op:
        result = np.where(np.isnan(value), to.type(1) << 8 * to.itemsize - 1, result)
    t.write_bits(d, result, 8 * to.itemsize)


@instruction("FRND UFRND", f"{_FLOAT_TYPES} TRUNC FLOOR CEIL FTZ", "H0 H1")
def round_to_whole(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    of = _float_type(op)
    value = floats.source(t, op, a, of)
    bits = ieee.encode(_whole(op, value), of)
    t.write_bits(d, _quiet(bits, value) if of is F64 else bits, of.width)


@instruction("F2F UF2F", f"{_FLOAT_TYPES} RZ RM RP FTZ", "H0 H1")
def float_to_float(t: Threads, op: Instruction) -> None:
    """To or from float64, a NaN keeps its sign and as much of its payload as fits."""
    d, a = op.operands
    to, of = (FORMATS[name] for name in op.modifiers if name in FORMATS)
    value = floats.source(t, op, a, of)
    bits = (
        floats.result(t, op, value, to)
        if to is F32
        else ieee.encode(value, to, floats.rounding(t, op))
    )
    if to is F64:
        bits = _quiet(bits, value)
    elif of is F64:
        wide = value.view(np.uint64) | floats.QUIET
        payload = wide >> F64.fraction_bits - to.fraction_bits & to.sign - 1
        exponent = to.sign - (1 << to.fraction_bits)
        bits = np.where(np.isnan(value), wide >> 63 << to.width - 1 | exponent | payload, bits)
    t.write_bits(d, bits, to.width)


@instruction("F2FP UF2FP", "F16 BF16 F32 PACK_AB RZ RELU SATFINITE")
def floats_to_pair(t: Threads, op: Instruction) -> None:
    d, high, low = op.operands
    to = FORMATS["BF16" if "BF16" in op else "F16"]
    values = [t.float(one, F32) for one in (high, low)]
    if "SATFINITE" in op:
        values = [np.clip(value, -to.largest, to.largest) for value in values]
    t.write(d, floats.result(t, op, values[0], to) << 16 | floats.result(t, op, values[1], to))


@instruction("I2I UI2I", f"{_INTEGER_TYPES} SAT")
def narrow(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    t.write(d, _low_bits(_clamped(t.s32(a), _integer_type(op))))


@instruction("I2IP UI2IP F2IP UF2IP", "S8 U8 S16 U16 S32 F32 SAT NTZ TRUNC", "H0 H1")
def narrow_to_pair(t: Threads, op: Instruction) -> None:
    """Two saturated elements are shifted into `c` from below."""
    d, high, low, c = op.operands
    to = _integer_type(op)
    x, y = (_whole(op, t.float(one, F32)) if "F32" in op else t.s32(one) for one in (high, low))
    width = 8 * to.itemsize
    pair = _low_bits(_clamped(x, to)) << width | _low_bits(_clamped(y, to))
    t.write(d, (t.u32(c) >> _PARTS[c.suffix]).astype(np.int64) << 2 * width | pair)


def _low_bits(value: Array) -> Array:
    return value.astype(np.int64) & (1 << 8 * value.itemsize) - 1
