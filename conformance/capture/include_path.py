"""Give a captured compilation an include path on which a replay finds the headers that it read.

The toolkit's are left to move with the toolkit. Of the program's other headers, only the names
that the read ones mention are kept.
"""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from conformance.capture import toolkit_headers
from conformance.capture.store import FILES, Store, Tree
from conformance.headers.disk import Disk, lexical
from conformance.headers.flags import IncludeFlags
from conformance.headers.gatherer import Gatherer, Opened
from conformance.model import left_out
from conformance.model.errors import Unsupported

_QUOTED = re.compile(rb'(?:#\s*include|__has_include\s*\()\s*"([^"\n\0]+)"')

Probe = Callable[[Collection[str], str, list[str], Mapping[str, bytes]], set[str]]
"""Says which of some headers are read, given the source's folder, the flags and all files."""

_DISK = Disk(is_foreign=toolkit_headers.holds)


@dataclass(frozen=True)
class Laid:
    """The places of a compilation's copied headers, as paths from the suite's folder."""

    include: list[str]
    source_folder: str
    flags: list[str]
    """The compiler's flags, but for the include path."""
    folders: list[str]
    """The folders that hold the copies."""
    toolkit_headers: list[str] | None


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What NVRTC was given, and the files that it opened."""

    source: bytes
    source_path: Path
    working_folder: Path
    flags: list[str]
    in_memory: Mapping[str, bytes]
    read: Mapping[str, bytes]


def lay_out(reading: Reading, failed_on: str | None, store: Store, probe: Probe) -> Laid:
    """`failed_on` is the compiler's release, if the source did not compile.

    Raises `Unsupported` where a copy would not be found as the original was.
    """
    source, in_memory, start = reading.source, reading.in_memory, reading.working_folder
    given_flags = IncludeFlags.parse(reading.flags, start)
    search = list(dict.fromkeys(map(_DISK.resolved, given_flags.search)))
    forced = given_flags.forced
    home = _DISK.resolved((start / reading.source_path).parent)
    read = {_place(start, name): data for name, data in reading.read.items()}
    toolkits = list(filter(toolkit_headers.is_folder, search))
    # Headers of another release may be the very fault, which the right ones would hide.
    moves = not failed_on or all(toolkit_headers.go_with(one, failed_on) for one in toolkits)
    own = {path: data for path, data in read.items() if not (moves and toolkit_headers.holds(path))}
    texts = [(source, home), *((data, home) for data in in_memory.values())]
    found = Gatherer(_DISK, search, Opened(own, in_memory.keys(), store.keeps_unread))
    found.follow(texts)
    own, folders = found.files, found.folders

    names = {
        n for data in (source, *in_memory.values(), *own.values()) for n in _DISK.names_in(data)
    }
    if any(name.startswith("/") and Path(name).resolve() in own for name in names):
        raise Unsupported("a source that includes a header by its absolute path")
    _require_no_shadow(in_memory, own, (source, home))
    offered = toolkit_headers.offered(toolkits, read) if moves else []

    places = {*own, *found.unread}
    beside = home in folders  # a macro may name it
    beside |= any(_join(home, name) in places for data, _ in texts for name in _DISK.names_in(data))
    search = [one for one in search if any(folder.is_relative_to(one) for folder in folders)]
    root = found.root([*search, *[home] * beside])
    on_disk = Tree(
        {_within(root, path): data for path, data in found.copies().items()},
        {_within(root, path) for path in found.unread},
    )

    def laid(memory: PurePosixPath | None, disk: PurePosixPath | None) -> Laid:
        def moved(path: Path) -> str:
            return str(PurePosixPath(disk or FILES, _within(root, path)))

        first = ((name, _DISK.resolved(start / name)) for name in forced)
        return Laid(
            include=[*map(str, filter(None, [memory])), *map(moved, search)],
            source_folder=moved(home) if beside else FILES,
            flags=given_flags.others
            + [f"--pre-include={moved(p) if p in own else n}" for n, p in first],
            folders=list(map(str, filter(None, [memory, disk]))),
            toolkit_headers=offered if forced or b"include" in source else None,
        )

    given = _as_files(in_memory)
    if in_memory and not store.keeps_unread:  # NVRTC opens no file for these, so it must be asked
        trial = laid(PurePosixPath("memory"), PurePosixPath("disk"))
        files = left_out.with_stand_ins(given.under("memory") | on_disk.under("disk"))
        flags = [*trial.flags, *(f"-I{one}" for one in (*trial.include, *toolkits))]
        used = probe([f"memory/{name}" for name in given.files], trial.source_folder, flags, files)
        kept = {name: data for name, data in given.files.items() if f"memory/{name}" in used}
        given = Tree(kept, given.files.keys() - kept.keys())
    return laid(
        store.tree(tuple(sorted(in_memory)), given) if in_memory else None,
        store.tree(root, on_disk) if places else None,
    )


def _require_no_shadow(
    in_memory: Mapping[str, bytes], own: Mapping[Path, bytes], source: tuple[bytes, Path]
) -> None:
    """NVRTC finds a header in memory only by its exact name, and before any file.

    A replay has files alone, and for those it first looks beside the one that includes them.
    """
    if not in_memory:
        return
    copies = {_join(Path(), name): data for name, data in in_memory.items()}
    texts = [source, *((data, path.parent) for path, data in (copies | dict(own)).items())]
    beside = (
        (in_memory.get(name), copies.get(place), own.get(place))
        for data, home in texts
        for name in map(os.fsdecode, _QUOTED.findall(data))
        for place in [_join(home, name)]
    )
    if any(copies[_join(Path(), name)] != data for name, data in in_memory.items()) or any(
        copy not in (None, real) or (real is not None and file not in (None, real))
        for real, copy, file in beside
    ):
        raise Unsupported("a header in memory that another of its name would hide in a replay")


def _as_files(in_memory: Mapping[str, bytes]) -> Tree:
    paths = {PurePosixPath(name): data for name, data in in_memory.items()}
    folders = {folder for path in paths for folder in path.parents}
    if any(path.is_absolute() or ".." in path.parts or path in folders for path in paths):
        raise Unsupported("a header in memory whose name no file can have")
    return Tree({str(path): data for path, data in paths.items()}, set())


@cache
def _place(working_folder: Path, opened: str) -> Path:
    """A header's path with its folder resolved, as only some releases do before they open it."""
    path = working_folder / opened
    return _DISK.resolved(path.parent) / path.name


@cache
def _join(folder: Path, name: str) -> Path:
    return lexical(folder / name)


@cache
def _within(root: Path, path: Path) -> str:
    return path.relative_to(root).as_posix()
