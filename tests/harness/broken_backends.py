"""Backends that misbehave on purpose. They test the harness, and stand in for no linker.

Each one misbehaves only when the link is verbose or asks for PTX, and is otherwise the real one.
"""

import ctypes
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

from conformance.adapter import Rejected, Unsupported
from conformance.backends.nvjitlink import NvJitLink


class _Broken(NvJitLink):
    def link(self, request, recorder):
        if request.options.verbose:
            with recorder.call("brokenCall"):
                if (output := self.misbehave()) is not None:
                    return output
        return super().link(request, recorder)


class Crashes(_Broken):
    def misbehave(self):
        ctypes.string_at(8)


class CrashesInAThread(_Broken):
    def misbehave(self):
        thread = threading.Thread(target=ctypes.string_at, args=(8,))
        thread.start()
        thread.join()


class CrashesEveryOtherTime(_Broken):
    def misbehave(self):
        with Path(os.environ["BROKEN_NOTES"]).open("a") as notes:
            crash = notes.tell() % 2
            notes.write(".")
        if crash:
            os.abort()


class ReadsFreedMemory(_Broken):
    def misbehave(self):
        libc = ctypes.CDLL(None)
        libc.calloc.restype = ctypes.c_void_p
        block = libc.calloc(1, 64)
        for _ in range(8):  # makes room in glibc's cache of small blocks
            libc.malloc(64)
        libc.free(ctypes.c_void_p(block))
        if pointer := ctypes.c_void_p.from_address(block + 32).value:
            ctypes.string_at(pointer, 1)


class Exits(_Broken):
    def misbehave(self):
        ctypes.CDLL(None).exit(0)


class Hangs(_Broken):
    def misbehave(self):
        grandchild = subprocess.Popen(["sleep", "600"])
        Path(os.environ["BROKEN_NOTES"]).write_text(f"{os.getpid()} {grandchild.pid}")
        time.sleep(600)


class Floods(_Broken):
    def misbehave(self):
        os.write(2, b"first words ")
        for _ in range(2000):
            os.write(2, b"\xff" * 50_000)
        os.write(2, b" last words")


class GivesGarbage(_Broken):
    def misbehave(self):
        return b"\x7fELF and nothing more"


class GivesGarbageInLaterThreads(_Broken):
    def misbehave(self):
        if not threading.current_thread().name.endswith("_0"):
            return b"garbage"
        return None


class GivesNoBytes(_Broken):
    def misbehave(self):
        return 42


class Raises(_Broken):
    def misbehave(self):
        raise KeyError("a slip in the adapter")


class Refuses(_Broken):
    def misbehave(self):
        raise Rejected("brokenCall", "INTERNAL")


class RefusesInOneThread(_Broken):
    def misbehave(self):
        if threading.current_thread().name.endswith("_1"):
            raise Rejected("brokenCall", "INTERNAL")


class TurnsOutToLackPtx(NvJitLink):
    def link(self, request, recorder):
        if request.options.ptx:
            raise Unsupported("this version gives no PTX")
        return super().link(request, recorder)


class RecordsAPointer(NvJitLink):
    def link(self, request, recorder):
        if request.options.verbose:
            recorder.facts["handle"] = ctypes.c_void_p(1)
        return super().link(request, recorder)


class EatsMemory(_Broken):
    def misbehave(self):
        hoard = []
        for _ in range(400):
            hoard.append(b"x" * 10_000_000)
            time.sleep(0.002)


class LoadsTheWrongLibrary(_Broken):
    def misbehave(self):
        ctypes.CDLL(os.environ["BROKEN_LIBRARY"])


class KillsItsServerOnce(_Broken):
    def misbehave(self):
        if _first_time():
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)


class KillsItsServer(_Broken):
    def misbehave(self):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)


class KillsItsWorkerOnce(_Broken):
    def misbehave(self):
        if _first_time():
            status = Path(f"/proc/{os.getppid()}/stat").read_text()
            os.kill(int(status.rpartition(")")[2].split()[1]), signal.SIGKILL)
            time.sleep(600)


class LooksForTheDriver(_Broken):
    def misbehave(self):
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise Rejected("brokenCall", "NO_DRIVER") from None


class LoadsWithTheDriver(LooksForTheDriver):
    def load(self, libraries):
        self.driver = ctypes.CDLL("libcuda.so.1")
        return super().load(libraries)


class ImportsAPackage(_Broken):
    def misbehave(self):
        import hypothesis

        raise Rejected("brokenCall", hypothesis.__version__)


class NotOnThisHost(_Broken):
    def load(self, libraries):
        raise Unsupported("this host lacks something")


class CannotLoad(_Broken):
    def load(self, libraries):
        import a_wrapper_that_is_not_installed  # noqa: F401


def _first_time():
    notes = Path(os.environ["BROKEN_NOTES"])
    first = not notes.exists()
    notes.touch()
    return first
