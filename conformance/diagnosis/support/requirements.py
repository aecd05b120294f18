"""Sets of nvJitLink releases as pip requirements, and back."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from conformance.binaries.bundles import Package
from conformance.model.errors import UsageError
from conformance.model.versions import numbers
from conformance.toolkits import catalogue, components, manifests

_PYTHON_MINORS = range(8, 20)
_PLATFORM_MARKERS = ("sys_platform", "platform_system", "os_name", "platform_machine")
_PLATFORMS = {
    "linux.*x86_64": ("linux", "Linux", "posix", "x86_64"),
    "linux.*aarch64": ("linux", "Linux", "posix", "aarch64"),
    "win_amd64": ("win32", "Windows", "nt", "AMD64"),
}
"""By a pattern for their wheels' tags."""


def written(supported: Collection[str], tried: Sequence[str]) -> Iterator[str]:
    """One for each CUDA major that has a supported release. `tried` is ascending."""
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


def admitted(package: Package, releases: Sequence[str]) -> dict[str, list[str]]:
    """The releases that pip may install, for each way of installing that names nvJitLink at all.

    The ways are `name` and each `name[extra]`, on any Python and platform that the package suits.
    """
    try:
        parsed = [Requirement(text) for text in package.requires]
        hosts = list(_hosts(package))
    except (InvalidRequirement, InvalidSpecifier) as error:
        raise UsageError(f"{package.name} has a bad requirement: {error}") from None
    markers = " ".join(str(one.marker) for one in parsed)
    found: dict[str, list[str]] = {}
    for extra in ["", *dict.fromkeys(re.findall(r'extra == "([^"]+)"', markers))]:
        applying = {tuple(_applying(package.name, parsed, {extra}, host)) for host in hosts}
        by_host = [list(_limits(some, releases)) for some in applying]
        allowed = [r for r in releases if any(_admits(own, r) for own in by_host)]
        if any(by_host) and allowed != found.get(package.name):
            found[f"{package.name}[{extra}]" if extra else package.name] = allowed
    return found


def _hosts(package: Package) -> Iterator[dict[str, str]]:
    """The values that markers can meet."""
    minors, platforms = list(_PYTHON_MINORS), _PLATFORMS
    # A wheel's name ends with its tags: name-1.0-cp311-abi3-manylinux_2_28_x86_64.whl.
    if tags := re.search(r"-(?:cp3(\d+)|[^-]+)-([^-]+)-([^-]+)\.whl$", package.root):
        first, abi, systems = tags.groups()
        if first:
            minors = [m for m in minors if m == int(first) or (m > int(first) and abi == "abi3")]
        platforms = {tag: one for tag, one in platforms.items() if re.search(tag, systems)}
    suits = [m for m in minors if f"3.{m}.99" in SpecifierSet(package.pythons)]
    for minor, platform in itertools.product(
        suits or _PYTHON_MINORS, (platforms or _PLATFORMS).values()
    ):
        yield {
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.99",
            **dict(zip(_PLATFORM_MARKERS, platform, strict=True)),
        }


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


def _admits(limits: Sequence[tuple[set[int], set[str]]], release: str) -> bool:
    """Each major is a package of its own, so limits on different majors add up."""
    own = [allowed for majors, allowed in limits if numbers(release)[0] in majors]
    return bool(own) and all(release in allowed for allowed in own)


def _limits(
    applying: Sequence[Requirement], releases: Sequence[str]
) -> Iterator[tuple[set[int], set[str]]]:
    """For each package that brings nvJitLink: its CUDA majors, and the releases that it admits."""
    versions: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    extras: dict[str, set[str]] = defaultdict(set)
    for one in applying:
        versions[components.normalised(one.name)] &= one.specifier
        extras[components.normalised(one.name)] |= set(map(components.normalised, one.extras))
    for name, wanted in versions.items():
        if name == "cuda-toolkit" and {"nvjitlink", "all"} & extras[name]:
            offered = manifests.cuda_releases(max_age=catalogue.STALE_SECONDS).values()
            linkers = {manifests.linker_of(version) for version in wanted.filter(offered)}
            yield {numbers(linker)[0] for linker in linkers}, linkers
        elif name in components.packages_of("nvjitlink"):
            own = [r for r in releases if components.package_of("nvjitlink", numbers(r)[0]) == name]
            yield {numbers(release)[0] for release in own}, set(wanted.filter(own))
