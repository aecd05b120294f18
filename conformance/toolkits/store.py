"""Cache entries: folders that appear whole, are built once, and notice damage."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.toolkits import cache, console

_MANIFEST = ".manifest.json"


@dataclass(frozen=True)
class StoreEntry:
    folder: Path
    digests: dict[str, str]
    """The SHA-256 of each file, by its path in the folder."""


def exists(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


def load(folder: Path) -> StoreEntry | None:
    """The entry, if every file in it is as it was written."""
    manifest = cache.read_record(folder / _MANIFEST)
    try:
        for name, (size, modified, digest) in manifest.items():
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116 - Path triples the time
            if status.st_size != size:
                return None
            # A copied or restored cache has new times and the same contents.
            if status.st_mtime_ns != modified and cache.remembered_sha256(folder / name) != digest:
                return None
    except (OSError, TypeError, ValueError):
        return None
    return (
        StoreEntry(folder, {name: row[2] for name, row in manifest.items()}) if manifest else None
    )


def ensure(folder: Path, fill: Callable[[Path], object]) -> StoreEntry:
    """The entry. If it is missing or damaged, one process calls `fill` on an empty folder."""
    if entry := load(folder):
        return entry
    with locked_scratch(folder) as scratch:
        if entry := load(folder):  # another process built it while this one waited
            return entry
        if folder.exists():
            console.warn(f"{folder.name} is damaged in the cache; making it again")
        draft = scratch / "draft"
        draft.mkdir()
        fill(draft)
        digests = _write_manifest(draft)
        if folder.exists():
            folder.rename(scratch / "damaged")
        draft.rename(folder)
        return StoreEntry(folder, digests)


def remove(folder: Path) -> int:
    """Delete an entry and return the bytes it held."""
    with locked_scratch(folder) as scratch:
        held = size(folder)
        with suppress(FileNotFoundError):
            folder.rename(scratch / "removed")
        return held


def size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())


@contextmanager
def locked_scratch(folder: Path) -> Iterator[Path]:
    """Hold the lock on `folder`, with an empty scratch folder on the same disk."""
    from filelock import FileLock

    # One name per lock, so the next holder clears what a killed process left.
    scratch = folder.with_name(f".{folder.name}.scratch")
    with cache.explaining_disk_errors():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)


def _write_manifest(folder: Path) -> dict[str, str]:
    manifest: dict[str, tuple[int, int, str]] = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":  # Python rewrites bytecode as it likes
            status = path.stat()
            row = (status.st_size, status.st_mtime_ns, cache.sha256_of(path))
            manifest[path.relative_to(folder).as_posix()] = row
    cache.write_record(folder / _MANIFEST, manifest)
    return {name: row[2] for name, row in manifest.items()}
