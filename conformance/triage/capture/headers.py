"""Copy a compilation's own headers, and leave the toolkit's to move with the toolkit."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from conformance.model.errors import Unsupported
from conformance.suites.headers import FOLDER_MARK, asked_for_by_toolkit
from conformance.triage.capture.store import FILES, Store

_INCLUDED = re.compile(rb'(?:#\s*include(?:_next)?|__has_include\s*\()\s*["<]([^">\n\0]+)[">]')
_QUOTED = re.compile(rb'(?:#\s*include|__has_include\s*\()\s*"([^"\n\0]+)"')
_PATH_FLAG = re.compile(r"(-I|--include-path|-isystem|--pre-include|-include)[= ]?(.*)", re.DOTALL)
_FORCING = ("--pre-include", "-include")
# The runtime's, crt's and CCCL's: all that the suite's toolkits have. cuRAND's, say, are copied.
_OF_TOOLKIT = re.compile(
    r"(cccl|cub|thrust|cuda|nv|crt|cooperative_groups)/.*"
    r"|(cuda(_\w+|rt_platform|[A-Z]\w*)?|cooperative_groups|cuComplex|mma|channel_descriptor"
    r"|(builtin|common|device|driver|host|library|math|sm|surface|texture|vector)_\w+)\.h(pp)?"
)
_WHEEL_FOLDER = re.compile(r".*/nvidia/(cu\d+|cuda_\w+)/include")


@dataclass(frozen=True)
class Laid:
    """Where the copies lie, from the suite's folder."""

    include: list[str]
    source_folder: str
    flags: list[str]
    """Without the include path."""
    folders: list[str]
    """Those that hold the copies."""
    toolkit_headers: list[str] | None


def lay_out(
    source: bytes,
    source_path: Path,
    working_folder: Path,
    flags: list[str],
    in_memory: Mapping[str, bytes],
    read: Mapping[Path, bytes],
    store: Store,
) -> Laid:
    """Raises `Unsupported` where a copy would not be found as the original was."""
    search, forced, others = _split(flags, working_folder)
    home = (working_folder / source_path).parent.resolve()
    # Some releases resolve symbolic links before they open a header, and some do not.
    places = {path.parent.resolve() / path.name: data for path, data in read.items()}
    own = {path: data for path, data in places.items() if not _is_toolkits(path)}
    texts = [(source, home), *((data, home) for data in in_memory.values())]
    own |= _in_other_branches(texts, own, search, in_memory.keys())
    names = {n for data in (source, *in_memory.values(), *own.values()) for n in _included(data)}
    if any(Path(name).is_absolute() and Path(name).resolve() in own for name in names):
        raise Unsupported("a source that includes a header by its absolute path")
    _require_no_shadow(in_memory, own, (source, home))
    offered = _offered(search, places) if forced or b"include" in source else None

    def is_used(folder: Path) -> bool:
        climbs = (_normal(folder / name) in own for name in names if ".." in name)
        return any(path.is_relative_to(folder) for path in own) or any(climbs)

    include = [str(_from_memory(in_memory, store))] if in_memory else []
    beside = any(_normal(home / name) in own for data, _ in texts for name in _included(data))
    beside = beside or any(path.parent == home for path in own)  # a macro may name it
    search = list(filter(is_used, search))
    root = Path(os.path.commonpath([*search, *(p.parent for p in own), *[home] * beside] or "/"))
    copies = {path.relative_to(root).as_posix(): data for path, data in own.items()}
    empty = [folder for folder in search if not any(path.is_relative_to(folder) for path in own)]
    copies |= {(folder.relative_to(root) / FOLDER_MARK).as_posix(): b"" for folder in empty}
    tree = store.tree(root, copies) if own else PurePosixPath(FILES)

    def moved(path: Path) -> str:
        return str(tree / path.relative_to(root))

    for name in forced:
        path = (working_folder / name).resolve()
        others.append(f"--pre-include={moved(path) if path in own else name}")
    folders = include + [str(tree)] * bool(own)
    include += map(moved, search)
    return Laid(include, moved(home) if beside else FILES, others, folders, offered)


