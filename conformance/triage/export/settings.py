"""What a compiler or numba is given for one step, in the form that the exported programs pass."""

from pathlib import Path, PurePosixPath
from typing import Any

from conformance.model.arch import split_arch
from conformance.model.job import Request
from conformance.producers import nvcc, nvrtc, nvvm

_FLAGS_FOR = {"nvrtc": nvrtc.flags_for, "nvvm": nvvm.flags_for, "nvcc": nvcc.flags_for}
_PATH_FLAGS = ("-I", "--pre-include=")


def compiler_flags(compiler: str, request: Request, passed: list[str], home: str) -> list[str]:
    """`passed` is what the run recorded, if it lived. The request's files will lie in `home`."""

    def moved(flag: str) -> str:
        for start in (start for start in _PATH_FLAGS if flag.startswith(start)):
            path = flag.removeprefix(start)
            if start == "-I" or path in request.files:
                return f"{start}{PurePosixPath(home, path)}"
        return flag

    flags = passed or _FLAGS_FOR[compiler](request)
    return [moved(flag) for flag in flags if not names_toolkit_headers(flag)]


def names_toolkit_headers(flag: str) -> bool:
    """Whether a flag names the toolkit's headers. A case's own folders are relative."""
    return flag.startswith("-I") and Path(flag[2:]).is_absolute()


def numba_settings(request: Request, compiles_only: bool) -> dict[str, Any]:
    number, suffix = split_arch(request.options.arch or "")
    extras: dict[str, Any] = dict(request.extras)
    settings = {
        "cc": (*divmod(number, 10), *suffix),
        "untyped": bool(extras.pop("untyped", False)),
        "ignore_nonlto": bool(extras.pop("ignore_nonlto", False)),
    }
    options = request.options
    if compiles_only:
        named = {key: extras.pop(key) for key in ("function", "signature")}
        return settings | named | {"through": "cuda.compile", "keywords": extras}
    if "jit" in extras:
        keywords = options.without("arch", "ptx").given() | {"lto": bool(options.lto)}
        return {**settings, **extras["jit"], "through": "cuda.jit", "keywords": keywords}
    keywords = {"max_registers": options.max_registers, "lineinfo": bool(options.lineinfo)}
    return settings | {"through": "_Linker", "keywords": keywords | {"lto": options.lto} | extras}
