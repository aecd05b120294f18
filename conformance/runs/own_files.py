"""Tell this program's files in an `--out` folder from those that a user has put there."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from conformance.runs.whole_file import explaining_disk_errors, write_whole
from conformance.toolkits.cache import read_record, sha256_of

LIST = ".written.json"
"""Holds the SHA-256 of each file that `write_listed` wrote, by its path in the folder."""

_MARKS = {
    "summary.md": rb"## CUDA link (conformance|upgrade)",
    "junit.xml": rb'<testsuite name="(conformance|upgrade)"',
    "report.html": rb"CUDA link (conformance|upgrade)",
}


def foreign_reports(folder: Path) -> list[Path]:
    """Files that have a report's name, but that this program did not write."""

    def is_foreign(path: Path, mark: bytes) -> bool:
        try:
            with path.open("rb") as file:
                return not re.search(mark, file.read(4096))
        except OSError:
            return path.exists()

    return [folder / name for name, mark in _MARKS.items() if is_foreign(folder / name, mark)]


def remove_reports(folder: Path) -> None:
    """A user's file that has a report's name is kept under another."""
    for path in foreign_reports(folder):
        make_way(path)
    for name in _MARKS:
        (folder / name).unlink(missing_ok=True)


def make_way(path: Path) -> None:
    """Rename a user's `summary.md` to `summary.kept1.md`, or to the next free number."""
    places = (path.with_stem(f"{path.stem}.kept{number}") for number in itertools.count(1))
    path.rename(next(place for place in places if not os.path.lexists(place)))


def remove_named(folder: Path, ours: re.Pattern[str]) -> None:
    """Remove the plain files with such a name, and the folder if nothing else is in it."""
    for path in list(folder.glob("*")):
        if ours.fullmatch(path.name) and _is_plain_file(path):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()


def has_list(folder: Path) -> bool:
    return (folder / LIST).is_file()


def write_listed(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write all of these files or none, and list them for `remove_listed`.

    The list comes first, so that even a killed process leaves nothing that passes for a user's.
    """
    earlier = read_record(folder / LIST)
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    with explaining_disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / LIST, [json.dumps(earlier | digests, indent=0)])
        try:
            for name, data in contents.items():
                path = folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                if os.path.lexists(path) and not _is_unchanged(path, earlier.get(name)):
                    make_way(path)
                write_whole(path, [data])
        except BaseException:
            _remove(folder, {name: one for name, one in digests.items() if name not in earlier})
            if not earlier:
                (folder / LIST).unlink()
            raise


def remove_listed(folder: Path) -> None:
    """Remove the files that `write_listed` wrote here, unless they have been edited since."""
    with explaining_disk_errors(folder):
        _remove(folder, read_record(folder / LIST))
        (folder / LIST).unlink(missing_ok=True)


def _remove(folder: Path, digests: Mapping[str, str]) -> None:
    top = folder.resolve()
    # A list can come from anywhere with its folder, so it must not lead out of that.
    paths = {top / name: digest for name, digest in digests.items()}
    paths = {path: digest for path, digest in paths.items() if path.resolve() == path}
    paths = {path: digest for path, digest in paths.items() if path.is_relative_to(top)}
    for path, digest in paths.items():
        if _is_unchanged(path, digest):
            path.unlink()
    above = {parent for path in paths for parent in path.parents} - {top, *top.parents}
    for emptied in sorted(above, reverse=True):
        with suppress(OSError):
            emptied.rmdir()


def _is_unchanged(path: Path, digest: str | None) -> bool:
    return _is_plain_file(path) and sha256_of(path) == digest


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
