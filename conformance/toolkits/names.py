"""Turn the names that users type into toolkits."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from conformance.model.errors import HarnessError, UsageError, unknown
from conformance.model.versions import minor, numbers
from conformance.toolkits import (
    catalogue,
    components,
    folders,
    manifests,
    published,
    versions,
    wheelhouse,
)
from conformance.toolkits.toolkit import Toolkit

DEFAULT_VERSION = "13.5.79"
_OPEN_ENDED = ("all", "all-patches", "latest")
_VERSION = r"\d+\.\d+(?:\.\d+)?"
_VERSION_OR_RANGE = re.compile(rf"{_VERSION}(?:\.\.{_VERSION})?")


def resolve(names: Sequence[str]) -> list[Toolkit]:
    """The toolkits in the order named, each once. Nothing large is fetched."""
    return list(dict.fromkeys(toolkit for name in names for toolkit in _resolve(name)))


def default() -> Toolkit:
    """The installed toolkit if it can compile and link, else a pinned release."""
    toolkit = folders.installed()
    if toolkit and folders.has(toolkit, "nvjitlink") and folders.has(toolkit, "nvrtc"):
        return toolkit
    return published.release(DEFAULT_VERSION)


def _resolve(name: str) -> Sequence[Toolkit]:
    if name == "installed":
        return [_installed()]
    if name in _OPEN_ENDED:
        every = _offered(catalogue.STALE_SECONDS)
        chosen = {"all": versions.newest_of_each_minor(every), "latest": every[-1:]}
        return [published.release(version) for version in chosen.get(name, every)]
    if name in ("11.8", "11.8.0", published.LAST_OF_CUDA_11):
        return [published.release(published.LAST_OF_CUDA_11)]
    if _VERSION_OR_RANGE.fullmatch(name):
        return [published.release(version) for version in _numbered(name)]
    path = Path(name).expanduser()
    if name and path.exists():
        return _at(path)
    if "/" in name or os.sep in name or name.endswith(".whl"):
        raise UsageError(f"toolkit {name}: no such file or folder")
    raise _unknown_word(name)


def _installed() -> Toolkit:
    if toolkit := folders.installed():
        return toolkit
    raise UsageError(
        "no CUDA toolkit is installed here (looked at this Python's wheels, CONDA_PREFIX, "
        "CUDA_PATH, CUDA_HOME, nvcc on PATH and the system's folders); name a release such as "
        f"{minor(DEFAULT_VERSION)} to fetch it"
    )


def _at(path: Path) -> Sequence[Toolkit]:
    if path.is_dir():
        root = path.resolve()
        if toolkit := folders.from_folder(root, str(root)):
            return [toolkit]
        if toolkits := wheelhouse.from_folder(root):
            return toolkits
        raise UsageError(f"{path} holds no nvJitLink or CUDA compiler, and no wheel of one")
    if path.suffix == ".whl":
        return [wheelhouse.from_wheel(path.parent.resolve() / path.name)]
    raise UsageError(f"{path} is not a folder or a wheel; name the toolkit's folder")


def _numbered(name: str) -> list[str]:
    if published.is_cached(name):
        return [name]
    try:
        chosen = _select(name, max_age=None)
    except UsageError:
        # It may have been published since the listing was stored.
        try:
            return _select(name, max_age=catalogue.FRESH_SECONDS)
        except UsageError:
            catalogue.require_whole_listing(components.packages_of("nvjitlink"), f"toolkit {name}")
            raise
    is_exact = all(end.count(".") == 2 for end in name.split(".."))
    if is_exact or all(map(published.is_cached, chosen)):
        return chosen
    return _select(name, max_age=catalogue.STALE_SECONDS)


def _select(name: str, max_age: float | None) -> list[str]:
    """The releases that a version or a range names. With no `max_age`, no index is asked."""
    offered = _offered(max_age)
    ends = name.split("..")
    first, last = (
        _patches_named(ends[0], offered, max_age)[0],
        _patches_named(ends[-1], offered, max_age)[-1],
    )
    if numbers(first) > numbers(last):
        raise UsageError(f"toolkit range {name} runs backwards; write {ends[1]}..{ends[0]}")
    between = offered[offered.index(first) : offered.index(last) + 1]
    # A range is as fine as its ends: minors give minors, and a patch gives every patch.
    has_patch = any(end.count(".") == 2 for end in ends)
    return between if has_patch else versions.newest_of_each_minor(between)


def _patches_named(name: str, offered: list[str], max_age: float | None) -> list[str]:
    """The patches of a minor, or the one version that a longer name stands for."""
    if name in offered:
        return [name]
    if name.count(".") == 1:
        if patches := [version for version in offered if minor(version) == name]:
            return patches
        raise _unknown_version(name, [minor(version) for version in offered])
    cuda_releases = manifests.cuda_releases(max_age=max_age)
    if name not in cuda_releases:
        raise _unknown_version(name, [*offered, *cuda_releases])
    linker = manifests.linker_of(cuda_releases[name])
    if linker not in offered:
        raise UsageError(f"CUDA {name} has nvJitLink {linker}, which the package index lacks")
    return [linker]


def _offered(max_age: float | None) -> list[str]:
    if (offered := catalogue.releases(max_age=max_age)) or max_age is None:
        return offered
    from conformance.toolkits import index_settings

    raise HarnessError(
        f"{index_settings.lacks('nvJitLink wheel for this platform')}; "
        "check pip's or uv's index settings, or name a toolkit folder"
    )


def _unknown_version(name: str, choices: list[str], meant: str = "") -> UsageError:
    hint = f"; did you mean {versions.closest(choices, meant or name)!r}?" if choices else ""
    return UsageError(f"unknown toolkit {name!r}{hint} (`conformance toolkits` lists them)")


def _unknown_word(name: str) -> UsageError:
    stored = catalogue.stored_releases()
    known = stored or [DEFAULT_VERSION]
    minors = [minor(version) for version in versions.newest_of_each_minor(known)]
    # As in cu126, cuda12_6 and CUDART_VERSION's 12060.
    dotted = re.sub(r"(?<![\d.])(1\d)(?:[_-]?(\d)|0(\d)0)(?![\d.])", r"\1.\2\3", name)
    written = re.findall(r"\d+(?:\.\d+)*", dotted)
    if len(written) == 2:  # such as 12.4-13.2
        return UsageError(f"unknown toolkit {name!r}; did you mean {'..'.join(written)!r}?")
    if written:  # such as 13, v12.6 or cuda13
        unlisted = [minor(written[0])] if "." in written[0] and not stored else []
        return _unknown_version(name, ["11.8", *minors, *unlisted], written[0])
    return unknown("toolkit", name, ["installed", *_OPEN_ENDED, *minors])
