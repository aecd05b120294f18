"""Toolkits that are made of wheels, each unpacked into its own cache entry."""

import os
import shutil
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.model.errors import ConformanceError, Unsupported
from conformance.model.library import Library
from conformance.toolkits import cache, components, store
from conformance.toolkits.components import Part
from conformance.toolkits.toolkit import Toolkit

# Large and never used: the second build of NVRTC, static compilers, CUDA 12's lone ptxas.
_UNUSED = ("*.alt.*", "*/libnv*_static.a", "*_static.lib", "nvidia/cuda_nvcc/bin/*")


@dataclass(frozen=True)
class WheelToolkit(Toolkit):
    @abstractmethod
    def component_version(self, component: str) -> str:
        """Raises `Unsupported` if there is no wheel of this component."""

    @abstractmethod
    def _unpacked(self, component: str) -> store.StoreEntry: ...

    def include_dirs(self) -> list[Path]:
        found: list[Path] = []
        for component, header in components.HEADERS.items():
            with suppress(Unsupported):
                entry = self._unpacked(component)
                marks = [name for name in entry.digests if name.endswith(f"/{header}")]
                if marks:
                    found.append(entry.folder / min(marks, key=len).removesuffix(header))
        return list(dict.fromkeys(found))

    def _library(self, part: Part) -> Library:
        entry = self._unpacked(part.component)
        name = self._member(entry, part)
        version = self.component_version(part.component)
        return Library(str(entry.folder / name), version, entry.digests[name])

    def _file(self, part: Part) -> Path:
        entry = self._compiler() if part.component == "nvcc" else self._unpacked(part.component)
        return entry.folder / self._member(entry, part)

    def _member(self, entry: store.StoreEntry, part: Part) -> str:
        for name in entry.digests:
            if fnmatchcase(name, f"*/{part.pattern}"):
                return name
        raise self._lacks(part.pattern, f"it is not in {entry.folder.name}")

    def _compiler(self) -> store.StoreEntry:
        """One tree of all that nvcc needs, as if the wheels were installed together."""
        parts = [self._unpacked(component) for component in components.COMPILER_PARTS]

        def merge(tree: Path) -> None:
            for part in parts:
                for name in part.digests:
                    _hard_link(part.folder / name, tree / name)

        key = cache.key_of([part.folder.name for part in parts])
        return store.ensure(cache.cache_dir() / "compilers" / f"{self.version}-{key}", merge)

    def _require_wheel(self, component: str) -> None:
        if why := components.why_no_wheel(component, self.release):
            raise self._lacks(component, why)


def unpack(wheel: Path, folder: Path, blame: type[ConformanceError], lead: str) -> None:
    import lzma
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                name = member.filename
                if member.is_dir() or any(fnmatchcase(name, unused) for unused in _UNUSED):
                    continue
                path = Path(archive.extract(member, folder))  # keeps it inside the folder
                if path.parent.name == "bin":
                    path.chmod(0o755)
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise blame(f"{lead}: {wheel.name} is not a whole wheel ({error})") from error


def _hard_link(source: Path, target: Path) -> None:
    """Link or copy a file. nvcc looks beside its real path, so a symbolic link would not do."""
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copy2(source, target)
