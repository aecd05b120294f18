"""The caches of compiled kernels that would keep a program from compiling while it is captured."""

import glob
import os
from pathlib import Path

# The variable that moves each, and patterns for its files where that is not set.
_CACHES = {
    "CUPY_CACHE_DIR": ("~/.cupy/kernel_cache/*",),
    "PYTORCH_KERNEL_CACHE_PATH": ("~/.cache/torch/kernels/*",),
    "NUMBA_CACHE_DIR": ("__pycache__/*.nbi", "*/__pycache__/*.nbi", "*/*/__pycache__/*.nbi"),
}


def set_aside(scratch: Path) -> dict[str, str]:
    """Variables that give the program an empty cache in place of each one that holds something."""
    moved = {}
    for variable, usual in _CACHES.items():
        named = os.environ.get(variable)
        patterns = [f"{glob.escape(named)}/*"] if named else map(os.path.expanduser, usual)
        if any(any(glob.iglob(pattern)) for pattern in patterns):  # noqa: PTH207
            (scratch / variable).mkdir()
            moved[variable] = str(scratch / variable)
    return moved
