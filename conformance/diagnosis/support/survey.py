"""Find the releases that a library's files support."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from conformance.cases import faults
from conformance.diagnosis import met_faults
from conformance.diagnosis.known_faults import FaultInReleases
from conformance.diagnosis.met_faults import Met
from conformance.diagnosis.support import attempts, pieces, relevance, requirements
from conformance.diagnosis.support.attempts import ANY_ARCH, FileLink, Standing
from conformance.diagnosis.support.pieces import Shipment, Way
from conformance.diagnosis.support.requirements import VersionPair
from conformance.engine import targets
from conformance.model.errors import UsageError
from conformance.model.grade import Grade
from conformance.model.options import Options
from conformance.model.signs import FaultyStage
from conformance.model.text import counted
from conformance.model.versions import numbers, spans
from conformance.suites import files
from conformance.toolkits.catalogue import stored_releases

Progress = Callable[[FileLink, int], None]
"""Takes each attempt as it ends, and the number of all of them."""

_MOST_NAMED = 3
_CURE_FOR_PAIRS = (
    "Keep the compiler no newer than the oldest linker, or take both as extras of cuda-toolkit."
)


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    """Releases in a row that one file rules out."""

    releases: tuple[str, ...]
    state: Standing
    file: str
    arch: str
    message: str
    """Why the first of these releases failed. It names that release if the others differ."""


@dataclass(frozen=True, kw_only=True)
class Range:
    supported: tuple[str, ...]
    limits: tuple[Obstacle, ...]
    requirements: tuple[str, ...]
    """PEP 508, one for each CUDA major that has a supported release."""


@dataclass(frozen=True, kw_only=True)
class Support(Range):
    """What a survey found. The fields that it inherits are about the whole library."""

    releases: tuple[str, ...]
    """The releases that were tried, ascending."""
    architectures: Mapping[str, Range]
    files: Mapping[str, Range]
    attempts: tuple[FileLink, ...]
    wrongly_admitted: Mapping[str, tuple[str, ...]]
    """The failing releases that pip may install, by the `name[extra]` that lets it."""
    wrong_pairs: Mapping[str, VersionPair]
    """A compiler that pip may install with an older linker, by the `name[extra]` that lets it."""
    met: tuple[Met, ...]
    """The known faults that links of these very files met."""
    faults: tuple[FaultInReleases, ...]
    """Other wrong code of supported releases that could reach such files, and no link shows."""
    notes: tuple[str, ...]
    status: int
    verdict: str


def survey(
    paths: Sequence[Path],
    choice: targets.Choice,
    options: Options,
    compile_flags: Sequence[str] = (),
    workers: int | None = None,
    progress: Progress = lambda attempt, total: None,
    name_expressions: Sequence[str] = (),
    screen: bool = True,
) -> Support:
    compile_to = files.default_compile_kind(options)
    library = pieces.gather(paths, compile_to, compile_flags, name_expressions)
    named = [targets.resolve_arch(arch) for arch in (*choice.archs, options.effective.arch) if arch]
    ways = library.ways([*dict.fromkeys(named)], bool(options.effective.lto))
    _require_something_to_try(library, named, {way.arch for way in ways}, paths)
    chosen = targets.expand(replace(choice, archs=(), toolkits=choice.toolkits or ["all-patches"]))
    if other := next((target for target in chosen if not target.follows_toolkit), None):
        raise UsageError(f"the backend {other.backend} does not use the toolkit's nvJitLink")
    chosen.sort(key=lambda target: numbers(target.linker_version))
    releases = tuple(dict.fromkeys(target.linker_version for target in chosen))
    # Before the links, so that a bad requirement costs none.
    admitted = {package: requirements.admitted(package, releases) for package in library.packages}
    pairs = {n: p for one in admitted for n, p in requirements.wrong_pairs(one, releases).items()}

    made = list(attempts.load_all(library.callers, releases))
    options = options.without("arch")
    for attempt in attempts.link_all(library, ways, chosen, options, workers, screen):
        progress(attempt, len(ways) * len(chosen))
        made.append(attempt)

    def overall(some: Sequence[FileLink]) -> Range:
        some = relevance.for_their_major(some, library)
        return _range(some if named else relevance.without_dropped(some, library), releases)

    def of_arch(arch: str) -> Range:
        some = [one for one in made if one.arch in (arch, ANY_ARCH)]
        return _range(relevance.for_their_major(some, library), releases)

    whole = overall(made)
    wrongly: dict[str, tuple[str, ...]] = {}
    for package, ways_to_install in admitted.items():
        files_of_it = library.names_in(package)
        own = [one for one in made if one.file in files_of_it]
        failing = set(releases) - set(overall(own).supported) if own else set()
        for name, each in ways_to_install.items():
            # Wheels for two platforms or Pythons share their name.
            if found := {*wrongly.get(name, ()), *failing.intersection(each)}:
                wrongly[name] = tuple(sorted(found, key=numbers))
    status, verdict = _verdict(made, whole, releases, wrongly, pairs)
    return Support(
        **vars(whole),
        releases=releases,
        architectures={arch: of_arch(arch) for arch in dict.fromkeys(way.arch for way in ways)},
        files={
            file: overall([one for one in made if one.file == file])
            for file in sorted({one.file for one in made})
        },
        attempts=tuple(made),
        wrongly_admitted=wrongly,
        wrong_pairs=pairs,
        met=tuple(met_faults.merged(fault for one in made for fault in one.met)),
        faults=tuple(
            _could_reach(ways, [t for t in chosen if t.linker_version in whole.supported])
        ),
        notes=tuple(_notes(library, made, whole, releases, any(admitted.values()))),
        status=status,
        verdict=verdict,
    )


def _could_reach(ways: Sequence[Way], supported: Sequence[targets.Target]) -> list[FaultInReleases]:
    """The wrong code in those parts of these toolkits that the files pass through."""
    passes = {
        FaultyStage.COMPILER: [way for way in ways if way.piece.description is None],
        FaultyStage.LTO: [way for way in ways if way.lto],
        FaultyStage.ASSEMBLER: [way for way in ways if way.makes_machine_code],
        FaultyStage.LINKER: ways,
    }
    archs = {stage: {way.arch for way in some} for stage, some in passes.items()}
    found: dict[str, FaultInReleases] = {}
    for target, arch in itertools.product(supported, sorted(archs[FaultyStage.LINKER])):
        for one in faults.wrong_code(target.versions, arch):
            if one.stage and arch in archs[one.stage]:
                earlier = found[one.name].releases if one.name in found else ()
                releases = tuple(dict.fromkeys((*earlier, target.linker_version)))
                found[one.name] = FaultInReleases(
                    one.name, Grade.WRONG_CODE, one.reason, releases, one.cure
                )
    return list(found.values())


def span(releases: Iterable[str]) -> str:
    return spans(list(releases), stored_releases()) or "none"


def _require_something_to_try(
    library: Shipment, named: Sequence[str], served: set[str], paths: Sequence[Path]
) -> None:
    if not library.pieces and not library.callers:
        reasons = "".join(f"\n{_some(names)}: {why}" for why, names in library.left_out.items())
        raise UsageError(
            f"there is no device code for a linker in {', '.join(map(str, paths))}. For a library "
            f"of headers, name a source that uses it, with --compile-flag=-IFOLDER{reasons}"
        )
    if not served and not library.callers and not named:
        names = _some([piece.name for piece in library.pieces])
        raise UsageError(f"{names}: no code for an architecture that nvJitLink has ever taken")
    for arch in named if library.pieces else ():
        if arch not in served:
            raise UsageError(
                f"no file has code for {arch}; `conformance inspect` lists what they have"
            )


def _range(made: Sequence[FileLink], releases: Sequence[str]) -> Range:
    gravity = list(Standing).index
    worst = [
        min((one for one in made if one.release == release), key=lambda one: gravity(one.state))
        for release in releases
    ]
    limits = []
    for (state, file, arch), run in itertools.groupby(worst, attrgetter("state", "file", "arch")):
        first, *rest = run
        if state != Standing.LINKS:
            ruled_out = tuple(one.release for one in (first, *rest))
            whose = f"on {first.release}: " if any(o.message != first.message for o in rest) else ""
            message = whose + first.message
            limits.append(
                Obstacle(releases=ruled_out, state=state, file=file, arch=arch, message=message)
            )
    supported = tuple(one.release for one in worst if one.state == Standing.LINKS)
    written = tuple(requirements.written(supported, releases))
    return Range(supported=supported, limits=tuple(limits), requirements=written)


def _verdict(
    made: Sequence[FileLink],
    whole: Range,
    releases: Sequence[str],
    wrongly: Mapping[str, Sequence[str]],
    pairs: Mapping[str, VersionPair],
) -> tuple[int, str]:
    if untried := [one for one in made if one.state == Standing.NOT_TRIED]:
        count = counted(len(untried), "link")
        return 2, f"Cannot tell: {count} could not be tried: {untried[0].message}"
    if not whole.supported:
        return 1, f"No release of the {len(releases)} tried takes all of it."
    mistakes = [
        f"The requirements of {name} admit nvJitLink {span(failing)}, with which it fails."
        for name, failing in wrongly.items()
    ]
    mistakes += [
        f"The requirements of {name} admit {pair}, which refuses that compiler's code."
        for name, pair in pairs.items()
    ]
    if mistakes:
        return 1, " ".join(mistakes + [_CURE_FOR_PAIRS] * bool(pairs))
    unfinished = {one.file for one in made if one.partial and one.release in whole.supported}
    but = f", but {counted(len(unfinished), 'file')} could be judged only in part"
    supported = f"Supported by {len(whole.supported)} of {counted(len(releases), 'release')}"
    if unseen := [one for one in made if one.unjudged and one.release in whole.supported]:
        return 2, f"Cannot tell: {unseen[0].file} could be judged only in part."
    if all(one.arch == ANY_ARCH for one in made):
        return 0, f"{supported}, as far as its host code loads. Nothing was linked."
    return 0, f"{supported}{but if unfinished else ''}."


def _notes(
    library: Shipment, made: Sequence[FileLink], whole: Range, tried: Sequence[str], requires: bool
) -> Iterator[str]:
    if any(one.arch != ANY_ARCH for one in made):
        yield "Each file was linked with only those others that it needs. No kernel was launched."
    else:
        yield "No file holds device code to link. Only what its host code calls was read."
    if len(relevance.for_their_major(made, library)) < len(made):
        yield "A file whose path names a CUDA major counts only for that major."
    if slow := list(dict.fromkeys(one.file for one in made if one.presumed)):
        yield (
            f"{_some(slow)}: the functions that no kernel calls are slow to assemble, so only "
            "each major's oldest release and the newest did that. --toolkit names another."
        )
    remarks = (one for one in made if one.state == Standing.LINKS and one.message)
    yield from dict.fromkeys(f"{one.file} {one.message}." for one in remarks)
    for name, _, described in library.pieces:
        floor = numbers(described.oldest_linker or "") if described else ()
        if older := [release for release in whole.supported if numbers(release) < floor]:
            yield f"{name} is newer than {span(older)}. They take it, but nothing promises that."
    if library.with_own_linker:
        yield (
            f"{_some(library.with_own_linker)} has nvJitLink built in. These ranges matter only "
            "for code that is handed to another linker."
        )
    if sources := [piece.name for piece in library.pieces if piece.description is None]:
        yield f"{_some(sources)}: compiled first, so these ranges hold for the compiler too."
    yield from (f"Left out {_some(names)}: {why}." for why, names in library.left_out.items())
    if unlinked := [p.name for p in library.pieces if all(one.file != p.name for one in made)]:
        yield f"Left out {_some(unlinked)}: no code for the chosen architectures."
    if library.packages and not requires and whole.limits:
        names = _some([package.name for package in library.packages])
        yield f"{names} does not require nvJitLink, so nothing keeps a failing release out."
    if untried := [release for release in stored_releases() if release not in tried]:
        yield f"Not tried, though the requirements may admit them: {span(untried)}."


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more
