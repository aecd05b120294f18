"""The variables that a server starts with, and what it can see of the driver."""

import tempfile
from pathlib import Path

from conformance.model.host import DRIVER_LIBRARY
from conformance.model.job import ToolSpec
from conformance.worker.handles import variables_for

POISON_BYTE = 165
NO_THREAD_CACHE = "glibc.malloc.tcache_count=0"
"""glibc does not overwrite the blocks that it keeps in that cache, which are those up to 1 KiB."""


class ServerEnvironment:
    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self._searched_first = tempfile.TemporaryDirectory(prefix="conformance-")
        self._driver = Path(self._searched_first.name, DRIVER_LIBRARY)
        if spec.placeholder_driver:
            self._driver.symlink_to(_harmless_library())

    def variables(self) -> dict[str, str]:
        variables = variables_for(self._spec)
        # A fresh process spends as long on faulting its heap in as on a small link. Huge pages
        # halve that, and leave the allocator's thresholds and reuse of memory as they are.
        _prepend(variables, "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
        _prepend(variables, "LD_LIBRARY_PATH", self._searched_first.name)
        if self._spec.poisoned:
            variables["MALLOC_PERTURB_"] = str(POISON_BYTE)
            variables["GLIBC_TUNABLES"] += f":{NO_THREAD_CACHE}"  # the last setting counts
        return variables

    def after_loading(self) -> None:
        """Put an empty file in the driver's place, unless the tool is to see the GPU.

        nvJitLink and NVRTC start the driver even when it shows no GPU, and processes take turns
        at that, so that more cores would gain nothing. A tool that needs the driver's library
        in order to load has it by now.
        """
        if not self._spec.sees_gpu and not self._spec.placeholder_driver:
            self._driver.touch()

    def close(self) -> None:
        self._searched_first.cleanup()


def _prepend(variables: dict[str, str], name: str, item: str) -> None:
    variables[name] = ":".join(filter(None, [item, variables.get(name)]))


def _harmless_library() -> str:
    """A shared library that is on every host, and has none of the driver's functions."""
    maps = Path("/proc/self/maps").read_text(errors="replace").split()
    return next(
        word for word in maps if Path(word).name.startswith(("libm.so", "libm-", "libc.so"))
    )
