"""LLVM bitcode: who wrote it, for what, and the names that it defines and needs."""

import re
from collections.abc import Iterator

from conformance.binaries import bitstream, spans, symbols
from conformance.binaries.bitstream import Record
from conformance.binaries.symbols import Symbol

_WRAPPER_MAGIC = b"\xde\xc0\x17\x0b"
_MODULE, _ATTRIBUTE_GROUPS, _IDENTIFICATION, _NAMES, _STRING_TABLE = 8, 10, 13, 14, 23
_PRODUCER = 1
_NAME_STARTS = {1: 1, 3: 2}
"""How many numbers precede the name in a record, by the record's code in `_NAMES`."""
_TRIPLE, _VARIABLE, _FUNCTION, _ALIAS = 2, 7, 8, 14
_KERNEL_CONVENTION = 71
_LOCAL_LINKAGES = (3, 9, 13, 14)
_SHARED_SPACE = 3
_TARGET_CPU = re.compile(rb"target-cpu\0(sm_\d+[af]?)\0")


class Bitcode(symbols.HasSymbols):
    """A module, without its functions' bodies."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_WRAPPER_MAGIC):
            start, size = (int.from_bytes(data[at : at + 4], "little") for at in (8, 12))
            data = spans.take(data, start, size, "the wrapped bitcode")
        blocks = (_MODULE, _ATTRIBUTE_GROUPS, _IDENTIFICATION, _NAMES, _STRING_TABLE)
        records = list(bitstream.records(data, blocks))

        def first(block: int, code: int) -> str | None:
            found = (_text(one) for one in records if (one.block, one.code) == (block, code))
            return next((text.decode(errors="replace") for text in found), None)

        self.producer = first(_IDENTIFICATION, _PRODUCER)
        self.triple = first(_MODULE, _TRIPLE)
        attributes = b"".join(_text(one) for one in records if one.block == _ATTRIBUTE_GROUPS)
        self.architectures = {arch.decode() for arch in _TARGET_CPU.findall(attributes)}
        listed = (_symbol(*named) for named in _named_globals(records))
        # LLVM's intrinsics have a dot in their names.
        self.symbols = [one for one in listed if one and not symbols.is_bookkeeping(one.name)]


def read(data: bytes) -> Bitcode:
    return Bitcode(data)


def _text(record: Record) -> bytes:
    return bytes(value & 0xFF for value in record.values)


def _named_globals(records: list[Record]) -> Iterator[tuple[str, int, list[int]]]:
    """The name of each variable, function and alias, with its record's code and other values."""
    kinds = (_VARIABLE, _FUNCTION, _ALIAS)
    found = [one for one in records if one.block == _MODULE and one.code in kinds]
    if table := next((one.blob for one in records if one.block == _STRING_TABLE), b""):
        for one in (one for one in found if len(one.values) > 2):
            name = spans.take(table, one.values[0], one.values[1], "a name in the bitcode")
            yield name.decode(errors="replace"), one.code, one.values[2:]
        return
    # Before LLVM 5, a block of its own names them by their number.
    for one in records:
        is_name = one.block == _NAMES and one.code in _NAME_STARTS and one.values
        if is_name and one.values[0] < len(found):
            name = _text(one)[_NAME_STARTS[one.code] :]
            yield name.decode(errors="replace"), *found[one.values[0]][1:3]


def _symbol(name: str, code: int, values: list[int]) -> Symbol | None:
    if len(values) < 4:
        return None
    binding: symbols.Binding = "local" if values[3] in _LOCAL_LINKAGES else "global"
    if code == _VARIABLE:
        _, flags, initialiser = values[:3]
        space: symbols.Space | None = "shared" if flags >> 2 == _SHARED_SPACE else None
        return Symbol(name, "variable", binding, bool(initialiser), space=space)
    if code == _ALIAS:
        return Symbol(name, "function", binding, True)
    _, convention, is_declaration = values[:3]
    kind: symbols.SymbolKind = "kernel" if convention == _KERNEL_CONVENTION else "function"
    return Symbol(name, kind, binding, not is_declaration)
