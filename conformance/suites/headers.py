"""Copy the headers that a user's source includes into its recipe.

A recipe that holds its headers can be cached by content and sent to another machine. The copies
lie as the originals do, so that each name, `../x.h` too, finds the file that it finds on disk.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.binaries import limits, text
from conformance.binaries.errors import FormatError
from conformance.model.digest import digest
from conformance.model.errors import UsageError
from conformance.suites.macros import Macros

MOST_HEADERS = 20_000
FOLDER_MARK = ".folder"
"""An empty file that stands for its folder, where a `..` passes through one with no header."""

_DIRECTIVE = r"(?:^[ \t]*#[ \t]*include(?:_next)?\b|__has_include(?:_next)?\s*\()[ \t]*"
# A macro that spells a name counts too, since a toolkit's header may include it.
_NAMED = re.compile(
    r"(?:#\s*include(?:_next)?|__has_include(?:_next)?\s*\(|#\s*define\s+\w+(?:\([^)\n]*\))?)"
    r'[ \t]*["<]([^">\n\0]+)[">]'
)
_COMPUTED = re.compile(_DIRECTIVE + r"([A-Za-z_].*)", re.MULTILINE)
_COMMENT_IN_DIRECTIVE = re.compile(r"(#[ \t]*(?:include[ \t]*)?)/\*.*?\*/")
_ONCE = re.compile(
    rb'^[ \t]*(?:#[ \t]*pragma[ \t]+once\b|_Pragma[ \t]*\([ \t]*"once"[ \t]*\))', re.MULTILINE
)
_USE_CCCL = re.compile(r"cooperative_groups(/\w+)?\.h")
_USE_NV_TARGET = {"cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_awbarrier.h"}
_FLAGS = {
    "folder": ("--include-path", "-I"),
    "system": ("--system-include", "-isystem"),
    "forced": ("--pre-include", "-include"),
    "options": ("--options-file", "-optf"),
    "macro": ("--define-macro", "-D"),
}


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
    names = names_in(_cleaned(limits.read_file(source)))
    homes = (source.parent, source.resolve().parent)
    return max(homes, key=lambda home: sum(is_file(home / name) for name in names))


def gather(
    source: bytes, folder: Path | None, flags: Sequence[str], base: Path = Path()
) -> Gathered:
    """Follows every `#include`, whatever `#if` it stands under. Paths start from `base`."""
    given: dict[str, list[str]] = {role: [] for role in (*_FLAGS, "other")}
    for role, value in _by_role(flags, base):
        given[role].append(value)
    search = [base / name for name in (*given["folder"], *given["system"])]
    for missing in (path for path in search if not path.is_dir()):
        raise UsageError(f"the include path {missing.absolute()} is not a folder")
    search += [base] if any(is_file(base / name) for name in given["forced"]) else []
    # Last, or it would come before the include path for <name> as well as for "name".
    search = [path.resolve() for path in (*search, *([folder] if folder else []))]

    preamble = [f"#define {macro.replace('=', ' ', 1)}\n" for macro in given["macro"]]
    preamble += [f'#include "{name}"\n' for name in given["forced"]]
    tree = _Tree(search)
    tree.follow("".join(preamble) + _as_text(source))
    kept = (*(f"--pre-include={name}" for name in given["forced"]), *given["other"])
    if not tree.files:
        return Gathered({}, kept, Path())

    parents = {path.parent for path in tree.files}
    root = Path(os.path.commonpath([*search, *parents, *tree.passed, *tree.reached]))
    laid_out = {above for parent in parents for above in (parent, *parent.parents)}
    contents = with_one_guard(tree.files, tree.identities)
    marks = {place / FOLDER_MARK: b"" for place in sorted(tree.passed - laid_out)}
    return Gathered(
        files={path.relative_to(root).as_posix(): v for path, v in (contents | marks).items()},
        flags=(*(f"-I{path.relative_to(root).as_posix()}" for path in search), *kept),
        source_folder=search[-1].relative_to(root) if folder else Path(),
    )


def names_in(data: bytes) -> list[str]:
    """The headers that a text names outright: in `#include`, `__has_include` or `#define`."""
    return _NAMED.findall(_as_text(data))


def with_one_guard(
    files: Mapping[Path, bytes], identities: Mapping[Path, Hashable]
) -> dict[Path, bytes]:
    """Make `#pragma once` hold for all copies of one file, which links gave several paths."""
    copies: dict[Hashable, list[Path]] = defaultdict(list)
    for path, identity in identities.items():
        copies[identity].append(path)
    guarded = dict(files)
    for paths in (paths for paths in copies.values() if len(paths) > 1):
        common = os.path.commonpath(paths)
        places = sorted(path.relative_to(common).as_posix() for path in paths)
        guard = f"CONFORMANCE_ONCE_{digest(places, files[paths[0]])[:16]}".encode()
        body, found = _ONCE.subn(b"#define " + guard, files[paths[0]])
        if found:
            guarded |= dict.fromkeys(paths, b"#ifndef %s\n#line 1\n%s\n\n#endif\n" % (guard, body))
    return guarded


def whole(base: Path, folder: str) -> dict[str, bytes]:
    """Every file in a folder, by its path from `base`."""
    if not (top := base / inside(base, base / folder)).is_dir():
        raise UsageError(f"{top.absolute()} is not a folder of headers")
    paths = sorted(filter(is_file, top.rglob("*")))
    limits.require_at_most(MOST_HEADERS, len(paths), "headers in one folder")
    return {inside(base, path): limits.read_file(path) for path in paths}


def inside(base: Path, path: Path) -> str:
    try:
        return _lexical(path.absolute()).relative_to(_lexical(base.absolute())).as_posix()
    except ValueError:
        raise UsageError(f"with 'headers', {path} must lie in the suite's folder") from None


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


def asked_for_by_toolkit(name: str, search: Sequence[Path]) -> list[str]:
    """What the toolkit's header `name` may include from a copy of CCCL on the include path.

    The toolkit is not known yet, so its headers cannot be followed. One that found only some of
    the copy would take the rest from its own CCCL, and the two do not mix.
    """
    tops = ("cuda", "nv") if _USE_CCCL.match(name) else ("nv",) if name in _USE_NV_TARGET else ()
    return [
        path.relative_to(folder).as_posix()
        for folder in search
        if tops and is_file(folder / "nv/target")
        for top in tops
        for path in sorted((folder / top).rglob("*"))
    ]


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as a name that is too long
        return False


class _Tree:
    """The headers that a source can reach, by the places where their copies will lie."""

    def __init__(self, search: list[Path]) -> None:
        self.search = search
        self.files: dict[Path, bytes] = {}
        self.passed: set[Path] = set()
        """Folders that a `..` leaves on the way to a header."""
        self.reached: set[Path] = set()
        """Where any `..` leads. The copy must reach as far, or a name would point outside it."""
        self.identities: dict[Path, Hashable] = {}
        """What each place holds on disk. Two places of one file have equal values."""
        self._originals: dict[Path, Path] = {}
        self._tried: set[tuple[Path, str]] = set()
        self._named: set[str] = set()
        self._macros = Macros()
        self._computed: list[tuple[str, Path]] = []

    def follow(self, source: str) -> None:
        pending = [(source, self.search[-1])] if self.search else []
        while pending:
            content, home = pending.pop()
            self._computed += [(operand, home) for operand in _COMPUTED.findall(content)]
            self._macros.learn(content)
            pending += self._take(_NAMED.findall(content), home)
            if not pending:  # a header that comes later may define what an earlier one names
                for operand, place in self._computed:
                    pending += self._take(self._macros.names(operand), place)

    def _take(self, names: list[str], home: Path) -> Iterator[tuple[str, Path]]:
        """Every match, not just the first, because of `#include_next`."""
        fresh = [name for name in dict.fromkeys(names) if name not in self._named]
        self._named.update(fresh)
        names = names + [one for name in fresh for one in asked_for_by_toolkit(name, self.search)]
        for folder, name in ((folder, name) for name in names for folder in (home, *self.search)):
            if (folder, name) in self._tried:
                continue
            self._tried.add((folder, name))
            path, place = folder / name, _lexical(folder / name)
            steps = [step for step in path.parents if step.name == ".."] if ".." in name else []
            self.reached |= set(map(_lexical, steps))
            if not is_file(path):
                continue
            self.passed |= {_lexical(step.parent) for step in steps}
            if place in self.files:
                self._require_same(path, place)
                continue
            self.files[place], self._originals[place] = _cleaned(limits.read_file(path)), path
            status = path.stat()
            self.identities[place] = (status.st_dev, status.st_ino) if status.st_ino else place
            limits.require_at_most(MOST_HEADERS, len(self.files), "included headers")
            # Unresolved, so that a `..` behind a symbolic link goes where it does on disk.
            yield _as_text(self.files[place]), path.parent

    def _require_same(self, path: Path, place: Path) -> None:
        first = self._originals[place]
        if not path.samefile(first) and _cleaned(limits.read_file(path)) != self.files[place]:
            raise UsageError(
                f"the headers {first} and {path} differ only through a symbolic link; "
                "put the link's target on the include path instead"
            )


def _lexical(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _as_text(data: bytes) -> str:
    joined = re.sub(r"\\\r?\n", "", data.decode(errors="surrogateescape"))
    return _COMMENT_IN_DIRECTIVE.sub(r"\1", joined)


def _cleaned(data: bytes) -> bytes:
    try:
        return text.clean(data)
    except FormatError:  # not text; the compiler will say so if it is really included
        return data
