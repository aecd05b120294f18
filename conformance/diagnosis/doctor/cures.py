"""Commands that mend an environment, for the tool that manages it."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement

from conformance.diagnosis.doctor import libraries
from conformance.diagnosis.doctor.environment import Environment, InstalledPackage, Manager
from conformance.diagnosis.doctor.libraries import Copy
from conformance.model.versions import minor, numbers
from conformance.toolkits import components

_CONDA_PACKAGES = {
    "nvjitlink": "libnvjitlink",
    "nvrtc": "cuda-nvrtc",
    "nvvm": "cuda-nvvm-impl",
    "runtime": "cuda-cudart-dev",
}


def align(environment: Environment, linker: Copy, ahead: Sequence[Copy]) -> tuple[str, str]:
    """A command that leaves no compiler ahead of the linker, and why it is not the usual one.

    A newer linker takes all that the old one took, so that is the usual cure.
    """
    if linker.origin == libraries.PRELOAD:  # it would win over whatever is installed
        return unhide(linker), ""
    strays = [copy for copy in ahead if linker.manager and not copy.manager]
    own = [copy for copy in ahead if copy not in strays]
    newest = max((copy.version for copy in own), key=numbers, default=linker.version)
    holder = own and _holder(environment, linker, newest)
    if own and not (holder and not any(_holder(environment, c, linker.version) for c in own)):
        wanted = {"nvjitlink": _from(newest)} | {c.component: _of(newest) for c in strays}
        # conda would refuse to move the linker alone, and Python prefers a wheel's anyway.
        by_pip = any(copy.manager == "pip" for copy in own)
        command = _install(environment, "pip" if by_pip else linker.manager, newest, wanted)
        return command, f"{holder}, so it has to move too" if holder else ""
    wanted = {copy.component: _of(linker.version) for copy in ahead}
    manager = next((copy.manager for copy in own), linker.manager)
    command = _install(environment, manager, linker.version, wanted)
    return command, f"{holder}, so the compiler moves instead" if holder else ""


def linker_from(environment: Environment, like: Copy | None, release: str) -> str:
    """Get a linker of this release or a later one, from the tool that installed `like`."""
    if like and like.origin == libraries.PRELOAD:
        return unhide(like)
    manager = like.manager if like else None
    return _install(environment, manager, release, {"nvjitlink": _from(release)})


def add(environment: Environment, component: str, release: str, by: Manager | None = None) -> str:
    return _install(environment, by, release, {component: _of(release)})


def _install(
    environment: Environment, manager: Manager | None, release: str, wanted: Mapping[str, str]
) -> str:
    """`wanted` has a version specifier for each component; `release` tells their CUDA major."""
    if (manager or ("conda" if "conda" in environment.kind else "pip")) == "conda":
        named = [_CONDA_PACKAGES[component] + limit for component, limit in wanted.items()]
        prefix = str(environment.prefix)
        return _command(_conda(), "install", "-p", prefix, "-c", "conda-forge", *named)
    major = numbers(release)[0]
    named = [components.package_of(component, major) + limit for component, limit in wanted.items()]
    return _pip_install(environment, *named)


def reinstall(environment: Environment, package: InstalledPackage) -> str:
    pinned = f"{package.name}=={package.version}"
    return _pip_install(environment, "--force-reinstall", "--no-deps", pinned)


def _pip_install(environment: Environment, *named: str) -> str:
    python = str(environment.python)
    if environment.has_pip:
        return _command(python, "-m", "pip", "install", *named)
    if _made_by_uv(environment) or not shutil.which("pip"):
        return _command("uv", "pip", "install", "--python", python, *named)
    return _command("pip", "--python", python, "install", *named)


def unhide(hider: Copy) -> str:
    """A shell command that takes the file out of the variable through which it is found."""
    variable, real = hider.origin, hider.path.resolve()
    if variable == libraries.PRELOAD:
        entries = os.environ[variable].replace(":", " ").split()
        kept = [e for e in entries if Path(e).resolve() != real and e != hider.path.name]
    else:
        # A later folder with another copy would only take its place.
        folders = libraries.searched_folders()
        kept = [str(folder) for folder in folders if not (folder / hider.path.name).exists()]
    return f"export {variable}={shlex.quote(':'.join(kept))}" if kept else f"unset {variable}"


def search_first(folder: Path) -> str:
    """A shell command that has the loader look in this folder before others."""
    if os.name == "nt":
        return f'set "PATH={folder};%PATH%"'
    folders = ":".join(map(str, [folder, *libraries.searched_folders()]))
    return f"export {libraries.SEARCH_PATH}={shlex.quote(folders)}"


def _from(version: str) -> str:
    return f">={minor(version)},<{numbers(version)[0] + 1}"


def _of(version: str) -> str:
    major, second = numbers(version)[:2]
    return f">={major}.{second},<{major}.{second + 1}"


def _holder(environment: Environment, copy: Copy, version: str) -> str | None:
    """The installed package whose requirement keeps `copy` from moving to this version."""
    for package in environment.packages.values():
        for text in package.requires:
            with suppress(ValueError, KeyError):
                need = Requirement(text)
                applies = not need.marker or need.marker.evaluate({"extra": ""})
                about_it = applies and components.normalised(need.name) == copy.origin
                if about_it and version not in need.specifier:
                    return f"{package.name} requires {need.name}{need.specifier}"
    return None


def _conda() -> str:
    return next((name for name in ("conda", "mamba", "micromamba") if shutil.which(name)), "conda")


def _made_by_uv(environment: Environment) -> bool:
    settings = environment.prefix / "pyvenv.cfg"
    return settings.is_file() and "\nuv = " in settings.read_text("utf-8", "replace")


def _command(*words: str) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # cmd.exe reads `<` and `>` outside quotes as redirections.
    return " ".join(f'"{w}"' if set(w) & set("<>") else subprocess.list2cmdline([w]) for w in words)
