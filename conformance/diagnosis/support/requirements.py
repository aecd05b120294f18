"""Sets of nvJitLink releases as pip requirements, and back."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from conformance.binaries.bundles import Package
from conformance.model.errors import UsageError
from conformance.model.versions import numbers
from conformance.toolkits import catalogue, components, manifests

_PYTHON_MINORS = range(8, 20)
_PLATFORM_MARKERS = ("sys_platform", "platform_system", "os_name", "platform_machine")
_PLATFORMS = {
    "*linux*_x86_64": ("linux", "Linux", "posix", "x86_64"),
    "*linux*_aarch64": ("linux", "Linux", "posix", "aarch64"),
    "win_amd64": ("win32", "Windows", "nt", "AMD64"),
}
"""The values of the markers above, by a pattern for a wheel's platform tag."""
_LINKERS = set(components.packages_of("nvjitlink"))
_COMPILERS = {"nvrtc": "NVRTC", "nvvm": "libNVVM"}
_MATTERS = re.compile(r"cuda-toolkit|nvidia-(nvjitlink|nvvm|cuda-nvrtc|cuda-nvcc)")

_Limits = Mapping[str, SpecifierSet]


def written(supported: Collection[str], tried: Sequence[str]) -> Iterator[str]:
    """A requirement for each CUDA major that has a supported release. `tried` is ascending."""
    for major, grouped in itertools.groupby(tried, lambda release: numbers(release)[0]):
        releases = list(grouped)
        if not (good := [release for release in releases if release in supported]):
            continue
        between = releases[releases.index(good[0]) : releases.index(good[-1])]
        clauses = [f">={good[0]}", *(f"!={one}" for one in between if one not in supported)]
        package = components.package_of("nvjitlink", major)
        if good[-1] != releases[-1]:
            clauses.append(f"<={good[-1]}")
        elif package == components.package_of("nvjitlink", major + 1):
            clauses.append(f"<{major + 1}")
        yield package + ",".join(clauses)


@dataclass(frozen=True, kw_only=True)
class VersionPair:
    """A compiler and an older linker that pip may install together. Such a linker refuses it."""

    compiler: str
    compiler_version: str
    linker_version: str

    def __str__(self) -> str:
        return f"{self.compiler} {self.compiler_version} with nvJitLink {self.linker_version}"


def admitted(package: Package, releases: Sequence[str]) -> dict[str, list[str]]:
    """The releases that pip may install, for each way of installing that names nvJitLink at all.

    The ways are `name` and each `name[extra]`, on any Python and platform that the package suits.
    """
    found: dict[str, list[str]] = {}
    for name, choices in _ways(package).items():
        allowed = {one for limits in choices for one in _allowed("nvjitlink", limits, releases)}
        names_it = any(_LINKERS & limits.keys() for limits in choices)
        if names_it and (listed := [r for r in releases if r in allowed]) != found.get(
            package.name
        ):
            found[name] = listed
    return found


def wrong_pairs(package: Package, releases: Sequence[str]) -> dict[str, VersionPair]:
    """The pair that lies furthest apart, for each way of installing that admits one."""
    found: dict[str, VersionPair] = {}
    for name, choices in _ways(package).items():
        pairs = [pair for limits in choices for pair in _pairs(limits, releases)]
        worst = max(pairs, key=_minors_apart, default=None)
        if worst and _minors_apart(worst) > 0 and worst != found.get(package.name):
            found[name] = worst
    return found


def _pairs(limits: _Limits, releases: Sequence[str]) -> Iterator[VersionPair]:
    """Pair each major's oldest admitted linker with the newest of each compiler."""
    linkers = _allowed("nvjitlink", limits, releases)
    for major, own in itertools.groupby(linkers, lambda release: numbers(release)[0]):
        oldest = next(own)
        for component, title in _COMPILERS.items():
            if (package := components.package_of(component, major)) in limits:
                offered = _allowed(component, limits, catalogue.listing([package]))
                for newest in [one for one in offered if numbers(one)[0] == major][-1:]:
                    yield VersionPair(
                        compiler=title, compiler_version=newest, linker_version=oldest
                    )


