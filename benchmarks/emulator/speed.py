"""Time an element-wise kernel in the emulator, beside numba's CUDA simulator. Needs numba-cuda."""

import os
import resource
import statistics
import time

import numpy as np

import conformance
from conformance import emulator
from conformance.model.launch import Argument, Launch

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
from numba import cuda

SAXPY = """extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}"""
BLOCK, ROUNDS = 256, 3
EMULATED, SIMULATED = 1 << 20, 1 << 13


def emulated(x, y):
    cubin = conformance.link([conformance.Input(SAXPY, "saxpy.cu")], backend="nvjitlink").cubin
    arguments = (
        Argument(dtype="f32", values=(2,), scalar=True),
        *(Argument(dtype="f32", values=tuple(one.tolist())) for one in (x, y)),
        Argument(values=(len(x),), scalar=True),
    )
    launch = Launch(kernel="saxpy", grid=len(x) // BLOCK, block=BLOCK, arguments=arguments)
    emulator.prepare([cubin])
    return lambda: emulator.emulate(cubin, launch).computed[2].values


def simulated(x, y):
    @cuda.jit
    def saxpy(a, x, y, n):
        i = cuda.grid(1)
        if i < n:
            y[i] = a * x[i] + y[i]

    def run():
        out = y.copy()
        saxpy[len(x) // BLOCK, BLOCK](np.float32(2), x, out, len(x))
        return out

    return run


def microseconds_for_a_thread(prepare, threads):
    x, y = np.random.default_rng(0).random((2, threads), np.float32)
    run, times = prepare(x, y), []
    for _ in range(ROUNDS):
        start = time.process_time()
        got = run()
        times.append(time.process_time() - start)
        assert np.array_equal(got, 2 * x + y)
    return statistics.median(times) / threads * 1e6


if __name__ == "__main__":
    ours = microseconds_for_a_thread(emulated, EMULATED)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    theirs = microseconds_for_a_thread(simulated, SIMULATED)
    print(f"emulator: {ours:.3f} microseconds a thread, and {peak} MiB at most")
    print(f"numba's simulator: {theirs:.0f} microseconds a thread, {theirs / ours:.0f} times that")
