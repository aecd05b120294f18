"""The same links as pytest tests on cuda.bindings, for pytest-forked."""

import ctypes
import os
from pathlib import Path

import pytest
import workload

ctypes.CDLL(os.environ["LINKER"])

from cuda.bindings import nvjitlink  # noqa: E402

nvjitlink.version()  # find the library once, before the forks


@pytest.mark.parametrize("inputs", workload.links(Path(os.environ["LINKS"])))
def test_link(inputs):
    flags = workload.flags(inputs)
    handle = nvjitlink.create(len(flags), flags)
    for path in inputs:
        data = path.read_bytes()
        nvjitlink.add_data(handle, workload.INPUT_TYPES[path.suffix], data, len(data), path.name)
    nvjitlink.complete(handle)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(handle))
    nvjitlink.get_linked_cubin(handle, cubin)
    nvjitlink.destroy(handle)
    assert cubin.startswith(b"\x7fELF")
