"""Cases for files, folders and wheels that come with no suite."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.binaries import archive
from conformance.binaries.describe import describe
from conformance.cases import selection
from conformance.checks import rules
from conformance.compare import numba_sources
from conformance.diagnosis.support import pieces
from conformance.diagnosis.support.pieces import Piece, Shipment, Way
from conformance.engine import runner
from conformance.engine.advice.link import undefined_in
from conformance.engine.matrix import Cell
from conformance.engine.staging import Stage
from conformance.engine.targets import Target
from conformance.model.arch import split_arch
from conformance.model.case import GIVEN_AS_FILES, Case, Step
from conformance.model.errors import ConformanceError, UsageError
from conformance.model.inputs import Compiled
from conformance.model.kinds import Kind
from conformance.model.options import Options
from conformance.model.suite import Suite
from conformance.suites import files, known_issues

NAME_IT = "a Python file has to be run for its kernels, so it is checked only if you name it"
_OLDEST_EMULATED = 75


@dataclass(frozen=True, kw_only=True)
class GivenFiles:
    """A user's code, and how it is built."""

    paths: Sequence[Path] = ()
    options: Options = field(default_factory=Options)
    compile_flags: Sequence[str] = ()
    name_expressions: Sequence[str] = ()
    signatures: Mapping[str, str] = field(default_factory=dict)
    """The signatures of numba's functions, by name."""
    unnamed_folder: Path | None = None
    """Cases are named after their files, but without this folder."""


def cases_for(
    given: GivenFiles, target: Target, archs: Sequence[str]
) -> tuple[list[Case], list[str]]:
    """A link of each module with the others that it needs on `target`, and what was left out.

    Without `archs`, each module is linked for the architecture that it was made for.
    """
    library = _library(given)
    left_out = [f"Left out, as {why}: {_few(names)}." for why, names in library.left_out.items()]
    if not library.pieces:
        named = ", ".join(map(str, given.paths))
        if python := unnamed_python(given):
            left_out.append(f"For {_few(python)}: {NAME_IT}.")
        raise UsageError(" ".join([f"{named}: there is no device code to link.", *left_out]))
    if given.options.arch:
        archs = [given.options.arch]
    ways = library.ways(archs, bool(given.options.effective.lto))
    for piece in {one.name for one in library.pieces} - {way.piece.name for way in ways}:
        raise UsageError(f"{piece} has no code for {', '.join(archs)}")
    # Old PTX also gets a current architecture, and serves there as it does on a current GPU.
    ways = [way for way in ways if archs or split_arch(way.arch)[0] >= _OLDEST_EMULATED]
    library.pieces = [_described(piece, target) for piece in library.pieces]
    links = [_with_companions(way, library, given.options, target) for way in ways]
    serving = {(one.piece.name, one.arch) for _, *others in links for one in others}
    kept = [
        link
        for link in links
        if (link[0].piece.name, link[0].arch) not in serving or _has_kernels(link[0], library)
    ]
    cases = [_case(link, given.options, ways) for link in kept or links]
    start = f"{_plain_id(given.unnamed_folder.as_posix())}/" if given.unnamed_folder else ""
    return [replace(case, id=case.id.removeprefix(start)) for case in cases], left_out


def unnamed_python(given: GivenFiles) -> list[str]:
    """The files with numba kernels in the folders and wheels. Nothing runs them unasked."""
    named = {path.resolve() for path in given.paths}
    found = []
    for path in given.paths:
        if path.is_dir():
            sources = (one for one in _visible(path, "*.py") if one.resolve() not in named)
            found += [str(one) for one in sources if numba_sources.has_kernels(one.read_bytes())]
        elif path.suffix.lower() == ".whl":
            with zipfile.ZipFile(path) as wheel:
                names = (name for name in wheel.namelist() if name.endswith(".py"))
                found += [name for name in names if numba_sources.has_kernels(wheel.read(name))]
    return found