def _require_no_shadow(
    in_memory: Mapping[str, bytes], own: Mapping[Path, bytes], source: tuple[bytes, Path]
) -> None:
    """NVRTC finds a header in memory only by its exact name, and before any file.

    A replay has files alone, and for those it first looks beside the one that includes them.
    """
    if not in_memory:
        return
    copies = {_normal(name): data for name, data in in_memory.items()}
    texts = [source, *((data, path.parent) for path, data in (copies | dict(own)).items())]
    beside = (
        (in_memory.get(name), copies.get(place), own.get(place))
        for data, home in texts
        for name in map(os.fsdecode, _QUOTED.findall(data))
        for place in [_normal(home / name)]
    )
    if any(copies[_normal(name)] != data for name, data in in_memory.items()) or any(
        copy not in (None, real) or (real is not None and file not in (None, real))
        for real, copy, file in beside
    ):
        raise Unsupported("a header in memory that another of its name would hide in a replay")


def _offered(search: list[Path], read: Iterable[Path]) -> list[str] | None:
    """Which of the toolkit's headers the program put on the include path, unless it is all."""
    folders = [path for path in search if _is_toolkits(path / "cuda/version")]
    found_otherwise = (path for path in read if not any(map(path.is_relative_to, folders)))
    # From CUDA 13 the runtime's folder holds crt too, whatever the program knew of it.
    marks = {("runtime", "crt"): "cuda_fp16.h", ("cccl",): "nv/target"}
    offered = [group for group, mark in marks.items() if any(_is_file(f / mark) for f in folders)]
    if len(offered) == len(marks) or any(map(_is_toolkits, found_otherwise)):
        return None
    return [component for group in offered for component in group]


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
            search.append((working_folder / (match[2] or next(remaining, ""))).resolve())
    return list(dict.fromkeys(search)), forced, others


def _in_other_branches(
    texts: list[tuple[bytes, Path]],
    known: Mapping[Path, bytes],
    search: list[Path],
    in_memory: Iterable[str],
) -> dict[Path, bytes]:
    """Another release may take the other side of an `#if`, and read what this one did not."""
    found: dict[Path, bytes] = {}
    pending = [*texts, *((data, path.parent) for path, data in known.items())]
    named: set[str] = set()
    not_toolkits = [path for path in search if not _is_toolkits(path / "cuda/version")]
    while pending:
        data, home = pending.pop()
        names = set(_included(data)).difference(in_memory)
        fresh, named = names - named, names | named
        names.update(*(asked_for_by_toolkit(name, not_toolkits) for name in fresh))
        for name in sorted(names):
            places = (_normal(folder / name) for folder in (home, *search))
            path = next((place for place in places if place in known or _is_file(place)), None)
            is_new = path and path not in known and path not in found
            if path and is_new and not Path(name).is_absolute() and not _is_toolkits(path):
                with suppress(OSError):
                    found[path] = path.read_bytes()
                    pending.append((found[path], path.parent))
    return found


def _from_memory(headers: Mapping[str, bytes], store: Store) -> PurePosixPath:
    paths = {PurePosixPath(name): data for name, data in headers.items()}
    folders = {folder for path in paths for folder in path.parents}
    if any(path.is_absolute() or ".." in path.parts or path in folders for path in paths):
        raise Unsupported("a header in memory whose name no file can have")
    return store.tree(sorted(paths), {str(path): data for path, data in paths.items()})


def _is_toolkits(header: Path) -> bool:
    """A library's own copy of CCCL, such as CuPy's, stays as it is in an upgrade."""
    return any(
        _is_toolkit_folder(folder) and _OF_TOOLKIT.fullmatch(header.relative_to(folder).as_posix())
        for folder in header.parents
    )


@cache
def _is_toolkit_folder(folder: Path) -> bool:
    """A toolkit has libraries beside its headers, which a copy of those has not."""
    if _WHEEL_FOLDER.fullmatch(folder.as_posix()):
        return True
    if folder.name != "include" or not _is_file(folder / "cuda_runtime_api.h"):
        return False
    return any(any(folder.parent.glob(f"{place}/libcuda*")) for place in ("lib*", "lib/*"))


def _included(text: bytes) -> Iterator[str]:
    return map(os.fsdecode, _INCLUDED.findall(text))


@cache
def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - it takes a name that is too long


def _normal(path: str | Path) -> Path:
    return Path(os.path.normpath(path))
