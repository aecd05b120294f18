"""Tell a toolkit's headers from a program's own."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from conformance.headers.disk import is_file
from conformance.model.versions import numbers
from conformance.toolkits import labels

# The runtime's, crt's and CCCL's: all that the suite's toolkits have. cuRAND's, say, are copied.
_OF_TOOLKIT = re.compile(
    r"(cccl|cub|thrust|cuda|nv|crt|cooperative_groups)/.*"
    r"|(cuda(_\w+|rt_platform|[A-Z]\w*)?|cooperative_groups|cuComplex|mma|channel_descriptor"
    r"|(builtin|common|device|driver|host|library|math|sm|surface|texture|vector)_\w+)\.h(pp)?"
)
_WHEEL_FOLDER = re.compile(r".*/nvidia/(cu\d+|cuda_\w+)/include")


@cache
def holds(header: Path) -> bool:
    """Whether a toolkit has this header. A library's own copy of CCCL, such as CuPy's, is not."""
    return any(
        _is_top_folder(folder) and _OF_TOOLKIT.fullmatch(header.relative_to(folder).as_posix())
        for folder in header.parents
    )


def is_folder(folder: Path) -> bool:
    return holds(folder / "cuda/version")


@cache
def go_with(folder: Path, compiler: str) -> bool:
    """Whether the headers in a toolkit's folder are known to be of this compiler's release."""
    return numbers(labels.of_headers(folder) or "")[:2] == numbers(compiler)[:2]


def offered(folders: list[Path], read: Iterable[Path]) -> list[str] | None:
    """Which of the toolkit's headers these folders of an include path offer, unless it is all."""
    # From CUDA 13 the runtime's folder holds crt too, whatever the program knew of it.
    marks = {("runtime", "crt"): "cuda_fp16.h", ("cccl",): "nv/target"}
    groups = [group for group, mark in marks.items() if any(is_file(f / mark) for f in folders)]
    found_otherwise = (p for p in read if holds(p) and not any(map(p.is_relative_to, folders)))
    if len(groups) == len(marks) or any(found_otherwise):
        return None
    return [component for group in groups for component in group]


@cache
def _is_top_folder(folder: Path) -> bool:
    """A toolkit has libraries beside its headers, which a copy of those has not."""
    if _WHEEL_FOLDER.fullmatch(folder.as_posix()):
        return True
    if folder.name != "include" or not is_file(folder / "cuda_runtime_api.h"):
        return False
    return any(any(folder.parent.glob(f"{place}/libcuda*")) for place in ("lib*", "lib/*"))
