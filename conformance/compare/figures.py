"""The figures of each kernel that reports show and limits apply to."""

from conformance.binaries import cubin
from conformance.binaries.errors import FormatError

FIGURES = ("registers", "stack", "spills", "shared", "constant", "local", "code_size")
Figures = dict[str, int | None]
"""A kernel's figures by name, with `None` where the cubin does not say."""


def kernel_figures(data: bytes) -> dict[str, Figures]:
    """Each kernel's figures. Output that is no cubin has none; its case's checks report it."""
    try:
        module = cubin.read(data)
        return {
            kernel: {name: module.figure(kernel, name) for name in FIGURES}
            for kernel in module.resources
        }
    except FormatError:
        return {}
