"""Tell one state of this program from another, since verdicts depend on its rules."""

from functools import cache
from pathlib import Path

from conformance.model.digest import digest

_JUDGING = ("binaries", "cases", "checks", "emulator", "engine", "model", "screen")


@cache
def rules_digest() -> str:
    """A hash of the code and data that verdicts come from. A version number can be forgotten."""
    root = Path(__file__).parents[1]
    paths = (path for package in _JUDGING for path in (root / package).rglob("*.*"))
    contents = {
        path.relative_to(root).as_posix(): path.read_bytes().replace(b"\r\n", b"\n")
        for path in paths
        if path.suffix in (".py", ".toml", ".xz")
    }
    return digest(sorted(contents.items()))[:24]
