"""The compiler flags that bear on headers."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from conformance.binaries import limits
from conformance.model.errors import UsageError

_FLAGS = {
    "folder": ("--include-path", "-I"),
    "system": ("--system-include", "-isystem"),
    "forced": ("--pre-include", "-include"),
    "options": ("--options-file", "-optf"),
    "macro": ("--define-macro", "-D"),
}


class IncludeFlags(NamedTuple):
    search: list[Path]
    """The include path, with the system's folders last."""
    forced: list[str]
    macros: list[str]
    others: list[str]
    """The flags to pass on as they are, the macros among them."""

    @classmethod
    def parse(cls, flags: Iterable[str], base: Path) -> Self:
        """Relative paths start from `base`."""
        given: dict[str, list[str]] = {role: [] for role in (*_FLAGS, "other")}
        for role, value in _by_role(flags, base):
            given[role].append(value)
        search = [base / name for name in (*given["folder"], *given["system"])]
        return cls(search, given["forced"], given["macro"], given["other"])


def nearby_folders() -> list[str]:
    """Flags for the relative include paths in nvcc's variables, as it runs in another folder."""
    flags = [os.environ.get(f"NVCC_{end}_FLAGS", "") for end in ("PREPEND", "APPEND")]
    roles = _by_role(" ".join(flags).split(), Path())
    names = [value for role, value in roles if role in ("folder", "system")]
    for variable in ("CPATH", "CPLUS_INCLUDE_PATH"):
        names += filter(None, os.environ.get(variable, "").split(os.pathsep))
    return [f"-isystem={Path.cwd() / n}" for n in names if Path(n).is_dir() and not Path(n).anchor]


def _by_role(flags: Iterable[str], base: Path, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The values of the flags that bear on headers, and as `other` the flags to pass on."""
    remaining = iter(flags)
    for flag in remaining:
        starts = ((role, name) for role, names in _FLAGS.items() for name in names)
        role, name = next((pair for pair in starts if flag.startswith(pair[1])), ("other", ""))
        if role == "other":
            yield role, flag
            if flag in ("-Xcompiler", "--compiler-options"):  # the next flag is not nvcc's
                yield role, next(remaining, "")
            continue
        value = next(remaining, "") if flag == name else flag[len(name) :].removeprefix("=").strip()
        if role == "macro":
            yield from ((role, value), ("other", f"-D{value}" if flag == name else flag))
            continue
        # nvcc takes lists, but a comma may also be part of a name.
        for item in [value] if os.path.lexists(base / value) else value.split(","):
            if role == "options":
                limits.require_at_most(16, depth, "nested options files")
                yield from _by_role(_options_in(base / item), base, depth + 1)
            else:
                yield role, item


def _options_in(path: Path) -> list[str]:
    try:
        return shlex.split(os.fsdecode(limits.read_file(path)))
    except ValueError as error:
        raise UsageError(f"{path} is not a file of options: {error}") from None
