"""Logic, shifts, and instructions that count or rearrange bits."""

from functools import cache, reduce

import numpy as np

from conformance.emulator.ieee import Array
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import NO_SLOT, Instruction, Operand, OperandKind
from conformance.emulator.threads import Threads

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
_PERMUTATIONS = {
    "F4E": (0x3210, 0x4321, 0x5432, 0x6543),
    "B4E": (0x5670, 0x6701, 0x7012, 0x0123),
    "RC8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ECL": (0x3210, 0x3211, 0x3222, 0x3333),
    "ECR": (0x0000, 0x1110, 0x2210, 0x3210),
    "RC16": (0x1010, 0x3232, 0x1010, 0x3232),
}
"""The selectors that each mode of PRMT chooses among, by the low two bits of its own."""


@cache
def _products(table: int) -> tuple[int, ...]:
    """A truth table as an exclusive-or of products. Each product has a bit for each input in it."""
    terms = [table >> row & 1 for row in range(8)]
    for bit in (1, 2, 4):
        terms = [term ^ terms[row ^ bit] * bool(row & bit) for row, term in enumerate(terms)]
    return tuple(row for row, term in enumerate(terms) if term)


def look_up(table: int, a: Array, b: Array, c: Array) -> Array:
    """Each bit of the result is bit `4a + 2b + c` of the table."""
    result = np.zeros(1, a.dtype)
    for product in _products(table):
        factors = [x for bit, x in ((4, a), (2, b), (1, c)) if product & bit]
        result = result ^ reduce(np.bitwise_and, factors) if factors else ~result
    return result


@instruction("LOP3 ULOP3", "LUT PAND")
def logic(t: Threads, op: Instruction) -> None:
    """A predicate result tells whether any bit is set, and is combined with the last operand."""
    *p, d, a, b, c, table, other = op.operands
    result = look_up(table.value, t.u32(a), t.u32(b), t.u32(c))
    t.write(d, result)
    for one in p:
        t.write(
            one, (result != 0) & t.truth(other) if "PAND" in op else (result != 0) | t.truth(other)
        )


@instruction("PLOP3 UPLOP3", "LUT", suffixes="SIGN")
def predicate_logic(t: Threads, op: Instruction) -> None:
    p, q, a, b, c, first_table, second_table = op.operands
    inputs = t.truth(a), t.truth(b), t.truth(c)
    t.write(p, look_up(first_table.value, *inputs))
    if q.slot != NO_SLOT:
        t.write(q, look_up(second_table.value, *inputs))


def _amount(t: Threads, op: Instruction, source: Operand, width: int = 32) -> Array:
    """A number of bits, which W wraps and which is otherwise clamped."""
    given = t.u32(source)
    return (given & width - 1 if "W" in op else np.minimum(given, width)).astype(np.int64)


@instruction("SHF USHF", "L R W HI S32 U32 S64 U64")
def funnel_shift(t: Threads, op: Instruction) -> None:
    """Shift the 64 bits `high:low`, and keep one word."""
    d, low, n, high = op.operands
    of = op.choice(("S32", "U32", "S64", "U64"))
    pair, amount = t.u32(high).astype(np.int64) << 32 | t.u32(low), _amount(t, op, n, int(of[1:]))
    if of[0] == "U":
        pair, amount = pair.view(np.uint64), amount.view(np.uint64)
    shifted = pair << amount if "L" in op else pair >> amount
    t.write(d, shifted >> 32 if "HI" in op else shifted)


@instruction("PRMT UPRMT", " ".join(_PERMUTATIONS))
def permute(t: Threads, op: Instruction) -> None:
    """Each nibble of the selector picks a byte of `b:a`, or with its top bit that byte's sign."""
    d, a, selector, b = op.operands
    pair, nibbles = t.u32(b).astype(np.int64) << 32 | t.u32(a), t.u32(selector).astype(np.int64)
    if mode := op.choice(_PERMUTATIONS):
        nibbles = np.array(_PERMUTATIONS[mode])[nibbles & 3]
    nibble = nibbles[:, None] >> np.arange(0, 16, 4)
    picked = (pair[:, None] >> 8 * (nibble & 7)).astype(np.int8)
    t.write(d, np.where(nibble & 8, picked >> 7, picked).view(np.uint32)[:, 0])


@instruction("BMSK UBMSK", "W")
def bit_mask(t: Threads, op: Instruction) -> None:
    d, start, length = op.operands
    t.write(d, (1 << _amount(t, op, length)) - 1 << _amount(t, op, start))


@instruction("SGXT USGXT", "W U32")
def extend(t: Threads, op: Instruction) -> None:
    d, a, length = op.operands
    top = 1 << _amount(t, op, length)
    low = t.u32(a) & top - 1
    t.write(d, low if "U32" in op else (low ^ top >> 1) - (top >> 1))


@instruction("POPC UPOPC")
def count_ones(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    t.write(d, np.bitwise_count(t.u32(a)))


@instruction("BREV UBREV")
def reverse(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    t.write(d, _REVERSED_BYTES[t.u32(a).byteswap().view(np.uint8)].view(np.uint32))


@instruction("FLO UFLO", "U32 SH")
def find_leading_one(t: Threads, op: Instruction) -> None:
    """In a signed number, the first bit unlike the sign. SH counts from the top. None gives -1."""
    d, a = (
        one for one in op.operands if one.kind is not OperandKind.PREDICATE or one.slot != NO_SLOT
    )
    value = t.u32(a) if "U32" in op else t.s32(a) ^ t.s32(a) >> 31
    position = np.frexp(value.astype(np.float64))[1] - 1
    t.write(d, np.where(position < 0, -1, 31 - position) if "SH" in op else position)
