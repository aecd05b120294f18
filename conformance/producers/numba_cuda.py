"""Python device functions and kernels to PTX or LTO-IR with numba-cuda."""

import runpy
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from conformance.model.arch import split_arch
from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder, Rejected
from conformance.model.tool import Loaded
from conformance.producers.interface import Producer


class Numba(Producer):
    """Settings: `function` names what to compile, and `signature` gives its types.

    The others, such as `device` and `debug`, are keywords of `numba.cuda.compile`. Functions get
    the C ABI, so that C++ can call them by name.
    """

    components = ("nvvm", "nvrtc")
    files = ("libdevice.10.bc",)
    packages = ("numba-cuda", "cuda-core", "cuda-bindings")
    variables = ("NUMBA_",)

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        self.cuda = import_module("numba.cuda")
        # numba looks for libdevice in installed toolkits only; give it the producer's.
        nvvm: Any = import_module("numba.cuda.cudadrv.nvvm")
        nvvm.LibDevice._cache_ = Path(libraries["libdevice.10.bc"]).read_bytes()
        # Filling the typing tables takes most of a first compilation and touches no library.
        target = import_module("numba.cuda.descriptor").cuda_target
        target.typing_context.refresh()
        target.target_context.refresh()
        return Loaded()

    def produce(self, request: Request, recorder: Recorder) -> bytes:
        (source,) = request.inputs
        path = Path(Path(source.name).name)
        path.write_bytes(source.data)
        number, suffix = split_arch(request.options.arch or "")
        keywords = dict(request.extras)
        function, signature = keywords.pop("function"), keywords.pop("signature")
        capability = (*divmod(number, 10), *suffix)
        # For the functions that a function calls, numba asks the GPU instead of using `cc`.
        dispatcher: Any = import_module("numba.cuda.dispatcher")
        dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
        try:
            with recorder.call("numba.cuda.compile"):
                code, _ = self.cuda.compile(
                    runpy.run_path(str(path), run_name=path.stem)[str(function)],
                    signature,
                    cc=capability,
                    output=str(request.output),
                    **keywords,
                )
        except Exception as error:
            recorder.error_log = str(error)
            raise Rejected("numba.cuda.compile", type(error).__name__) from error
        return str(code).encode() if request.output == Kind.PTX else bytes(code)
