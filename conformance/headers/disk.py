"""Where a header's name leads on this machine."""

import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from conformance.headers.names import names_in

_USE_CCCL = re.compile(r"cooperative_groups(/\w+)?\.h")
_USE_NV_TARGET = {"cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_awbarrier.h"}


class Lookup(NamedTuple):
    """One folder in which a compiler looks for a name."""

    name: str
    path: Path
    """Unresolved, so that a `..` behind a symbolic link goes where it does on disk."""
    place: Path
    """The place of the copy: the path without any `..`."""
    exists: bool
    is_shadowed: bool
    """An earlier folder has the name too, so only `#include_next` gets this far."""


class Disk:
    """Remembers each answer, since a library's kernels mostly read the same hundreds of headers."""

    def __init__(self, is_foreign: Callable[[Path], bool] = lambda path: False) -> None:
        """A foreign header, such as a toolkit's, hides others of its name, but is never given."""
        self._is_foreign = is_foreign
        self.is_file = cache(is_file)
        self.resolved: Callable[[Path], Path] = cache(Path.resolve)
        self.names_in = cache(names_in)
        self.identity = cache(self._identity)
        self.lookups_in = cache(self._lookups_in)
        self._asked_for = cache(self._asked_for_by_toolkit)

    def lookups(self, names: Sequence[str], home: Path, search: tuple[Path, ...]) -> list[Lookup]:
        """The lookups that find a file, and those with a `..`, which matter even if they fail."""
        asked = (one for name in names for one in self._asked_for(name, search))
        every = dict.fromkeys((*names, *asked))
        return [one for name in every for one in self._look_for(name, (home, *search))]

    def _lookups_in(self, data: bytes, home: Path, search: tuple[Path, ...]) -> list[Lookup]:
        return self.lookups(self.names_in(data), home, search)

    def _look_for(self, name: str, folders: Iterable[Path]) -> Iterator[Lookup]:
        is_shadowed = False
        for path in (folder / name for folder in folders):
            exists = self.is_file(path)
            if (exists or ".." in name) and not self._is_foreign(place := lexical(path)):
                yield Lookup(name, path, place, exists, is_shadowed)
            is_shadowed |= exists

    def _identity(self, path: Path) -> Hashable:
        """A value that is equal for two paths of one file."""
        status = path.stat() if self.is_file(path) else None
        return (status.st_dev, status.st_ino) if status and status.st_ino else self.resolved(path)

    def _asked_for_by_toolkit(self, name: str, search: tuple[Path, ...]) -> list[str]:
        """What the toolkit's header `name` may include from a copy of CCCL on the include path.

        Another toolkit may compile the source, so its headers cannot be followed. One that found
        only some of the copy would take the rest from its own CCCL, and the two do not mix.
        """
        tops = ("cuda", "nv") if _USE_CCCL.match(name) else ("nv",) * (name in _USE_NV_TARGET)
        return [
            path.relative_to(folder).as_posix()
            for folder in search
            if tops and self.is_file(mark := folder / "nv/target") and not self._is_foreign(mark)
            for top in tops
            for path in sorted((folder / top).rglob("*"))
        ]


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as a name that is too long
        return False


def lexical(path: Path) -> Path:
    return Path(os.path.normpath(path))
