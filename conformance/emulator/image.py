"""Load a cubin as the driver would: place its sections, and apply its relocations."""

import re
import struct
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from conformance.binaries import cubin, elf
from conformance.binaries.errors import FormatError
from conformance.binaries.kernels import Interface
from conformance.emulator import addresses, disassembly, syntax
from conformance.emulator.disassembly import WORD_BYTES
from conformance.emulator.errors import Unmodelled
from conformance.emulator.syntax import Instruction
from conformance.model.arch import split_arch

OLDEST_ARCH = 75
_MOST_BYTES = 1 << 30
_BANK = re.compile(r"\.nv\.constant(\d+)(?:\.(.+))?")
_VARIABLES = {".nv.global": addresses.ZEROED, ".nv.global.init": addresses.INITIALISED}
_SERVICES = ("vprintf", "vfprintf", "__assertfail", "malloc", "free")
_FUNCTION = 2
# Relocation types, by what they write.
_POINTERS = (2, 4, 35, 102)
_LOW_WORDS, _HIGH_WORDS = (56, 62, 112), (57, 63, 113)
_CALL_TARGETS = (58, 75)


@dataclass
class Image:
    """A loaded module. The emulator never changes it, so launches share it."""

    module: cubin.Cubin
    functions: dict[str, range] = field(default_factory=dict)
    """The addresses of each section of code."""
    code: bytearray = field(default_factory=bytearray)
    contents: dict[tuple[int, str], bytearray] = field(default_factory=dict)
    """The bytes of each region, by its number and the kernel that it is private to, if any."""
    variables: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """The region, offset and size of each."""
    services: list[str] = field(default_factory=list)
    """The functions that the driver is to supply, such as `vprintf`."""
    references: set[tuple[int, int]] = field(default_factory=set)
    """Each relocation, as the address that it changes and the address that it writes there."""
    _interfaces: dict[str, Interface] = field(default_factory=dict)
    _call_targets: dict[int, int] = field(default_factory=dict)
    _instructions: dict[int, Instruction] = field(default_factory=dict)

    @cached_property
    def generation(self) -> int:
        """The number of its architecture, such as 90."""
        return split_arch(self.module.arch)[0]

    @cached_property
    def words(self) -> list[bytes]:
        code = bytes(self.code)
        return [code[at : at + WORD_BYTES] for at in range(0, len(code), WORD_BYTES)]

    @cached_property
    def _texts(self) -> dict[bytes, str]:
        return disassembly.texts(self.module.arch, self.words)

    @cached_property
    def _span(self) -> range:
        start = addresses.start_of(addresses.CODE)
        return range(start, start + len(self.code), WORD_BYTES)

    def holds(self, address: int) -> bool:
        return address in self._span

    def instruction(self, address: int) -> Instruction:
        if found := self._instructions.get(address):
            return found
        word = self.words[(address - addresses.start_of(addresses.CODE)) // WORD_BYTES]
        if not (text := self._texts.get(disassembly.meaning(word))):
            raise Unmodelled(f"the instruction word {word.hex()}")
        found = _parse(text, int.from_bytes(word[4:8], "little"))
        if address in self._call_targets:
            found = replace(found, operands=(syntax.operand(hex(self._call_targets[address])),))
        self._instructions[address] = found
        return found

    def interface(self, kernel: str) -> Interface:
        if kernel not in self._interfaces:
            self._interfaces[kernel] = self.module.interface(kernel)
        return self._interfaces[kernel]

    def memory_of(self, kernel: str) -> dict[int, bytes]:
        """The variables and constant banks that a kernel starts with, by region."""
        return {
            region: bytes(data)
            for (region, owner), data in self.contents.items()
            if owner in ("", kernel)
        }


_parse = lru_cache(maxsize=1 << 16)(syntax.parse)


@lru_cache(maxsize=64)
def load(data: bytes) -> Image:
    """Raises `Unmodelled` for a cubin that the emulator cannot take, a damaged one included."""
    try:
        image = Image(cubin.read(data))
        if image.generation < OLDEST_ARCH:
            raise Unmodelled(f"{image.module.arch}, which is older than sm_{OLDEST_ARCH}")
        for name in image.module.undefined:
            if name not in _SERVICES:  # a GPU would refuse it, or supply what only a GPU can
                is_launch = name.startswith(("cnp", "cuda"))
                raise Unmodelled(
                    "launches from the device" if is_launch else f"the undefined {name}"
                )
        _Loader(image, elf.Elf(data)).load()
        for kernel in image.module.resources:  # so that damage to these tables shows here
            image.interface(kernel)
    except (FormatError, struct.error, IndexError) as error:
        raise Unmodelled(f"a damaged cubin ({error})") from None
    return image


class _Loader:
    def __init__(self, image: Image, file: elf.Elf) -> None:
        self.image, self.file = image, file
        self.symbols = list(file.symbols())
        self.placed: dict[int, tuple[int, bytearray, int]] = {}
        """By section: its address, the bytes that hold it, and its offset in those."""

    def load(self) -> None:
        for number, section in enumerate(self.file.sections):
            self._place(number, section)
        for symbol in self.symbols:
            if symbol.section in self.placed and symbol.type != _FUNCTION and symbol.size:
                region = (self.placed[symbol.section][0] >> 32) - addresses.FIRST_REGION
                self.image.variables[symbol.name] = region, symbol.value, symbol.size
        for relocation in self.file.relocations():
            if relocation.section in self.placed:
                self._relocate(relocation)

    def _place(self, number: int, section: elf.Section) -> None:
        image, data = self.image, self.file.contents(section)
        if section.name.startswith(".text."):
            if len(data) % WORD_BYTES:
                raise FormatError(f"{section.name} ends inside an instruction")
            start = addresses.start_of(addresses.CODE) + len(image.code)
            self.placed[number] = start, image.code, len(image.code)
            image.functions[section.name[6:]] = range(start, start + len(data), WORD_BYTES)
            image.code += data
            return
        if bank := _BANK.fullmatch(section.name):
            if int(bank[1]) >= addresses.BANKS:
                raise FormatError(f"there is no bank for {section.name}")
            region, owner = addresses.FIRST_BANK + int(bank[1]), bank[2] or ""
        elif section.name in _VARIABLES:
            region, owner = _VARIABLES[section.name], ""
        else:
            return
        if section.size > _MOST_BYTES:
            raise Unmodelled(f"{section.size:,} bytes of variables")
        held = image.contents[region, owner] = bytearray(data.ljust(section.size, b"\0"))
        self.placed[number] = addresses.start_of(region), held, 0

    def _relocate(self, relocation: elf.Relocation) -> None:
        start, held, offset = self.placed[relocation.section]
        at, kind, addend = offset + relocation.offset, relocation.type, relocation.addend
        value = self._address_of(self.symbols[relocation.symbol])
        if addend is not None:
            value += addend
        elif kind in _POINTERS:
            value += struct.unpack_from("<q", held, at)[0]
        elif kind in _LOW_WORDS:
            value += struct.unpack_from("<i", held, at + 4)[0]
        self.image.references.add((start + relocation.offset, value))
        if kind in _POINTERS:
            struct.pack_into("<Q", held, at, value % 2**64)
        elif kind in _LOW_WORDS or kind in _HIGH_WORDS:
            struct.pack_into("<I", held, at + 4, (value >> 32 * (kind in _HIGH_WORDS)) % 2**32)
        elif kind in _CALL_TARGETS:
            self.image._call_targets[start + relocation.offset] = value
        else:
            raise Unmodelled(f"relocations of type {kind}")

    def _address_of(self, symbol: elf.ElfSymbol) -> int:
        if symbol.section in self.placed:
            return self.placed[symbol.section][0] + symbol.value
        if self.image.module.type == "rel" and symbol.section != elf.SHN_UNDEF:
            raise Unmodelled(f"a relocatable cubin in which {symbol.name} has no place yet")
        if symbol.section != elf.SHN_UNDEF or symbol.type != _FUNCTION:
            return symbol.value
        services = self.image.services
        services += [symbol.name] * (symbol.name not in services)
        return addresses.start_of(addresses.SERVICES) + WORD_BYTES * services.index(symbol.name)
