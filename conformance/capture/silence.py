"""Why a capture saw no link."""

import mmap
from pathlib import Path

from conformance.binaries.host_imports import has_linker_built_in
from conformance.capture.journal import Journal

_LINKERS = ("libnvJitLink", "libcuda.so")
_VENDORS_OWN = (*_LINKERS, "libnvidia-", "libnvrtc")


def explain(journal: Journal, program: str) -> str:
    if journal.links:
        return "the program created linker handles, but completed no link that can be replayed"
    if not journal.loaded:
        return (
            f"the dynamic loader never started the recorder, so {program} is statically linked, "
            "set-user-ID, or not built for glibc"
        )
    shared = [path for path in journal.loaded if path.name.startswith(_LINKERS)]
    others = [path for path in journal.loaded if not path.name.startswith(_VENDORS_OWN)]
    if carriers := list(filter(_carries_linker, others)):
        return (
            f"nvJitLink is statically linked into {carriers[0]}, where calls cannot be seen; "
            "build it with the shared libnvJitLink"
        )
    if shared:
        return (
            f"{shared[0]} was loaded, but no call to it was seen that links; "
            "a cache of the program's own may have had the result"
        )
    return (
        "no process loaded libnvJitLink or the driver; "
        "a child is seen only if it inherits the environment"
    )


def _carries_linker(path: Path) -> bool:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return has_linker_built_in(data)
    except (OSError, ValueError):  # gone by now, or empty
        return False
