"""Kernels from real libraries give NumPy's values."""

import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from emulator import building
from emulator.building import given, scalar

from conformance import emulator
from conformance.binaries.cubin import Cubin
from conformance.model.launch import Argument, Launch

pytestmark = pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
CHANCE = np.random.default_rng(22)
INTEGERS = CHANCE.integers(-1000, 1000, 512).astype(np.int32)
FLOATS = CHANCE.uniform(0.1, 6, 128)


@cache
def libraries(arch):
    source = Path(__file__).with_name("libraries.cu").read_text()
    return building.cubin(source, arch, compile_flags=["-std=c++17", "-default-device"])


def assert_gives(arch, kernel, data, wanted, grid=1, ulps=0):
    output = Argument(dtype=given(wanted).dtype, count=wanted.size)
    launch = Launch(kernel=kernel, grid=grid, block=128, arguments=(given(data), output))
    reply = emulator.emulate(libraries(arch), launch)
    assert (reply.ending, reply.unwritten) == ("", False), kernel
    got = np.array(reply.computed[1].values, wanted.dtype).reshape(wanted.shape)
    if ulps:
        np.testing.assert_array_max_ulp(got, wanted, ulps)
    else:
        np.testing.assert_array_equal(got, wanted, kernel)


def cub_algorithms(arch):
    wide = INTEGERS.astype(np.int64) << 33
    assert_gives(arch, "block_sum", wide, wide.reshape(4, 128).sum(axis=1), grid=4)
    assert_gives(arch, "block_scan", INTEGERS, INTEGERS.cumsum(dtype=np.int32))
    for kernel, keys in (
        ("radix_sort", np.float32(INTEGERS) / 7),
        ("merge_sort", np.int16(INTEGERS)),
    ):
        assert_gives(arch, kernel, keys, np.sort(keys))
    samples = INTEGERS.astype(np.uint8)
    assert_gives(arch, "histogram", samples, np.bincount(samples, minlength=256).astype(np.uint32))
    some = INTEGERS[:128]
    wanted = [some.reshape(4, 32).cumsum(axis=1).ravel(), some.reshape(16, 8).sum(axis=1)]
    assert_gives(arch, "warp_algorithms", some, np.concatenate(wanted).astype(np.int32))


def cooperative_groups(arch):
    x = INTEGERS[:128][::-1]
    greatest = [warp[warp & 3 == one & 3].max() for warp in x.reshape(4, 32) for one in warp]
    wanted = [
        x.reshape(2, 64).sum(axis=1).repeat(64),
        x.reshape(8, 16).cumsum(axis=1).ravel(),
        greatest,
    ]
    assert_gives(arch, "groups", INTEGERS[:128], np.concatenate(wanted).astype(np.int32))


def libdevice(arch):
    for kernel, dtype in (("float_functions", np.float32), ("double_functions", np.float64)):
        data = FLOATS.astype(dtype)
        x = data.astype(np.float64)
        columns = [
            np.sin(np.float64(data * 1000)),
            np.cos(x),
            np.tan(x),
            np.exp(x),
            np.log(x),
            x**2.5,
        ]
        columns += [np.arctan2(x, 3), np.sqrt(x), np.cbrt(x), 1 / x, np.tanh(x), np.fmod(x, 0.75)]
        columns += [np.vectorize(function)(x) for function in (math.erf, math.gamma)]
        assert_gives(arch, kernel, data, np.stack(columns, axis=1).astype(dtype), ulps=10)


def half_types(arch):
    x, y = data = (INTEGERS[:256] / 37 + 0.01).astype(np.float16).reshape(2, 128)
    cut = (x.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    wanted = np.array([x + y, x * y, x / y, np.maximum(x, y), np.sqrt(abs(x)), cut], np.float16)
    assert_gives(arch, "halves", data, wanted)


@pytest.mark.parametrize("arch", ["sm_75", "sm_89", "sm_90", "sm_120"])
def test_cuda_libraries(arch):
    for check in (cub_algorithms, cooperative_groups, libdevice, half_types):
        check(arch)


SUITE = """
[[case]]
id = "sums"
[[case.inputs]]
file = "kernels.py"
compile.settings = { function = "row_sums", signature = "void(float32[:, ::1], float32[::1])" }
"""
NUMBA = """
from numba import cuda, float32

@cuda.jit
def row_sums(rows, sums):
    tile = cuda.shared.array(64, float32)
    t = cuda.threadIdx.x
    tile[t] = rows[cuda.blockIdx.x, t]
    cuda.syncthreads()
    if t < 32:
        cuda.atomic.add(sums, cuda.blockIdx.x, tile[t] + tile[t + 32])
"""


def test_a_numba_kernel(cli, tmp_path):
    def array(data):
        """numba passes an array as its owner, parent, size, item size, data, shape and strides."""
        words = [scalar(n, "i64") for n in (0, 0, data.size, 4, *data.shape, *data.strides)]
        return [*words[:4], given(data), *words[4:]]

    (tmp_path / "kernels.py").write_text(NUMBA)
    (tmp_path / "suite.toml").write_text(SUITE)
    flags = "--toolkit", building.TOOLKIT, "--backend", "nvjitlink", "--no-screen", "--out", "run"
    assert cli("run", "--suite", "suite.toml", *flags).returncode == 0
    (code,) = (path.read_bytes() for path in (tmp_path / "run").rglob("*.cubin"))
    rows = INTEGERS.astype(np.float32).reshape(8, 64)
    arguments = (*array(rows), *array(np.zeros(8, np.float32)))
    (kernel,) = Cubin(code).kernels
    reply = emulator.emulate(code, Launch(kernel=kernel, grid=8, block=64, arguments=arguments))
    assert reply.computed[13].values == tuple(rows.sum(axis=1))
