"""What the version numbers inside a file say about CUDA releases.

Read from the output of each minor release's compiler. A version past the end of a table
belongs to a release that is newer than all of them, so the tables need no edit for one.
"""

from collections.abc import Iterable

from conformance.model.versions import numbers

OLDEST_LINKER = "12.0"
# nvJitLink 12.0 aborts on any archive, and garbles machine code that it has to unpack.
OLDEST_LINKER_TO_UNPACK = "12.1"

# An LTO-IR header names no toolkit, but each release writes its own container and IR versions.
_LTOIR_VERSIONS = {
    "12.0": ("1.57", "2.51"),
    "12.1": ("1.57", "2.53"),
    "12.2": ("1.59", "2.58"),
    "12.3": ("1.60", "2.63"),
    "12.4": ("1.61", "2.71"),
    "12.5": ("1.61", "2.83"),
    "12.6": ("1.62", "2.84"),
    "12.8": ("1.64", "2.89"),
    "12.9": ("1.64", "2.93"),
    "13.0": ("1.65", "2.98"),
    "13.1": ("1.66", "2.107"),
    "13.2": ("1.66", "2.114"),
    "13.3": ("1.67", "2.115"),
    "13.4": ("1.67", "2.120"),
    "13.5": ("1.67", "2.131"),
}

# The first release that reads each PTX version.
_FIRST_TO_READ_PTX = {
    "8.0": "12.0",
    "8.1": "12.1",
    "8.2": "12.2",
    "8.3": "12.3",
    "8.4": "12.4",
    "8.5": "12.5",
    "8.6": "12.8",
    "8.7": "12.8",
    "8.8": "12.9",
    "9.0": "13.0",
    "9.1": "13.1",
    "9.2": "13.2",
    "9.3": "13.3",
    "9.4": "13.4",
    "9.5": "13.5",
}

# The first release that compiles for each architecture, where that is not CUDA 12.0.
_FIRST_TO_TARGET = {
    **dict.fromkeys(("100", "100a", "101", "101a", "120", "120a"), "12.8"),
    **dict.fromkeys(("100f", "101f", "120f", "103", "121"), "12.9"),
    **dict.fromkeys(("88", "110"), "13.0"),
    "107": "13.4",
}


def first_to_know(arch: str) -> str:
    name = arch.partition("_")[2]
    plain = name.rstrip("af")
    usual = OLDEST_LINKER if len(plain) < 3 else PAST_THE_KNOWN
    return _FIRST_TO_TARGET.get(name) or _FIRST_TO_TARGET.get(plain, usual)


def writing_ltoir(container_version: str, ir_version: str | None = None) -> list[str]:
    """The known releases, oldest first, that write LTO-IR with these versions."""
    return [
        release
        for release, (container, ir) in _LTOIR_VERSIONS.items()
        if container == container_version and ir_version in (ir, None)
    ]


NEWEST_KNOWN = max(_LTOIR_VERSIONS, key=numbers)
_MAJOR, _MINOR = numbers(NEWEST_KNOWN)
PAST_THE_KNOWN = f"{_MAJOR}.{_MINOR + 1}"
"""The earliest that any later release can be called."""


def oldest_linker_for_ptx(version: str) -> str:
    readers = (r for ptx, r in _FIRST_TO_READ_PTX.items() if numbers(ptx) >= numbers(version))
    return next(readers, PAST_THE_KNOWN)


def oldest_linker_for_ltoir(container_version: str, ir_version: str | None = None) -> str | None:
    """Exact if the IR's version is given. Otherwise no older linker takes it, and this one may."""
    wanted = numbers(container_version), numbers(ir_version or "0")
    if wanted[0] < numbers(_LTOIR_VERSIONS[OLDEST_LINKER][0]):
        return None
    readers = (r for r, own in _LTOIR_VERSIONS.items() if tuple(map(numbers, own)) >= wanted)
    return next(readers, PAST_THE_KNOWN)


def oldest_linker_for_binary(toolkit: str | None) -> str | None:
    """Cubins and LTO-IR need a linker as new as their producer. Before CUDA 12 nothing is known."""
    return toolkit if toolkit and numbers(toolkit) >= numbers(OLDEST_LINKER) else None


def newest(versions: Iterable[str]) -> str | None:
    return max(versions, key=numbers, default=None)
