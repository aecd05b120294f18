"""Which files a process really has mapped."""

import ctypes
import os
from collections.abc import Mapping
from pathlib import Path

from conformance.model.errors import HarnessError

_STEMS = {
    "nvjitlink": "libnvJitLink",
    "nvrtc": "libnvrtc",
    "nvvm": "libnvvm",
    "nvfatbin": "libnvfatbin",
    "driver": "libcuda",
}


def load(libraries: Mapping[str, str]) -> None:
    """Map the libraries by absolute path. Wrappers then find them loaded, and look no further."""
    for component, path in libraries.items():
        if component == "nvrtc":
            for builtins in sorted(Path(path).parent.glob("libnvrtc-builtins.so.*"))[:1]:
                ctypes.CDLL(str(builtins))
        if component in _STEMS:
            ctypes.CDLL(path)


def mapped(component: str, maps: bytes | None = None) -> set[str]:
    maps = maps or _own_maps()
    stem = f"/{_STEMS[component]}.so".encode()
    paths = set()
    at = maps.find(stem)
    while at >= 0:
        start, end = maps.rfind(b"\n", 0, at) + 1, maps.find(b"\n", at)
        paths.add(os.fsdecode(maps[start:end].split(maxsplit=5)[5]))
        at = maps.find(stem, end)
    return paths


def verify(libraries: Mapping[str, str]) -> None:
    """Make sure that the library on the label is the only one of its kind in this process."""
    maps = _own_maps()
    for component, path in libraries.items():
        if component in _STEMS and (others := mapped(component, maps) - {path}):
            raise HarnessError(f"the wrong library is loaded: {min(others)} instead of {path}")


def locate(pid: int, address: int) -> str | None:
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


def _own_maps() -> bytes:
    return Path("/proc/self/maps").read_bytes()
