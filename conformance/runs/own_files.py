"""Tell this program's files in an `--out` folder from those that a user has put there."""

import itertools
import re
import shutil
from contextlib import suppress
from pathlib import Path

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
    """A user's file of such a name makes way as `summary.kept1.md`."""
    for path in foreign_reports(folder):
        places = (path.with_stem(f"{path.stem}.kept{number}") for number in itertools.count(1))
        path.rename(next(place for place in places if not place.exists()))
    for name in _MARKS:
        (folder / name).unlink(missing_ok=True)


def remove_named(folder: Path, ours: re.Pattern[str]) -> None:
    """The entries with such a name, and the folder if nothing else is in it."""
    for path in [one for one in folder.glob("*") if ours.fullmatch(one.name)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    with suppress(OSError):
        folder.rmdir()
