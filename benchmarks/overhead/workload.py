"""The links that every way of running makes, and the plain ctypes way to make one."""

import ctypes
import json
import sys
from pathlib import Path

INPUT_TYPES = {".cubin": 1, ".ptx": 2, ".ltoir": 3}


def links(folder: Path) -> list[list[Path]]:
    return [
        [folder / name for name in pair] for pair in json.loads((folder / "links.json").read_text())
    ]


def flags(inputs: list[Path]) -> list[str]:
    return ["-arch=sm_90", *(["-lto"] if inputs[0].suffix == ".ltoir" else [])]


def link(library: ctypes.CDLL, inputs: list[Path]) -> bytes:
    options = [flag.encode() for flag in flags(inputs)]
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    array = (ctypes.c_char_p * len(options))(*options)
    assert not library.nvJitLinkCreate(ctypes.byref(handle), len(options), array)
    for path in inputs:
        data = path.read_bytes()
        kind, length = INPUT_TYPES[path.suffix], ctypes.c_size_t(len(data))
        assert not library.nvJitLinkAddData(handle, kind, data, length, path.name.encode())
    assert not library.nvJitLinkComplete(handle)
    assert not library.nvJitLinkGetLinkedCubinSize(handle, ctypes.byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    assert not library.nvJitLinkGetLinkedCubin(handle, cubin)
    assert not library.nvJitLinkDestroy(ctypes.byref(handle))
    return cubin.raw


if __name__ == "__main__":
    library_path, folder, *only = sys.argv[1:]
    loaded = ctypes.CDLL(library_path)
    chosen = links(Path(folder))
    for pair in [chosen[int(only[0])]] if only else chosen:
        link(loaded, pair)
