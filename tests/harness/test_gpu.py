"""Execution, which needs a GPU. CONFORMANCE_TEST_TOOLKIT names a toolkit for an offline host."""

import os

import pytest

from conformance.worker.gpu import find_gpu

pytestmark = pytest.mark.skipif(find_gpu() is None, reason="needs a GPU")

KERNELS = r"""
extern "C" __global__ void seven(int *out) { *out = 7; }
extern "C" __global__ void idle(int *out) {}
extern "C" __global__ void fault(int *out) { *(volatile int *)8 = 1; }
extern "C" __global__ void slow(int *out) {
    for (int i = 0; i < 10000; i++) __nanosleep(1000000);
}
"""
LAUNCHES = {
    "right": ("seven", 7, ""),
    "wrong": ("seven", 8, "seven computes wrong values"),
    "unwritten": ("idle", 0, "idle computes wrong values"),
    "fault": ("fault", 0, "launch of fault ends with ILLEGAL_ADDRESS"),
    "after-fault": ("seven", 7, ""),
    "hang": ("slow", 0, "launch of slow ends with a time-out"),
    "after-hang": ("seven", 7, ""),
}
SIGNATURES = {case: signature for case, (_, _, signature) in LAUNCHES.items()}


@pytest.fixture
def command(tmp_path):
    (tmp_path / "kernels.cu").write_text(KERNELS)
    cases = [
        f'[[case]]\nid = "{case}"\ninputs = ["kernels.cu"]\n'
        + ("conditions.timeout = 2\n" if case == "hang" else "")
        + f'[[case.launch]]\nkernel = "{kernel}"\narguments = [{{ expect = [{value}] }}]\n'
        for case, (kernel, value, _) in LAUNCHES.items()
    ]
    (tmp_path / "suite.toml").write_text("\n".join(cases))
    toolkit = os.environ.get("CONFORMANCE_TEST_TOOLKIT", find_gpu().cuda)
    target = ["--toolkit", toolkit, "--backend", "nvjitlink", "--arch", find_gpu().arch]
    return ["run", "--suite", "suite.toml", *target, "-n", 0, "--out", "run", "--json"]


def signatures(ran):
    return {result["case"].partition("/")[0]: result["signature"] for result in ran.results}


def test_a_bad_kernel_fails_its_own_cell_only(cli, command):
    ran = cli(*command, "--require", "gpu")
    assert ran.returncode == 1 and signatures(ran) == SIGNATURES
    assert all(result["executed"] for result in ran.results)


def test_a_run_from_a_host_without_a_gpu_is_executed_later(cli, command):
    linked = cli(*command, env={"CUDA_VISIBLE_DEVICES": ""})
    assert linked.returncode == 0 and not any(result["executed"] for result in linked.results)
    executed = cli("execute", "run", "--json")
    assert executed.returncode == 1 and signatures(executed) == SIGNATURES
    assert cli("report", "run").returncode == 1
