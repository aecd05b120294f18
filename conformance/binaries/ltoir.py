"""LTO-IR: the header of NVVM's container. The module inside is opaque, so it has no symbols."""

from struct import Struct
from typing import NamedTuple

from conformance.binaries import spans
from conformance.binaries.errors import FormatError

MAGIC = b"\xed\x43\x4e\x7f"

_HEADER = Struct("<4s8BHHHxxI")
_FIELD = Struct("<HH")
_WIDE_VALUE = 0xFFFF
_TAG_ARCH = 1
_TAG_ARCH_SPECIFIC = 0x20

# The header names no toolkit, but each release writes its own container and IR versions.
_RELEASES = {
    "12.0": ("1.57", "2.51"),
    "12.1": ("1.57", "2.53"),
    "12.2": ("1.59", "2.58"),
    "12.3": ("1.60", "2.63"),
    "12.4": ("1.61", "2.71"),
    "12.5": ("1.61", "2.83"),
    "12.6": ("1.62", "2.84"),
    "12.8": ("1.64", "2.89"),
    "12.9": ("1.64", "2.93"),
    "13.0": ("1.65", "2.98"),
    "13.1": ("1.66", "2.107"),
    "13.2": ("1.66", "2.114"),
    "13.3": ("1.67", "2.115"),
    "13.4": ("1.67", "2.120"),
    "13.5": ("1.67", "2.131"),
}


class LtoIr(NamedTuple):
    container_version: str
    ir_version: str
    llvm_version: str
    arch: str | None
    """A family target such as sm_100f is stored as plain sm_100."""
    toolkit: str | None


def read(data: bytes) -> LtoIr:
    if not data.startswith(MAGIC):
        raise FormatError("not LTO-IR: the NVVM container's magic number is missing")
    header = spans.unpack(_HEADER, data, 0, "the LTO-IR header")
    container, ir, _debug, llvm = (f"{header[i]}.{header[i + 1]}" for i in (1, 3, 5, 7))
    fields_start, _, fields_end, module_start = header[9:]
    spans.require(data, module_start, 1, "the start of the LTO-IR module")
    fields = _fields(spans.take(data, 0, fields_end, "the LTO-IR options"), fields_start)
    arch = None
    if _TAG_ARCH in fields:
        arch = f"sm_{fields[_TAG_ARCH] // 10}{'a' if fields.get(_TAG_ARCH_SPECIFIC) else ''}"
    releases = [name for name, versions in _RELEASES.items() if versions == (container, ir)]
    return LtoIr(container, ir, llvm, arch, releases[0] if len(releases) == 1 else None)


def releases_writing(container_version: str) -> list[str]:
    """The known releases, oldest first, that write this version of the container."""
    return [name for name, (container, _) in _RELEASES.items() if container == container_version]


def _fields(data: bytes, offset: int) -> dict[int, int]:
    fields = {}
    while offset < len(data):
        tag, value = spans.unpack(_FIELD, data, offset, "an LTO-IR option")
        offset += _FIELD.size
        if not tag:
            break
        if value == _WIDE_VALUE:
            value = int.from_bytes(spans.take(data, offset, 4, "an LTO-IR option"), "little")
            offset += 4
        fields[tag] = value
    return fields
