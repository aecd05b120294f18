"""Host objects and shared libraries: the fatbins that nvcc embeds in them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from conformance.binaries import coff, elf, fatbin, limits
from conformance.binaries.errors import FormatError

_RELOCATABLE_SECTION = "__nv_relfatbin"
_FATBIN_SECTIONS = (_RELOCATABLE_SECTION, ".nv_fatbin", ".nv_fatb")  # the last is for Windows
_DATA_SECTIONS = (".data", ".rodata", ".data.rel.ro", ".lrodata", ".ldata")


class HostObject(NamedTuple):
    fatbins: tuple[fatbin.Fatbin, ...]
    """The object's fatbins. It has none if it holds no device code."""
    relocatable: bool
    """Whether it was compiled with `-rdc`. Linkers look at no other device code."""

    @property
    def entries(self) -> list[fatbin.Entry]:
        return [entry for embedded in self.fatbins for entry in embedded.entries]

    @property
    def holds_ltoir(self) -> bool:
        return any(embedded.holds_ltoir for embedded in self.fatbins)


def read(data: bytes) -> HostObject:
    sections = _fatbin_sections(data)
    found = HostObject(
        fatbins=tuple(fatbin.read(contents) for _, contents in sections),
        relocatable=any(name == _RELOCATABLE_SECTION for name, _ in sections),
    )
    limits.require_at_most(limits.MAX_FATBIN_ENTRIES, len(found.entries), "fatbin entries")
    return found


def _fatbin_sections(data: bytes) -> list[tuple[str, bytes]]:
    if coff.is_object(data):
        return coff.sections(data, _FATBIN_SECTIONS)
    file = elf.Elf(data)
    if file.machine == elf.EM_CUDA:
        raise FormatError("not a host object: this ELF file is a cubin")
    wanted = (one for one in file.sections if one.name in _FATBIN_SECTIONS and one.size)
    return [(section.name, file.contents(section)) for section in wanted]


def is_loadable(data: bytes) -> bool:
    """Whether it is a shared library or a program, which no linker takes as it is."""
    return not coff.is_object(data) and elf.Elf(data).type != elf.ET_REL


def carried_ltoir(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The fatbins of LTO-IR that a library keeps as plain data, to hand to a linker, by offset."""
    if coff.is_object(data):
        return
    file = elf.Elf(data)
    for section in (one for one in file.sections if one.name in _DATA_SECTIONS):
        contents = file.contents(section)
        at = -1
        while (at := contents.find(fatbin.MAGIC, at + 1)) >= 0:
            with suppress(FormatError):  # the magic number can be there by chance
                found = fatbin.cut_out(contents, at)
                if fatbin.read(found).holds_ltoir:
                    yield section.offset + at, found
