"""What a user asked for by name is never skipped in silence, by the command or under pytest."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RUN = ("run", "--backend=nvjitlink", "--out=out", "--overwrite")
ONE_CASE = '[[case]]\nid = "a"\ninputs = ["kernel.cu", "bump.cu"]\n'


@pytest.fixture(autouse=True)
def suites(tmp_path):
    shutil.copytree(Path(__file__).with_name("left-out"), tmp_path, dirs_exist_ok=True)


@pytest.fixture
def both(cli, tmp_path):
    """Whether the command and the plugin each pass, and what the command said."""

    def run(suite, *flags):
        ran = cli(*RUN, f"--suite={suite}", *(f"--{flag}" for flag in flags))
        plugin = [sys.executable, "-m", "pytest", "-p", "conformance.plugin", suite]
        plugin += [f"--conformance-{flag}" for flag in flags]
        tested = subprocess.run(plugin, cwd=tmp_path, capture_output=True)
        return (ran.returncode, tested.returncode), ran.stdout

    return run


def test_a_dropped_architecture_fails_unless_it_is_allowed(both):
    statuses, said = both("dropped-arch.toml", "toolkit=13.5")
    assert statuses == (2, 1) and "sm_70" in said and "--allow run" in said
    assert both("dropped-arch.toml", "toolkit=13.5", "allow=run")[0] == (0, 0)


def test_so_does_one_that_a_flag_names(both, tmp_path):
    (tmp_path / "s.toml").write_text(ONE_CASE)
    assert both("s.toml", "toolkit=13.5", "arch=sm_70", "arch=sm_90")[0] == (2, 1)


def test_a_case_can_accept_its_own_gap_with_a_reason(cli, tmp_path):
    suite = tmp_path / "dropped-arch.toml"
    suite.write_text(suite.read_text() + 'allow = { run = "Volta is for CUDA 12" }')
    ran = cli(*RUN, "--suite", suite, "--toolkit=13.5")
    assert ran.returncode == 0 and "allows that: Volta is for CUDA 12" in ran.stdout
    suite.write_text(ONE_CASE + 'allow = ["run"]')
    assert "with its reason" in cli("list", "--suite", suite).stderr


def test_a_cuda_release_means_in_needs_what_it_means_as_a_toolkit(cli):
    ran = cli(*RUN, "--suite=needs-a-cuda-release.toml", "--toolkit=12.9.1", "--json")
    assert [one["outcome"] for one in ran.results] == ["pass", "pass"]


@pytest.mark.parametrize(("needs", "status"), [("12.7", 2), ("12.9.7", 2), ("12.6", 0), ("99", 0)])
def test_needs_that_fit_no_release_are_no_skip(cli, tmp_path, needs, status):
    suite = tmp_path / "needs-a-cuda-release.toml"
    suite.write_text(suite.read_text().replace("12.9.1", needs))
    assert cli(*RUN, "--suite", suite, "--toolkit=12.9").returncode == status


def test_the_plugin_takes_every_requirement_of_the_command(both):
    assert both("needs-a-cuda-release.toml", "toolkit=13.5", "require=all")[0] == (2, 1)


def test_a_name_cannot_be_both_required_and_allowed(cli):
    assert "both required and allowed" in cli(*RUN, "--require=run", "--allow=run").stderr


@pytest.mark.parametrize("changed", ["launch records", "rules of this program"])
def test_a_pass_is_not_resumed_after_what_judged_it_has_changed(cli, tmp_path, changed):
    (tmp_path / "s.toml").write_text(ONE_CASE)
    command = (*RUN[:-1], "--suite=s.toml", "--toolkit=13.5")
    assert (cli(*command).returncode, cli(*command, "--resume").returncode) == (0, 0)
    if changed == "launch records":
        lines = '{"type": "launch records", "format": 1}\n{"gpu": "sm_90", "keys": ["k"]}\n'
        (tmp_path / "s.launches.jsonl").write_text(lines)
    else:
        results = tmp_path / "out/results.jsonl"
        results.write_text(results.read_text().replace('"rules": "', '"rules": "0', 1))
    ran = cli(*command, "--resume")
    assert ran.returncode == 2 and f"the {changed} differ" in ran.stderr


def test_arch_moves_a_captured_suite_and_says_what_it_leaves(cli, tmp_path):
    captured = Path(__file__).parents[1] / "formats/capture-2/suite.toml"
    flags = ("--toolkit=12.9", "--arch=sm_80", "--json")
    ran = cli(*RUN, "--suite", captured, "-k", "entry or fill", *flags)
    made = [(one["outcome"], one["steps"][0]["cubin_arch"]) for one in ran.results]
    assert made == [("pass", "sm_80")] * 2
    ran = cli(*RUN, "--suite=dropped-arch.toml", *flags)
    assert "--arch does not move 2 cases" in ran.stderr


def test_an_output_s_suffix_is_read_in_any_case(cli, tmp_path):
    ran = cli("link", "kernel.cu", "bump.cu", "--toolkit=13.5", "-o", "OUT.PTX")
    assert (ran.returncode, (tmp_path / "OUT.PTX").exists()) == (2, False)
    assert "pass --output ptx" in ran.stderr


def test_the_time_limit_of_a_link_covers_its_compilation(cli, tmp_path):
    slow = "constexpr long f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
    many = "".join(f"static_assert(f(20) + {number});\n" for number in range(20_000))
    (tmp_path / "slow.cu").write_text(slow + many)
    ran = cli("link", "slow.cu", "--toolkit=13.5", "--timeout=0.2")
    assert ran.returncode == 2 and "did not compile (timeout" in ran.stdout
