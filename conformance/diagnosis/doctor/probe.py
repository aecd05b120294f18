"""Runs in the user's interpreter, which may be old and has none of this package.

`python -c SOURCE QUESTION NAME...` prints the answer as JSON on its last line.
"""

from __future__ import annotations

import sys

if __name__ == "__main__":
    sys.path = [entry for entry in sys.path if entry]  # the current folder is not the environment

import ctypes
import importlib.util
import json
import os


def interpreter(names: list[str]) -> dict[str, object]:
    return {
        "version": "{}.{}.{}".format(*sys.version_info),
        "prefix": sys.prefix,
        "path": sys.path,
        "has_pip": importlib.util.find_spec("pip") is not None,
    }


def loader(names: list[str]) -> dict[str, object]:
    """The file that the system's loader gives for each library name."""
    found: dict[str, object] = {}
    for name in names:
        try:
            library = ctypes.CDLL(name, winmode=0)
        except OSError:
            continue
        found[name] = _file_of(library)
    return found


def pathfinder(names: list[str]) -> dict[str, object]:
    """The file that NVIDIA's Python packages load for each library."""
    load = importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib
    found: dict[str, object] = {}
    for name in names:
        try:
            found[name] = load(name).abs_path
        except Exception:  # its errors differ from release to release
            continue
    return found


def builtins(names: list[str]) -> dict[str, object]:
    """What the NVRTC at the last name, a path, says if it cannot open its builtins.

    cuda-pathfinder first loads any other names.
    """
    *first, path = names
    if first:
        pathfinder(first)
    library, program, size = ctypes.CDLL(path), ctypes.c_void_p(), ctypes.c_size_t()
    library.nvrtcCreateProgram(ctypes.byref(program), b"", b"empty.cu", 0, None, None)
    if library.nvrtcCompileProgram(program, 0, None) != 7:  # BUILTIN_OPERATION_FAILURE
        return {}
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    library.nvrtcGetProgramLog(program, log)
    return {"log": log.value.decode(errors="replace")}


def _file_of(library: ctypes.CDLL) -> str:
    handle = ctypes.c_void_p(library._handle)
    if sys.platform == "win32":
        name = ctypes.create_unicode_buffer(32768)
        ctypes.windll.kernel32.GetModuleFileNameW(handle, name, len(name))
        return name.value
    # RTLD_DI_LINKMAP gives a `struct link_map`, whose second word points at the path.
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    ctypes.CDLL("libdl.so.2").dlinfo(handle, 2, ctypes.byref(link_map))
    return os.fsdecode(link_map[1])


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](sys.argv[2:])))
