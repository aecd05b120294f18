"""A toolkit from wheel files that the user already has."""

from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.toolkits import cache, components, store, versions, wheels


@dataclass(frozen=True)
class WheelhouseToolkit(wheels.WheelToolkit):
    main_wheel: Path
    """The wheel that gives it its version. Its other parts come from the wheels beside that."""

    def component_version(self, component: str) -> str:
        return self._wheel(component)[0]

    def _wheel(self, component: str) -> tuple[str, Path]:
        self._require_wheel(component)
        package = components.package_of(component, self.release[0])
        if package == _identity(self.main_wheel)[0]:  # not a rebuild beside it
            return self.version, self.main_wheel
        offered = _wheels_in(self.main_wheel.parent).get(package, {})
        version = versions.companion(offered, self.version, or_older=component != "nvjitlink")
        if version is None:
            why = f"{self.main_wheel.parent} has no {package} wheel that goes with {self.version}"
            raise self._lacks(component, why)
        return version, offered[version]

    def _unpacked(self, component: str) -> store.StoreEntry:
        _version, wheel = self._wheel(component)
        lead = f"cannot read the wheels in {self.main_wheel.parent}"
        try:
            # By content: a private build may reuse a published version number.
            name = f"{wheel.stem}-{cache.remembered_sha256(wheel)[:16]}"
        except OSError as error:
            raise UsageError(f"{lead}: {error}") from error
        folder = cache.cache_dir() / "local-wheels" / name
        return store.ensure(folder, lambda draft: wheels.unpack(wheel, draft, UsageError, lead))


def from_folder(folder: Path) -> list[WheelhouseToolkit]:
    """One toolkit for each nvJitLink wheel in the folder, ascending."""
    offered = _wheels_in(folder)
    for component in components.VERSION_GIVERS:
        found = {
            version: wheel
            for package in components.packages_of(component)
            for version, wheel in offered.get(package, {}).items()
        }
        if len(found) == 1:
            ((version, wheel),) = found.items()
            return [WheelhouseToolkit(version, str(folder), wheel)]
        if found:
            return [from_wheel(found[version]) for version in versions.ascending(found)]
    return []


def from_wheel(wheel: Path) -> WheelhouseToolkit:
    """The toolkit of this wheel and of the wheels beside it that go with it."""
    package, version = _identity(wheel)
    if not any(
        package in components.packages_of(component) for component in components.VERSION_GIVERS
    ):
        raise UsageError(f"{wheel} is not a wheel of nvJitLink or of a CUDA compiler")
    if not _fits_this_machine(wheel):
        raise UsageError(f"{wheel} is built for another platform")
    return WheelhouseToolkit(version, str(wheel), wheel)


def _wheels_in(folder: Path) -> dict[str, dict[str, Path]]:
    found: dict[str, dict[str, Path]] = {}
    for wheel in sorted(folder.glob("nvidia_*-*.whl")):
        if _fits_this_machine(wheel):
            package, version = _identity(wheel)
            found.setdefault(package, {})[version] = wheel
    return found


def _identity(wheel: Path) -> tuple[str, str]:
    from packaging.utils import InvalidWheelFilename, parse_wheel_filename  # it is slow to import

    try:
        package, version, *_ = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        raise UsageError(f"{wheel} is not named like a wheel: {error}") from None
    return package, str(version)


def _fits_this_machine(wheel: Path) -> bool:
    from packaging import tags, utils

    try:
        built_for = {tag.platform for tag in utils.parse_wheel_filename(wheel.name)[3]}
    except utils.InvalidWheelFilename:
        return False
    return not built_for.isdisjoint(["any", *tags.platform_tags()])
