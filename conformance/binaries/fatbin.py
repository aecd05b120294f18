"""Fatbins: cubins, PTX and LTO-IR for one or more architectures in one container."""

from collections.abc import Iterator, Sequence
from struct import Struct
from typing import NamedTuple

from conformance.binaries import compression, limits, spans
from conformance.binaries.errors import FormatError
from conformance.model.kinds import Kind

MAGIC = b"\x50\xed\x55\xba"

_HEADER = Struct("<4sHHQ")
_ENTRY = Struct("<HHIQIIHHIIIQQQ")
_KINDS = {1: Kind.PTX, 2: Kind.CUBIN, 8: Kind.LTOIR}
_LZ4 = 0x2000
_ZSTD = 0x8000
_ENCODED = 0x10000
_ARCH_SPECIFIC = 0x100000
_FAMILY_SPECIFIC = 0x200000


class Entry:
    """One image. Its header is read at once and its payload only when asked for."""

    def __init__(self, data: bytes, offset: int, container_end: int) -> None:
        fields = spans.unpack(_ENTRY, data, offset, "a fatbin entry's header")
        kind, _, header_size, padded_size, packed_size, _, minor, major = fields[:8]
        arch, name_at, name_size, flags, _, unpacked_size = fields[8:]
        start = offset + header_size
        self.end: int = start + padded_size
        if header_size < _ENTRY.size or packed_size > padded_size or self.end > container_end:
            raise FormatError("damaged fatbin: an entry does not fit its container")
        header = data[offset:start]
        suffix = "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""

        self.kind = _KINDS.get(kind)
        """The image's kind, or None if no linker takes it, as with Tile IR."""
        self.arch = f"sm_{arch}{suffix}"
        self.version = f"{major}.{minor}"
        """The version of a PTX image's ISA, or of an LTO-IR image's container."""
        self.identifier = _string(header, name_at, name_size)
        self.compression: compression.Method | None = (
            "zstd" if flags & _ZSTD else "lz4" if flags & _LZ4 else None
        )
        self.compressed = self.compression is not None
        self.opaque = bool(flags & _ENCODED)
        """Whether only the vendor's tools can decode it, as with the LTO-IR of newer nvcc."""
        self.size: int = unpacked_size if self.compressed else padded_size
        self.whole = memoryview(data)[offset : self.end]
        """The entry's header and payload, as they are stored."""
        self._stored = memoryview(data)[
            start : start + packed_size if self.compressed else self.end
        ]

    @property
    def payload(self) -> bytes:
        """The image, decompressed anew on each use so that a large fatbin is never held twice."""
        if self.opaque:
            raise FormatError("this fatbin entry is in an encoding that only NVIDIA's tools read")
        image = bytes(self._stored)
        if self.compression:
            image = compression.decompress(self.compression, image, self.size)
        return image.rstrip(b"\0") if self.kind is Kind.PTX else image


class Fatbin(NamedTuple):
    entries: tuple[Entry, ...]

    @property
    def holds_ltoir(self) -> bool:
        return any(entry.kind is Kind.LTOIR for entry in self.entries)


def read(data: bytes) -> Fatbin:
    """The entries of a fatbin, or of several laid end to end as in a host object's section."""
    if not data.startswith(MAGIC):
        raise FormatError("not a fatbin: its magic number is missing")
    entries: list[Entry] = []
    for offset, end in _containers(data):
        while offset < end:
            entries.append(Entry(data, offset, end))
            limits.require_at_most(limits.MAX_FATBIN_ENTRIES, len(entries), "entries in a fatbin")
            offset = entries[-1].end
    return Fatbin(tuple(entries))


def write(entries: Sequence[Entry]) -> bytes:
    body = b"".join(entry.whole for entry in entries)
    return _HEADER.pack(MAGIC, 1, _HEADER.size, len(body)) + body


def cut_out(data: bytes, offset: int) -> bytes:
    """The one fatbin that starts at `offset`, among other data."""
    _, _, header_size, size = spans.unpack(_HEADER, data, offset, "the fatbin header")
    return spans.take(data, offset, header_size + size, "the fatbin")


def _containers(data: bytes) -> Iterator[tuple[int, int]]:
    offset = count = 0
    while offset >= 0:
        _, _, header_size, size = spans.unpack(_HEADER, data, offset, "the fatbin header")
        if header_size < _HEADER.size:
            raise FormatError("damaged fatbin: its header is too short")
        start = offset + header_size
        spans.require(data, start, size, "the fatbin")
        count += 1
        limits.require_at_most(limits.MAX_FATBIN_ENTRIES, count, "fatbins in one file")
        yield start, start + size
        offset = data.find(MAGIC, start + size)


def _string(header: bytes, offset: int, size: int) -> str:
    stored = spans.take(header, offset, size, "a name in a fatbin entry")
    return stored.rstrip(b"\0").decode(errors="replace").strip()
