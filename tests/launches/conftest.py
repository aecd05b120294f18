"""The harness's side of a launch, with a scripted reply in the GPU's place."""

import pytest

from conformance.engine import matrix, runner, targets
from conformance.model.conditions import Conditions
from conformance.model.launch import pack
from conformance.model.library import Library
from conformance.model.observation import Observation, StepResult
from conformance.suites import reader
from conformance.worker import gpu

KERNELS = """
extern "C" __global__ void entry(int *out) { *out = 7; }
__device__ __noinline__ int depth(volatile int *p, int n) { return n ? *p * depth(p, n - 1) + depth(p, n / 2) : 1; }
extern "C" __global__ void recurses(int *out) { *out = depth(out, *out); }
"""  # noqa: E501


@pytest.fixture
def run_launch(tmp_path):
    """Links the kernels for real, with this launch in their suite."""

    def run(launch, kernels=KERNELS, toolkit="13.5", **conditions):
        (tmp_path / "k.cu").write_text(kernels)
        suite = tmp_path / "suite.toml"
        suite.write_text(f'[[case]]\nid = "a"\ninputs = "k.cu"\nlaunch = [{{ {launch} }}]')
        choice = targets.Choice(toolkits=[toolkit], conditions=Conditions(**conditions))
        (cell,) = matrix.expand(reader.load(suite).cases, targets.expand(choice))
        return runner.run(cell)

    return run


@pytest.fixture
def scripted_gpu(monkeypatch):
    """`answer` gives a launch's first buffer, an error's name, an exception, or all of a reply."""

    def install(answer, arch="sm_90", cuda="13.0"):
        asked = []

        def launch(cubin, launch, conditions, seconds):
            asked.append((launch, seconds))
            given = answer(launch)
            if isinstance(given, Exception):
                raise given
            if isinstance(given, Observation):
                return given
            if given == "timeout":
                return Observation(result=StepResult.TIMEOUT)
            if isinstance(given, str):
                return Observation(result=StepResult.REJECTED, call="cuCtxSynchronize", code=given)
            return Observation(buffers=[pack("i32", given)])

        found = gpu.Gpu("a script", arch, cuda, Library("", "0", ""))
        monkeypatch.setattr(gpu, "_probe", lambda: found)
        monkeypatch.setattr(gpu, "launch", launch)
        return asked

    return install
