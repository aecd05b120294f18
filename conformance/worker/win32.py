"""The Windows calls that Python does not offer. `libc` is its counterpart on Linux."""

import ctypes
import os
import sys
from _thread import get_native_id
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, c_void_p, sizeof
from ctypes import c_ulong as DWORD
from ctypes import c_void_p as HANDLE
from typing import Any

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_crt = ctypes.CDLL("ucrtbase")
_THIS_PROCESS = HANDLE(-1)
_LONGEST_PATH = 32768
_MOST_MODULES = 1024
_BUSY_BLOCK = 4
_SNAPSHOT_OF_THREADS = 4
_CPP_EXCEPTION = 0xE06D7363


def function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    found: Callable[..., Any] = ctypes.WINFUNCTYPE(result, *arguments, use_last_error=True)(
        (name, _kernel)
    )
    return found


class _Counters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS."""

    _fields_ = (
        ("size_and_faults", DWORD * 2),
        ("peak", c_size_t),
        ("resident", c_size_t),
        ("pools_and_page_file", c_size_t * 6),
    )


class _HeapEntry(ctypes.Structure):
    """PROCESS_HEAP_ENTRY."""

    _fields_ = (
        ("data", c_void_p),
        ("size", DWORD),
        ("overhead_and_region", ctypes.c_ubyte * 2),
        ("flags", ctypes.c_ushort),
        ("details", c_void_p * 3),
    )


_crt.malloc.restype = c_void_p
malloc, free = _crt.malloc, _crt.free
close_handle = function("CloseHandle", c_int, HANDLE)


def memory_counters(process: HANDLE) -> _Counters:
    counters = _Counters()
    _kernel.K32GetProcessMemoryInfo(process, byref(counters), sizeof(counters))
    return counters


def peak_kib() -> int:
    return int(memory_counters(_THIS_PROCESS).peak) // 1024


def memory_is_limited() -> bool:
    return False


def modules(process: HANDLE) -> dict[int, str]:
    """The path of each, by the address at which it is loaded."""
    bases, size = (c_void_p * _MOST_MODULES)(), DWORD()
    _kernel.K32EnumProcessModules(process, bases, sizeof(bases), byref(size))
    name, found = ctypes.create_unicode_buffer(_LONGEST_PATH), {}
    for base in bases[: size.value // sizeof(c_void_p)]:
        if _kernel.K32GetModuleFileNameExW(process, c_void_p(base), name, len(name)):
            found[base or 0] = name.value
    return found


def mapped_files(containing: str) -> set[str]:
    paths = modules(_THIS_PROCESS).values()
    return {os.path.realpath(path) for path in paths if containing.lower() in path.lower()}


def flush_streams() -> None:
    """Flush the shared C runtime's streams. A library with its own copy keeps its buffers."""
    stream = _crt["__acrt_iob_func"]
    stream.restype = c_void_p
    for number in (1, 2):
        _crt.fflush(c_void_p(stream(number)))


def write_at_orderly_exit(fd: int, text: bytes) -> None:
    """The C runtime empties its buffers when a process exits, but not when it is terminated."""
    _crt._fdopen.restype = c_void_p
    _crt.fputs(text, c_void_p(_crt._fdopen(fd, b"ab")))


def abort_if_fault(error: OSError, journal: int) -> None:
    """ctypes turns a library's uncaught C++ exception into an error. A program dies of it."""
    if (error.winerror or 0) & 0xFFFFFFFF == _CPP_EXCEPTION:
        # Take back the journal's last line, which says that the call returned.
        os.ftruncate(journal, os.fstat(journal).st_size - len(f"{get_native_id()} \n"))
        os.abort()


def usage() -> dict[str, int]:
    handles = DWORD()
    _kernel.GetProcessHandleCount(_THIS_PROCESS, byref(handles))
    return {"kib": _allocated_bytes() // 1024, "files": handles.value, "threads": _threads()}


def _allocated_bytes() -> int:
    heap, entry, total = HANDLE(function("GetProcessHeap", HANDLE)()), _HeapEntry(), 0
    walk, place = _kernel.HeapWalk, byref(entry)
    _kernel.HeapLock(heap)
    try:
        while walk(heap, place):
            total += entry.size if entry.flags & _BUSY_BLOCK else 0
    finally:
        _kernel.HeapUnlock(heap)
    return total


def _threads() -> int:
    take_snapshot = function("CreateToolhelp32Snapshot", HANDLE, DWORD, DWORD)
    snapshot = HANDLE(take_snapshot(_SNAPSHOT_OF_THREADS, 0))
    entry = (DWORD * 7)(7 * sizeof(DWORD))  # THREADENTRY32, whose fourth field is the process
    count, more = 0, _kernel.Thread32First(snapshot, entry)
    while more:
        count += entry[3] == os.getpid()
        more = _kernel.Thread32Next(snapshot, entry)
    close_handle(snapshot)
    return count
