"""Which component versions make up a CUDA release, read from the `cuda-toolkit` metapackage.

It is read and never installed: many of its versions leave nvJitLink free to be a later one.
"""

import re

from conformance.model.errors import HarnessError
from conformance.toolkits import cache, catalogue, components, versions
from conformance.toolkits.errors import IndexUnreachable

METAPACKAGE = "cuda-toolkit"
# Metapackage 12.5.1 repeats the pins of 12.5.0.
_TRUE_LINKER = {"12.5.1": "12.5.82"}
# An exact pin, or the lower end of a range.
_PIN = re.compile(r"([\w.-]+)[^;]*?[=>]= *(\d+(?:\.\w+)*)")


def shipped_with(linker: str) -> dict[str, str]:
    """Versions by package in the first CUDA release that had this nvJitLink, if one is known.

    The first, so that the answer stays the same when a later release reuses the linker.
    """
    try:
        offered = catalogue.listing([METAPACKAGE])
    except IndexUnreachable:  # the wheels come from a local folder that lacks it
        return {}
    for version in offered:
        if versions.minor_of(version) == versions.minor_of(linker):
            pins = _pins(version)
            if _linker_in(pins, version) == linker:
                return pins
    return {}


def cuda_releases(*, max_age: float | None) -> dict[str, str]:
    """The metapackage's version by CUDA release name. With no `max_age`, as stored."""
    offered = catalogue.listing([METAPACKAGE], max_age=max_age)
    # Some have a fourth number: CUDA 13.0.3 is 13.0.3.0.
    return {".".join(v.split(".")[:3]): v for v in offered if versions.minor_of(v) >= (12, 0)}


def linker_of(metapackage_version: str) -> str:
    linker = _TRUE_LINKER.get(metapackage_version)
    if linker := linker or _linker_in(_pins(metapackage_version), metapackage_version):
        return linker
    raise HarnessError(f"{METAPACKAGE} {metapackage_version} names no nvJitLink version")


def _linker_in(pins: dict[str, str], version: str) -> str | None:
    return pins.get(components.package_of("nvjitlink", versions.minor_of(version)[0]))


def requirements(version: str) -> list[str]:
    """The requirements of one version of the metapackage, with their markers."""
    folder = cache.cache_dir() / "manifests" / version
    entry = catalogue.fetch(METAPACKAGE, version, folder, quiet=True)
    text = "".join(path.read_text("utf-8") for path in entry.folder.glob("*.dist-info/METADATA"))
    return re.findall(r"(?m)^Requires-Dist: *(.*)", text)


def _pins(version: str) -> dict[str, str]:
    pins = filter(None, map(_PIN.match, requirements(version)))
    return {components.normalised(pin[1]): pin[2] for pin in pins}
