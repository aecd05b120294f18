"""CUDA C++ to PTX, cubin or LTO-IR with NVRTC, over ctypes."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

from conformance.model import left_out
from conformance.model.arch import real, virtual
from conformance.model.errors import UnknownTarget, Unsupported, UsageError
from conformance.model.host import WINDOWS, narrow_path
from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder, Rejected
from conformance.model.session import log_text
from conformance.model.tool import Loaded
from conformance.producers.interface import Producer, checked_calls, sets, tries_optional_flags

_GETTERS = {Kind.PTX: "nvrtcGetPTX", Kind.CUBIN: "nvrtcGetCUBIN", Kind.LTOIR: "nvrtcGetLTOIR"}


class Nvrtc(Producer):
    components = ("nvrtc",)

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        self.library = ctypes.CDLL(libraries["nvrtc"])
        self.library.nvrtcGetErrorString.restype = c_char_p
        major, minor = c_int(), c_int()
        self.library.nvrtcVersion(byref(major), byref(minor))
        self.major = major.value
        return Loaded()

    def _result_name(self, code: int) -> str:
        return str(self.library.nvrtcGetErrorString(code).decode().removeprefix("NVRTC_ERROR_"))

    @tries_optional_flags
    def produce(self, request: Request, recorder: Recorder) -> bytes:
        if not hasattr(self.library, _GETTERS[request.output]):
            raise Unsupported(f"NVRTC {self.major} makes no {request.output} that a linker takes")
        call = checked_calls(self.library, recorder, self._result_name)

        def sized(getter: str) -> bytes:
            size = c_size_t()
            call(f"{getter}Size", program, byref(size))
            buffer = ctypes.create_string_buffer(size.value)
            call(getter, program, buffer)
            return buffer.raw

        (source,) = request.inputs
        flags = recorder.flags = flags_for(request, self.major)
        program = c_void_p()
        name = narrow_path(source.name)
        if WINDOWS:  # there NVRTC cannot find a program whose own name is not ASCII
            name = source.name.encode("ascii", "replace").replace(b"?", b"_")
        call("nvrtcCreateProgram", byref(program), source.data, name, 0, None, None)
        try:
            # Each makes NVRTC instantiate a template. Checks find the result by its C++ name.
            for expression in _name_expressions(request):
                call("nvrtcAddNameExpression", program, expression.encode())
            array = (c_char_p * len(flags))(*map(narrow_path, flags))
            call("nvrtcCompileProgram", program, len(flags), array)
        except Rejected:
            recorder.error_log = log_text(sized("nvrtcGetProgramLog"))
            left_out.require_none_read(recorder.error_log)
            if "invalid value for --gpu-architecture" in recorder.error_log:
                raise UnknownTarget(f"this NVRTC cannot target {request.options.arch}") from None
            raise
        recorder.info_log = log_text(sized("nvrtcGetProgramLog"))
        output = sized(_GETTERS[request.output])
        call("nvrtcDestroyProgram", byref(program))
        return output


def _name_expressions(request: Request) -> Sequence[str]:
    given = request.extras.get("name_expressions", ())
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, Sequence) or not all(isinstance(one, str) for one in listed):
        raise UsageError(f"name_expressions takes a list of C++ names, not {given!r}")
    return listed


def flags_for(request: Request, major: int = 12) -> list[str]:
    given = list(request.options.flags or ())
    flags = []
    if request.options.arch and not sets(given, "-arch", "--gpu-architecture"):
        spell = real if request.output == Kind.CUBIN else virtual
        flags.append(f"-arch={spell(request.options.arch)}")
    if major < 12 and not sets(given, "-std", "--std"):
        flags.append("-std=c++17")  # the default from CUDA 12 on; before that it is C++03
    if not sets(given, "-rdc", "--relocatable-device-code", "-dc", "--device-c"):
        flags.append("-rdc=true")
    if request.output == Kind.LTOIR and not sets(given, "-dlto", "--dlink-time-opt"):
        flags.append("-dlto")
    return flags + given