def _minors_apart(pair: VersionPair) -> int:
    return numbers(pair.compiler_version)[1] - numbers(pair.linker_version)[1]


def _allowed(component: str, limits: _Limits, versions: Sequence[str]) -> list[str]:
    """The versions that the limits admit. Each major is a package with limits of its own."""
    packages = {
        version: components.package_of(component, numbers(version)[0]) for version in versions
    }
    return [v for v, package in packages.items() if package in limits and v in limits[package]]


def _ways(package: Package) -> dict[str, list[_Limits]]:
    """The sets of limits that pip may choose among, for `name` and each `name[extra]`."""
    try:
        parsed = [Requirement(text) for text in package.requires]
        hosts = list(_hosts(package))
        markers = " ".join(str(one.marker) for one in parsed)
        found = {}
        for extra in ["", *dict.fromkeys(re.findall(r'extra == "([^"]+)"', markers))]:
            # One host stands for all to which the same requirements apply.
            applying = {tuple(_applying(package.name, parsed, {extra}, h)): h for h in hosts[::-1]}
            found[f"{package.name}[{extra}]" if extra else package.name] = [
                limits for some, host in applying.items() for limits in _choices(some, host)
            ]
    except (ValueError, KeyError) as error:  # packaging raises kinds of these
        raise UsageError(f"{package.name} has a bad requirement: {error}") from None
    return found


def _hosts(package: Package) -> Iterator[dict[str, str]]:
    """The values that markers can meet."""
    minors, platforms = list(_PYTHON_MINORS), list(_PLATFORMS.values())
    with suppress(InvalidWheelFilename):  # a folder suits every host
        tags = parse_wheel_filename(PurePosixPath(package.root).name)[3]
        minors = [minor for minor in minors if any(_suits(tag, minor) for tag in tags)] or minors
        named = (p for s, p in _PLATFORMS.items() if any(fnmatch(t.platform, s) for t in tags))
        platforms = list(named) or platforms
    suits = [m for m in minors if f"3.{m}.99" in SpecifierSet(package.pythons)]
    for minor, platform in itertools.product(suits or _PYTHON_MINORS, platforms):
        yield {
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.99",
            **dict(zip(_PLATFORM_MARKERS, platform, strict=True)),
        }


def _suits(tag: Tag, minor: int) -> bool:
    python, platforms = (3, minor), [tag.platform]
    native = cpython_tags(python, [f"cp3{minor}", f"cp3{minor}t"], platforms)
    return tag in itertools.chain(native, compatible_tags(python, f"cp3{minor}", platforms))


def _applying(
    name: str, parsed: Sequence[Requirement], extras: set[str], host: Mapping[str, str]
) -> list[Requirement]:
    """An extra may take in others, by requiring its own package."""
    found = [
        one
        for one in parsed
        if not one.marker or any(one.marker.evaluate({**host, "extra": e}) for e in extras)
    ]
    own = [one for one in found if components.normalised(one.name) == components.normalised(name)]
    more = extras.union(*(one.extras for one in own))
    return found if more == extras else _applying(name, parsed, more, host)


def _choices(applying: Sequence[Requirement], host: Mapping[str, str]) -> Iterator[_Limits]:
    """The limits by package, for each version of the `cuda-toolkit` metapackage that they admit."""
    own = _limits(applying)
    name = manifests.METAPACKAGE
    extras = {e for one in applying if components.normalised(one.name) == name for e in one.extras}
    if not extras:
        yield own
        return
    offered = manifests.cuda_releases(max_age=catalogue.STALE_SECONDS).values()
    for version in own[name].filter(offered):
        yield _limits([*applying, *_applying(name, _of_metapackage(version), extras, host)])


@cache
def _of_metapackage(version: str) -> list[Requirement]:
    return [Requirement(text) for text in manifests.requirements(version) if _MATTERS.match(text)]


def _limits(applying: Sequence[Requirement]) -> _Limits:
    limits: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    for one in applying:
        limits[components.normalised(one.name)] &= one.specifier
    return dict(limits)
