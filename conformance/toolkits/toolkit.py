"""What every kind of toolkit offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import Unsupported, unknown
from conformance.model.library import Library
from conformance.toolkits import components, labels, versions
from conformance.toolkits.components import Part


@dataclass(frozen=True)
class Toolkit(ABC):
    """A CUDA toolkit. Its parts are found, or fetched, when they are asked for.

    A part that it does not have raises `Unsupported`.
    """

    version: str
    """The version of its nvJitLink, or of its compiler if it has no linker."""
    name: str
    """What to type to get this toolkit again."""

    @property
    def release(self) -> tuple[int, int]:
        return versions.minor_of(self.version)

    def library(self, component: str) -> Library:
        """One of "nvjitlink", "nvrtc", "nvvm" and "nvfatbin"."""
        if component not in components.LIBRARIES:
            raise unknown("library", component, components.LIBRARIES)
        return labels.verified(self._library(components.LIBRARIES[component]))

    def file(self, name: str) -> Path:
        """A program, header or device library, by its file name."""
        if name not in components.FILES:
            raise unknown("toolkit file", name, components.FILES)
        return self._file(components.FILES[name])

    @abstractmethod
    def include_dirs(self) -> list[Path]:
        """The folders of the runtime, crt and CCCL headers, as far as the toolkit has them."""

    @abstractmethod
    def _library(self, part: Part) -> Library: ...

    @abstractmethod
    def _file(self, part: Part) -> Path: ...

    def _lacks(self, what: str, why: str | None = None) -> Unsupported:
        message = f"toolkit {self.name} has no {what.removesuffix('*')}"
        return Unsupported(f"{message}: {why}" if why else message)
