"""Make numba-cuda compile with the toolkit under test, for a GPU that need not be there."""

import ctypes
import runpy
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from conformance.model.arch import split_arch
from conformance.model.job import Payload
from conformance.model.tool import Loaded

LIBDEVICE = "libdevice.10.bc"


def load(libraries: Mapping[str, str]) -> Loaded:
    loaded = Loaded()
    numpy: Any = import_module("numpy")
    if not hasattr(numpy, "row_stack"):
        numpy.row_stack = numpy.vstack
        loaded.notes.append("numpy.row_stack was put back: numba-cuda needs it, and 2.5 has none")
    _answer_for_the_runtime(libraries["nvrtc"])
    if LIBDEVICE in libraries:
        _prepare_compiler(Path(libraries[LIBDEVICE]))
    return loaded


def _answer_for_the_runtime(nvrtc: str) -> None:
    """numba asks libcudart for the toolkit's release. A host has none, or another toolkit's."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    ctypes.CDLL(nvrtc).nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    runtime: Any = import_module("cuda.bindings.runtime")
    answer = (runtime.cudaError_t.cudaSuccess, 1000 * major.value + 10 * minor.value)
    runtime.getLocalRuntimeVersion = lambda: answer


def _prepare_compiler(libdevice: Path) -> None:
    # numba looks for libdevice in installed toolkits only.
    nvvm: Any = import_module("numba.cuda.cudadrv.nvvm")
    nvvm.LibDevice._cache_ = libdevice.read_bytes()
    # Filling the typing tables takes most of a first compilation and touches no library.
    target = import_module("numba.cuda.descriptor").cuda_target
    target.typing_context.refresh()
    target.target_context.refresh()


def aim_at(arch: str) -> tuple[int | str, ...]:
    """Answer numba's questions about the GPU with `arch`. Gives it as numba spells it."""
    number, suffix = split_arch(arch)
    device = SimpleNamespace(compute_capability=(*divmod(number, 10), *suffix))
    dispatcher: Any = import_module("numba.cuda.dispatcher")
    dispatcher.get_current_device = lambda: device
    dispatcher._Kernel.bind = lambda kernel: None  # a decorator with a signature would load it
    codegen: Any = import_module("numba.cuda.codegen")
    codegen.devices = SimpleNamespace(get_context=lambda: SimpleNamespace(device=device))
    return tuple(device.compute_capability)


def function_in(source: Payload, name: str) -> Any:
    path = Path(Path(source.name).name)
    path.write_bytes(source.data)
    sys.path.insert(0, str(Path.cwd()))  # the modules that lay beside it are here too
    return runpy.run_path(str(path), run_name=path.stem)[name]
