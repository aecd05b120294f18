"""Start a process as its debugger, and learn how and where it ended.

A debugger sees a fault before any handler does. That matters, since ctypes would turn an access
violation into a Python exception and go on. Windows also ends a process when its debugger ends,
and gives it a heap that overwrites what is freed, unless `_NO_DEBUG_HEAP` is set.
"""

import sys

assert sys.platform == "win32"

import ctypes
import subprocess
import threading
from concurrent.futures import Future
from ctypes import byref, c_int, c_size_t, c_void_p, sizeof
from ctypes import c_ulong as DWORD
from ctypes import c_void_p as HANDLE
from pathlib import Path
from typing import Any

from conformance.worker import win32
from conformance.worker.wire import ProcessEnd

_DEBUG_ONLY_THIS_PROCESS = 2
_EXCEPTION, _PROCESS_STARTED, _PROCESS_ENDED, _LIBRARY_LOADED = 1, 3, 5, 6
_HANDLED, _NOT_HANDLED = 0x00010002, 0x80010001
_BREAKPOINT = 0x80000003
# Without a debugger, closing a bad or protected handle only returns an error.
_ONLY_WHEN_DEBUGGED = (0xC0000008, 0xC0000235)
_STATUS_OF_ABORT = 3
_FOREVER = 0xFFFFFFFF
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000

# By the signals that the same faults raise on Linux, so that one known issue covers both.
_FATAL = {
    0xC0000005: "SIGSEGV",  # access violation
    0xC00000FD: "SIGSEGV",  # stack overflow
    0xC0000006: "SIGBUS",  # in-page error
    0xC000001D: "SIGILL",  # illegal instruction
    0xC0000096: "SIGILL",  # privileged instruction
    0xC0000094: "SIGFPE",  # integer division by zero
    0xC0000095: "SIGFPE",  # integer overflow
    0xC0000374: "SIGABRT",  # heap corruption
    0xC0000409: "SIGABRT",  # fail fast, one of the ways in which `abort` ends
    _BREAKPOINT: "SIGTRAP",
}


class _Event(ctypes.Structure):
    """DEBUG_EVENT. Its union is read in words."""

    _fields_ = (("kind", DWORD), ("pid", DWORD), ("thread", DWORD), ("words", c_size_t * 20))


_wait = win32.function("WaitForDebugEvent", c_int, c_void_p, DWORD)
_go_on = win32.function("ContinueDebugEvent", c_int, DWORD, DWORD, DWORD)
_new_job = win32.function("CreateJobObjectW", HANDLE, c_void_p, c_void_p)
_limit_job = win32.function("SetInformationJobObject", c_int, HANDLE, c_int, c_void_p, DWORD)
_join_job = win32.function("AssignProcessToJobObject", c_int, HANDLE, HANDLE)
_end_job = win32.function("TerminateJobObject", c_int, HANDLE, ctypes.c_uint)
_query = win32.function("VirtualQueryEx", c_size_t, HANDLE, c_void_p, c_void_p, c_size_t)


class Debuggee:
    """A debugged process, in a job object that ends all that it starts with the parent."""

    def __init__(self, command: list[str], **options: Any) -> None:
        self._job = _new_job(None, None)
        limits = (DWORD * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = _KILL_ON_JOB_CLOSE
        _limit_job(self._job, _EXTENDED_LIMITS, limits, sizeof(limits))
        self._ending: ProcessEnd | None = None
        started: Future[subprocess.Popen[bytes]] = Future()
        self._thread = threading.Thread(
            target=self._run, args=(command, options, started), daemon=True
        )
        self._thread.start()
        self._process = started.result()

    @property
    def handle(self) -> HANDLE:
        return HANDLE(int(self._process._handle))  # type: ignore[attr-defined]

    def ending(self) -> ProcessEnd:
        self._thread.join()
        assert self._ending
        return self._ending

    def kill(self) -> None:
        _end_job(self._job, 1)
        self._process.kill()

    def close(self) -> None:
        """Wait until it is gone, since Windows deletes no folder that a process is in."""
        self.kill()
        self._thread.join()
        self._process.wait()
        win32.close_handle(self._job)

    def _run(
        self, command: list[str], options: Any, started: "Future[subprocess.Popen[bytes]]"
    ) -> None:
        """Start the process and take its events, which only the starting thread gets."""
        flags = _DEBUG_ONLY_THIS_PROCESS | subprocess.DETACHED_PROCESS  # Ctrl-C is the parent's
        try:
            self._process = subprocess.Popen(command, creationflags=flags, **options)
        except OSError as error:
            started.set_exception(error)
            return
        _join_job(self._job, self.handle)  # it runs no code before its first event is answered
        started.set_result(self._process)
        event, met_loaders_breakpoint = _Event(), False
        while _wait(byref(event), _FOREVER):
            code, answer = event.words[0] & 0xFFFFFFFF, _HANDLED
            if event.kind in (_PROCESS_STARTED, _LIBRARY_LOADED) and event.words[0]:
                win32.close_handle(event.words[0])  # of the program's or library's file
            elif event.kind == _EXCEPTION and code == _BREAKPOINT and not met_loaders_breakpoint:
                met_loaders_breakpoint = True
            elif event.kind == _EXCEPTION and code not in _ONLY_WHEN_DEBUGGED:
                answer = _NOT_HANDLED
                is_first_chance = event.words[19] & 0xFFFFFFFF
                if not self._ending and (code in _FATAL or not is_first_chance):
                    name = _FATAL.get(code, f"exception {code:#x}")
                    self._ending = ProcessEnd(name, True, event.thread, self._place(event.words[2]))
                    self.kill()
            elif event.kind == _PROCESS_ENDED and not self._ending:
                signal = "SIGABRT" if code == _STATUS_OF_ABORT else _FATAL.get(code)
                self._ending = ProcessEnd(signal or f"status {code}", crashed=bool(signal))
            _go_on(event.pid, event.thread, answer)
            if event.kind == _PROCESS_ENDED:
                return

    def _place(self, address: int) -> str | None:
        """`library+0xoffset`, with the offset from the library's base as a debugger shows it."""
        region = (c_size_t * 6)()  # MEMORY_BASIC_INFORMATION, whose second field is the base
        _query(self.handle, address, region, sizeof(region))
        path = win32.modules(self.handle).get(region[1])
        return path and f"{Path(path).name}+{address - region[1]:#x}"
