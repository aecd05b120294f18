"""A user's interpreter, virtual environment or conda prefix, and the packages in it."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from conformance.model.errors import UsageError
from conformance.toolkits import cache, components

Manager = Literal["pip", "conda"]

_INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
_CUDA_PACKAGE = re.compile(
    r"nvidia-|cuda|libnv|libcu(?!rl|ps)|cupy|nvmath|nvshmem|pynvjitlink|cubinlinker|ptxcompiler"
    r"|(numba|numba-cuda.*|torch|pytorch|warp-lang)$"
)
_SECONDS_TO_ANSWER = 120
_SHARED = re.compile(r"\.(dll|so(\.\d+)*)$")


@dataclass(frozen=True)
class InstalledPackage:
    name: str
    version: str
    manager: Manager
    requires: tuple[str, ...] = ()
    libraries: tuple[Path, ...] = ()
    """The package's shared libraries, as far as they are still on disk."""
    damaged: tuple[str, ...] = ()
    """The libraries that are gone, or shorter than they were installed."""
    headers: tuple[Path, ...] = ()
    """The package's folders of the runtime's, crt's or CCCL's headers."""

    @property
    def is_about_cuda(self) -> bool:
        return bool(_CUDA_PACKAGE.match(self.name))


@dataclass(frozen=True, kw_only=True)
class Environment:
    prefix: Path
    python: Path | None = None
    """A conda prefix need not have one."""
    python_version: str | None = None
    has_pip: bool = False
    packages: Mapping[str, InstalledPackage] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        if _is_conda(self.prefix):
            return "conda environment"
        return "virtual environment" if (self.prefix / "pyvenv.cfg").is_file() else "Python"

    def ask(self, question: str, names: Sequence[str]) -> dict[str, str]:
        """Put one of the probe's questions, as if the environment were active."""
        variables = {"CONDA_PREFIX": str(self.prefix)} if _is_conda(self.prefix) else {}
        return _ask(self.python or Path(sys.executable), [question, *names], variables)


def active() -> str | None:
    return os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")


def find(named: str | None) -> Environment:
    """The one that is named, or else the active one, or else this interpreter's."""
    given = named or active() or sys.executable
    # Not resolved: a virtual environment's interpreter is a link to another one.
    path = Path(given).expanduser().absolute()
    if not path.exists():
        if not (on_path := shutil.which(given)):
            whose = "--python" if named else "the active environment"
            raise UsageError(f"{whose} {given}: no such interpreter or folder")
        path = Path(on_path)
    if not path.is_dir():
        return _of_interpreter(path)
    for place in _INTERPRETERS:
        if os.path.lexists(path / place):
            return _of_interpreter(path / place)
    if not _is_conda(path):
        raise UsageError(f"{given} is not a virtual environment or a conda prefix")
    return Environment(prefix=path, packages={p.name: p for p in _conda_packages(path)})


def _of_interpreter(python: Path) -> Environment:
    said = _ask(python, ["interpreter"], {})
    prefix = Path(said["prefix"])
    # Of two packages with one name, Python imports the first on its path.
    packages = {package.name: package for package in reversed([*_wheels(said["path"])])}
    for package in _conda_packages(prefix):
        if package.name not in packages or packages[package.name].manager == "conda":
            packages[package.name] = package
    return Environment(
        prefix=prefix,
        python=python,
        python_version=said["version"],
        has_pip=said["has_pip"],
        packages=dict(sorted(packages.items())),
    )


def _ask(python: Path, arguments: Sequence[str], variables: Mapping[str, str]) -> dict[str, Any]:
    source = Path(__file__).with_name("probe.py").read_text("utf-8")
    try:
        done = subprocess.run(
            [python, "-B", "-c", source, *arguments],
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS_TO_ANSWER,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        why = error.strerror if isinstance(error, OSError) else "it does not answer"
        raise UsageError(f"cannot run {python}: {why}") from None
    try:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    except (IndexError, TypeError, ValueError):
        last = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise UsageError(f"{python} does not answer as Python 3.8 or newer: {last}") from None


class _Distribution(metadata.PathDistribution):
    """An installed package whose files need not be UTF-8, as those of old ones are not."""

    def __init__(self, info: Path) -> None:
        super().__init__(info)
        self._info = info

    def read_text(self, filename: str | os.PathLike[str]) -> str:
        try:
            return (self._info / filename).read_text("utf-8", "replace")
        except OSError:
            return ""


def _wheels(path: list[str]) -> Iterator[InstalledPackage]:
    infos = (info for site in path for info in sorted(Path(site).glob("*.*-info")))
    for found in map(_Distribution, infos):
        described = found.metadata
        if "Name" not in described or "Version" not in described:  # half removed
            continue
        rows = list(filter(None, csv.reader(found.read_text("RECORD").splitlines())))
        sizes = {row[0]: row[-1] for row in rows if _SHARED.search(row[0])}
        root = Path(str(found.locate_file("")))
        yield InstalledPackage(
            components.normalised(described["Name"]),
            described["Version"],
            "conda" if "conda" in found.read_text("INSTALLER") else "pip",
            tuple(described.get_all("Requires-Dist") or ()),
            _libraries(root, list(sizes)),
            tuple(name for name, size in sizes.items() if not _is_whole(root / name, size)),
            _header_folders(root, [row[0] for row in rows]),
        )


def _is_whole(path: Path, size: str) -> bool:
    return path.is_file() and not (size.isdecimal() and path.stat().st_size < int(size))


def _conda_packages(prefix: Path) -> Iterator[InstalledPackage]:
    for path in sorted(prefix.glob("conda-meta/*.json")):
        record = cache.read_record(path)
        if "name" in record and "version" in record:
            name = components.normalised(record["name"])
            files = record.get("files", ())
            libraries, headers = _libraries(prefix, files), _header_folders(prefix, files)
            yield InstalledPackage(
                name, record["version"], "conda", libraries=libraries, headers=headers
            )


def _libraries(root: Path, files: Sequence[str]) -> tuple[Path, ...]:
    shared = filter(_SHARED.search, files)
    # A stub is only there to be built against.
    paths = (root / name for name in shared if "/stubs/" not in name)
    return tuple(path for path in paths if path.is_file())


def _header_folders(root: Path, files: Sequence[str]) -> tuple[Path, ...]:
    marks = [f"/{mark}" for mark in components.HEADERS.values()]
    found = (root / name.removesuffix(m) for name in files for m in marks if name.endswith(m))
    return tuple(dict.fromkeys(filter(Path.is_dir, found)))


def _is_conda(prefix: Path) -> bool:
    return (prefix / "conda-meta").is_dir()
