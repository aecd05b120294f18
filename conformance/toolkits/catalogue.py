"""What the package index offers, asked once and then kept on disk."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from conformance.model.errors import HarnessError, UsageError
from conformance.toolkits import cache, components, console, store, versions, wheels
from conformance.toolkits.errors import IndexUnreachable

# Ages of a stored listing, in seconds, at which the index is asked again.
STALE_SECONDS = 3600.0
FRESH_SECONDS = 10.0


def releases(*, max_age: float | None = STALE_SECONDS) -> list[str]:
    """Every exact nvJitLink version, ascending."""
    offered = listing(components.packages_of("nvjitlink"), max_age=max_age)
    # Versions below 12 are placeholders that reserve the name.
    return [version for version in offered if versions.minor_of(version) >= (12, 0)]


def stored_releases() -> list[str]:
    return releases(max_age=None)


def wrapper_releases(package: str) -> list[str]:
    """Every version of a Python package that has a wheel for this interpreter, ascending."""
    return listing([components.normalised(package)])


def frozen(packages: Sequence[str]) -> list[str]:
    """The versions that the file in CONFORMANCE_VERSIONS lists, in place of the index's."""
    file = os.environ.get("CONFORMANCE_VERSIONS")
    listed = cache.read_record(Path(file)) if file else {}
    if file and not (listed and all(isinstance(row, list) for row in listed.values())):
        raise UsageError(f"CONFORMANCE_VERSIONS: {file} is no JSON object of lists of versions")
    return versions.ascending(str(v) for package in packages for v in listed.get(package, ()))


def listing(packages: Sequence[str], *, max_age: float | None = STALE_SECONDS) -> list[str]:
    """The final, unwithdrawn versions of these packages, ascending. With no age, as stored."""
    if listed := frozen(packages):
        return listed
    record = cache.read_record(_record_path(packages))
    stored: list[str] = record.get("versions", [])
    age = time.time() - record.get("time", 0)
    if max_age is None or (
        stored and 0 <= age < (FRESH_SECONDS if record.get("partial") else max_age)
    ):
        return stored

    try:
        offered, complete = index_client().offered_versions(packages)
    except IndexUnreachable as error:
        if not stored:
            raise
        day = time.strftime("%Y-%m-%d", time.localtime(record.get("time", 0)))
        console.warn(f"{error.args[0]}; using the versions listed on {day}")
        return stored
    found = versions.ascending(offered if complete else [*offered, *stored])
    if found:
        record = {"time": time.time(), "versions": found, "partial": not complete}
        cache.write_record(_record_path(packages), record)
    return found


def require_whole_listing(packages: Sequence[str], missing: str) -> None:
    """Call before saying that a version does not exist: its source may only be down."""
    if cache.read_record(_record_path(packages)).get("partial"):
        raise IndexUnreachable(
            f"cannot reach the package index, and the sources that answer have no {missing}"
        )


def fetch(package: str, version: str, folder: Path, *, quiet: bool = False) -> store.StoreEntry:
    """The wheel, unpacked as the cache entry `folder`."""

    def download_into(draft: Path) -> None:
        wheel = index_client().download(package, version, draft.parent, quiet=quiet)
        wheels.unpack(wheel, draft, HarnessError, "the package index sent a bad file")

    return store.ensure(folder, download_into)


def index_client() -> ModuleType:
    """Imported late, because the network libraries are slow to load and seldom needed."""
    from conformance.toolkits import index

    return index


def _record_path(packages: Sequence[str]) -> Path:
    return cache.cache_dir() / "listings" / f"{'+'.join(packages)}.json"
