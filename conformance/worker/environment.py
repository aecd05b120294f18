"""The variables that a server starts with, and what it can see of the driver."""

import os
import tempfile
from pathlib import Path

from conformance.backends import driver
from conformance.model.job import ToolSpec


class ServerEnvironment:
    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self._searched_first = tempfile.TemporaryDirectory(prefix="conformance-")
        self._driver = Path(self._searched_first.name, driver.LIBRARY)
        if spec.placeholder_driver:
            self._driver.symlink_to(_harmless_library())

    def variables(self) -> dict[str, str]:
        variables = {**os.environ, "CUDA_CACHE_DISABLE": "1", "OPENBLAS_NUM_THREADS": "1"}
        # What the user's shell sets must not change a condition behind the label's back.
        for name in ("MALLOC_PERTURB_", "CUDA_CACHE_MAXSIZE", "PYTHONPATH"):
            variables.pop(name, None)
        # A fresh process spends as long on faulting its heap in as on a small link. Huge pages
        # halve that, and leave the allocator's thresholds and reuse of memory as they are.
        _prepend(variables, "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
        _prepend(variables, "LD_LIBRARY_PATH", self._searched_first.name)
        if not self._spec.sees_gpu:
            variables["CUDA_VISIBLE_DEVICES"] = ""
        # One work queue is all that a launch needs, and a context with one is made sooner.
        variables.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")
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
