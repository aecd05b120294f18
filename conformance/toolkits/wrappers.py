"""Environments that hold the Python wrappers under test, for one CUDA major."""

import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import Unsupported
from conformance.toolkits import cache, components, store, versions

_BINDINGS = "cuda-bindings"
_NEED_BINDINGS = {"cuda-core", "numba-cuda"}
_WRAPPERS = {_BINDINGS, *_NEED_BINDINGS, "pynvjitlink-cu12"}
# numba-cuda uses numpy.row_stack, which this release removed.
_NUMPY_TOO_NEW_FOR_NUMBA = "2.5"


@dataclass(frozen=True)
class Environment:
    site: str | None
    """The folder for `site.addsitedir`; None when this interpreter has the packages itself."""
    versions: dict[str, str]
    """Of the packages asked for, and of any of their dependencies that was pinned."""

    def __hash__(self) -> int:
        return hash((self.site, frozenset(self.versions.items())))


def wrapper_environment(
    packages: Sequence[str], cuda_major: int, pins: Mapping[str, str]
) -> Environment:
    """Find or install `packages`. Passing the result's versions as pins gives the same result."""
    wanted = sorted({components.normalised(package) for package in packages})
    needed = {*wanted, *([_BINDINGS] if _NEED_BINDINGS.intersection(wanted) else [])}
    named = {components.normalised(package): version for package, version in pins.items()}
    pinned = {name: pin for name, pin in named.items() if name not in _WRAPPERS - needed}
    if _BINDINGS in pinned and versions.minor_of(pinned[_BINDINGS])[0] != cuda_major:
        raise Unsupported(f"{_BINDINGS} {pinned[_BINDINGS]} is not for CUDA {cuda_major}")

    limits = {_BINDINGS: f"=={cuda_major}.*"} if _BINDINGS in needed else {}
    if "numba-cuda" in needed:
        limits["numpy"] = f"<{_NUMPY_TOO_NEW_FOR_NUMBA}"
    limits |= {name: f"=={pin}" for name, pin in pinned.items()}
    request = _Request(wanted, sorted(needed), cuda_major, pinned, limits)
    return _in_this_interpreter(request) or _cached(request) or _install(request)


def environments_dir() -> Path:
    return cache.cache_dir() / "wrappers"


@dataclass(frozen=True)
class _Request:
    packages: list[str]
    needed: list[str]
    """The packages, and the bindings that they use without declaring it."""
    cuda_major: int
    pins: dict[str, str]
    limits: dict[str, str]
    """A version specifier by package."""

    def folder(self, chosen: Mapping[str, str]) -> Path:
        """The place of the environment in which the packages have these versions."""
        python = [sys.implementation.cache_tag, sys.abiflags, sysconfig.get_platform()]
        key = cache.key_of([python, self.packages, chosen])
        return environments_dir() / f"{'+'.join(self.packages)}-cu{self.cuda_major}-{key}"

    def answer_path(self) -> Path:
        """The record of the versions that this request got."""
        return environments_dir() / "answers" / f"{self.folder(self.pins).name}.json"

    def reported(self, present: Mapping[str, str]) -> dict[str, str]:
        return {name: present[name] for name in (*self.packages, *self.pins) if name in present}


def _in_this_interpreter(request: _Request) -> Environment | None:
    # Another wrapper environment on the path is not this interpreter's own.
    own = [entry for entry in sys.path if not Path(entry).is_relative_to(environments_dir())]
    present = _versions_in([Path(entry) for entry in own])
    if not all(name in present for name in request.needed):
        return None
    from conformance.toolkits import installer

    for name, limit in request.limits.items():
        if name in present and not installer.specifier(name, limit).contains(present[name], True):
            return None
    return Environment(None, request.reported(present))


def _cached(request: _Request) -> Environment | None:
    chosen = cache.read_record(request.answer_path()) or request.pins
    folder = request.folder(chosen)
    return Environment(str(folder), dict(chosen)) if store.load(folder) else None


def _install(request: _Request) -> Environment:
    from conformance.toolkits import installer

    with store.workspace(request.answer_path()) as scratch:
        if environment := _cached(request):  # another process was first
            return environment
        site = scratch / "site"
        # A damaged environment comes back at the versions that it had.
        earlier = cache.read_record(request.answer_path())
        limits = request.limits | {name: f"=={version}" for name, version in earlier.items()}
        installer.install(request.needed, limits, site)
        chosen = request.reported(_versions_in([site]))

        def move_into(draft: Path) -> None:
            site.replace(draft)

        entry = store.ensure(request.folder(chosen), move_into)
        cache.write_record(request.answer_path(), chosen)
        return Environment(str(entry.folder), chosen)


def _versions_in(sites: Sequence[Path]) -> dict[str, str]:
    found: dict[str, str] = {}
    for site in sites:
        for info in site.glob("*.dist-info"):
            name, _, version = info.name.removesuffix(".dist-info").partition("-")
            found.setdefault(components.normalised(name), version)
    return found
