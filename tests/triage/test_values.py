"""The three commands on a link that succeeds and computes the wrong value, without a GPU."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from conformance import toolkits
from conformance.engine import matrix, runner, targets
from conformance.model.launch import Argument, Reply
from conformance.suites import launch_records, reader
from conformance.triage.export import render
from conformance.worker.gpu import find_gpu

pytestmark = pytest.mark.skipif(find_gpu() is not None, reason="the kernels would be launched")

# The texture keeps the emulator from answering.
KERNEL = """extern "C" __global__ void entry(float *out) {
    *out = __CUDACC_VER_BUILD__ + tex1Dfetch<float>(1ull, 0);
}"""
SUITE = """[[case]]
id = "build"
inputs = "k.cu"
launch = [{ kernel = "ent*", arguments = [{ dtype = "f32", expect = [4], tolerance = 0.01 }] }]
"""
SUBJECT = "--suite=suite.toml"


@pytest.fixture
def record(tmp_path):
    """Writes launch records in which each release's code computed the given value."""
    (tmp_path / "k.cu").write_text(KERNEL)
    (tmp_path / "suite.toml").write_text(SUITE)
    (case,) = reader.load(tmp_path / "suite.toml").cases
    launch = replace(case.steps[0].launches[0], kernel="entry")

    def entry(release, value):
        (cell,) = matrix.expand([case], targets.expand(targets.Choice(toolkits=[release])))
        finished = runner.run(cell)
        cubin = finished.artifacts[finished.result.steps[0].artifacts["cubin"]]
        reply = Reply(gpu="sm_90", computed=(Argument(dtype="f32", values=(value,)),))
        return launch_records.key_of(cubin, launch), reply

    def write(values):
        path = tmp_path / "suite.launches.jsonl"
        path.write_bytes(launch_records.encoded(path, [entry(*pair) for pair in values.items()]))

    return write


@pytest.mark.parametrize(
    ("between", "status", "last_good", "undecided"),
    [({"12.5.82": 4}, 0, "12.5.82", []), ({}, 1, "12.5.40", ["12.5.82"])],
)
def test_bisect_follows_records_and_never_calls_unlaunched_code_good(
    cli, record, between, status, last_good, undecided
):
    record({"12.5.40": 4, **between, "12.6.20": 5})
    ran = cli("bisect", SUBJECT, "--good=12.5.40", "--bad=12.6.20", "--json")
    boundary = ran.records[-1]
    assert (ran.returncode, boundary["followed"]) == (status, "wrong values")
    assert (boundary["last_good"], boundary["undecided"]) == (last_good, undecided)
    assert ran.records[1]["behaviour"] == "ent* computes wrong values (values recorded)"


def test_an_end_that_was_never_launched_is_no_end(cli, record):
    record({"12.6.20": 5})
    ran = cli("bisect", SUBJECT, "--good=12.5.40", "--bad=12.6.20")
    assert (ran.returncode, "no launch record" in ran.stderr) == (2, True)


def test_reduce_says_that_it_needs_a_gpu(cli, record):
    record({"12.9": 5})
    ran = cli("reduce", SUBJECT, "--toolkit=12.9", "--good=12.5", "--out=small")
    assert (ran.returncode, "only on a GPU" in ran.stderr) == (2, True)


def test_repro_makes_the_recorded_code_and_its_programs_judge_what_a_driver_gives(
    cli, record, tmp_path
):
    record({"12.9": 5})
    ran = cli("repro", SUBJECT, "--toolkit=12.9", "--out=report", "--json")
    done, folder = ran.records[-1], tmp_path / "report"
    assert (ran.returncode, done["confirmed"]) == (0, True)
    assert done["summary"].startswith("Confirmed by a record of an earlier launch")
    assert [trial["status"] for trial in done["trials"]] == [2, 2]

    strict = ["cc", "-Wall", "-Wextra", "-Werror", "-std=c11", *render.BUILD_ARGUMENTS]
    subprocess.run(strict, cwd=folder, check=True)
    spy = ["cc", "-shared", "-fPIC", "-o", "libcuda.so.1", Path(__file__).with_name("spy.c")]
    subprocess.run(spy, cwd=tmp_path, check=True)
    library = toolkits.resolve(["12.9"])[0].library("nvjitlink").path
    endings = {"4.03": "right", "4.05": "wrong values", "nan": "wrong values", "": "ends with SPY"}
    for program in ([sys.executable, "repro.py"], ["./repro"]):
        for value, words in endings.items():
            environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "SPY_COMPUTES": value}
            tried = subprocess.run(
                [*program, library], cwd=folder, env=environment, capture_output=True, text=True
            )
            assert f"launch 1: {words}" in tried.stdout
            assert tried.returncode == (words != "right")


def test_an_emulated_miscompile_is_bisected_reduced_and_exported(cli, tmp_path):
    suite = f"--suite={Path(__file__).parents[1] / 'verdicts/values/align-score/suite.toml'}"
    boundary = cli("bisect", suite, "--good=12.5.82", "--bad=12.6.85", "--json").records[-1]
    assert (boundary["first_bad"], boundary["followed"]) == ("12.6.20", "wrong values")
    sides = ("--toolkit=12.6", "--good=12.5")
    (small,) = cli("reduce", suite, *sides, "--budget=8", "--out=small", "--json").records
    assert small["verified"] and small["trials"]
    exported = cli("repro", "--suite=small/suite.toml", *sides, "--out=report")
    assert exported.returncode == 0 and "Confirmed by emulation" in exported.stdout
    assert "is 258, not 0 (emulated for sm_90)" in (tmp_path / "report/README.md").read_text()
