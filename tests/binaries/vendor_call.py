"""One NVRTC compile or nvJitLink link, in a process of its own since the libraries can crash.

Usage: vendor_call.py compile|link LIBRARY OUTPUT ARGUMENT...; arguments are flags or input files.
"""

import ctypes
import sys
from pathlib import Path

INPUT_TYPES = {".cubin": 1, ".ptx": 2, ".ltoir": 3, ".fatbin": 4, ".o": 5, ".a": 6}


def call(function, *arguments):
    if status := function(*arguments):
        sys.exit(f"{function.__name__} returned {status}")


def fetch(get_size, get, handle):
    size = ctypes.c_size_t()
    call(get_size, handle, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    call(get, handle, buffer)
    return buffer.raw


def compile_source(library, flags, files):
    ctypes.CDLL(str(min(library.parent.glob("libnvrtc-builtins.so*"))))
    nvrtc, program = ctypes.CDLL(str(library)), ctypes.c_void_p()
    source = files[0].read_bytes()
    call(nvrtc.nvrtcCreateProgram, ctypes.byref(program), source, b"source.cu", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
    print(fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, program).decode())
    if status:
        sys.exit(status)
    if b"-dlto" in flags:
        return fetch(nvrtc.nvrtcGetLTOIRSize, nvrtc.nvrtcGetLTOIR, program)
    if any(flag.startswith(b"-arch=compute") for flag in flags):
        return fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, program)
    return fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, program)


def link(library, flags, files):
    nvjitlink, handle = ctypes.CDLL(str(library)), ctypes.c_void_p()

    def function(name):
        major = library.name.partition(".so.")[2][:2]
        return getattr(nvjitlink, f"__nvJitLink{name}_{major}_0")

    call(function("Create"), ctypes.byref(handle), len(flags), flags)
    contents = [file.read_bytes() for file in files]
    for file, data in zip(files, contents, strict=True):
        size = ctypes.c_size_t(len(data))
        call(function("AddData"), handle, INPUT_TYPES[file.suffix], data, size, file.name.encode())
    call(function("Complete"), handle)
    return fetch(function("GetLinkedCubinSize"), function("GetLinkedCubin"), handle)


if __name__ == "__main__":
    action, library, output, *arguments = sys.argv[1:]
    flags = [argument.encode() for argument in arguments if argument.startswith("-")]
    files = [Path(argument) for argument in arguments if not argument.startswith("-")]
    run = {"compile": compile_source, "link": link}[action]
    Path(output).write_bytes(run(Path(library), (ctypes.c_char_p * len(flags))(*flags), files))
