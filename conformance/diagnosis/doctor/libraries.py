"""Every copy of the compilers and the linker that an environment can reach, and which one wins."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from conformance.diagnosis.doctor.environment import Environment, Manager
from conformance.model.errors import UsageError
from conformance.model.versions import numbers
from conformance.toolkits import components, labels

SEARCH_PATH = "LD_LIBRARY_PATH"
PRELOAD = "LD_PRELOAD"
_SYSTEM = "the system"


class _Known(NamedTuple):
    title: str
    pathfinder_name: str
    file: str
    """A pattern for its file's name, on any platform."""
    usual_names: tuple[str, ...]
    """What programs ask the loader for, newest first."""


KNOWN = {
    "nvjitlink": _Known(
        "nvJitLink",
        "nvJitLink",
        r"libnvJitLink\.so[.\d]*|nvJitLink_\w+\.dll",
        ("libnvJitLink.so.13", "libnvJitLink.so.12", "nvJitLink_130_0.dll", "nvJitLink_120_0.dll"),
    ),
    "nvrtc": _Known(
        "NVRTC",
        "nvrtc",
        r"libnvrtc\.so[.\d]*|nvrtc64_\w+\.dll",
        ("libnvrtc.so.13", "libnvrtc.so.12", "nvrtc64_130_0.dll", "nvrtc64_120_0.dll"),
    ),
    "nvvm": _Known(
        "libNVVM",
        "nvvm",
        r"libnvvm\.so[.\d]*|nvvm64\w*\.dll",
        ("libnvvm.so.4", "libnvvm.so", "nvvm64_40_0.dll"),
    ),
    "nvfatbin": _Known(
        "nvFatbin",
        "nvfatbin",
        r"libnvfatbin\.so[.\d]*|nvfatbin_\w+\.dll",
        ("libnvfatbin.so.13", "libnvfatbin.so.12", "nvfatbin_130_0.dll", "nvfatbin_120_0.dll"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Copy:
    component: str
    version: str
    """The library's release, or nothing where neither the file nor a package tells."""
    path: Path
    origin: str
    """The package that owns it, or else the variable or place through which it is found."""
    manager: Manager | None = None
    """The tool that installed it, or None for a file outside the environment."""
    by_python: bool = False
    """NVIDIA's Python packages load this one."""
    by_name: tuple[str, ...] = ()
    """The system's loader gives this one for these names."""

    def __str__(self) -> str:
        return f"{KNOWN[self.component].title} {self.version or 'of an unknown release'}"


def survey(environment: Environment) -> list[Copy]:
    """Every copy in reach. Of each component, the one that Python loads comes first."""
    owned = {component: list(_owned(environment, component)) for component in KNOWN}
    names = {
        component: [*dict.fromkeys([*known.usual_names, *(c.path.name for c in owned[component])])]
        for component, known in KNOWN.items()
    }
    loaded = environment.ask("loader", [name for each in names.values() for name in each])
    found_by_python = _ask_pathfinder(environment)

    result = []
    for component, known in KNOWN.items():
        by_name = {name: Path(loaded[name]) for name in names[component] if name in loaded}
        chosen = found_by_python.get(known.pathfinder_name)
        outside = [*by_name.values(), *([Path(chosen)] if chosen else []), *_at_home(component)]
        copies: dict[Path, Copy] = {}
        for copy in owned[component]:
            copies.setdefault(copy.path.resolve(), copy)
        for path in outside:
            if path.resolve() not in copies:
                copies[path.resolve()] = _outsider(component, path)
        if not copies:
            continue
        winner = Path(chosen).resolve() if chosen else min(copies, key=lambda p: _rank(copies[p]))
        for real in sorted(copies, key=lambda path: path != winner):
            asked = tuple(name for name, path in by_name.items() if path.resolve() == real)
            result.append(replace(copies[real], by_python=real == winner, by_name=asked))
    return result


def header_folders(environment: Environment, compiler: Copy) -> dict[Path, str]:
    """The toolkit's headers that a program would give this compiler, each with its origin."""
    major = numbers(compiler.version)[:1]
    own = {
        folder: package.name
        for package in environment.packages.values()
        if package.name.startswith(("nvidia-cuda-", "cuda-cudart", "cuda-crt", "cuda-cccl"))
        for folder in package.headers
    }
    # Wheels of two majors can lie side by side, and a program takes those of its own.
    alike = {f: name for f, name in own.items() if numbers(labels.of_headers(f) or "")[:1] == major}
    at_home = [{home / "include": name} for name, home in _homes().items()]
    offers = (one for one in (alike, own, *at_home) if any(map(has_runtime_headers, one)))
    return next(offers, alike)


def has_runtime_headers(folder: Path) -> bool:
    return (folder / components.HEADERS["runtime"]).is_file()


def searched_folders() -> list[Path]:
    """What the loader looks through before the folders that a library names for itself."""
    return [Path(entry) for entry in os.environ.get(SEARCH_PATH, "").split(":") if entry]


def first_on_the_search_path(own: Path) -> Path:
    """The file that the loader would try in its place, or else itself."""
    return next(filter(Path.is_file, (folder / own.name for folder in searched_folders())), own)


def _ask_pathfinder(environment: Environment) -> dict[str, str]:
    if "cuda-pathfinder" not in environment.packages:
        return {}
    try:
        return environment.ask("pathfinder", [known.pathfinder_name for known in KNOWN.values()])
    except UsageError:  # it is broken, and `_rank` has its order
        return {}


def _rank(copy: Copy) -> int:
    """The order of cuda-pathfinder's search. Of equals, the first found wins."""
    order = [PRELOAD, "pip", "conda", SEARCH_PATH, _SYSTEM]
    source = copy.manager or copy.origin
    return order.index(source) if source in order else len(order)


def _owned(environment: Environment, component: str) -> Iterator[Copy]:
    packages = [package for package in environment.packages.values() if package.is_about_cuda]
    for package in sorted(packages, key=lambda one: numbers(one.version), reverse=True):
        files = [p for p in package.libraries if re.fullmatch(KNOWN[component].file, p.name)]
        for path in {path.resolve(): path for path in sorted(files, reverse=True)}.values():
            yield Copy(
                component=component,
                version=labels.from_banner(path) or package.version,
                path=path,
                origin=package.name,
                manager=package.manager,
            )


def _at_home(component: str) -> Iterator[Path]:
    """The copies in the toolkit that CUDA_HOME or CUDA_PATH names."""
    for home in _homes().values():
        for place in ("lib64", "lib", "nvvm/lib64", "bin", "bin/x64", "nvvm/bin", "nvvm/bin/x64"):
            files = sorted((home / place).glob("*nv*"))
            yield from (
                p for p in files if re.fullmatch(KNOWN[component].file, p.name) and p.is_file()
            )


def _homes() -> dict[str, Path]:
    return {name: Path(os.environ[name]) for name in ("CUDA_PATH", "CUDA_HOME") if os.getenv(name)}


def _outsider(component: str, path: Path) -> Copy:
    real = path.resolve()
    preloaded = [Path(entry) for entry in re.split("[: ]", os.environ.get(PRELOAD, "")) if entry]
    if any(entry.resolve() == real or str(entry) == path.name for entry in preloaded):
        origin = PRELOAD
    elif any((folder / path.name).resolve() == real for folder in searched_folders()):
        origin = SEARCH_PATH
    else:
        homes = (name for name, home in _homes().items() if real.is_relative_to(home.resolve()))
        origin = next(homes, _SYSTEM)
    in_name = re.search(r"\.so\.(\d\d\.\d+\.\d+)$", real.name)
    version = labels.from_banner(path) or (in_name[1] if in_name else "")
    return Copy(component=component, version=version, path=path.absolute(), origin=origin)
