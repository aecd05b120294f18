"""The platform that this process runs on, and what CUDA's files are called there."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

WINDOWS = sys.platform == "win32"
if sys.platform == "win32":
    MACHINE = "aarch64" if "(ARM64)" in sys.version else "x86_64"
else:
    MACHINE = os.uname().machine
PLATFORM = f"{'windows' if WINDOWS else sys.platform}-{MACHINE}"
USUAL_PLATFORM = "linux-x86_64"
PLATFORMS = (USUAL_PLATFORM, "linux-aarch64", "windows-x86_64", "windows-aarch64")

_LINUX_AND_WINDOWS_NAMES = {
    "nvjitlink": ("libnvJitLink.so*", "nvJitLink_*.dll"),
    "nvrtc": ("libnvrtc.so*", "nvrtc64_*_0.dll"),
    "nvrtc-builtins": ("libnvrtc-builtins.so*", "nvrtc-builtins64_*.dll"),
    "nvvm": ("libnvvm.so*", "nvvm64_*.dll"),
    "nvfatbin": ("libnvfatbin.so*", "nvfatbin_*.dll"),
    "driver": ("libcuda.so*", "nvcuda.dll"),
}
LIBRARY_PATTERNS = {name: both[WINDOWS] for name, both in _LINUX_AND_WINDOWS_NAMES.items()}
"""What each library's file name matches here."""
DRIVER_LIBRARY = "nvcuda.dll" if WINDOWS else "libcuda.so.1"
PROGRAM_SUFFIX = ".exe" if WINDOWS else ""


def cores() -> int:
    """How many cores this process may use."""
    return (os.cpu_count() or 1) if sys.platform == "win32" else len(os.sched_getaffinity(0))


def narrow_path(text: str) -> bytes:
    """A path as a C library takes it in a `char *`: on Windows, in the ANSI code page."""
    return text.encode("mbcs", "replace") if WINDOWS else os.fsencode(text)


def lock(file: IO[bytes]) -> None:
    """Hold `file` until it is closed, or raise `BlockingIOError` if another process holds it."""
    if sys.platform == "win32":
        import msvcrt

        place = file.tell()
        file.seek(2**31 - 2)  # a locked byte cannot be read, so take one far past the end
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            raise BlockingIOError from None
        finally:
            file.seek(place)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def ending_as_by_ctrl_c() -> Iterator[None]:
    """Being told to end raises `KeyboardInterrupt`. An ignored signal, as under nohup, stays so."""
    numbers = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
