"""What a child needs of its operating system."""

import ctypes
import sys

if sys.platform == "win32":
    from conformance.worker import win32 as system
else:
    from conformance.worker import libc as system

abort_if_fault = system.abort_if_fault
flush_streams = system.flush_streams
mapped_files = system.mapped_files
memory_is_limited = system.memory_is_limited
peak_kib = system.peak_kib
usage = system.usage


def heap_is_poisoned() -> bool:
    """Tried on a small block and a large one, since allocators keep them apart."""
    return all(map(_is_overwritten_when_freed, (256, 4096)))


def _is_overwritten_when_freed(size: int) -> bool:
    block = ctypes.c_void_p(system.malloc(size))
    ctypes.memset(block, 0, size)
    system.free(block)
    return any(ctypes.string_at(block, size)[size // 2 :][:64])
