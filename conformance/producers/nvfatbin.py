"""Fatbins of cubin, PTX and LTO-IR with nvFatbin, over ctypes."""

import ctypes
import os
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_size_t, c_void_p

from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder
from conformance.model.tool import Loaded
from conformance.producers.interface import Producer, checked_calls

_ADDERS = {
    Kind.CUBIN: "nvFatbinAddCubin",
    Kind.PTX: "nvFatbinAddPTX",
    Kind.LTOIR: "nvFatbinAddLTOIR",
}


class NvFatbin(Producer):
    components = ("nvfatbin",)

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        self.library = ctypes.CDLL(libraries["nvfatbin"])
        self.library.nvFatbinGetErrorString.restype = c_char_p
        return Loaded()

    def produce(self, request: Request, recorder: Recorder) -> bytes:
        describe = self.library.nvFatbinGetErrorString
        call = checked_calls(self.library, recorder, lambda code: str(describe(code).decode()))
        flags = recorder.flags = list(request.options.flags or ())
        handle, size = c_void_p(), c_size_t()
        array = (c_char_p * len(flags))(*map(os.fsencode, flags))
        call("nvFatbinCreate", byref(handle), array, c_size_t(len(flags)))
        for entry in request.inputs:
            arch = (entry.arch or request.options.arch or "").partition("_")[2]
            data = entry.data + b"\0" if entry.kind == Kind.PTX else entry.data
            described = (data, c_size_t(len(data)), arch.encode(), os.fsencode(entry.name))
            compile_flags = () if entry.kind == Kind.CUBIN else (b"",)
            call(_ADDERS[entry.kind], handle, *described, *compile_flags)
        call("nvFatbinSize", handle, byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        call("nvFatbinGet", handle, buffer)
        call("nvFatbinDestroy", byref(handle))
        return buffer.raw
