"""Atomic instructions. Threads that meet at one address take turns, the lowest first."""

from collections.abc import Callable

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.ieee import BF16, F16, F32, F64, Array, Format
from conformance.emulator.isa import floats
from conformance.emulator.isa.table import instruction
from conformance.emulator.isa.transfers import HINTS, address
from conformance.emulator.state import is_in
from conformance.emulator.syntax import Instruction, OperandKind, operand
from conformance.emulator.threads import Threads
from conformance.emulator.trial import Space, Use

Update = Callable[..., Array]
"""An atomic operation maps the old value and the instruction's operands to the new value."""


def _swap_if_equal(old: Array, wanted: Array, new: Array) -> Array:
    return np.where(old == wanted, new, old)


_UPDATES: dict[str, Update] = {
    "ADD": np.add,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "EXCH": lambda _, new: new,
    "INC": lambda old, top: np.where(old >= top, 0, old + 1),
    "DEC": lambda old, top: np.where((old == 0) | (old > top), top, old - 1),
    "CAS": _swap_if_equal,
    "CAST": _swap_if_equal,
}
_FLOATS = {"F32": F32, "F64": F64, "F16x2": F16, "BF16x2": BF16}
_SPACES = {"G": Space.GLOBAL, "S": Space.SHARED}
_MODIFIERS = f"{HINTS} {' '.join((*_UPDATES, *_FLOATS))} 32 64 S32 S64 U32 U64 RN FTZ SPIN POPC"


@instruction("ATOM ATOMG ATOMS RED REDG", _MODIFIERS)
def atomic(t: Threads, op: Instruction) -> None:
    """The result is the old value; for CAST, whether it swapped. POPC.INC adds 1."""
    at = next(at for at, one in enumerate(op.operands) if one.kind is OperandKind.ADDRESS)
    results, where, sources = op.operands[:at], op.operands[at], op.operands[at + 1 :]
    name, of = op.choice(_UPDATES), _FLOATS.get(op.choice(_FLOATS))
    if "POPC" in op:
        name, sources = "ADD", (operand("0x1"),)
    size = 8 if op.choice(("64", "S64", "U64", "F64")) else 4
    integer = f"{'S' if op.choice(('S32', 'S64')) else 'U'}{8 * size}"

    space, target = _SPACES.get(op.opcode[-1], Space.GENERIC), t.each(address(t, where, "E" in op))
    # The generic form leaves to the code that follows what the memory cannot do by itself.
    is_done = np.ones(t.count, bool)
    if space is Space.GENERIC:
        is_native = not of and (size == 4 or name in ("CAS", "CAST", "EXCH"))
        is_done = ~is_in(Space.LOCAL, target) & (is_native | ~is_in(Space.SHARED, target))
        is_told = bool(results) and results[0].text != "PT"
        if not is_told and (failing := t.where(~is_done)):
            t.state.end(failing.trial, "INVALID_ADDRESS_SPACE")
    if len(results) == 2:
        t.write(results[0], is_done)
    if not (doers := t.where(is_done)):
        return
    given = [doers.each(doers.integer(one, integer)) for one in sources]
    places = t.state.places(doers, space, target[is_done], size, Use.ATOMIC)
    old = _in_turn(doers, places, size, _float_add(t, op, of) if of else _UPDATES[name], given)
    for d in results[-1:]:
        result = old == given[0] if name == "CAST" else old
        if d.kind is OperandKind.PREDICATE:
            doers.write(d, result)
        else:
            doers.write_bits(d, result.astype(old.dtype), 8 * size)


def _float_add(t: Threads, op: Instruction, of: Format) -> Update:
    def one(x: Array, y: Array) -> Array:
        a, b = ieee.decode(x, of), ieee.decode(y, of)
        if of is F64:
            total = np.where(np.isnan(a + b), np.uint64(F64.nan), ieee.encode(a + b, of))
            return np.where(np.isnan(b), y, np.where(np.isnan(a), x, total))
        a, b = (ieee.flushed(a, of), ieee.flushed(b, of)) if "FTZ" in op else (a, b)
        return floats.result(t, op, a + b, of)

    if of.width == 16:
        return lambda x, y: one(x & 0xFFFF, y & 0xFFFF) | one(x >> 16, y >> 16) << 16
    return one


def _in_turn(t: Threads, places: Array, size: int, update: Update, given: list[Array]) -> Array:
    """Apply each thread's update, and give the value that each one found."""
    memory, dtype = t.state.memory, given[0].dtype
    order = np.argsort(places, kind="stable")
    order = order[::-1] if t.state.style.backwards else order
    places, given = places[order], [one[order] for one in given]
    first = np.flatnonzero(np.diff(places, prepend=-1))
    end = np.append(first[1:], len(places))
    found = np.empty(len(places), dtype)
    if update is np.add:
        sums = np.cumsum(given[0], dtype=dtype) - given[0]
        found[:] = (
            memory.read(places, size).view(dtype) + sums - np.repeat(sums[first], end - first)
        )
        memory.write(places[end - 1], size, (found + given[0])[end - 1])
        first = first[:0]
    while len(first):  # in each round, the next few threads at every address
        window = np.minimum(
            first[:, None] + np.arange(min(64, (end - first).max())), end[:, None] - 1
        )
        old = memory.read(places[first], size).view(dtype)
        wide = np.repeat(old, window.shape[1])
        new = (
            update(wide, *(one[window.ravel()] for one in given))
            .astype(dtype)
            .reshape(window.shape)
        )
        # All of them up to the first that changes the value have found the same one.
        changes = new != old[:, None]
        last = np.where(changes.any(axis=1), changes.argmax(axis=1), window.shape[1] - 1)
        found[window] = old[:, None]
        rows = np.arange(len(first))
        memory.write(places[first], size, new[rows, last])
        first = window[rows, last] + 1
        first, end = first[first < end], end[first < end]
        t.state.work += 5 + window.size / 1000
    in_order = np.empty_like(found)
    in_order[order] = found
    return in_order
