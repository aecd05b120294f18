"""Lay out the headers that a captured compilation read, so that a replay finds the same ones.

The toolkit's are left to move with the toolkit. Of the program's other headers, only the names
that the read ones mention are kept.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from conformance.capture import toolkit_headers
from conformance.capture.store import FILES, Store, Tree
from conformance.model import left_out
from conformance.model.errors import Unsupported
from conformance.suites import headers

_QUOTED = re.compile(rb'(?:#\s*include|__has_include\s*\()\s*"([^"\n\0]+)"')
_PATH_FLAG = re.compile(r"(-I|--include-path|-isystem|--pre-include|-include)[= ]?(.*)", re.DOTALL)
_FORCING = ("--pre-include", "-include")

Probe = Callable[[Collection[str], str, list[str], Mapping[str, bytes]], set[str]]
"""Says which of some headers are read, given the source's folder, the flags and all files."""

# A library's kernels mostly read the same hundreds of headers.
_names_in = cache(headers.names_in)
_resolved: Callable[[Path], Path] = cache(Path.resolve)
_is_file = cache(headers.is_file)


@dataclass(frozen=True)
class Laid:
    """Where the copies lie, from the suite's folder."""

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
    search, forced, others = _split(reading.flags, start)
    home = _resolved((start / reading.source_path).parent)
    read = {_place(start, name): data for name, data in reading.read.items()}
    toolkits = list(filter(toolkit_headers.is_folder, search))
    # Headers of another release may be the very fault, which the right ones would hide.
    moves = not failed_on or all(toolkit_headers.go_with(one, failed_on) for one in toolkits)
    own = {path: data for path, data in read.items() if not (moves and toolkit_headers.holds(path))}
    texts = [(source, home), *((data, home) for data in in_memory.values())]
    unread = _follow_names(texts, own, tuple(search), in_memory.keys(), store.keeps_unread)

    names = {n for data in (source, *in_memory.values(), *own.values()) for n in _names_in(data)}
    if any(name.startswith("/") and Path(name).resolve() in own for name in names):
        raise Unsupported("a source that includes a header by its absolute path")
    _require_no_shadow(in_memory, own, (source, home))
    offered = toolkit_headers.offered(toolkits, read) if moves else []

    places = {*own, *unread}
    parents = {path.parent for path in places}

    def holds_any(folder: Path) -> bool:
        return any(parent.is_relative_to(folder) for parent in parents)

    def is_used(folder: Path) -> bool:
        return holds_any(folder) or any(_join(folder, n) in places for n in names if ".." in n)

    beside = home in parents  # a macro may name it
    beside |= any(_join(home, name) in places for data, _ in texts for name in _names_in(data))
    search = list(filter(is_used, search))
    root = Path(os.path.commonpath([*search, *parents, *[home] * beside] or "/"))
    copies = headers.with_one_guard(own, {path: _resolved(path) for path in own})
    copies |= {folder / headers.FOLDER_MARK: b"" for folder in search if not holds_any(folder)}
    on_disk = Tree(
        {_within(root, path): data for path, data in copies.items()},
        {_within(root, path) for path in unread},
    )

    def laid(memory: PurePosixPath | None, disk: PurePosixPath | None) -> Laid:
        def moved(path: Path) -> str:
            return str(PurePosixPath(disk or FILES, _within(root, path)))

        found = ((name, _resolved(start / name)) for name in forced)
        return Laid(
            include=[*map(str, filter(None, [memory])), *map(moved, search)],
            source_folder=moved(home) if beside else FILES,
            flags=others + [f"--pre-include={moved(p) if p in own else n}" for n, p in found],
            folders=list(map(str, filter(None, [memory, disk]))),
            toolkit_headers=offered if forced or b"include" in source else None,
        )

    given = _as_files(in_memory)
    if in_memory and not store.keeps_unread:  # NVRTC opens no file for these, so it must be asked
        trial = laid(PurePosixPath("memory"), PurePosixPath("disk"))
        files = left_out.with_stand_ins(given.under("memory") | on_disk.under("disk"))
        flags = [*trial.flags, *(f"-I{one}" for one in (*trial.include, *toolkits))]
        found = probe([f"memory/{name}" for name in given.files], trial.source_folder, flags, files)
        kept = {name: data for name, data in given.files.items() if f"memory/{name}" in found}
        given = Tree(kept, given.files.keys() - kept.keys())
    return laid(
        store.tree(tuple(sorted(in_memory)), given) if in_memory else None,
        store.tree(root, on_disk) if places else None,
    )


def _follow_names(
    texts: list[tuple[bytes, Path]],
    own: dict[Path, bytes],
    search: tuple[Path, ...],
    in_memory: Collection[str],
    keeps_unread: bool,
) -> set[Path]:
    """Add each header to `own` under every path that names it. Gives those that were not read."""
    by_target = {_resolved(path): data for path, data in own.items()}
    pending = [*texts, *((data, path.parent) for path, data in own.items())]
    unread: set[Path] = set()
    while pending:
        for name, path in _named(*pending.pop(), search):
            if path in own or path in unread or name in in_memory:
                continue
            data = by_target.get(_resolved(path))
            if data is None and keeps_unread:
                with suppress(OSError):
                    data = path.read_bytes()
            if data is None:
                unread.add(path)
            else:
                own[path] = data
                pending.append((data, path.parent))
    return unread


@cache
def _named(data: bytes, home: Path, search: tuple[Path, ...]) -> list[tuple[str, Path]]:
    """The program's own files that a text may include, here or through a toolkit's header."""
    own_folders = [path for path in search if not toolkit_headers.is_folder(path)]
    names = [name for name in _names_in(data) if not name.startswith("/")]
    names += [one for name in names for one in _asked_for(name, tuple(own_folders))]
    found = ((name, _first_file(name, home, search)) for name in dict.fromkeys(names))
    return [(name, path) for name, path in found if path and not toolkit_headers.holds(path)]


_asked_for = cache(headers.asked_for_by_toolkit)


def _first_file(name: str, home: Path, search: Iterable[Path]) -> Path | None:
    return next(filter(_is_file, (_join(folder, name) for folder in (home, *search))), None)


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


def _split(flags: list[str], working_folder: Path) -> tuple[list[Path], list[str], list[str]]:
    """The include path, the headers that are forced in, and the other flags."""
    search, forced, others = [], [], []
    remaining = iter(flags)
    for flag in remaining:
        if not (match := _PATH_FLAG.fullmatch(flag)):
            others.append(flag)
        elif match[1] in _FORCING:
            forced.append(match[2] or next(remaining, ""))
        else:
            search.append(_resolved(working_folder / (match[2] or next(remaining, ""))))
    return list(dict.fromkeys(search)), forced, others


def _as_files(in_memory: Mapping[str, bytes]) -> Tree:
    paths = {PurePosixPath(name): data for name, data in in_memory.items()}
    folders = {folder for path in paths for folder in path.parents}
    if any(path.is_absolute() or ".." in path.parts or path in folders for path in paths):
        raise Unsupported("a header in memory whose name no file can have")
    return Tree({str(path): data for path, data in paths.items()}, set())


@cache
def _place(working_folder: Path, opened: str) -> Path:
    """Some releases resolve symbolic links before they open a header, and some do not."""
    path = working_folder / opened
    return _resolved(path.parent) / path.name


@cache
def _join(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


@cache
def _within(root: Path, path: Path) -> str:
    return path.relative_to(root).as_posix()
