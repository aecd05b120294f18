"""The threads that execute an instruction together, and their view of its operands.

Every value is an array with an element for each of these threads, or with one element for all.
"""

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.batch import WARP, Batch
from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array, Format
from conformance.emulator.selection import Selection
from conformance.emulator.state import State
from conformance.emulator.syntax import NO_SLOT, Operand, OperandKind

LOW_WORD = 0xFFFFFFFF
_ZERO = np.zeros(1, np.uint32)
_TRUE, _FALSE = np.array([True]), np.array([False])


class Threads(Selection):
    def __init__(self, state: State, batch: Batch, ids: Array) -> None:
        super().__init__(batch, ids)
        self.state, self._registers = state, batch.registers

    def among(self, ids: Array) -> "Threads":
        return Threads(self.state, self.batch, ids)

    def offset(self, source: Operand) -> Array:
        """Where a constant operand lies in its bank."""
        total = sum((self.bits(term) for term in source.terms), source.word)
        return total.view(np.int32).astype(np.int64)

    # Reading

    def bits(self, source: Operand, word: int = 0) -> Array:
        """One 32-bit word of an operand, whatever its sign says."""
        if source.kind is OperandKind.REGISTER:
            if source.slot == NO_SLOT:
                return _ZERO
            self.state.observer.reads(self, source.slot + word)
            return self._registers[source.slot + word][self.index]
        if source.kind is OperandKind.IMMEDIATE:
            return np.array([source.value >> 32 & LOW_WORD], np.uint32) if word else source.word
        if source.kind is OperandKind.CONSTANT:
            if not source.terms:
                return self.state.constant(self, source.bank, source.value + 4 * word)
            places = self.state.constant_places(self, source.bank, self.offset(source), 4)
            return self.state.memory.read(places + 4 * word, 4)
        raise Unmodelled(f"{source.text} as a number")

    def bits64(self, source: Operand) -> Array:
        return self.bits(source) | self.bits(source, 1).astype(np.uint64) << 32

    def long(self, source: Operand) -> Array:
        """Read 64 bits for a conversion or a double. There an immediate gives the high word."""
        is_short = source.kind is OperandKind.IMMEDIATE
        return source.word.astype(np.uint64) << 32 if is_short else self.bits64(source)

    def u32(self, source: Operand) -> Array:
        return _signed(self.bits(source), source)

    def s32(self, source: Operand) -> Array:
        return self.u32(source).view(np.int32)

    def u64(self, source: Operand) -> Array:
        return _signed(self.bits64(source), source)

    def integer(self, source: Operand, of: str) -> Array:
        """`of` is `S32`, `U32`, `S64` or `U64`."""
        if of[1] == "3":
            return self.s32(source) if of[0] == "S" else self.u32(source)
        return self.u64(source).view(np.int64) if of[0] == "S" else self.u64(source)

    def float(self, source: Operand, of: Format, half: int = 0) -> Array:
        """A 16-bit number is taken from the half that the operand names, or else from `half`."""
        if of.width == 64:
            bits = self.long(source)
        elif of.width == 16:
            halves = source.suffix.split("_")
            is_high = halves[half % len(halves)] == "H1" if source.suffix else half
            bits = self.bits(source) >> 16 if is_high else self.bits(source) & 0xFFFF
        else:
            bits = self.bits(source)
        value = ieee.decode(bits, of)
        self.state.observer.computed(self, value)
        return with_float_signs(value, source)

    def truth(self, source: Operand) -> Array:
        if source.kind is not OperandKind.PREDICATE:
            if source.suffix != "SIGN":
                raise Unmodelled(f"{source.text} as a predicate")
            return self.s32(source) < 0
        if source.slot == NO_SLOT:
            return _FALSE if source.sign else _TRUE
        self.state.observer.reads(self, source.slot)
        value = self._registers[source.slot][self.index]
        return ~value if source.sign else value.copy()

    # Writing

    def write(self, destination: Operand, value: Array, word: int = 0) -> None:
        """A register keeps the low 32 bits of an integer. A predicate takes a truth value."""
        if destination.slot == NO_SLOT:
            return
        register = self._registers[destination.slot + word]
        if not destination.uniform:
            register[self.index] = value
        else:  # there is only one for the warp, so its inactive lanes see the new value too
            first = value if len(value) == 1 else value[self.leaders]
            register.reshape(-1, WARP)[self.warps] = first[:, None]
        self.state.observer.wrote(self, destination.slot + word)

    def write64(self, destination: Operand, value: Array) -> None:
        high = value >> 32
        self.write(destination, value)
        self.write(destination, high, 1)

    def write_bits(self, destination: Operand, value: Array, width: int) -> None:
        (self.write64 if width == 64 else self.write)(destination, value)


def with_float_signs(value: Array, source: Operand) -> Array:
    value = np.abs(value) if source.absolute else value
    return -value if source.sign else value


def _signed(bits: Array, source: Operand) -> Array:
    if source.absolute:
        raise Unmodelled(f"{source.text} as an integer")
    return bits if not source.sign else -bits if source.sign == "-" else ~bits
