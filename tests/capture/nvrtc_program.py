"""What a Python program needs to compile with NVRTC and link. Tests add the rest."""

PROLOGUE = """
import ctypes as c, os, pathlib, sys, tempfile
nvrtc, linker, *toolkit_headers = sys.argv[1:]
for builtins in pathlib.Path(nvrtc).parent.glob("libnvrtc-builtins.so*"):
    c.CDLL(builtins)
nvrtc, linker = c.CDLL(nvrtc), c.CDLL(linker)

def strings(texts):
    return (c.c_char_p * len(texts))(*(text.encode() for text in texts))

def fetch(library, getter, handle):
    size = c.c_size_t()
    library[getter + "Size"](handle, c.byref(size))
    library[getter](handle, output := c.create_string_buffer(size.value))
    return output.raw

def compile(source, *flags, get="PTX", headers={}, name="unit.cu", expressions=()):
    program, flags = c.c_void_p(), [*flags, *(f"-I{folder}" for folder in toolkit_headers)]
    given = len(headers), strings(headers.values()), strings(headers)
    nvrtc.nvrtcCreateProgram(c.byref(program), source.encode(), name.encode(), *given)
    for expression in expressions:
        nvrtc.nvrtcAddNameExpression(program, expression.encode())
    if not nvrtc.nvrtcCompileProgram(program, len(flags), strings(flags)):
        return fetch(nvrtc, "nvrtcGet" + get, program)

def link(*inputs):
    handle = c.c_void_p()
    linker.nvJitLinkCreate(c.byref(handle), 1, strings(["-arch=sm_90"]))
    for data in inputs:
        if linker.nvJitLinkAddData(handle, 2, data, c.c_size_t(len(data)), b"module"):
            return
    if not linker.nvJitLinkComplete(handle):
        pathlib.Path("linked.cubin").write_bytes(fetch(linker, "nvJitLinkGetLinkedCubin", handle))

RDC = "-arch=compute_90", "-rdc=true"
"""
