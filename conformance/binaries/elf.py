"""The part of 64-bit little-endian ELF that cubins and host objects need.

Symbols are listed after every link, and a general ELF library takes longer than many links do.
"""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

from conformance.binaries import spans
from conformance.binaries.errors import FormatError

MAGIC = b"\x7fELF"
EM_CUDA = 190
ET_REL = 1
ET_EXEC = 2
ET_DYN = 3
SHN_UNDEF = 0

_HEADER = Struct("<4s5B7xHHIQQQIHHHHHH")
_SECTION = Struct("<IIQQQQIIQQ")
_SYMBOL = Struct("<IBBHQQ")
_WORD = Struct("<I")
_RELOCATIONS = {4: Struct("<QIIq"), 9: Struct("<QII")}  # by section type: RELA and REL
_SHN_XINDEX = 0xFFFF
_SHT_SYMTAB = 2
_SHT_DYNSYM = 11
_SHT_SYMTAB_SHNDX = 18
# NULL and NOBITS, then CUDA's uninitialised global, local, shared and reserved shared memory.
_TYPES_WITHOUT_CONTENTS = frozenset({0, 8, 0x70000007, 0x70000009, 0x7000000A, 0x70000015})
# Names and sections may overlap a little. Without a bound, a small file could describe gigabytes.
_MAX_OVERLAP = 16


class Section(NamedTuple):
    name: str
    type: int
    offset: int
    size: int
    link: int
    info: int
    flags: int
    alignment: int

    @property
    def has_contents(self) -> bool:
        return self.type not in _TYPES_WITHOUT_CONTENTS


class ElfSymbol(NamedTuple):
    name: str
    type: int
    binding: int
    other: int
    section: int
    value: int
    size: int


class Relocation(NamedTuple):
    section: int
    offset: int
    type: int
    symbol: int
    addend: int | None
    """`None` where the place that is relocated holds the addend."""


class _Strings:
    def __init__(self, table: bytes, budget: int) -> None:
        self._table = table
        self._budget = budget

    def at(self, offset: int) -> str:
        end = self._table.find(0, offset)
        self._budget -= end - offset
        if end < 0 or self._budget < 0:
            raise FormatError("damaged ELF file: a name lies outside its string table")
        return self._table[offset:end].decode(errors="replace")


class Elf:
    """An ELF file whose sections are known to lie inside it."""

    def __init__(self, data: bytes) -> None:
        if data[: len(MAGIC)] != MAGIC:
            raise FormatError("not an ELF file")
        fields = spans.unpack(_HEADER, data, 0, "the ELF header")
        if fields[1:3] != (2, 1):
            raise FormatError("only 64-bit little-endian ELF files are supported")
        self.data = data
        self.abi_version: int = fields[5]
        self.type: int = fields[6]
        self.machine: int = fields[7]
        self.version: int = fields[8]
        self.flags: int = fields[12]
        segments_at, sections_at = fields[10:12]
        segment_size, segment_count, _, section_count, names_index = fields[14:]
        spans.require(data, segments_at, segment_size * segment_count, "the ELF program table")
        self.sections = self._read_sections(sections_at, section_count, names_index)

    def contents(self, section: Section) -> bytes:
        if not section.has_contents:
            return b""
        return self.data[section.offset : section.offset + section.size]

    def named(self, name: str) -> bytes:
        """The contents of the first section of that name; empty if there is none."""
        return next((self.contents(s) for s in self.sections if s.name == name), b"")

    def symbols(self, dynamic: bool = False) -> Iterator[ElfSymbol]:
        """`dynamic` asks for the loader's table, which stripping leaves in place."""
        table = self._of_type(_SHT_DYNSYM if dynamic else _SHT_SYMTAB)
        if table is None:
            return
        if table.size % _SYMBOL.size or table.link >= len(self.sections):
            raise FormatError("damaged ELF file: the symbol table is malformed")
        names = _Strings(self.contents(self.sections[table.link]), _MAX_OVERLAP * len(self.data))
        wide_table = self._of_type(_SHT_SYMTAB_SHNDX)
        wide_indexes = self.contents(wide_table) if wide_table else b""
        rows = _SYMBOL.iter_unpack(self.contents(table))
        for number, (name, info, other, section, value, size) in enumerate(rows):
            if section == _SHN_XINDEX:
                (section,) = spans.unpack(_WORD, wide_indexes, 4 * number, "a section index")
            yield ElfSymbol(names.at(name), info & 0xF, info >> 4, other, section, value, size)

    def relocations(self) -> Iterator[Relocation]:
        for table in self.sections:
            if layout := _RELOCATIONS.get(table.type):
                if table.size % layout.size:
                    raise FormatError("damaged ELF file: a table of relocations is malformed")
                for offset, type_, symbol, *addend in layout.iter_unpack(self.contents(table)):
                    yield Relocation(table.info, offset, type_, symbol, next(iter(addend), None))

    def _of_type(self, wanted: int) -> Section | None:
        return next((section for section in self.sections if section.type == wanted), None)

    def _read_sections(self, start: int, count: int, names_index: int) -> list[Section]:
        data = self.data
        if not start:
            return []
        # Counts that do not fit the header's 16 bits are kept in the first section's row.
        first = spans.unpack(_SECTION, data, start, "the ELF section table")
        count = count or first[5]
        if names_index == _SHN_XINDEX:
            names_index = first[6]
        table = spans.take(data, start, count * _SECTION.size, "the ELF section table")
        if names_index >= count:
            raise FormatError("damaged ELF file: the section names are missing")
        names_at, names_size = _SECTION.unpack_from(table, names_index * _SECTION.size)[4:6]
        budget = _MAX_OVERLAP * len(data)
        names = _Strings(spans.take(data, names_at, names_size, "the section names"), budget)
        sections = []
        for name, type_, flags, _, offset, size, link, info, align, _ in _SECTION.iter_unpack(
            table
        ):
            if type_ not in _TYPES_WITHOUT_CONTENTS:
                spans.require(data, offset, size, "an ELF section")
                budget -= size
            sections.append(Section(names.at(name), type_, offset, size, link, info, flags, align))
        if budget < 0:
            raise FormatError("damaged ELF file: its sections overlap")
        return sections
