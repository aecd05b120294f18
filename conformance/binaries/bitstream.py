"""LLVM's bitstream: nested blocks of records, each a list of numbers.

Blocks state their length, so those that are not wanted are passed over unread.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from conformance.binaries import spans
from conformance.binaries.errors import FormatError

_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHAR6, _BLOB = range(6)
_CHAR6_ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_BLOCK_INFO, _SET_BLOCK = 0, 1
_MOST_BITS = 64
_MOST_DEPTH = 8

_Operand = tuple[int, int]
"""An encoding, with its width or its literal value."""


class Record(NamedTuple):
    block: int
    code: int
    values: list[int]
    blob: bytes = b""


def records(data: bytes, blocks: Container[int]) -> Iterator[Record]:
    """The records of `blocks`, as far as each lies at the top or inside another of them."""
    stream = _Stream(data)
    stream.fixed(32)  # the magic number
    # Writers may pad the end.
    while stream.bits_left >= 64 and stream.fixed(2) == _ENTER_BLOCK:
        yield from stream.block(blocks, depth=0)


class _Stream:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0
        self._shared: dict[int, list[list[_Operand]]] = {}
        """The abbreviations that every block of a kind starts with."""

    @property
    def bits_left(self) -> int:
        return 8 * len(self._data) - self._at

    def fixed(self, width: int) -> int:
        start, skipped = divmod(self._at, 8)
        held = spans.take(self._data, start, (skipped + width + 7) // 8, "the bitcode")
        self._at += width
        return int.from_bytes(held, "little") >> skipped & (1 << width) - 1

    def variable(self, width: int) -> int:
        value, more = 0, 1 << width - 1
        for shift in range(0, _MOST_BITS + width, width - 1):
            chunk = self.fixed(width)
            value |= (chunk & more - 1) << shift
            if not chunk & more:
                return value
        raise _damaged()

    def block(self, wanted: Container[int], depth: int) -> Iterator[Record]:
        block, width = self.variable(8), self.variable(4)
        self._align()
        size = 4 * self.fixed(32)
        spans.require(self._data, self._at // 8, size, "a block of the bitcode")
        if block != _BLOCK_INFO and block not in wanted:
            self._at += 8 * size
            return
        if depth > _MOST_DEPTH or not 2 <= width <= 32:
            raise _damaged()
        abbreviations = list(self._shared.get(block, ()))
        while (entry := self.fixed(width)) != _END_BLOCK:
            if entry == _ENTER_BLOCK:
                yield from self.block(wanted, depth + 1)
            elif entry == _DEFINE_ABBREVIATION:
                abbreviations.append([self._operand() for _ in range(self._count(5))])
            elif entry == _UNABBREVIATED:
                code = self.variable(6)
                values = [self.variable(6) for _ in range(self._count(6))]
                if (block, code) == (_BLOCK_INFO, _SET_BLOCK) and values:
                    abbreviations = self._shared.setdefault(values[0], [])
                yield Record(block, code, values)
            elif entry - 4 < len(abbreviations):
                yield self._abbreviated(block, abbreviations[entry - 4])
            else:
                raise _damaged()
        self._align()

    def _operand(self) -> _Operand:
        if self.fixed(1):
            return _LITERAL, self.variable(8)
        encoding = self.fixed(3)
        if encoding not in (_FIXED, _VARIABLE):
            return encoding, 0
        width = self.variable(5)
        if width > _MOST_BITS or (encoding, width) == (_VARIABLE, 1):
            raise _damaged()
        return (encoding, width) if width else (_LITERAL, 0)

    def _abbreviated(self, block: int, operands: list[_Operand]) -> Record:
        values, blob = [], b""
        for operand in operands:
            if operand[0] == _ARRAY:  # the last operand describes its elements
                values += [self._scalar(operands[-1]) for _ in range(self._count(6))]
                break
            if operand[0] == _BLOB:
                size = self.variable(6)
                self._align()
                blob = spans.take(self._data, self._at // 8, size, "a table of the bitcode")
                self._at += 8 * size
                self._align()
            else:
                values.append(self._scalar(operand))
        if not values:
            raise _damaged()
        return Record(block, values[0], values[1:], blob)

    def _scalar(self, operand: _Operand) -> int:
        encoding, argument = operand
        if encoding == _LITERAL:
            return argument
        if encoding == _CHAR6:
            return _CHAR6_ALPHABET[self.fixed(6)]
        if encoding in (_FIXED, _VARIABLE):
            return self.fixed(argument) if encoding == _FIXED else self.variable(argument)
        raise _damaged()

    def _count(self, width: int) -> int:
        if (count := self.variable(width)) > self.bits_left:
            raise _damaged()
        return count

    def _align(self) -> None:
        self._at += -self._at % 32


def _damaged() -> FormatError:
    return FormatError("damaged bitcode: a record cannot be read")
