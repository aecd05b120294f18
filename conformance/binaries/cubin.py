"""Cubins: device code as ELF, relocatable or final."""

import re
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

from conformance.binaries import attributes, elf, limits, spans, symbols
from conformance.binaries.errors import FormatError
from conformance.binaries.symbols import Binding, Space, Symbol

if TYPE_CHECKING:
    from conformance.binaries.kernels import Interface
    from conformance.binaries.resources import Resources

_STT_FUNC = 2
_VARIABLE_TYPES = (1, 10, 11, 12, 13)  # object, texture, surface, sampler, CUDA object
_BINDINGS: dict[int, Binding] = {0: "local", 1: "global", 2: "weak"}
_OTHER_KERNEL = 0x10
_OTHER_SPACE_MASK = 0xE0
_SPACE_BY_OTHER: dict[int, Space] = {0x20: "global", 0x40: "shared", 0x80: "constant"}
_SPACE_BY_SECTION: dict[str, Space] = {
    ".nv.global": "global",
    ".nv.shared": "shared",
    ".nv.constant": "constant",
}
_INERT_SECTION = re.compile(r"\.note\.nv\.tkinfo|(\.rela?)?\.(nv_)?debug_")
_PARAMETER_BANK = ".nv.constant0"
# The second ABI came with sm_100 in CUDA 12.8, and covers every architecture from CUDA 13.
_SECOND_ABI = 8
_FIRST_ABI_SPECIFIC_FLAG = 0x800
_SECOND_ABI_SPECIFIC_FLAG = 0x8
_COMPAT_SPECIFIC = 0x09


class Cubin(symbols.HasSymbols):
    """A cubin. Only its header and symbols are read up front."""

    def __init__(self, data: bytes) -> None:
        self._elf = elf.Elf(data)
        if self._elf.machine != elf.EM_CUDA:
            raise FormatError("not a cubin: this ELF file is for a host processor")
        if self._elf.type not in (elf.ET_REL, elf.ET_EXEC) or not self._elf.sections:
            raise FormatError("damaged cubin: it is neither relocatable nor executable")
        self.type: Literal["exec", "rel"] = "rel" if self._elf.type == elf.ET_REL else "exec"
        self.symbols: list[Symbol] = []
        self._raw_symbols = list(self._elf.symbols())
        self._index: dict[str, int] = {}
        for index, raw in enumerate(self._raw_symbols):
            if symbol := self._user_symbol(raw):
                self.symbols.append(symbol)
                self._index[symbol.name] = index

    @cached_property
    def arch(self) -> str:
        flags = self._elf.flags
        if self._elf.abi_version < _SECOND_ABI:
            return f"sm_{flags & 0xFF}{'a' if flags & _FIRST_ABI_SPECIFIC_FLAG else ''}"
        arch = f"sm_{flags >> 8 & 0xFF}"
        compat = dict(attributes.read(self._elf.named(".nv.compat")))
        if flags & _SECOND_ABI_SPECIFIC_FLAG or compat.get(_COMPAT_SPECIFIC) == (1,):
            return f"{arch}a"
        # A family target shows only in the recorded command line.
        return f"{arch}f" if f"-arch {arch}f".encode() in self._tool_notes else arch

    @cached_property
    def toolkit(self) -> str | None:
        """The release, such as "12.9", of the newest tool that wrote this file."""
        if self._elf.abi_version < _SECOND_ABI:
            major, minor = divmod(self._elf.version, 10)
            return f"{major}.{minor}" if 0 < major < 13 else None
        stated = re.findall(rb"release (\d{1,3})\.(\d{1,3})", self._tool_notes)
        releases = [(int(major), int(minor)) for major, minor in stated]
        return "{}.{}".format(*max(releases)) if releases else None

    @cached_property
    def sections(self) -> dict[str, bytes]:
        """Contents by name. Sections that take no room in the file are empty."""
        return {s.name: self._elf.contents(s) for s in self._elf.sections if s.name}

    @cached_property
    def code(self) -> dict[str, bytes]:
        """Machine code by function name."""
        return {
            section.name.removeprefix(".text."): self._elf.contents(section)
            for section in self._elf.sections
            if section.name.startswith(".text.")
        }

    @cached_property
    def resources(self) -> "dict[str, Resources]":
        from conformance.binaries import resources  # most links never ask

        return resources.read(self._elf, {name: self._index[name] for name in self.kernels})

    def interface(self, kernel: str) -> "Interface":
        from conformance.binaries import kernels

        return kernels.interface(self._elf, kernel)

    def figure(self, kernel: str, name: str) -> int | None:
        """One of a kernel's resources. A stack that recursion leaves open is unknown, and not 0."""
        figure: int | None = getattr(self.resources[kernel], name)
        return figure

    def assembler_of(self, function: str) -> tuple[int, int] | None:
        """The release that made this function's machine code, which a later link keeps."""
        from conformance.binaries import resources

        return resources.assembler_of(self._elf, function)

    def has_unbounded_stack(self, kernel: str) -> bool:
        """Whether the kernel can recurse, so that the linker could not size its stack."""
        from conformance.binaries import resources

        return resources.has_unbounded_stack(self._elf, self._index.get(kernel))

    @property
    def what_runs(self) -> list[object]:
        """The parts that bear on a launch: all but the tools' notes and debug information."""
        file = self._elf
        return [file.type, file.abi_version, file.version, file.flags] + [
            (s.name, s.type, s.flags, s.size, s.link, s.info, s.alignment, file.contents(s))
            for s in file.sections
            if not _INERT_SECTION.match(s.name)
        ]

    def initial_value(self, variable: str) -> bytes:
        """The bytes that a variable starts with, before any address in it is relocated."""
        raw = self._raw_symbols[self._index[variable]] if variable in self._index else None
        section = self._section_of(raw) if raw and raw.type != _STT_FUNC else None
        if raw is None or section is None:
            raise FormatError(f"the cubin defines no variable {variable!r}")
        if section.has_contents:
            return spans.take(self._elf.contents(section), raw.value, raw.size, variable)
        limits.require_at_most(limits.MAX_DECOMPRESSED_BYTES, raw.size, f"size of {variable}")
        return bytes(raw.size)

    @property
    def _tool_notes(self) -> bytes:
        return self._elf.named(".note.nv.tkinfo")

    def _section_of(self, raw: elf.ElfSymbol) -> elf.Section | None:
        sections = self._elf.sections
        return sections[raw.section] if elf.SHN_UNDEF < raw.section < len(sections) else None

    def _user_symbol(self, raw: elf.ElfSymbol) -> Symbol | None:
        if symbols.is_bookkeeping(raw.name):
            return None
        binding = _BINDINGS.get(raw.binding, "global")
        defined = raw.section != elf.SHN_UNDEF
        if raw.type == _STT_FUNC:
            is_kernel = raw.other & _OTHER_KERNEL
            return Symbol(
                raw.name, "kernel" if is_kernel else "function", binding, defined, raw.size
            )
        home = section.name if (section := self._section_of(raw)) else ""
        if raw.type not in _VARIABLE_TYPES or home.startswith(_PARAMETER_BANK):
            return None
        # Linking clears the space from the symbol; an undefined symbol has no section.
        space = _SPACE_BY_OTHER.get(raw.other & _OTHER_SPACE_MASK) or next(
            (space for prefix, space in _SPACE_BY_SECTION.items() if home.startswith(prefix)), None
        )
        return Symbol(raw.name, "variable", binding, defined, raw.size, space)


@lru_cache(maxsize=16)  # the checks, the launchers and the screen each read the same output
def read(data: bytes) -> Cubin:
    return Cubin(data)
