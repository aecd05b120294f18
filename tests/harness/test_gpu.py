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
    return ["run", "--suite", "suite.toml", *target, "--no-screen", "-n0", "--out", "run", "--json"]


def signatures(ran):
    return {result["case"].partition("/")[0]: result["signature"] for result in ran.results}


def test_a_bad_kernel_fails_its_own_cell_only(cli, command):
    ran = cli(*command, "--require", "gpu")
    assert ran.returncode == 1 and signatures(ran) == SIGNATURES
    assert all(result["executed"] for result in ran.results)


def test_a_run_from_a_host_without_a_gpu_is_executed_later(cli, command):
    linked = cli(*command, env={"CUDA_VISIBLE_DEVICES": ""})
    assert linked.returncode == 1 and not any(result["executed"] for result in linked.results)
    executed = cli("execute", "run", "--json")
    assert executed.returncode == 1 and signatures(executed) == SIGNATURES
    assert cli("report", "run").returncode == 1


OTHERS = r"""
__device__ __noinline__ int sum(int n) { volatile int own[8] = {n}; return n ? sum(n - 1) + own[0] : 0; }
extern "C" __global__ void deep(int *p) { *p = sum(*p); }
extern "C" __global__ void place(int *out) {
    out[blockIdx.z * 6 + threadIdx.z * 2 + threadIdx.y] = blockIdx.z * 100 + threadIdx.z * 10 + threadIdx.y;
}
extern "C" __global__ void twice(const float *in, float *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
extern "C" __global__ void both(int *p) { __shared__ volatile int s[4096]; extern __shared__ volatile int d[]; s[*p] = 1; d[*p] = 0; *p = s[1] + d[1]; }
extern "C" __global__ void follows(int **p) { **p += 1; }
"""  # noqa: E501
OTHER_LAUNCHES = {
    'kernel = "deep", arguments = [{ values = [300], expect = [45150] }]': "pass",
    'kernel = "deep", arguments = [{ values = [60000], expect = [1800030000] }]': "error",
    'kernel = "deep", stack_bytes = 1024, arguments = [{ values = 300, expect = 45150 }]': "error",
    'kernel = "place", grid = [1, 1, 2], block = [1, 2, 3], arguments = '
    "[{ expect = [0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121] }]": "pass",
    'kernel = "twice", arguments = [{ values = [1] }]': "error",
    'kernel = "both", shared_bytes = 40960, arguments = [{ values = 1, expect = 1 }]': "pass",
    'kernel = "follows", arguments = [{ values = [0, 0], expect = [0, 0], pointers = '
    "{ to = 2, offset = 4 } }, { values = [5, 6], expect = [5, 7], indirect = true }]": "pass",
    'kernel = "twice", block = 512, arguments = '
    '[{ dtype = "f32", seed = 3, count = 512 }, { dtype = "f32", count = 512 }]': "pass",
}


def test_launches_of_every_shape_and_their_records(cli, command, tmp_path):
    (tmp_path / "kernels.cu").write_text(OTHERS)
    (tmp_path / "suite.toml").write_text(
        "".join(
            f'[[case]]\nid = "{at}"\ninputs = "kernels.cu"\nlaunch = [{{ {launch} }}]\n'
            for at, launch in enumerate(OTHER_LAUNCHES)
        )
    )
    results = cli(*command).results
    assert [one["outcome"] for one in results] == [*OTHER_LAUNCHES.values()], results
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    cli("execute", "run", "--save", "suite.launches.jsonl", env=hidden)
    recalled = cli(*command, "--overwrite", env=hidden).results
    for launched, again in zip(results, recalled, strict=True):
        if launched["executed"]:
            recorded = [one | {"evidence": "recorded"} for one in launched["launched"]]
            assert again["launched"] == recorded
