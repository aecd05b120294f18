"""Why a capture saw no link."""

import mmap
from pathlib import Path

from conformance.triage.capture.journal import Journal

# A message that every nvJitLink holds, and that its callers do not.
_BUILT_IN_LINKER = b"-ptx requires that all inputs have LTOIR"


def explain(journal: Journal, program: str) -> str:
    if journal.links:
        return "the program created nvJitLink handles, but completed no link that can be replayed"
    if not journal.loaded:
        return (
            f"the dynamic loader never started the recorder, so {program} is statically linked, "
            "set-user-ID, or not built for glibc"
        )
    shared = [path for path in journal.loaded if "libnvJitLink" in path.name]
    if carriers := [p for p in journal.loaded if p not in shared and _carries_linker(p)]:
        return (
            f"nvJitLink is statically linked into {carriers[0]}, where calls cannot be seen; "
            "build it with the shared libnvJitLink"
        )
    if shared:
        return (
            f"{shared[0]} was loaded, but no call to it was seen. Either the program made no link "
            "(a cache of its own may have had the result), or it binds functions in a way that the "
            "loader does not report: with -fno-plt, or with -z now before glibc 2.35"
        )
    reason = "no process loaded libnvJitLink"
    if any(path.name.startswith("libcuda.so") for path in journal.loaded):
        return f"{reason}; links made with the driver's cuLink are not recorded"
    return f"{reason}; a child is seen only if it inherits the environment"


def _carries_linker(path: Path) -> bool:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return data.find(_BUILT_IN_LINKER) >= 0
    except (OSError, ValueError):  # gone by now, or empty
        return False
