"""The one walk from a source through its headers.

The copies lie as the originals do, so that each name, `../x.h` too, finds the same file.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.binaries import limits, text
from conformance.binaries.errors import FormatError
from conformance.headers import names
from conformance.headers.disk import Disk, Lookup, lexical
from conformance.headers.macros import Macros
from conformance.model.digest import digest
from conformance.model.errors import UsageError

MOST_HEADERS = 20_000
FOLDER_MARK = ".folder"
"""An empty file that stands for its folder, where a `..` passes through one with no header."""

_ONCE = re.compile(
    rb'^[ \t]*(?:#[ \t]*pragma[ \t]+once\b|_Pragma[ \t]*\([ \t]*"once"[ \t]*\))', re.MULTILINE
)
Text = tuple[bytes, Path]
"""A source or header, and the folder in which it lies."""


@dataclass(frozen=True)
class Opened:
    """What a compiler was seen to read."""

    files: Mapping[Path, bytes]
    in_memory: Collection[str]
    """The names of headers that it was handed, and so never looked for."""
    keeps_unread: bool
    """Whether to copy the headers that these name, though the compiler did not read them."""


class Gatherer:
    """Takes what the compiler read, if that is known, and else all that any compiler could read."""

    def __init__(self, disk: Disk, search: Sequence[Path], opened: Opened | None = None) -> None:
        self.files: dict[Path, bytes] = dict(opened.files) if opened else {}
        """The headers' texts, by the places where their copies will lie."""
        self.unread: set[Path] = set()
        """The headers that are named, but whose text is left out."""
        self.reached: set[Path] = set()
        """The folders that any `..` leads to.

        A copy that lacks them lets a name point outside it.
        """
        self._disk, self._search, self._opened = disk, tuple(search), opened
        self._read = {disk.resolved(path): data for path, data in self.files.items()}
        self._originals: dict[Path, Path] = {}
        self._passed: set[Path] = set()
        """The folders that a `..` leaves on the way to a header."""
        self._tried: set[Path] = set()
        self._macros = Macros()

    def follow(self, sources: Iterable[Text]) -> None:
        pending = [*sources, *((data, path.parent) for path, data in self.files.items())]
        computed: list[tuple[str, Path]] = []
        while pending:
            data, home = pending.pop()
            pending += self._take(self._disk.lookups_in(data, home, self._search))
            if not self._opened:  # otherwise the compiler has expanded the macros
                self._macros.learn(content := names.as_text(data))
                computed += [(operand, home) for operand in names.computed_in(content)]
            # Last, since a header that comes later may define what an earlier one names.
            for operand, folder in () if pending else computed:
                spelled = self._macros.names(operand)
                pending += self._take(self._disk.lookups(spelled, folder, self._search))

    @property
    def folders(self) -> set[Path]:
        """The folders that the copy must have."""
        return {path.parent for path in (*self.files, *self.unread)} | self._passed

    def root(self, others: Iterable[Path]) -> Path:
        """The folder at which the copy begins, if it is to take in these folders too."""
        return Path(os.path.commonpath([*others, *self.folders] or "/"))

    def copies(self) -> dict[Path, bytes]:
        parents = {path.parent for path in self.files} if self._passed else ()
        laid_out = {above for parent in parents for above in (parent, *parent.parents)}
        marks = {place / FOLDER_MARK: b"" for place in sorted(self._passed - laid_out)}
        return self.files | dict(self._with_one_guard()) | marks

    def _take(self, lookups: Iterable[Lookup]) -> Iterator[Text]:
        opened = self._opened
        for name, path, place, exists, is_shadowed in lookups:
            if opened and (is_shadowed or name in opened.in_memory or name.startswith("/")):
                continue
            if path in self._tried:
                continue
            self._tried.add(path)
            steps = [step for step in path.parents if step.name == ".."] if ".." in name else []
            self.reached.update(map(lexical, steps))
            if not (exists or place in self._read):  # a program may have removed what it read
                continue
            self._passed.update(lexical(step.parent) for step in steps)
            if place in self.files:
                self._require_same(path if exists else place, place)
            elif (data := self._content(path)) is None:
                self.unread.add(place)
            else:
                self.files[place], self._originals[place] = data, path
                limits.require_at_most(MOST_HEADERS, len(self.files), "included headers")
                yield data, path.parent

    def _content(self, path: Path) -> bytes | None:
        if not self._opened:
            return read_text(path)
        data = self._read.get(self._disk.resolved(path))
        if data is None and self._opened.keeps_unread:
            with suppress(OSError):
                return path.read_bytes()
        return data

    def _require_same(self, path: Path, place: Path) -> None:
        first, identity = self._originals.get(place, place), self._disk.identity
        if identity(path) != identity(first) and self._content(path) not in (
            None,
            self.files[place],
        ):
            raise UsageError(
                f"the headers {first} and {path} differ only through a symbolic link; "
                "put the link's target on the include path instead"
            )

    def _with_one_guard(self) -> Iterator[tuple[Path, bytes]]:
        """Make `#pragma once` hold for all copies of one file, which links gave several paths."""
        copies: dict[Hashable, list[Path]] = defaultdict(list)
        for place in self.files:
            copies[self._disk.identity(self._originals.get(place, place))].append(place)
        for paths in (paths for paths in copies.values() if len(paths) > 1):
            common, data = os.path.commonpath(paths), self.files[paths[0]]
            places = sorted(path.relative_to(common).as_posix() for path in paths)
            guard = f"CONFORMANCE_ONCE_{digest(places, data)[:16]}".encode()
            body, found = _ONCE.subn(b"#define " + guard, data)
            for path in paths if found else ():
                yield path, b"#ifndef %s\n#line 1\n%s\n\n#endif\n" % (guard, body)


def read_text(path: Path) -> bytes:
    data = limits.read_file(path)
    try:
        return text.clean(data)
    except FormatError:  # not text; the compiler will say so if it is really included
        return data
