"""Copy the headers of a user's source into its recipe, which can then be cached and sent away."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.binaries import limits
from conformance.headers.disk import Disk, is_file, lexical
from conformance.headers.flags import IncludeFlags
from conformance.headers.gatherer import MOST_HEADERS, Gatherer, read_text
from conformance.headers.names import names_in
from conformance.model.errors import UsageError


@dataclass(frozen=True)
class Gathered:
    files: dict[str, bytes]
    flags: tuple[str, ...]
    """The given flags, with their paths moved to where the copies will lie."""
    source_folder: Path


def home_of(source: Path) -> Path:
    """The folder of the headers beside a source: for a symbolic link, wherever they are."""
    if not (is_file(source) and source.is_symlink()):
        return source.parent
    names = names_in(read_text(source))
    homes = (source.parent, source.resolve().parent)
    return max(homes, key=lambda home: sum(is_file(home / name) for name in names))


def gather(
    source: bytes, folder: Path | None, flags: Sequence[str], base: Path = Path()
) -> Gathered:
    """Follows every `#include`, whatever `#if` it stands under. Paths start from `base`."""
    given = IncludeFlags.parse(flags, base)
    for missing in (path for path in given.search if not path.is_dir()):
        raise UsageError(f"the include path {missing.absolute()} is not a folder")
    folders = given.search + [base] * any(is_file(base / name) for name in given.forced)
    # Last, or it would come before the include path for <name> as well as for "name".
    search = [path.resolve() for path in (*folders, *([folder] if folder else []))]

    preamble = [f"#define {macro.replace('=', ' ', 1)}\n" for macro in given.macros]
    preamble += [f'#include "{name}"\n' for name in given.forced]
    found = Gatherer(Disk(), search)
    if search:
        found.follow([("".join(preamble).encode(errors="surrogateescape") + source, search[-1])])
    kept = (*(f"--pre-include={name}" for name in given.forced), *given.others)
    if not found.files:
        return Gathered({}, kept, Path())

    root = found.root([*search, *found.reached])
    return Gathered(
        files={path.relative_to(root).as_posix(): data for path, data in found.copies().items()},
        flags=(*(f"-I{path.relative_to(root).as_posix()}" for path in search), *kept),
        source_folder=search[-1].relative_to(root) if folder else Path(),
    )


def whole(base: Path, folder: str) -> dict[str, bytes]:
    """Every file in a folder, by its path from `base`."""
    if not (top := base / inside(base, base / folder)).is_dir():
        raise UsageError(f"{top.absolute()} is not a folder of headers")
    paths = sorted(filter(is_file, top.rglob("*")))
    limits.require_at_most(MOST_HEADERS, len(paths), "headers in one folder")
    return {inside(base, path): limits.read_file(path) for path in paths}


def inside(base: Path, path: Path) -> str:
    try:
        return lexical(path.absolute()).relative_to(lexical(base.absolute())).as_posix()
    except ValueError:
        raise UsageError(f"with 'headers', {path} must lie in the suite's folder") from None
