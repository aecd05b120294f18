"""The command that a page gives for a cell runs that cell alone, to the same status."""

import shlex
from dataclasses import replace
from pathlib import Path

from upgrade.made_runs import result, write_run

from conformance.model.failure import Failure
from conformance.reporting.rerun import rerun_command
from conformance.runs import run_folder
from conformance.runs.run_folder import Header

LISTED = '[[case]]\nid = "listed"\ninputs = "kernel.cu"\narch = [80, 86]\n'
MOVED = '[[case]]\nid = "moved"\ninputs = "kernel.cu"\n'
ISSUES = """
[[fault]]
name = "undefined, and so on"
reason = "bump is undefined."
cases = ["listed", "moved", "other"]
versions.nvjitlink = "*"
outcome = "fail"
failures = [{ check = "result" }]
"""


def test_a_cell_is_run_alone_with_its_known_issues(cli, sources):
    texts = {"a.toml": LISTED + MOVED, "b.toml": MOVED.replace("moved", "other")}
    for name, text in {**texts, "my, issues.toml": ISSUES}.items():
        (sources / name).write_text(text)
    files = ("--suite", "a.toml", "--suite", "b.toml", "--known-issues", "my, issues.toml")
    cli(
        "run",
        *files,
        *shlex.split("--toolkit 13.5 --backend nvjitlink --arch 80 -n 0 --out r -k 'not other'"),
    )
    run = run_folder.read(sources / "r")
    chosen = [one for one in run.results() if one.arch == "sm_80"]
    assert [one.case for one in chosen] == ["listed/arch=sm_80", "moved/arch=sm_80"]
    for one in chosen:
        command = rerun_command(one, run.header)
        ran = cli(*shlex.split(command)[1:], "-n", "0", "--json")
        (again,) = ran.results
        assert (again["cell"], again["arch"], again["outcome"]) == (one.cell, "sm_80", "fail")
        assert (ran.returncode, again["known_issue"]) == (0, "bump is undefined.")


def test_the_installed_toolkit_goes_by_its_release():
    cell = result(toolkit="13.0.88", toolkit_name="installed", versions={"producer": "13.0.88"})
    assert (
        rerun_command(cell, Header())
        == "conformance run --case a --toolkit 13.0.88 --backend nvjitlink"
    )
    older = replace(cell, producer="12.9.86", versions={"producer": "12.9.86"})
    assert rerun_command(older, Header()).endswith("13.0.88 --backend nvjitlink --producer 12.9.86")
    driver = replace(cell, toolkit="driver", backend="culink")
    assert rerun_command(driver, Header()).endswith("13.0.88 --backend culink --producer 13.0.88")


def test_a_cell_that_only_a_launch_failed_cannot_pass_unlaunched():
    wrong = result("a", "fail", failures=(Failure(check="values"),), executed=True)
    assert rerun_command(wrong, Header()).endswith(" --require values")


def test_no_command_is_made_up_for_a_single_link():
    assert rerun_command(result("link"), Header()) == ""


def test_a_stored_hunt_that_has_its_command_only_as_a_source_is_drawn_again(tmp_path):
    source = "conformance hunt --seed 1 --first 2 --programs 1"
    run = write_run(tmp_path, [result(source=source, arch="sm_80")])
    command = rerun_command(*run.results(), run.header)
    assert command == f"{source} --toolkit 12.9.86 --backend nvjitlink --arch sm_80"


def test_a_stored_run_that_does_not_list_its_files_of_known_issues_still_names_them():
    run = run_folder.read(Path(__file__).parents[1] / "formats/v1")
    (crash,) = [one for one in run.results() if one.outcome == "crash"]
    assert "--known-issues issues.toml" in rerun_command(crash, run.header)
