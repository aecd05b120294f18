"""Integer arithmetic. An opcode that starts with U does the same on a warp's uniform registers."""

from collections.abc import Sequence

import numpy as np

from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.isa.predicates import INTEGER_COMPARISON, ORDERS, set_both
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import NO_SLOT, Instruction, Operand, OperandKind
from conformance.emulator.threads import LOW_WORD, Threads

TYPES = ("S32", "U32", "S64", "U64")
_NOTHING = np.zeros(1, np.int64)


def addend(bits: Array, sign: str, word: int = 0) -> Array:
    """One word of a term, with room for carries. The adder makes -x as ~x + 1, which can carry."""
    return bits if not sign else LOW_WORD + (sign == "-" and word == 0) - bits.astype(np.int64)


def addends(t: Threads, sources: Sequence[Operand], word: int = 0) -> Array:
    """The sum of one word of each source. A predicate among them is a carry into the lowest."""
    total: Array = _NOTHING
    for source in sources:
        if source.kind is OperandKind.PREDICATE:
            total = total + t.truth(source) if word == 0 and source.text != "!PT" else total
        elif source.text != "RZ":
            total = total + addend(t.bits(source, word), source.sign, word)
    return total


def write_sum(t: Threads, op: Instruction, *words: Array) -> None:
    """Write a sum of one word or two. Its carry of 0, 1 or 2 sets that many predicate results."""
    d, carries, _ = op.split
    total = words[0]
    t.write(d, total)
    for high in words[1:]:
        total = high + (total >> 32)
        t.write(d, total, 1)
    for count, p in enumerate(carries):
        t.write(p, total >> 32 > count)


@instruction("IADD3 UIADD3 IADD", "X 64")
def add(t: Threads, op: Instruction) -> None:
    sources = op.split[2]
    write_sum(t, op, *(addends(t, sources, word) for word in range(2 if "64" in op else 1)))


@instruction("IMAD UIMAD", "U32 WIDE HI X MOV SHL IADD")
def multiply_add(t: Threads, op: Instruction) -> None:
    """MOV, SHL and IADD only name what special operands make of it."""
    d, carries, (a, b, *rest) = op.split
    if "MOV" in op and a.text == "RZ" and len(rest) == 1:
        return t.write(d, t.u32(rest[0]))
    if "WIDE" not in op and "HI" not in op:
        product = t.u32(a) * t.u32(b)
        if carries or "X" in op:
            return write_sum(t, op, product + addends(t, rest))
        (c,) = rest
        return t.write(d, product + t.u32(c))
    of = op.choice(TYPES, "S32")
    product = t.integer(a, of).astype(np.int64) * t.integer(b, of)
    low = (product & LOW_WORD) + addends(t, rest)
    high = (product >> 32 & LOW_WORD) + addends(t, rest, 1)
    if "WIDE" in op:
        return write_sum(t, op, low, high)
    return write_sum(t, op, high + (low >> 32))


@instruction("LEA ULEA", "HI X SX32")
def shift_add(t: Threads, op: Instruction) -> None:
    """(a << n) + b. HI takes the high word of the shift, and gets that of `a` as a third source."""
    a, b, *rest = op.split[2]
    carry = [rest.pop()] if "X" in op else []
    if "SX32" in op:
        (n,) = rest
        shifted = t.s32(a.bare).astype(np.int64) << n.value >> 32
    elif "HI" in op:
        high, n = rest
        shifted = (t.u32(high).astype(np.int64) << 32 | t.bits(a)) << n.value >> 32
    else:
        (n,) = rest
        shifted = t.bits(a) << n.value
    write_sum(t, op, addend(shifted & LOW_WORD, a.sign) + addends(t, [b, *carry]))


@instruction("IABS UIABS")
def absolute(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    t.write(d, np.abs(t.s32(a)))


@instruction("VABSDIFF", "U32")
def absolute_difference(t: Threads, op: Instruction) -> None:
    d, a, b, c = op.operands
    of = op.choice(TYPES, "S32")
    t.write(d, np.abs(t.integer(a, of).astype(np.int64) - t.integer(b, of)) + t.u32(c))


@instruction("IMNMX UIMNMX", " ".join(TYPES))
def minimum_or_maximum(t: Threads, op: Instruction) -> None:
    """The last predicate chooses the minimum."""
    operands = op.operands
    if len(operands) == 7:  # from sm_100, with predicate results that no code was seen to use
        if any(one.slot != NO_SLOT for one in (*operands[:2], operands[6])):
            raise Unmodelled(f"the predicates of {op.text}")
        operands = operands[2:6]
    d, a, b, least = operands
    of = op.choice(TYPES, "S32")
    x, y = t.integer(a, of), t.integer(b, of)
    t.write_bits(d, np.where(t.truth(least), np.minimum(x, y), np.maximum(x, y)), int(of[1:]))


@instruction("ISETP UISETP", f"{INTEGER_COMPARISON} {' '.join(TYPES)} EX")
def compare(t: Threads, op: Instruction) -> None:
    """EX compares high words: where they are equal, the result for the low words decides."""
    _, _, a, b, other, *low = op.operands
    of = op.choice(TYPES, "S32")
    x, y = t.integer(a, of), t.integer(b, of)
    holds = ORDERS[op.choice(ORDERS)](x, y)
    if "EX" in op:
        holds = np.where(x == y, t.truth(low[0]) if low else True, holds)  # PT is not printed
    set_both(t, op, holds, other)
