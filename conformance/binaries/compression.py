"""The two ways in which fatbin entries are compressed."""

from typing import Literal

from conformance.binaries import limits
from conformance.binaries.errors import FormatError

Method = Literal["lz4", "zstd"]

_LZ4_BEST_RATIO = 255
_CHUNK_BYTES = 1 << 20


def decompress(method: Method, data: bytes, size: int) -> bytes:
    """`data` unpacked to exactly `size` bytes. The claimed size alone never earns an allocation."""
    limits.require_at_most(limits.MAX_DECOMPRESSED_BYTES, size, "bytes in a fatbin entry")
    unpacked = _lz4(data, size) if method == "lz4" else _zstd(data, size)
    if unpacked is None or len(unpacked) != size:
        raise FormatError(f"damaged fatbin: an entry is not {size:,} bytes packed with {method}")
    return unpacked


def _lz4(data: bytes, size: int) -> bytes | None:
    import lz4.block

    if size > _LZ4_BEST_RATIO * len(data):
        return None
    try:
        return bytes(lz4.block.decompress(data, uncompressed_size=size))
    except (lz4.block.LZ4BlockError, ValueError):
        return None


def _zstd(data: bytes, size: int) -> bytes | None:
    import zstandard

    unpacked = bytearray()
    try:
        with zstandard.ZstdDecompressor().stream_reader(data) as stream:
            while len(unpacked) < size and (chunk := stream.read(min(size, _CHUNK_BYTES))):
                unpacked += chunk
    except zstandard.ZstdError:
        return None
    return bytes(unpacked)
