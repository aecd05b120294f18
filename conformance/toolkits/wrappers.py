"""Environments that hold the Python wrappers under test, for one CUDA major."""

import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import Unsupported
from conformance.model.versions import in_range
from conformance.toolkits import cache, components, store, versions

_BINDINGS = "cuda-bindings"
_NEED_BINDINGS = {"cuda-core", "numba-cuda"}
_WRAPPERS = {_BINDINGS, *_NEED_BINDINGS, "pynvjitlink-cu12", "cubinlinker-cu11", "ptxcompiler-cu11"}
# Releases of numba-cuda, and a limit that they need but do not declare. The first for a name holds.
_UNDECLARED_BY_NUMBA_CUDA = (
    ("<0.28", "numpy", "<2.4"),  # trapz
    ("*", "numpy", "<2.5"),  # row_stack
    ("<0.30.4", "numba", "<0.66"),  # NPDatetime
)


@dataclass(frozen=True)
class WrapperSite:
    site: str | None
    """The folder for `site.addsitedir`; None when this interpreter has the packages itself."""
    versions: dict[str, str]
    """The versions of the packages asked for, and of any dependency that was pinned."""

    def __hash__(self) -> int:
        return hash((self.site, frozenset(self.versions.items())))


def wrapper_environment(
    packages: Sequence[str], cuda_major: int, pins: Mapping[str, str]
) -> WrapperSite:
    """Find or install `packages`. Passing the result's versions as pins gives the same result."""
    wanted = sorted({components.normalised(package) for package in packages})
    needed = {*wanted, *([_BINDINGS] if _NEED_BINDINGS.intersection(wanted) else [])}
    named = {components.normalised(package): version for package, version in pins.items()}
    pinned = {name: pin for name, pin in named.items() if name not in _WRAPPERS - needed}
    if _BINDINGS in pinned and versions.minor_of(pinned[_BINDINGS])[0] != cuda_major:
        raise Unsupported(f"{_BINDINGS} {pinned[_BINDINGS]} is not for CUDA {cuda_major}")

    limits = {_BINDINGS: f"=={cuda_major}.*"} if _BINDINGS in needed else {}
    limits |= {name: f"=={pin}" for name, pin in pinned.items()}
    reported = [*wanted, *pinned]
    # Another wrapper environment on the path is not this interpreter's own.
    root = cache.cache_dir() / "wrappers"
    own = _versions_in([Path(entry) for entry in sys.path if not Path(entry).is_relative_to(root)])
    if needed <= own.keys() and _within(own, limits):
        return WrapperSite(None, {name: own[name] for name in reported if name in own})
    for releases, name, limit in _UNDECLARED_BY_NUMBA_CUDA if "numba-cuda" in needed else ():
        if in_range(pinned.get("numba-cuda", "999"), releases):
            limits.setdefault(name, limit)

    def folder(chosen: Mapping[str, str]) -> Path:
        abi = getattr(sys, "abiflags", "")  # not on Windows
        python = [sys.implementation.cache_tag, abi, sysconfig.get_platform()]
        return root / f"{'+'.join(wanted)}-cu{cuda_major}-{cache.key_of([python, wanted, chosen])}"

    def cached() -> WrapperSite | None:
        chosen = cache.read_record(answer) or pinned
        return WrapperSite(str(folder(chosen)), chosen) if store.load(folder(chosen)) else None

    answer = root / "answers" / f"{folder(pinned).name}.json"  # the versions that these pins got
    if environment := cached():
        return environment
    from conformance.toolkits import installer

    with store.locked_scratch(answer) as scratch:
        if environment := cached():  # another process was first
            return environment
        # A damaged environment comes back at the versions that it had.
        limits |= {name: f"=={version}" for name, version in cache.read_record(answer).items()}
        installer.install(sorted(needed), limits, scratch / "site")
        present = _versions_in([scratch / "site"])
        chosen = {name: present[name] for name in reported if name in present}
        store.ensure(folder(chosen), (scratch / "site").replace)
        cache.write_record(answer, chosen)
        return WrapperSite(str(folder(chosen)), chosen)


def _within(present: Mapping[str, str], limits: Mapping[str, str]) -> bool:
    from conformance.toolkits.installer import specifier

    limited = present.keys() & limits.keys()
    return all(specifier(name, limits[name]).contains(present[name], True) for name in limited)


def _versions_in(sites: Sequence[Path]) -> dict[str, str]:
    found: dict[str, str] = {}
    for site in sites:
        for info in site.glob("*.dist-info"):
            name, _, version = info.name.removesuffix(".dist-info").partition("-")
            found.setdefault(components.normalised(name), version)
    return found
