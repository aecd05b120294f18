"""Survey, fill and empty the cache, for `conformance toolkits`."""

from collections.abc import Sequence
from dataclasses import dataclass

from conformance.model.errors import Unsupported, UsageError, unknown
from conformance.toolkits import (
    cache,
    catalogue,
    components,
    console,
    folders,
    names,
    published,
    store,
    versions,
)
from conformance.toolkits.disassembler import nvdisasm
from conformance.toolkits.errors import IndexUnreachable
from conformance.toolkits.toolkit import Toolkit

DISASSEMBLER = "nvdisasm"
PARTS = (*components.LIBRARIES, "headers", *components.FILES, DISASSEMBLER)
USUAL_PARTS = (*components.LIBRARIES, "headers", "libcudadevrt.a", DISASSEMBLER)


@dataclass(frozen=True)
class InventoryRow:
    name: str
    version: str
    default: bool
    libraries: list[str]
    """The toolkit's libraries that are on disk."""
    cached_bytes: int
    path: str | None = None


@dataclass(frozen=True)
class Fetched:
    toolkit: str
    part: str
    paths: list[str]
    version: str | None = None
    unsupported: str | None = None


def survey() -> list[InventoryRow]:
    """Every release, then the installed toolkit. Offline, what is known on this host."""
    try:
        offered = catalogue.releases()
    except IndexUnreachable as error:
        if not (published.cached_releases() or folders.installed()):
            raise
        console.warn(str(error))
        offered = []
    default = names.default()
    rows = []
    for version in versions.ascending([*offered, *published.cached_releases()]):
        release = published.release(version)
        cached, major = release.cached_wheels(), release.release[0]
        present = [n for n in components.LIBRARIES if components.package_of(n, major) in cached]
        size = sum(map(store.size, cached.values()))
        rows.append(InventoryRow(version, version, release == default, present, size))
    if local := folders.installed():
        present = [name for name in components.LIBRARIES if folders.has(local, name)]
        rows.append(
            InventoryRow(local.name, local.version, local == default, present, 0, str(local.root))
        )
    return rows


def check_parts(parts: Sequence[str]) -> None:
    for part in parts:
        if part not in PARTS:
            raise unknown("part", part, PARTS)


def fetch(toolkit: Toolkit, part: str) -> Fetched:
    try:
        if part in components.LIBRARIES:
            library = toolkit.library(part)
            return Fetched(toolkit.name, part, [library.path], library.version)
        paths = toolkit.include_dirs() if part == "headers" else [toolkit.file(part)]
        if not paths:
            raise Unsupported(f"toolkit {toolkit.name} has no headers")
        return Fetched(toolkit.name, part, [str(path) for path in paths])
    except Unsupported as reason:
        return Fetched(toolkit.name, part, [], unsupported=str(reason))


def fetch_disassembler() -> Fetched:
    """The emulator reads machine code with nvdisasm. One release of it serves every toolkit."""
    try:
        return Fetched("any", DISASSEMBLER, [str(nvdisasm())])
    except Unsupported as reason:
        console.warn(f"no kernel can be emulated: {reason}")
        return Fetched("any", DISASSEMBLER, [], unsupported=str(reason))


def remove(toolkit_names: Sequence[str]) -> dict[str, int]:
    """Delete from the cache, and only from there. Returns the bytes freed, by what was removed."""
    chosen = versions.ascending(version for name in toolkit_names for version in _cached_as(name))
    freed = {version: published.remove(version) for version in chosen}
    areas = ["compilers", "local-wheels", "tools"] if "all" in toolkit_names else []
    for area in [*areas, *(["wrappers"] if {"all", "wrappers"} & set(toolkit_names) else [])]:
        # The cache may share its folder with a user's own `tools`.
        entries = list(filter(store.exists, cache.cache_dir().glob(f"{area}/[!.]*/")))
        size = sum(map(store.remove, entries))
        if area == "wrappers":  # so that the next ones are the newest again
            for answer in list(cache.cache_dir().glob("wrappers/answers/*-cu[0-9]*-*.json")):
                answer.unlink()
        if size and area != "compilers":  # those are only links to the wheels' files
            freed[area.replace("-", " ")] = size
    return freed


def _cached_as(name: str) -> list[str]:
    """The cached releases that a name covers. A minor covers all of its patches."""
    cached = published.cached_releases()
    if name == "wrappers":
        return []
    if name in ("all", "all-patches"):
        return cached
    toolkits = names.resolve([name])
    if not all(isinstance(toolkit, published.PublishedToolkit) for toolkit in toolkits):
        raise UsageError(f"{name} is not a fetched release; only those can be removed")
    if all(end.count(".") == 1 for end in name.split("..")):
        minors = {toolkit.release for toolkit in toolkits}
        return [version for version in cached if versions.minor_of(version) in minors]
    return [toolkit.version for toolkit in toolkits if toolkit.version in cached]
