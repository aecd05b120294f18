"""Python device functions and kernels to PTX or LTO-IR with numba-cuda."""

import ast
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder, Rejected
from conformance.model.tool import Loaded
from conformance.producers import numba_setup
from conformance.producers.interface import Producer

_PURE_MODULES = {"numba", "math", "cmath", "operator"}
_SHARED_WITH_JIT = ("debug", "lineinfo", "fastmath", "opt", "launch_bounds")
_WAYS_OUT = {"open", "exec", "eval", "__import__", "__builtins__"}


class Numba(Producer):
    """Settings: `function` names what to compile, and `signature` gives its types.

    The others, such as `device` and `debug`, are keywords of `numba.cuda.compile`. A `@cuda.jit`
    kernel is compiled as a kernel, with its decorator's settings. Other functions get the C ABI,
    so that C++ can call them by name.
    """

    components = ("nvvm", "nvrtc")
    files = (numba_setup.LIBDEVICE,)
    packages = ("numba-cuda", "cuda-core", "cuda-bindings")
    variables = ("NUMBA_",)

    @classmethod
    def is_self_contained(cls, request: Request) -> bool:
        """Python can read anything, unless it imports only numba and arithmetic."""
        try:
            nodes = list(ast.walk(ast.parse(request.inputs[0].data)))
        except (SyntaxError, ValueError):
            return False
        modules = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
        modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        return {one.partition(".")[0] for one in modules} <= _PURE_MODULES and not names & _WAYS_OUT

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        loaded = numba_setup.load(libraries)
        self.cuda = import_module("numba.cuda")
        # Python takes a module's old bytecode if an edit keeps its size and its second.
        sys.dont_write_bytecode = True
        return loaded

    def produce(self, request: Request, recorder: Recorder) -> bytes:
        (source,) = request.inputs
        keywords = dict(request.extras)
        function, signature = keywords.pop("function"), keywords.pop("signature")
        capability = numba_setup.aim_at(request.options.arch or "")
        try:
            with recorder.call("numba.cuda.compile"):
                found = numba_setup.function_in(source, str(function))
                keywords = _as_a_kernel(found, signature, keywords) | keywords
                code, _ = self.cuda.compile(
                    found, signature, cc=capability, output=str(request.output), **keywords
                )
        except Exception as error:
            recorder.error_log = str(error)
            raise Rejected("numba.cuda.compile", type(error).__name__) from error
        return str(code).encode() if request.output == Kind.PTX else bytes(code)


def _as_a_kernel(function: Any, signature: object, stated: Mapping[str, object]) -> dict[str, Any]:
    """Keywords for `cuda.compile`, which by itself makes a device function even of a kernel."""
    decorated = getattr(function, "targetoptions", None)
    if stated.get("device", decorated is None or decorated.get("device")):
        return {}
    signatures = import_module("numba.cuda.core.sigutils")
    if (
        str(signatures.normalize_signature(signature)[1]).lower() != "none"
        and "device" not in stated
    ):
        return {}  # numba lets kernels call such a function, and only a kernel returns nothing
    shared = {name: value for name, value in (decorated or {}).items() if name in _SHARED_WITH_JIT}
    return {"device": False, "abi": "numba"} | {n: v for n, v in shared.items() if v is not None}
