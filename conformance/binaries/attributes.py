"""The tagged records that fill a cubin's `.nv.info` and `.nv.compat` sections."""

from collections.abc import Iterator
from struct import Struct

from conformance.binaries import spans

_RECORD = Struct("<BBH")
_FORMAT_SIZED = 4


def read(section: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each record's tag, and its value as 32-bit words."""
    offset = 0
    while offset < len(section):
        format_, tag, value = spans.unpack(_RECORD, section, offset, "a cubin attribute")
        offset += _RECORD.size
        if format_ == _FORMAT_SIZED:
            spans.require(section, offset, value, "a cubin attribute")
            yield tag, Struct(f"<{value // 4}I").unpack_from(section, offset)
            offset += value
        else:
            yield tag, (value,)
