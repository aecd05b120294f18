"""Bounds-checked access to bytes whose offsets and sizes come from the file itself."""

from struct import Struct
from typing import Any

from conformance.binaries.errors import FormatError


def require(data: bytes, offset: int, size: int, what: str) -> None:
    if offset + size > len(data):
        raise FormatError(
            f"cut short or damaged: {what} ends at byte {offset + size:,} of {len(data):,}"
        )


def take(data: bytes, offset: int, size: int, what: str) -> bytes:
    require(data, offset, size, what)
    return data[offset : offset + size]


def unpack(layout: Struct, data: bytes, offset: int, what: str) -> tuple[Any, ...]:
    require(data, offset, layout.size, what)
    return layout.unpack_from(data, offset)
