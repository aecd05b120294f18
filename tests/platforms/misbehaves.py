"""The real linker, after a fault that the case names. It tests the harness on any platform."""

import ctypes
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from conformance.adapter import Rejected
from conformance.backends.nvjitlink import NvJitLink

NOTES = Path(__file__).with_name("notes")
WINDOWS = sys.platform == "win32"
C = ctypes.CDLL("ucrtbase" if WINDOWS else None)


class Link(NvJitLink):
    links = 0

    def load(self, libraries):
        self.path = Path(libraries["nvjitlink"])
        return super().load(libraries)

    def link(self, request, recorder):
        recorder.facts["earlier_links"], Link.links = Link.links, Link.links + 1
        with recorder.call("brokenCall"):
            getattr(self, request.options.kernels_used[0])()
        plain = replace(request.options, kernels_used=None)
        return super().link(replace(request, options=plain), recorder)

    def sound(self):
        if WINDOWS:  # nvJitLink 12.9 does this, and only a debugged process gets an exception
            ctypes.windll.kernel32.CloseHandle(0x7FFC)
        os.write(2, b"a word\n")

    def crash(self):
        self.functions["nvJitLinkComplete"](8)  # no handle

    def abort(self):
        C.abort()

    def throw(self):
        ctypes.windll.kernel32.RaiseException(0xE06D7363, 1, 0, None)  # what C++'s throw does

    def exit(self):
        C.exit(1)

    def killed(self):
        kill = f"import os; os.kill({os.getpid()}, {1 if WINDOWS else 9})"
        subprocess.run([sys.executable, "-c", kill], capture_output=True, input=b"")

    def hang(self):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], **streams)
        NOTES.touch()
        time.sleep(600)

    def hoard(self):
        hoard = []
        for _ in range(200):
            hoard.append(b"x" * 10_000_000)
            time.sleep(0.005)

    def flood(self):
        for _ in range(400):
            os.write(2, b"x" * 50_000)
        os.write(2, b" last words")

    def impostor(self):
        copy = NOTES.with_name(self.path.name)
        copy.write_bytes(self.path.read_bytes())
        ctypes.CDLL(str(copy))

    def use_after_free(self):
        C.malloc.restype = ctypes.c_void_p
        for size in (48, 512, 5000):
            block = ctypes.c_void_p(C.malloc(size))
            ctypes.memset(block, 7, size)
            C.free(block)
            if ctypes.string_at(block, size)[size // 2] == 7:
                return
        raise Rejected("brokenCall", "POISONED")
