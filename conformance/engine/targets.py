"""Turn target flags into the backends, toolkits and conditions that cases run on."""

import itertools
import re
import sys
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from conformance import toolkits
from conformance.backends import registry
from conformance.backends.interface import Capabilities
from conformance.model.arch import DEFAULT_ARCH, NATIVE, parse_arch
from conformance.model.conditions import Conditions
from conformance.model.errors import HarnessError, Unsupported, UsageError, unknown
from conformance.model.result import DRIVER
from conformance.model.versions import in_range, numbers
from conformance.toolkits import Toolkit, WrapperSite, components, labels
from conformance.toolkits.published import PublishedToolkit
from conformance.worker.gpu import find_gpu, require_gpu

_PRODUCER_PACKAGES = ("cuda-bindings", "cuda-core", "numba-cuda", "numba", "numpy")


class NotInstalled(HarnessError):
    """A wrapper failed to install. Its cells are errors, and the others run."""


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The target flags, as the user gave them."""

    toolkits: Sequence[str] = ()
    backends: Sequence[str] = ("nvjitlink",)
    producers: Sequence[str] = ()
    archs: Sequence[str] = ()
    pins: Sequence[str] = ()
    """`PACKAGE==VERSION`. Several versions of one package multiply the targets."""
    conditions: Conditions = field(default_factory=Conditions)
    run: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)
    """Names one run: its targets share the compilations that must not outlive it."""


@dataclass(frozen=True, kw_only=True)
class Target:
    backend: str
    adapter: str
    """The backend that does the work, which differs for `auto`."""
    toolkit: Toolkit
    """Gives the backend its libraries, or at least its CUDA major."""
    producer: Toolkit
    arch: str
    arch_was_named: bool = False
    pins: Mapping[str, str]
    conditions: Conditions
    versions: Mapping[str, str] = field(default_factory=dict)
    gap: str | None = None
    """Why nothing can run here."""
    error: str | None = None
    """Why its wrapper, which should run here, could not be installed."""
    notes: tuple[str, ...] = ()
    run: str = field(default="", compare=False)

    @property
    def capabilities(self) -> Capabilities:
        return registry.capabilities(self.adapter)

    @property
    def follows_toolkit(self) -> bool:
        return "nvjitlink" in self.capabilities.components

    @property
    def linker_version(self) -> str:
        """The version that the target's results give as their `toolkit`."""
        if self.capabilities.linker == "driver":
            return DRIVER
        return self.versions.get(self.capabilities.linker, self.toolkit.version)

    @property
    def label(self) -> str:
        """Tells the targets of a run apart, but for architecture and conditions."""
        parts = [f"{self.backend}@{self.toolkit.name}" if self.follows_toolkit else self.backend]
        if self.producer != self.toolkit or not self.follows_toolkit:
            parts.append(f"producer={self.producer.name}")
        return ",".join([*parts, *(f"{name}=={pin}" for name, pin in self.pins.items())])

    def wrappers(self) -> WrapperSite:
        if self.error:
            raise NotInstalled(self.error)
        packages = self.capabilities.packages
        exact = {name: self.versions[name] for name in packages if name in self.versions}
        return wrappers_for(packages, self.toolkit, {**self.pins, **exact})


def expand(choice: Choice) -> list[Target]:
    """Every target, with those of one toolkit next to each other."""
    return [_with_versions(target) for target in outline(choice)]


def outline(choice: Choice) -> list[Target]:
    """The targets without their versions, so that nothing is fetched or installed."""
    backends = list(dict.fromkeys(choice.backends))
    pin_sets = _pin_sets(choice.pins, backends)
    archs = list(dict.fromkeys(map(resolve_arch, choice.archs or [DEFAULT_ARCH])))
    chosen = toolkits.resolve(choice.toolkits) if choice.toolkits else [toolkits.default()]
    producers = toolkits.resolve(choice.producers) if choice.producers else []

    targets: dict[tuple[str, str], Target] = {}
    for toolkit, backend, pins, arch in itertools.product(chosen, backends, pin_sets, archs):
        adapter, notes = _adapter(backend, toolkit)
        capabilities = registry.capabilities(adapter)
        home = toolkit if capabilities.components else _one_toolkit(capabilities, chosen, producers)
        for producer in producers or [home]:
            target = Target(
                backend=backend,
                adapter=adapter,
                toolkit=home,
                producer=producer,
                arch=arch,
                arch_was_named=bool(choice.archs),
                pins=pins,
                conditions=choice.conditions,
                notes=notes,
                run=choice.run,
            )
            targets.setdefault((target.label, arch), target)
    return list(targets.values())


def resolve_arch(spelled: str) -> str:
    arch = parse_arch(spelled)
    if arch != NATIVE:
        return arch
    if gpu := find_gpu():
        return gpu.arch
    raise UsageError("the architecture 'native' needs a GPU; name one, such as 'sm_90'")


