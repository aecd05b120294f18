import os
import re
import signal
import subprocess
import sys

import pytest

from conformance import toolkits
from conformance.binaries import fixtures
from conformance.runs.run_folder import artifact_name

KERNEL, BUMP = (fixtures.path(f"objects/{name}-12.0.ptx") for name in ("kernel", "bump"))


def programs(folder):
    """Both programs, built by the README's own line and started from another folder."""
    (build,) = re.findall(r"^(cc .*) &&", (folder / "README.md").read_text(), re.MULTILINE)
    subprocess.run(build, shell=True, cwd=folder, check=True)
    return [sys.executable, "-I", "-S", folder / "repro.py"], [folder / "repro"]


def run(program, release, *more):
    (toolkit,) = toolkits.resolve([release])
    command = [*program, toolkit.library("nvjitlink").path, *more]
    return subprocess.run(command, cwd="/", capture_output=True, text=True, errors="replace")


def export_case(cli, tmp_path, body, *flags):
    (tmp_path / "suite.toml").write_text(f'[[case]]\nid = "mine"\n{body}')
    return cli("repro", "--suite=suite.toml", "--out=report", "--json", *flags)


def test_a_refusal_that_may_be_right_comes_with_a_caution(cli, sources):
    ran = cli("repro", "kernel.cu", "--toolkit=13.5", "--out=report")
    assert "It is a refusal, which may be right" in ran.stdout
    assert "which may be right" in (sources / "report/README.md").read_text()


def test_the_programs_die_on_12_1_and_exit_0_on_its_neighbours(cli, sources):
    link = ("kernel.cu", "func.cu", "--option=lto", "--option=kernels_used=entry")
    ran = cli("repro", *link, "--toolkit=12.1", "--out=report")
    assert ran.returncode == 0, ran.stdout
    folder = (sources / "report").rename(sources / "moved")
    for program in programs(folder):
        assert run(program, "12.1").returncode == -signal.SIGSEGV
        assert run(program, "12.2").returncode == 0
    readme = (folder / "README.md").read_text()
    assert "nvidia-nvjitlink-cu12==12.1.105" in readme
    assert "crashed in nvJitLinkComplete with SIGSEGV" in readme
    assert str(sources) not in readme
    assert str(toolkits.cache_dir()) not in readme


@pytest.mark.parametrize(
    ("inputs", "faulty", "good"),
    [((BUMP, BUMP), "12.6", "12.5"), ((fixtures.path("objects/bump-13.5.ptx"),), "12.9", "13.5")],
)
def test_a_wrong_acceptance_or_refusal_exits_1(cli, inputs, faulty, good):
    ran = cli("repro", *inputs, "--toolkit", faulty, "--good", good, "--out=report", "--json")
    assert ran.returncode == 0
    assert [trial["status"] for trial in ran.records[-1]["trials"]] == [1, 1, 0, 0]


def test_a_library_that_exits_is_not_taken_for_success(cli):
    ran = cli("repro", BUMP, "--flag=-arch=sm_XX", "--toolkit=12.0", "--out=report", "--json")
    assert ran.results[0]["steps"][0]["result"] == "exited"
    assert ran.records[-1]["confirmed"]


def test_a_chain_over_processes_gives_the_suites_own_bytes(cli, tmp_path):
    body = f"""
        [[case.step]]
        producer = "nvrtc"
        inputs = [{{ name = "idle.cu", text = "__global__ void idle() {{}}" }}]
        [[case.step]]
        inputs = [{{ file = "{KERNEL}", by = "file", label = "any" }}, {{ step = 1 }}]
        options.incremental = true
        [[case.step]]
        inputs = [{{ step = 2, by = "file" }}, "{BUMP}"]
        process = "exec"
        times = 2
    """
    ran = export_case(cli, tmp_path, body, "--toolkit=13.5", "--threads=2", "--poison")
    assert ran.returncode == 1
    assert ran.records[-1]["summary"].startswith("There is no fault")
    wanted = ran.results[0]["steps"][2]["artifacts"]["cubin"]
    for number, program in enumerate(programs(tmp_path / "report")):
        assert run(program, "13.5", tmp_path / f"kept{number}").returncode == 0
        (output,) = tmp_path.glob(f"kept{number}/*/step3.cubin")
        assert artifact_name(output.read_bytes(), ".cubin") == wanted


@pytest.mark.parametrize(
    ("release", "body", "signature"),
    [
        (
            "12.9",
            f'inputs = ["{BUMP}"]\ncalls = ["create", "add:1", "complete", "add"]',
            "crashed in nvJitLinkAddData with SIGSEGV",
        ),
        (
            "12.0",
            f'inputs = [{{ file = "{BUMP}", by = "missing-file" }}]',
            "crashed in nvJitLinkAddFile with SIGSEGV",
        ),
        (
            "12.9",
            f'inputs = [{{ file = "{BUMP}", beyond = "junk" }}]',
            "rejected with INVALID_INPUT",
        ),
        ("13.5", f'inputs = [{{ file = "{BUMP}", by = "null" }}]', "rejected with INVALID_INPUT"),
    ],
    ids=["listed-calls", "missing-file", "beyond", "null"],
)
def test_faults_of_how_the_calls_are_made(cli, tmp_path, release, body, signature):
    ran = export_case(cli, tmp_path, body, "--toolkit", release)
    assert ran.results[0]["signature"] == signature
    assert ran.records[-1]["confirmed"]


def test_a_fault_in_the_output_is_not_claimed(cli, tmp_path):
    body = f'inputs = ["{BUMP}"]\nexpect.defines = ["absent"]'
    ran = export_case(cli, tmp_path, body, "--toolkit=12.9")
    assert (ran.returncode, ran.records[-1]["confirmed"]) == (1, False)
    assert "**Not confirmed" in (tmp_path / "report/README.md").read_text()


def test_names_and_flags_stay_text(cli, tmp_path):
    odd = "\"'\\ ??/ */ {{ 1 }} $(touch x) ``` <b>\n# é"
    name = odd.replace("/", "") + os.fsdecode(b"\xff.ptx")
    (tmp_path / name).write_bytes(BUMP.read_bytes())
    ran = cli("repro", name, f"--flag=-{odd}", "--toolkit=12.9", "--out=report", "--json")
    assert ran.records[-1]["confirmed"]
    for program in programs(tmp_path / "report"):
        assert f"-{odd}" in run(program, "12.9").stdout
    (stored,) = (tmp_path / "report/inputs").iterdir()
    assert re.fullmatch(r"[\w.]+", stored.name, re.ASCII)
    readme = (tmp_path / "report/README.md").read_text()
    assert "<b>" not in re.sub(r"(`+).*?\1", "", readme, flags=re.DOTALL)


def test_a_wrapper_is_exported_from_the_flags_that_it_passed(cli, tmp_path):
    through = ("--backend=cuda-core", "--toolkit=13.5")
    ran = cli("repro", KERNEL, *through, "--option=max_registers=40", "--out=report")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert '"-maxrregcount=40"' in (tmp_path / "report/repro.c").read_text()


@pytest.mark.parametrize("command", ["repro", "reduce"])
def test_a_folder_in_use_is_left_alone(cli, sources, command):
    before = sorted(sources.iterdir())
    ran = cli(command, "kernel.cu", "--out=.")
    assert (ran.returncode, sorted(sources.iterdir())) == (2, before)
    assert "new or empty folder" in ran.stderr
