"""A toolkit that is already unpacked: a CUDA folder, a conda prefix or installed wheels."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.model.host import LIBRARY_PATTERNS, MACHINE
from conformance.model.library import Library
from conformance.toolkits import cache, components, labels
from conformance.toolkits.components import Part
from conformance.toolkits.toolkit import Toolkit

_SYSTEM_FOLDERS = (Path("/usr/local/cuda"), Path("/opt/cuda"), Path("/usr"))
_WINDOWS_SUBFOLDERS = ("x64", "x86_64") if MACHINE == "x86_64" else ("arm64",)
_BORROWED = ("nvvm", "nvfatbin")
"""The components that few sets of wheels have, and so are taken from a fetched toolkit."""
_PLACES = (
    "lib64",
    "lib",
    f"lib/{MACHINE}-linux-gnu",
    "bin",
    "include",
    "nvvm/lib64",
    "nvvm/libdevice",
    "nvvm/include",
    "lib/nvidia-cuda-toolkit/libdevice",
    *(f"{top}/{sub}" for top in ("bin", "lib", "nvvm/bin") for sub in _WINDOWS_SUBFOLDERS),
    "nvvm/bin",
    ".",
)


@dataclass(frozen=True)
class FolderToolkit(Toolkit):
    root: Path
    prefixes: tuple[Path, ...]
    """The folders under the root that have their own `lib`, `bin` and `include`."""
    lenders: tuple["FolderToolkit", ...] = ()
    """The host's other toolkits, where NVIDIA's Python packages look for a part that it lacks."""

    def holder_of(self, part: Part) -> "FolderToolkit":
        library = components.LIBRARIES.get(part.component, part)
        others = self.lenders if part.component in _BORROWED else ()
        return next((one for one in (self, *others) if _find(one.prefixes, library)), self)

    def include_dirs(self) -> list[Path]:
        folders = [prefix / sub for prefix in self.prefixes for sub in ("include", "include/cccl")]
        found = (
            next((folder.resolve() for folder in folders if (folder / header).is_file()), None)
            for header in components.HEADERS.values()
        )
        return list(dict.fromkeys(filter(None, found)))

    def _library(self, part: Part) -> Library:
        found = self._file(part)
        path, builtins = found.resolve(), LIBRARY_PATTERNS["nvrtc-builtins"]
        if part.component == "nvrtc" and not any(path.parent.glob(builtins)):
            raise self._lacks(builtins, f"NVRTC needs it in {path.parent}")
        version = labels.version_of(part.component, found, self.holder_of(part).root) or "unknown"
        try:
            return Library(str(path), version, cache.remembered_sha256(path))
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from error

    def _file(self, part: Part) -> Path:
        if path := _find(self.holder_of(part).prefixes, part):
            return path
        raise self._lacks(part.pattern)


def from_folder(root: Path, name: str) -> FolderToolkit | None:
    layouts = _layouts(root)
    for component, part in components.VERSION_GIVERS.items():
        for prefixes in layouts:
            if path := _find(prefixes, part):
                if version := labels.version_of(component, path, root):
                    return FolderToolkit(version, name, root, prefixes)
                raise UsageError(f"cannot tell which CUDA release {path} belongs to")
    return None


def installed() -> FolderToolkit | None:
    """The first toolkit on this host that has nvJitLink, or else the first at all."""
    found: list[FolderToolkit] = []
    for root in dict.fromkeys(_usual_roots()):
        with suppress(UsageError, OSError):  # a broken folder that the user did not name
            found += filter(None, [from_folder(root, "installed")])
    first = min(found, key=lambda toolkit: not has(toolkit, "nvjitlink"), default=None)
    return first and replace(first, lenders=tuple(one for one in found if one != first))


def has(toolkit: FolderToolkit, library: str) -> bool:
    part = components.LIBRARIES[library]
    return _find(toolkit.holder_of(part).prefixes, part) is not None


def find_installed(part: Part) -> Path | None:
    layouts = (prefixes for root in _usual_roots() for prefixes in _layouts(root))
    return next(filter(None, (_find(prefixes, part) for prefixes in layouts)), None)


def _usual_roots() -> Iterator[Path]:
    """The folders where NVIDIA's Python wrappers look, in order: wheels, conda, the system."""
    yield from (Path(entry).resolve() for entry in sys.path if Path(entry, "nvidia").is_dir())
    for variable in ("CONDA_PREFIX", "CUDA_PATH", "CUDA_HOME"):
        if folder := os.environ.get(variable):
            yield Path(folder).resolve()
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parent.parent
    yield from (folder.resolve() for folder in _SYSTEM_FOLDERS)


def _layouts(root: Path) -> list[tuple[Path, ...]]:
    """Sets of prefixes that belong together. Wheels of two majors can share one root."""
    target = "sbsa" if MACHINE == "aarch64" else MACHINE
    targets = (f"targets/{target}-linux", f"targets/{MACHINE}-linux")
    native = (root, *(root / sub for sub in (*targets, "Library")))  # conda's prefix on Windows
    packages = sorted((root if root.name == "nvidia" else root / "nvidia").glob("*/"))
    by_major = [folder for folder in packages if folder.name.removeprefix("cu").isdigit()]
    by_major.sort(key=lambda folder: int(folder.name.removeprefix("cu")), reverse=True)
    cuda12 = tuple(folder for folder in packages if folder not in by_major)
    present = tuple(dict.fromkeys(prefix for prefix in native if prefix.is_dir()))
    return [present, *((folder,) for folder in by_major), cuda12]


def _find(prefixes: tuple[Path, ...], part: Part) -> Path | None:
    for prefix in prefixes:
        for place in _PLACES:
            # The shortest name is the link that the installation itself chose.
            for path in sorted((prefix / place).glob(part.pattern)):
                if path.is_file():
                    return path
    return None
