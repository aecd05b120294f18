"""A release whose wheels come from the package index."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from conformance.toolkits import cache, catalogue, components, manifests, store, versions, wheels

# Earlier CCCL wheels lack every header without a suffix, and even cuda_fp16.h needs <nv/target>.
_WHOLE_CCCL = {(12, minor): "12.3.101.post1" for minor in range(4)}
_WHOLE_CCCL |= {(11, 8): "11.8.89.post1", (12, 4): "12.4.127.post1"}
LAST_OF_CUDA_11 = "11.8.89"
"""This release has compilers but no nvJitLink, and all of its wheels have its version."""


class Wheel(NamedTuple):
    package: str
    version: str
    folder: Path
    """The folder into which the wheel is unpacked."""


@dataclass(frozen=True)
class PublishedToolkit(wheels.WheelToolkit):
    """Holds no path, so it means the same on a machine with another cache."""

    def component_version(self, component: str) -> str:
        self._require_wheel(component)
        if component == "nvjitlink":
            return self.version
        package = components.package_of(component, self.release[0])
        pin = self.pins_dir() / f"{package}.json"
        if not (version := cache.read_record(pin).get("version")):
            version = self._choose(component, package)
            cache.write_record(pin, {"version": version})
        return str(version)

    def cached_wheels(self) -> dict[str, Path]:
        """The entries of this release that are on disk, by package. Never asks the index."""
        pins = {pin.stem: cache.read_record(pin) for pin in self.pins_dir().glob("[!.]*.json")}
        pins[components.package_of("nvjitlink", self.release[0])] = {"version": self.version}
        folders = {name: _folder(name, pin.get("version", "")) for name, pin in pins.items()}
        return {name: folder for name, folder in sorted(folders.items()) if store.exists(folder)}

    def pins_dir(self) -> Path:
        return cache.cache_dir() / "pins" / self.version

    def _choose(self, component: str, package: str) -> str:
        if component == "cccl" and self.release in _WHOLE_CCCL:
            return _WHOLE_CCCL[self.release]
        if self.version == LAST_OF_CUDA_11:
            return self.version
        # CCCL has numbered itself apart from CUDA since 13.3.
        or_older = component == "cccl"
        offered = catalogue.listing([package])
        wanted = manifests.shipped_with(self.version).get(package)
        nearest = versions.companion(offered, self.version, or_older=or_older)
        if nearest is None or (wanted and wanted not in offered):
            offered = catalogue.listing([package], max_age=catalogue.FRESH_SECONDS)
            nearest = versions.companion(offered, self.version, or_older=or_older)
        if wanted in offered:
            return wanted
        if nearest is None:
            major, minor = self.release
            missing = f"{package} {major}.{minor}"
            catalogue.require_whole_listing([package], missing)
            raise self._lacks(component, f"the package index has no {missing}")
        # NVIDIA replaces a withdrawn wheel with a post-release.
        return next((v for v in offered if v.startswith(f"{wanted}.post")), nearest)

    def wheel(self, component: str) -> Wheel:
        package = components.package_of(component, self.release[0])
        version = self.component_version(component)
        return Wheel(package, version, _folder(package, version))

    def _unpacked(self, component: str) -> store.StoreEntry:
        return catalogue.fetch(*self.wheel(component))


def release(version: str) -> PublishedToolkit:
    return PublishedToolkit(version=version, name=version)


def is_cached(version: str) -> bool:
    return bool(release(version).cached_wheels())


def cached_releases() -> list[str]:
    """The releases that have at least one wheel on disk."""
    seen = [folder.name for folder in (cache.cache_dir() / "pins").glob("*")]
    for package in components.packages_of("nvjitlink"):
        folders = cache.cache_dir().glob(f"wheels/{package}-[0-9]*")
        seen += [folder.name.removeprefix(f"{package}-") for folder in folders]
    return [version for version in versions.ascending(seen) if is_cached(version)]


def remove(version: str) -> int:
    """Delete a release's wheels, but not those that another shares. Returns the bytes freed."""
    others = (release(other) for other in cached_releases() if other != version)
    shared = {folder for other in others for folder in other.cached_wheels().values()}
    for tree in cache.cache_dir().glob(f"compilers/{version}-*"):
        store.remove(tree)  # only links to the wheels' files
    own = set(release(version).cached_wheels().values()) - shared
    freed = sum(store.remove(folder) for folder in own)
    shutil.rmtree(release(version).pins_dir(), ignore_errors=True)
    return freed


def _folder(package: str, version: str) -> Path:
    return cache.cache_dir() / "wheels" / f"{package}-{version}"
