"""What the programs do around the calls, seen from a stand-in library. It takes no GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.model.conditions import Cache, Conditions
from conformance.model.kinds import Kind
from conformance.triage.export import render
from conformance.triage.export.plan import ExportPlan, PlannedStep

STRICT = ["cc", "-Wall", "-Wextra", "-Werror", "-std=c11", *render.BUILD_ARGUMENTS]


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    library = tmp_path_factory.mktemp("spy") / "libcuda.so.1"
    source = Path(__file__).with_name("spy.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture(params=["repro.py", "repro.c"])
def run(request, tmp_path, spy):
    def start(processes=(1,), linker="nvjitlink", times=1, environment=(), **conditions):
        steps = [
            PlannedStep(number, process, [], {}, [], Kind.CUBIN, (), times, "rejected")
            for number, process in enumerate(processes, 1)
        ]
        plan = ExportPlan(linker, None, Conditions(**conditions), steps)
        (tmp_path / request.param).write_bytes(render.programs(plan)[request.param])
        command = [sys.executable, "-I", "-S", "repro.py"]
        if request.param == "repro.c":
            subprocess.run(STRICT, cwd=tmp_path, check=True)
            command = ["./repro"]
        ambient = {"MALLOC_PERTURB_": "1", "CUDA_VISIBLE_DEVICES": "3", "CUDA_CACHE_PATH": "mine"}
        ambient |= {"LD_LIBRARY_PATH": str(spy.parent), **dict.fromkeys(environment, "1")}
        done = subprocess.run(
            [*command, spy], cwd=tmp_path, env=os.environ | ambient, capture_output=True, text=True
        )
        return done, [line.split("|") for line in done.stderr.splitlines()]

    return start


def test_by_default_the_gpu_is_hidden_and_steps_share_what_they_should(run):
    done, links = run(processes=(1, 1, 2), times=2)
    assert done.returncode == 0
    assert {tuple(link[2:]) for link in links} == {("1", "plain", "")}
    pids = [link[0] for link in links]
    assert pids == [pids[0]] * 4 + [pids[-1]] * 2
    assert pids[0] != pids[-1]


def test_each_attempt_warms_a_private_cache_gently_and_then_links_in_threads(run):
    _, links = run(cache=Cache.WARM, poison=True, threads=3, repeat=2)
    gentle, harsh = ["0", "plain", "3"], ["0", "poisoned", "3"]
    assert [link[2:] for link in links] == [gentle, harsh, harsh, harsh] * 2
    first, second = links[0][1], links[-1][1]
    assert [link[1] for link in links] == [first] * 4 + [second] * 4
    assert first != second
    assert not Path(first).parent.exists()


@pytest.mark.parametrize("needing", [{"cache": Cache.COLD}, {"linker": "driver"}])
def test_without_a_gpu_the_fault_is_not_called_absent(run, needing):
    done, _ = run(environment=["SPY_NO_GPU"], **needing)
    assert done.returncode == 2
    assert "needs a GPU" in done.stdout


def test_a_hang_ends_as_a_failure(run):
    done, _ = run(environment=["SPY_HANGS"], timeout=0.05)
    assert done.returncode == 1
    assert "timed out" in done.stdout
