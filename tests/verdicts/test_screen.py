"""Real miscompiles, with no launch stated and no GPU: each is found, blamed and written down."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.runs import run_folder

VALUES = Path(__file__).with_name("values")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
TEXTURE = "__global__ void k(int *p) { *p = tex1Dfetch<int>(1ull, __CUDACC_VER_MINOR__); }"
MAGNITUDE = """extern "C" __global__ void k(int *y, const int *x) {
    asm("{ .reg .pred p; abs.s32 %0, %1; setp.ge.s32 p, %0, 0; selp.b32 %0, 1, 0, p; }"
        : "=r"(y[threadIdx.x]) : "r"(x[threadIdx.x]));
}"""
SOUND = "__global__ void sound(int *p) { p[threadIdx.x] *= 3; }\n"


@pytest.fixture
def without_launches(tmp_path):
    def copy(name):
        shutil.copytree(VALUES / name, tmp_path, dirs_exist_ok=True)
        suite = tmp_path / "suite.toml"
        launches = r"(?ms)^\[\[case\.launch\]\].*?(?=^\[\[case\]\]|\Z)|^launch = [^\n]*"
        suite.write_text(re.sub(launches, "", suite.read_text()))
        return "--suite=suite.toml"

    return copy


@pytest.fixture
def upgrade(cli):
    def run(*arguments):
        flags = ("--out=out", "--overwrite", "--no-timing", "--json")
        ran = cli("upgrade", *arguments, *flags, env=NO_GPU)
        kernels = [record for record in ran.records if record["type"] == "kernel"]
        return ran.returncode, kernels, ran.records

    return run


@pytest.mark.parametrize(
    ("name", "good", "bad", "arch"),
    [
        ("align-score", "12.5", "12.6", "sm_90"),
        ("audio-bias", "12.2", "12.4", "sm_90"),
        ("magic-header", "13.1", "12.9", "sm_90"),
        ("tree-walk", "12.0", "12.1", "sm_90"),
        ("second-clamp", "12.4", "12.9", "sm_90"),
        ("abs-index-clamped", "12.4", "12.5.40", "sm_90"),
        ("short-magnitude-tie", "13.2", "13.3", "sm_90"),
        ("byte-of-word-as-index", "13.1", "13.2.51", "sm_120"),
        ("shuffle-after-indirect-call", "12.4", "12.9", "sm_90"),
    ],
)
def test_each_move_to_a_miscompile_is_not_safe_and_has_a_witness(
    upgrade, without_launches, tmp_path, name, good, bad, arch
):
    status, kernels, _ = upgrade(good, bad, without_launches(name), f"--arch={arch}")
    assert status == 1 and kernels
    for kernel in kernels:
        assert (kernel["values"], kernel["wrong"]) == ("different", "new")
        run = run_folder.read(tmp_path / kernel["witness"]["folder"])
        assert [one.outcome for one in run.results()] == ["pass", "fail"]


def test_a_sound_kernel_whose_code_changed_is_safe(upgrade, without_launches):
    status, (kernel,), records = upgrade("12.2", "12.9", without_launches("sound-border"))
    assert (status, kernel["values"], records[-1]["kernels"]) == (0, "same", {"same": 1})
    assert kernel["inputs"] > 1 and kernel["covered"] > 0.9 and kernel["new"]["registers"]
    assert records[-1]["verdict"].startswith("Safe: ")


def test_a_witness_is_a_suite_that_the_other_commands_take(upgrade, without_launches, cli):
    _, (kernel,), _ = upgrade("12.5", "12.6", without_launches("align-score"))
    suite = f"--suite={kernel['witness']['suite']}"
    boundary = cli("bisect", suite, "--good=12.5.82", "--bad=12.6.85", "--json").records[-1]
    assert boundary["first_bad"] == "12.6.20"
    exported = cli("repro", suite, "--toolkit=12.6", "--out=report", env=NO_GPU)
    assert kernel["witness"]["difference"] in exported.stdout


def test_a_cure_is_the_best_reason_to_upgrade(upgrade, without_launches, cli, tmp_path):
    status, (kernel,), records = upgrade("12.9", "13.5", without_launches("second-clamp"))
    assert (status, kernel["wrong"], kernel["faults"]) == (0, "old", ["clamp-then-compare"])
    assert "It cures a miscompile in 1 kernel" in records[-1]["verdict"]
    run = run_folder.read(tmp_path / kernel["witness"]["folder"])
    assert [one.outcome for one in run.results()] == ["fail", "pass"]

    back = cli("diff", "out/new", "out/old", "--out=back")
    assert back.returncode == 1 and "The new side is wrong" in back.stdout
    summary = (tmp_path / "back/summary.md").read_text()
    assert "Your 1 kernel: 1 different." in summary and "Compare with >= or <" in summary
    # Without the suite nothing can clear a side, but the difference and its witness remain.
    (tmp_path / "suite.toml").unlink()
    blind = cli("diff", "out/old", "out/new", "--out=back", "--overwrite")
    assert blind.returncode == 1 and "Either side may be wrong" in blind.stdout
    assert len(list((tmp_path / "back/witnesses").glob("*/results.jsonl"))) == 1
    assert not list((tmp_path / "back/witnesses").glob("*/suite.toml"))


def test_a_cure_does_not_pay_for_another_change(upgrade, without_launches, tmp_path):
    suite, source = without_launches("second-clamp"), tmp_path / "k.cu"
    later = "\n#if __CUDACC_VER_MAJOR__ > 12\nif (u == 0) inside[i] = 7;\n#endif\n}"
    source.write_text(source.read_text().rstrip().removesuffix("}") + later)
    status, (kernel,), _ = upgrade("12.9", "13.5", suite)
    assert (status, kernel["values"]) == (1, "different") and kernel["wrong"] != "old"


@pytest.mark.parametrize("output", ["cubin", "ptx", "ltoir"])
def test_a_case_that_only_compiles_is_screened(upgrade, without_launches, cli, tmp_path, output):
    suite = without_launches("align-score")
    with (tmp_path / "suite.toml").open("a") as file:
        file.write(f'producer = "nvrtc"\noutput = "{output}"\n')
    status, (kernel,), _ = upgrade("12.5", "12.6", suite)
    assert (status, kernel["values"], kernel["wrong"]) == (1, "different", "new")
    flags = ("--toolkit=12.5,12.6", "--backend=nvjitlink", "--no-screen", "--json")
    again = cli("run", "--suite", kernel["witness"]["suite"], *flags, env=NO_GPU)
    assert [one["outcome"] for one in again.results] == ["pass", "fail"]


def test_a_changed_kernel_that_is_unchecked_cannot_be_told(upgrade, cli, tmp_path):
    (tmp_path / "k.cu").write_text(SOUND + TEXTURE)
    suite = tmp_path / "suite.toml"
    suite.write_text('[[case]]\nid = "a"\ninputs = "k.cu"\n')
    status, kernels, records = upgrade("12.5", "12.6", "--suite=suite.toml")
    assert {one["name"]: one["values"] for one in kernels} == {
        "k(int*)": "unchecked",
        "sound(int*)": "identical",
    }
    assert status == 2 and "--allow values" in records[-1]["verdict"]
    assert "does not model" in records[-1]["notes"][0]
    diff = ("diff", "out/old", "out/new", "--allow=values")
    assert (cli(*diff).returncode, cli(*diff, "--require=screen").returncode) == (0, 2)
    suite.write_text(suite.read_text() + 'allow = { values = "textures" }')
    status, _, records = upgrade("12.5", "12.6", "--suite=suite.toml")
    assert status == 0 and records[-1]["verdict"].startswith("Safe only as far as checked")


def test_an_output_with_no_code_is_no_evidence(upgrade, tmp_path):
    (tmp_path / "empty.cu").write_text("template <class T> __device__ void never(T *p) {}")
    (tmp_path / "k.cu").write_text(SOUND)
    cases = (f'[[case]]\nid = "{name}"\ninputs = "{name}.cu"\n' for name in ("empty", "k"))
    (tmp_path / "suite.toml").write_text("".join(cases))
    status, _, records = upgrade("12.5", "12.6", "--suite=suite.toml")
    assert status == 2 and "holds no code (empty)" in records[-1]["notes"][0]
    assert upgrade("12.5", "12.6", "empty.cu")[0] == 2
    assert upgrade("12.5", "12.6", "empty.cu", "k.cu")[0] == 0


def test_overwriting_removes_only_the_witnesses_that_were_written(
    upgrade, without_launches, tmp_path
):
    _, (kernel,), _ = upgrade("12.5", "12.6", without_launches("align-score"))
    notes = tmp_path / kernel["witness"]["folder"] / "notes.txt"
    notes.write_text("mine")
    assert upgrade("12.5", "12.5", "--suite=suite.toml")[0] == 0
    assert [one for one in (tmp_path / "out/witnesses").rglob("*") if one.is_file()] == [notes]


def test_link_says_whether_a_kernel_is_miscompiled_today(cli, without_launches, tmp_path):
    without_launches("second-clamp")
    ran = cli("link", "k.cu", "--toolkit=12.4,12.9", "--out=out")
    assert ran.returncode == 1 and "12.4 linked\n" in ran.stdout
    assert "12.9 linked, but bins computes other values than its unoptimised build" in ran.stdout
    assert "known fault clamp-then-compare" in ran.stdout and "1 same, 1 different" in ran.stderr
    assert len(list((tmp_path / "out/witnesses").glob("*/suite.toml"))) == 1
    assert cli("link", "k.cu", "--toolkit=12.9", "--no-screen").returncode == 0
    assert cli("link", "k.cu", "--toolkit=12.9", "--waive=screen").returncode == 0


def test_so_do_run_and_the_plugin(cli, without_launches, tmp_path):
    run = ("run", without_launches("align-score"), "--backend=nvjitlink", "--json")
    good, bad = cli(*run, "--toolkit=12.5,12.6").results
    assert (good["outcome"], good["screened"][0]["answer"]["values"]) == ("pass", "same")
    assert [one["check"] for one in bad["failures"]] == ["screen"]
    assert cli(*run, "--toolkit=12.5", "--no-screen", "--require=screen").returncode == 2
    plugin = [sys.executable, "-m", "pytest", "-p", "conformance.plugin", "suite.toml"]
    tested = subprocess.run(
        [*plugin, "--conformance-toolkit=12.6"], cwd=tmp_path, capture_output=True, text=True
    )
    assert tested.returncode == 1 and "than its unoptimised build" in tested.stdout


def test_a_fault_that_the_assembler_s_unoptimised_build_shares_is_found_too(cli, without_launches):
    without_launches("magic-header")
    ran = cli("link", "k.cu", "--toolkit=12.9")
    assert ran.returncode == 1 and "agrees with the unoptimised build" in ran.stdout


def test_a_kernel_that_only_the_new_side_has_is_screened_alone(upgrade, without_launches, tmp_path):
    suite = without_launches("align-score")
    with (tmp_path / "suite.toml").open("a") as file:
        file.write('needs = { nvjitlink = ">=12.6" }\n')
    status, (kernel,), _ = upgrade("12.5", "12.6", suite)
    assert (status, kernel["values"], kernel["wrong"]) == (1, "different", "new")
    assert "compared with 12.6.85 -O0" in kernel["reason"]
    run = run_folder.read(tmp_path / kernel["witness"]["folder"])
    assert [one.outcome for one in run.results()] == ["fail"]


def test_a_difference_on_overflow_counts_if_the_assembler_makes_it(upgrade, tmp_path):
    (tmp_path / "k.cu").write_text(MAGNITUDE)
    status, (kernel,), _ = upgrade("13.1", "13.0", "k.cu")
    assert (status, kernel["values"], kernel["wrong"]) == (1, "different", "new")
