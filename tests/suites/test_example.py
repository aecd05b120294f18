"""`init`, and its example under the command and under a project's own pytest."""

import subprocess
import sys

import pytest

from conformance.worker.gpu import find_gpu

KNOWN_AND_UNSUPPORTED = """
[[case]]
id = "known"
inputs = ["kernel.cu"]

[[case]]
id = "later"
inputs = ["kernel.cu"]
needs.nvjitlink = ">=13"

[[issue]]
case = "known"
versions.nvjitlink = "12"
outcome = "fail"
signature = "rejected with INTERNAL"
reason = "scale is missing"
"""


@pytest.fixture
def project_pytest(cli, tmp_path):
    cli("init", "tests")
    (tmp_path / "tests/test_own.py").write_text("def test_own():\n    assert True\n")

    def run(*arguments):
        flags = ["-p", "conformance.plugin", "--conformance-toolkit=12.9", "-q", *arguments]
        command = [sys.executable, "-m", "pytest", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    return run


def test_the_example_passes_on_the_oldest_and_newest_linker(cli):
    (record,) = cli("init", "my example", "--json").records
    where = ("--toolkit", "12.0,13.5", "--backend", "nvjitlink", "-n", "0")
    done = cli("run", "--suite", record["suite"], *where, "--json")
    assert (done.returncode, [result["outcome"] for result in done.results]) == (0, ["pass"] * 10)
    assert done.results[0]["steps"][0]["launches"]


def test_init_overwrites_nothing(cli, sources):
    before = {path: path.read_bytes() for path in sources.iterdir()}
    done = cli("init")
    assert (done.returncode, "kernel.cu exists" in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in sources.iterdir()} == before


def test_pytest_collects_a_suite_beside_the_projects_tests(project_pytest, tmp_path):
    with (tmp_path / "tests/conformance.toml").open("a") as suite:
        suite.write(KNOWN_AND_UNSUPPORTED)
    assert "6 passed, 1 skipped, 1 xfailed" in project_pytest("-n", "2")


def test_pytest_shows_a_failure_of_a_named_file(project_pytest, tmp_path):
    (tmp_path / "tests/links.toml").write_text("[[case]]\nid = 'alone'\ninputs = 'kernel.cu'")
    shown = project_pytest("tests/links.toml")
    assert "1 failed" in shown
    assert "Undefined reference to 'scale'" in shown


def test_pytest_shows_a_mistake_without_a_traceback(project_pytest, tmp_path):
    (tmp_path / "tests/conformance.toml").write_text("[[case]]\nid = 'a'\ninput = []")
    shown = project_pytest()
    assert "case 'a': unknown key 'input'" in shown
    assert "UsageError" not in shown


def test_pytest_does_not_skip_what_was_asked_for_by_name(project_pytest, tmp_path):
    (tmp_path / "tests/conformance.toml").write_text(
        "[defaults]\ninputs = ['kernel.cu', 'scale.cu']\n[[case]]\nid = 'dropped'\narch = 'sm_35'\n"
        "[[case]]\nid = 'later'\nneeds = { nvjitlink = '>=13' }\n"
    )
    shown = project_pytest("--conformance-require=nvjitlink")
    assert "cannot target sm_35" in shown and "1 failed, 1 passed, 1 skipped" in shown

    assert "add --conformance-backend=culink" in project_pytest("--conformance-require=culink")
    assert "unknown requirement" in project_pytest("--conformance-require=colink")


@pytest.mark.skipif(find_gpu() is not None, reason="is about a host without a GPU")
def test_pytest_tells_of_values_that_were_not_checked(project_pytest, tmp_path):
    assert "6 passed" in project_pytest("--conformance-require=values")
    scale = tmp_path / "tests/scale.cu"
    scale.write_text(scale.read_text().replace("FACTOR", "tex1Dfetch<float>(1ull, 0)"))
    assert "passed with values that were not checked" in project_pytest("-n2")
    assert "which --require forbids" in project_pytest("--conformance-require=values")


@pytest.mark.skipif(find_gpu() is not None, reason="is about a host without a GPU")
def test_pytest_fails_where_a_requirement_cannot_run(project_pytest):
    flags = [f"--conformance-{flag}" for flag in ("backend=nvjitlink", "backend=culink")]
    shown = project_pytest(*flags, "--conformance-require=culink", "--conformance-require=gpu")
    assert "the backend culink is required" in shown and "a GPU is required" in shown