def wrappers_for(packages: Sequence[str], toolkit: Toolkit, pins: Mapping[str, str]) -> WrapperSite:
    found = _wrappers(tuple(packages), toolkit.release[0], tuple(pins.items()))
    if isinstance(found, Exception):
        raise (Unsupported if isinstance(found, Unsupported) else NotInstalled)(str(found))
    return found


@cache
def _wrappers(
    packages: tuple[str, ...], cuda_major: int, pins: tuple[tuple[str, str], ...]
) -> WrapperSite | HarnessError | Unsupported:
    if not packages:
        return WrapperSite(None, {})
    try:
        return toolkits.wrapper_environment(packages, cuda_major, dict(pins))
    except (HarnessError, Unsupported) as error:
        return error


def unmet(needs: Mapping[str, str], versions: Mapping[str, str]) -> str | None:
    """The first range that a component is outside of. Absent components do not count."""
    for name, wanted in needs.items():
        # What is asked of the driver's linker is a CUDA release, which cubinlinker has too.
        component = "cubinlinker" if name == "driver" and "cubinlinker" in versions else name
        if component in versions and not in_range(versions[component], wanted):
            return f"needs {component} {wanted}"
    return None


def wrapper_packages(backends: Sequence[str]) -> list[str]:
    """The packages whose version can be chosen, with these backends."""
    known = set(_PRODUCER_PACKAGES)
    for backend in backends:
        known.update(() if backend == registry.AUTO else registry.capabilities(backend).packages)
    return sorted(known)


def _pin_sets(pins: Sequence[str], backends: Sequence[str]) -> list[dict[str, str]]:
    known = wrapper_packages(backends)
    versions: dict[str, list[str]] = {}
    for pin in dict.fromkeys(pins):
        match = re.fullmatch(r"\s*([\w.-]+)\s*==\s*(\d[\w.+]*)\s*", pin)
        if not match:
            raise UsageError(f"--with takes PACKAGE==VERSION, like cuda-core==1.2.2, not {pin!r}")
        name = components.normalised(match[1])
        if name not in known:
            raise unknown("wrapper package", match[1], known)
        versions.setdefault(name, []).append(match[2])
    return [dict(zip(versions, one, strict=True)) for one in itertools.product(*versions.values())]


def _adapter(backend: str, toolkit: Toolkit) -> tuple[str, tuple[str, ...]]:
    if backend != registry.AUTO:
        return backend, ()
    try:
        is_published = isinstance(toolkit, PublishedToolkit)  # so nothing is fetched to find out
        if is_published or toolkit.library("nvjitlink"):
            return "nvjitlink", ()
    except Unsupported:
        pass
    return "culink", ("there is no nvJitLink, so auto uses the driver's linker",)


def _one_toolkit(
    capabilities: Capabilities, chosen: Sequence[Toolkit], producers: Sequence[Toolkit]
) -> Toolkit:
    """The newest chosen toolkit whose output a linker of no toolkit can take."""
    by_age = sorted(chosen, key=lambda toolkit: numbers(toolkit.version))
    if capabilities.linker == "driver" and (gpu := find_gpu()):
        fitting = [toolkit for toolkit in by_age if toolkit.release <= numbers(gpu.cuda)]
        return (fitting or producers or toolkits.resolve([gpu.cuda]))[-1]
    others = toolkits.resolve(["11.8"]) if capabilities.cuda_major == 11 else by_age
    return ([t for t in by_age if t.release[0] == capabilities.cuda_major] or others)[-1]


def _with_versions(target: Target) -> Target:
    capabilities = target.capabilities
    versions = {"producer": target.producer.version}
    try:
        if capabilities.linker == "driver":
            versions["driver"] = require_gpu().cuda
        elif target.follows_toolkit:
            if why := components.why_no_wheel("nvjitlink", target.toolkit.release):
                raise Unsupported(why)
            versions["nvjitlink"] = target.toolkit.version
        if capabilities.cuda_major not in (None, target.toolkit.release[0]):
            raise Unsupported(f"{target.backend} exists for CUDA {capabilities.cuda_major} only")
        if not unmet(capabilities.needs, versions):
            wrappers = target.wrappers()
            versions |= wrappers.versions
            if capabilities.own_linker:
                versions[capabilities.linker] = _built_in_version(wrappers, capabilities.own_linker)
        if lack := unmet(capabilities.needs, versions):
            raise Unsupported(f"{target.backend} {lack}")
    except Unsupported as reason:
        return replace(target, versions=versions, gap=str(reason))
    except NotInstalled as error:
        return replace(target, versions=versions, error=str(error))
    return replace(target, versions=versions)


def _built_in_version(wrappers: WrapperSite, pattern: str) -> str:
    for folder in [wrappers.site] if wrappers.site else sys.path:
        for path in Path(folder).glob(pattern):
            if version := labels.from_banner(path):
                return version
    raise Unsupported(f"no file like {pattern} states the version of its linker")
