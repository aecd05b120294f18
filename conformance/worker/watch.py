"""Wait for a child, and learn where it was when a signal killed it.

The child is traced from outside, so nothing is added to the process under test. Where tracing
is forbidden the signal is still known, without its place.
"""

import ctypes
import os
import signal
from contextlib import suppress

from conformance.worker import libc, mappings
from conformance.worker.wire import Ending

_PTRACE_CONT, _PTRACE_GETREGSET, _PTRACE_SEIZE = 7, 0x4204, 0x4206
_PTRACE_O_TRACECLONE = 8
_NT_PRSTATUS = 1
_ALL_THREADS = 0x40000000
_PROGRAM_COUNTER = {"x86_64": 16, "aarch64": 32}.get(os.uname().machine)
_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT}


def attach(pid: int) -> None:
    libc.ptrace(_PTRACE_SEIZE, pid, None, _PTRACE_O_TRACECLONE)


def wait(pid: int) -> Ending:
    faults: dict[int, tuple[int, str | None]] = {}
    while True:
        thread, status = os.waitpid(-1, _ALL_THREADS)
        if os.WIFSTOPPED(status):
            is_tracing_event = status >> 16
            number = 0 if is_tracing_event else os.WSTOPSIG(status)
            if number in _FAULTS:
                # The first is the fault; a handler of the library's may raise it again.
                faults.setdefault(number, (thread, _place(pid, thread)))
            libc.ptrace(_PTRACE_CONT, thread, None, number)
        elif thread == pid:
            code = os.waitstatus_to_exitcode(status)
            return Ending(code, *faults.get(-code, (None, None)))


def _place(pid: int, thread: int) -> str | None:
    registers = (ctypes.c_uint64 * 64)()
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
    if _PROGRAM_COUNTER and libc.ptrace(_PTRACE_GETREGSET, thread, _NT_PRSTATUS, vector) == 0:
        with suppress(OSError):
            return mappings.locate(pid, registers[_PROGRAM_COUNTER])
    return None
