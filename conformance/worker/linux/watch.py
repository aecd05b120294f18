"""Collect the children that ended, and learn where each was when a signal killed it.

A child is traced from outside, so nothing is added to the process under test. Where tracing
is forbidden the signal is still known, without its place.
"""

import ctypes
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from conformance.model.host import MACHINE
from conformance.worker import libc
from conformance.worker.wire import ProcessEnd

_PTRACE_CONT, _PTRACE_GETSIGINFO, _PTRACE_GETREGSET, _PTRACE_SEIZE = 7, 0x4202, 0x4204, 0x4206
_PTRACE_O_TRACECLONE = 8
_NT_PRSTATUS = 1
_ALL_THREADS = 0x40000000
_PROGRAM_COUNTER = {"x86_64": 16, "aarch64": 32}.get(MACHINE)
_FAULTS = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"}
_LIMITS = {signal.SIGXCPU, signal.SIGXFSZ}


class Watcher:
    def __init__(self) -> None:
        self.children: dict[int, dict[int, ProcessEnd]] = {}
        """How each child would end by each signal that it has had."""

    def attach(self, pid: int) -> None:
        self.children[pid] = {}
        libc.ptrace(_PTRACE_SEIZE, pid, None, _PTRACE_O_TRACECLONE)

    def ended(self) -> Iterator[tuple[int, ProcessEnd]]:
        """How the child ended, if it has. Threads that tracing has stopped go on."""
        while self.children:
            thread, status = os.waitpid(-1, _ALL_THREADS | os.WNOHANG)
            if not thread:
                return
            if os.WIFSTOPPED(status):
                is_tracing_event = status >> 16
                number = 0 if is_tracing_event else os.WSTOPSIG(status)
                if number not in (0, signal.SIGCHLD):
                    self._note(thread, number)
                libc.ptrace(_PTRACE_CONT, thread, None, number)
            elif thread in self.children:
                yield thread, _ending(os.waitstatus_to_exitcode(status), self.children.pop(thread))

    def _note(self, thread: int, number: int) -> None:
        for pid, signals in self.children.items():
            # The first is the fault; a handler of the library's may raise it again.
            if number not in signals and Path(f"/proc/{pid}/task/{thread}").exists():
                outside = _sender(thread) not in (None, pid) or number in _LIMITS
                signals[number] = ProcessEnd(
                    _name(number), True, thread, _place(pid, thread), outside
                )


def _ending(code: int, signals: dict[int, ProcessEnd]) -> ProcessEnd:
    if code >= 0:
        return ProcessEnd(f"status {code}", crashed=False)
    untraced = ProcessEnd(_name(-code), crashed=True, from_outside=_name(-code) not in _FAULTS)
    return signals.get(-code, untraced)


def _name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def _sender(thread: int) -> int | None:
    """The process that sent the signal at which `thread` stopped. None if the kernel raised it."""
    info = (ctypes.c_int * 32)()
    known = libc.ptrace(_PTRACE_GETSIGINFO, thread, None, info) == 0
    _number, _errno, origin, _padding, sender = info[:5]
    return sender if known and origin <= 0 else None


def _place(pid: int, thread: int) -> str | None:
    registers = (ctypes.c_uint64 * 64)()
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
    if _PROGRAM_COUNTER and libc.ptrace(_PTRACE_GETREGSET, thread, _NT_PRSTATUS, vector) == 0:
        with suppress(OSError):
            return _locate(pid, registers[_PROGRAM_COUNTER])
    return None


def _locate(pid: int, address: int) -> str | None:
    """`library+0xoffset` of an address in another process, as `addr2line` takes it."""
    bases: dict[str, int] = {}
    for line in Path(f"/proc/{pid}/maps").read_text(errors="replace").splitlines():
        span, *_, path = line.split(maxsplit=5)
        start, end = (int(bound, 16) for bound in span.split("-"))
        if path.startswith("/"):
            base = bases.setdefault(path, start)
            if start <= address < end:
                return f"{Path(path).name}+{address - base:#x}"
    return None
