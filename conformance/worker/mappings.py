"""Which libraries a process really has mapped."""

import ctypes
import os
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

from conformance.model.errors import HarnessError
from conformance.model.host import LIBRARY_PATTERNS
from conformance.worker import native


def load(libraries: Mapping[str, str], with_builtins: bool = True) -> None:
    """Map the libraries by absolute path. Wrappers then find them loaded, and look no further."""
    for component, path in libraries.items():
        if component == "nvrtc" and with_builtins:
            for builtins in sorted(Path(path).parent.glob(LIBRARY_PATTERNS["nvrtc-builtins"]))[-1:]:
                ctypes.CDLL(str(builtins))
        if component in LIBRARY_PATTERNS:
            ctypes.CDLL(path)


def mapped(component: str) -> set[str]:
    pattern = LIBRARY_PATTERNS[component]
    paths = native.mapped_files(containing=pattern.partition("*")[0])
    return {path for path in paths if fnmatch(path.rpartition(os.sep)[2], pattern)}


def verify(libraries: Mapping[str, str]) -> None:
    """Make sure that the library on the label is the only one of its kind in this process."""
    for component, path in libraries.items():
        for found in sorted(mapped(component)) if component in LIBRARY_PATTERNS else ():
            if os.path.normcase(found) != os.path.normcase(path):
                raise HarnessError(f"the wrong library is loaded: {found} instead of {path}")
