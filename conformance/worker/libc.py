"""The C library's calls that Python does not offer. `win32` is its counterpart on Windows."""

import ctypes
import os
import resource
import signal
from ctypes import c_long, c_void_p
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_MADV_POPULATE_WRITE = 23
_MIB = 1 << 20
_LARGE_BLOCK = 8 * _MIB
_MALLINFO_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"

_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [c_long, c_long, c_void_p, c_void_p]
_libc.ptrace.restype = c_long
_libc.malloc.restype = c_void_p

ptrace, malloc, free = _libc.ptrace, _libc.malloc, _libc.free
_prctl, _fflush = _libc.prctl, _libc.fflush


class _MallInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint) for name in _MALLINFO_FIELDS.split()]


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, c_long(signal.SIGKILL))


def flush_streams() -> None:
    _fflush(None)


def peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def memory_is_limited() -> bool:
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


def mapped_files(containing: str) -> set[str]:
    maps, word = Path("/proc/self/maps").read_bytes(), containing.encode()
    lines = (line for line in maps.splitlines() if word in line)
    return {os.fsdecode(line.split(maxsplit=5)[5]) for line in lines}


def abort_if_fault(error: OSError, journal: int) -> None:
    """Here a fault is a signal, and never an exception."""


def usage() -> dict[str, int]:
    files = len(list(Path("/proc/self/fd").iterdir()))
    return {"kib": _allocated_bytes() // 1024, "files": files, "threads": threads()}


def threads() -> int:
    return len(list(Path("/proc/self/task").iterdir()))


def _allocated_bytes() -> int:
    """What `malloc` has handed out and not got back. Unlike resident size, it has no noise."""
    _libc.mallinfo.restype = _MallInfo
    figures = _libc.mallinfo()
    return int(figures.uordblks + figures.hblkhd)


def prepare_heap_for_forks() -> None:
    """Have a child's heap start in a huge page, where it would otherwise fault 4 KiB at a time."""
    # Freeing one large block is what makes any long-lived process keep such blocks on its heap.
    _libc.free(c_void_p(_libc.malloc(_LARGE_BLOCK)))
    if hasattr(_libc, "mallinfo"):
        _libc.mallinfo.restype = _MallInfo
        _libc.malloc(max(0, _libc.mallinfo().keepcost - 4096))  # the rest of the current page


def fault_heap_in() -> None:
    """Take the page faults of a small link's heap while waiting for the job."""
    blocks = [_libc.malloc(_LARGE_BLOCK - _MIB) for _ in range(2)]
    for block in filter(None, reversed(blocks)):
        start = c_void_p(block & -resource.getpagesize())
        _libc.madvise(start, c_long(_LARGE_BLOCK - _MIB), _MADV_POPULATE_WRITE)
        _libc.free(c_void_p(block))
