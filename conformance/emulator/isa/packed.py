"""Integer instructions that can treat a register as two halves or four bytes."""

import numpy as np

from conformance.emulator.ieee import Array
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import Instruction, Operand
from conformance.emulator.threads import Threads

_ELEMENTS: dict[str, type[np.integer]] = {
    "S32": np.int32, "S16": np.int16, "S16x2": np.int16, "S8": np.int8, "S8x4": np.int8,
    "U32": np.uint32, "U16": np.uint16, "U16x2": np.uint16, "U8": np.uint8, "U8x4": np.uint8,
    "16x2": np.int16,
}  # fmt: skip
_SHAPES = "S32 U32 S16x2 U16x2 S8x4 U8x4"


def _elements(t: Threads, source: Operand, of: str) -> Array:
    """A row for each thread, lowest element first, with room for overflow."""
    bits = t.u32(source.bare if source.sign == "-" else source)
    row = np.ascontiguousarray(bits).view(_ELEMENTS[of]).reshape(len(bits), -1).astype(np.int64)
    return -row if source.sign == "-" else row


def _wrapped(elements: Array, of: str) -> Array:
    return elements.astype(_ELEMENTS[of])


def _joined(elements: Array, of: str) -> Array:
    return np.ascontiguousarray(_wrapped(elements, of)).view(np.uint32)[:, 0]


def _shape(op: Instruction) -> str:
    return op.choice(_ELEMENTS, "S32")


@instruction("VIADD UVIADD", f"{_SHAPES} 16x2 ISAT")
def add(t: Threads, op: Instruction) -> None:
    d, a, b = op.operands
    if not op.modifiers:
        return t.write(d, t.u32(a) + t.u32(b))
    of = _shape(op)
    total, limits = _elements(t, a, of) + _elements(t, b, of), np.iinfo(_ELEMENTS[of])
    return t.write(d, _joined(total.clip(limits.min, limits.max) if "ISAT" in op else total, of))


@instruction("VIMNMX UVIMNMX VIMNMX3 VIADDMNMX", f"{_SHAPES} RELU")
def minimum_or_maximum(t: Threads, op: Instruction) -> None:
    """The predicate source chooses the minimum. RELU then raises a negative result to 0.

    A predicate result tells whether an element of the result is that of the first source.
    """
    d, reports, (*sources, least) = op.split
    of = _shape(op)
    values = [_elements(t, source, of) for source in sources]
    if op.opcode == "VIADDMNMX":
        values[:2] = [values[0] + values[1]]
    first, *others = (_wrapped(value, of) for value in values)
    result, wants_least = first, t.truth(least)[:, None]
    for other in others:
        result = np.where(wants_least, np.minimum(result, other), np.maximum(result, other))
    result = np.maximum(result, 0) if "RELU" in op else result
    t.write(d, _joined(result, of))
    for at, p in enumerate(reports):
        t.write(p, (result == first)[:, at % result.shape[1]])


@instruction("VABSDIFF4", "U8 ACC")
def absolute_differences(t: Threads, op: Instruction) -> None:
    d, a, b, c = op.operands
    of = op.choice(("U8",), "S8")
    differences = np.abs(_elements(t, a, of) - _elements(t, b, of))
    t.write(d, differences.sum(axis=1) + t.u32(c) if "ACC" in op else _joined(differences, of))


@instruction("IDP", "2A 4A LO HI S8 U8 S16 U16")
def dot_product(t: Threads, op: Instruction) -> None:
    """2A multiplies two halves by the low or the high two bytes."""
    d, a, b, c = op.operands
    x, y = _elements(t, a, op.modifiers[-2]), _elements(t, b, op.modifiers[-1])
    y = y[:, 2:] if "HI" in op else y[:, : x.shape[1]]
    t.write(d, (x * y).sum(axis=1) + t.u32(c))
