"""`conformance upgrade` on real releases."""

import shlex

import pytest

from conformance.reporting.rerun import rerun_command
from conformance.runs import run_folder
from conformance.runs.run_folder import Header

DUPLICATE = """
[[case]]
id = "mine/defined-twice"
inputs = ["kernel.cu", "func.cu", "func2.cu"]
expect = { result = "rejected" }
"""
LTO = """
[[case]]
id = "mine/lto"
inputs = ["kernel.cu", "func.cu"]
options = { lto = true, ftz = true }
"""


@pytest.fixture
def upgrade(cli, sources):
    def run(suite, *arguments):
        (sources / "suite.toml").write_text(suite)
        return cli("upgrade", *arguments, "--suite", "suite.toml", "--out", "out")

    return run


def of_type(ran, kind):
    return [record for record in ran.records if record["type"] == kind]


def verdict_changes(ran):
    """Times are left out: they depend on the host."""
    found = [finding["change"] for finding in of_type(ran, "finding")]
    return [change for change in found if change not in ("slower", "faster")]


def test_12_6_lets_a_duplicate_definition_through(upgrade, cli, sources):
    ran = upgrade(DUPLICATE, "12.5", "12.6")
    assert ran.returncode == 1
    assert "Not safe: 1 cell regressed." in ran.stdout
    assert "mine/defined-twice" in ran.stdout
    assert "mine/defined-twice" in (sources / "out/summary.md").read_text()
    assert verdict_changes(cli("diff", "out/new", "out/old", "--json")) == ["fixed"]

    (regressed,) = run_folder.read(sources / "out/new").results()
    (again,) = cli(*shlex.split(rerun_command(regressed, Header()))[1:], "--json").results
    assert (again["cell"], again["signature"]) == (regressed.cell, regressed.signature)


def test_a_toolkit_does_not_differ_from_itself(upgrade):
    ran = upgrade(DUPLICATE + LTO, "12.5", "12.5", "--json")
    assert (ran.returncode, verdict_changes(ran), ran.records[-1]["compared"]) == (0, [], 2)
    (timing,) = of_type(ran, "timing")
    assert len(timing["old"]["seconds"]) == len(timing["new"]["seconds"]) >= 3
    assert (timing["cache"], "nvJitLinkComplete" in timing["new"]["phases"]) == ("off", True)


def test_the_producer_can_stand_still(upgrade, sources):
    assert upgrade(LTO, "12.6", "12.9", "--producer", "12.5").returncode == 0
    old, new = (next(run_folder.read(sources / "out" / side).results()) for side in ("old", "new"))
    assert old.libraries["nvrtc"] == new.libraries["nvrtc"]
    assert (old.toolkit[:4], new.toolkit[:4]) == ("12.6", "12.9")


def test_a_wrapper_upgrade_chooses_the_wrappers_backend(upgrade):
    ran = upgrade(LTO, "cuda-core==1.2.2", "cuda-core==1.3.1", "--toolkit", "13.5", "--json")
    (finding,) = of_type(ran, "finding")
    assert (ran.returncode, finding["change"]) == (0, "fixed")
    assert finding["cells"][0]["backend"] == "cuda-core"


def test_a_wrapper_that_stays_behind_is_lost_coverage(upgrade):
    backends = ("--backend", "nvjitlink", "--backend", "pynvjitlink")
    ran = upgrade(DUPLICATE, "12.9", "13.5", *backends, "--json")
    assert (ran.returncode, verdict_changes(ran)[0]) == (1, "coverage lost")
    assert "CUDA 12 only" in of_type(ran, "finding")[0]["cause"]


def test_growth_fails_only_past_a_limit(cli, sources):
    for side, floats in (("old", 64), ("new", 96)):
        (sources / "tile.cu").write_text(
            f'extern "C" __global__ void entry(float *p) {{ __shared__ float tile[{floats}];\n'
            "tile[threadIdx.x] = *p; __syncthreads(); *p = tile[threadIdx.y]; }"
        )
        (sources / "suite.toml").write_text('[[case]]\nid = "tile"\ninputs = ["tile.cu"]')
        cli(
            "run",
            "--suite=suite.toml",
            "--toolkit=13.5",
            "--backend=nvjitlink",
            "--no-screen",
            "--out",
            side,
        )
    within = cli("diff", "old", "new", "--max-growth", "shared=128", "--allow=values", "--json")
    (change,) = of_type(within, "output")[0]["resources"]
    assert (within.returncode, change["figure"], change["new"] - change["old"]) == (
        0,
        "shared",
        128,
    )
    cli("diff", "old", "new", "--out", "out")
    visible = (sources / "out/summary.md").read_text().partition("<details>")[0]
    assert f"shared {change['old']:,} -> {change['new']:,} in entry" in visible
    beyond = cli("diff", "old", "new", "--max-growth", "shared=127", "--json")
    assert (beyond.returncode, verdict_changes(beyond)) == (1, ["over limit", "output changed"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("12.9", "cuda-core==1.3.1"), "two toolkits"),
        (("12.5..12.6", "13.5"), "names 2 toolkits"),
        (("12.9", "13.5", "--toolkit", "12.6"), "--toolkit is for comparing wrappers"),
        (("cuda-cor==1", "cuda-cor==2"), "did you mean 'cuda-core'"),
    ],
)
def test_bad_sides_are_refused_before_anything_is_written(upgrade, sources, arguments, message):
    ran = upgrade(LTO, *arguments)
    assert (ran.returncode, (sources / "out").exists()) == (2, False)
    assert message in ran.stderr