def with_own(own: Sequence[Case], suites: Sequence[Path], issue_files: Sequence[Path]) -> Suite:
    """The cases of given files, beside those of any suites."""
    others = selection.gather(suites) if suites else Suite([])
    cases = [*own, *others.cases]
    ids = [case.id for case in cases]
    for twice in (one for one, count in Counter(ids).items() if count > 1):
        raise UsageError(f"two cases would be named {twice!r}; name the files from one folder")
    issues = [issue for path in issue_files for issue in known_issues.load(path)]
    known_issues.require_matches(issues, ids)
    return Suite(cases, [*others.known_issues, *issues], others.files, tuple(map(str, issue_files)))


def _library(given: GivenFiles) -> Shipment:
    kind = files.default_compile_kind(given.options)
    python = [path for path in given.paths if path.suffix.lower() == ".py" and not path.is_dir()]
    others = [path for path in given.paths if path not in python]
    library = pieces.gather(
        [*others, *_lone_sources(others)], kind, given.compile_flags, given.name_expressions
    )
    sources = {path: archive.read_file(path) for path in python}
    for name, item in numba_sources.inputs(sources, given.signatures, kind).items():
        library.pieces.append(Piece(name, item, None))
        library.places[name] = [name]
    return library


def _lone_sources(paths: Sequence[Path]) -> Iterator[Path]:
    """The CUDA sources in folders, but for those that lie beside what a cache made of them."""
    for folder in filter(Path.is_dir, paths):
        for source in _visible(folder, "*.cu"):
            made = (
                one for one in source.parent.iterdir() if one.name.startswith(f"{source.stem}.")
            )
            if not any(one.suffix in (".ptx", ".ltoir") for one in made):
                yield source


def _visible(folder: Path, pattern: str) -> Iterator[Path]:
    for path in filter(Path.is_file, sorted(folder.rglob(pattern))):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path


def _described(piece: Piece, target: Target) -> Piece:
    """A source with its symbols, which only compiling it tells."""
    if isinstance(recipe := piece.input.recipe, Compiled):
        with suppress(ConformanceError):  # its own case meets that again, and reports it
            ptx = Stage(Cell(Case(id="symbols", steps=()), target)).bytes_of(
                replace(recipe, kind=Kind.PTX)
            )
            return piece._replace(description=replace(describe(ptx), holds_ltoir=False))
    return piece


def _has_kernels(way: Way, library: Shipment) -> bool:
    piece = next(one for one in library.pieces if one.name == way.piece.name)
    return not (piece.description and piece.lists_symbols) or bool(piece.description.kernels)


def _with_companions(way: Way, library: Shipment, options: Options, target: Target) -> list[Way]:
    together = [way]
    while missing := _missing(together, library, options, target):
        taken = {one.piece.name for one in together}
        if not (more := [w for w in library.companions(way, missing) if w.piece.name not in taken]):
            break
        together += more
    return together


def _missing(ways: list[Way], library: Shipment, options: Options, target: Target) -> list[str]:
    if len(ways) == len(library.pieces):
        return []
    names = {way.piece.name for way in ways}
    linked = [piece for piece in library.pieces if piece.name in names]
    if all(piece.lists_symbols for piece in linked):
        needed = {name for one in linked if one.description for name in one.description.undefined}
        lacking = sorted(needed - {name for piece in linked for name in piece.defined})
        return [name for failure in rules.undefined_symbols(lacking) for name in failure.names]
    steps = runner.link(Cell(_case(ways, options, ways), target)).result.steps
    return undefined_in(steps[-1]) if steps else []


def _case(link: Sequence[Way], options: Options, among: Sequence[Way]) -> Case:
    first = link[0]
    alike = [way for way in among if way.piece.name == first.piece.name]
    parts = [first.piece.name, *["lto"] * (first.lto and not all(way.lto for way in alike))]
    parts += [f"arch={first.arch}"] * any(way.arch != first.arch for way in alike)
    chosen = replace(options.without("lto", "arch"), lto=any(way.lto for way in link) or None)
    return Case(
        id=_plain_id("/".join(parts)),
        steps=(Step(inputs=tuple(way.piece.input for way in link), options=chosen),),
        arch=first.arch,
        source=GIVEN_AS_FILES,
        suite=first.piece.name,
    )


def _plain_id(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", ".", ".."))


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
