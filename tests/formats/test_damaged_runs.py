"""A results file that could hide a failure is refused, and no file of a user's is lost."""

import json

import pytest
from upgrade.made_runs import result, write_run

from conformance.model.errors import UsageError
from conformance.runs import run_folder
from conformance.runs.whole_file import write_whole


def without(key, line):
    return json.dumps({k: v for k, v in json.loads(line).items() if k != key}) + "\n"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines + lines, "line 5: a second run begins here"),
        (lambda lines: [*lines[:2], lines[1], lines[3]], r"line 3: a\[.* at line 2 already"),
        (lambda lines: [*lines[:2], without("status", lines[2]), lines[3]], "'status' is missing"),
        (lambda lines: [without("cells", lines[0]), lines[1], lines[3]], "'cells' is missing"),
        (lambda lines: [*lines, lines[1].replace('"a[', '"c['), lines[3]], "more results"),
    ],
)
def test_damage_is_refused_by_name(tmp_path, damage, message):
    path = write_run(tmp_path / "run", [result("a"), result("b", "crash", status="new")]).path
    path.write_text("".join(damage(path.read_text().splitlines(keepends=True))))
    with pytest.raises(UsageError, match=f"results.jsonl is damaged at .*{message}"):
        run_folder.read(path)


def test_report_leaves_a_user_s_files_of_the_same_names(cli, tmp_path):
    folder = write_run(tmp_path / "mine", [result("a")]).folder
    assert cli("report", "mine").returncode == cli("report", "mine").returncode == 0
    assert not (tmp_path / "reports").exists()
    (folder / "junit.xml").write_text("<testsuite name='mine'/>")
    ran = cli("report", "mine/results.jsonl")
    assert ran.returncode == 0 and "reports/merged-" in ran.stdout
    assert (folder / "junit.xml").read_text() == "<testsuite name='mine'/>"


@pytest.mark.parametrize(
    ("command", "artifacts"),
    [
        (["run", "--toolkit=13.5"], "out/artifacts"),
        (["upgrade", "13.4", "13.5", "--no-timing", "--allow=values"], "out/old/artifacts"),
    ],
)
def test_overwriting_takes_only_our_own_files(cli, sources, command, artifacts):
    def run(source):
        (sources / "s.toml").write_text(f'[[case]]\nid = "a"\ninputs = "{source}"')
        flags = ["--suite=s.toml", "--backend=nvjitlink", "--out=out", "--overwrite"]
        assert cli(*command, *flags).returncode == 0
        return {path.name for path in (sources / artifacts).iterdir()}

    (sources / "k.cu").write_text("__global__ void k() {}")
    first = run("k.cu")
    mine = [sources / "out/summary.md", sources / artifacts / "mine.txt"]
    for path in mine:
        path.write_text("mine")
    assert run("func.cu").isdisjoint(first)
    assert [path.name for path in sources.glob("out/*.kept*")] == ["summary.kept1.md"]
    assert (sources / "out/summary.kept1.md").read_text() == mine[1].read_text() == "mine"


def test_a_file_that_is_replaced_keeps_its_mode(tmp_path):
    (path := tmp_path / "private.cubin").touch(mode=0o600)
    write_whole(path, [b"new"])
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_resuming_tries_an_error_again_and_nothing_else(cli, sources):
    (sources / "s.toml").write_text(
        '[[case]]\nid = "a"\ninputs = "func.cu"\n[[case]]\nid = "b"\ninputs = "func2.cu"'
    )
    command = ["run", "--suite", "s.toml", "--toolkit", "13.5", "--backend", "nvjitlink"]
    assert cli(*command, "--out", "run").returncode == 0
    path = sources / "run/results.jsonl"
    path.write_text(path.read_text().replace('"outcome": "pass"', '"outcome": "error"', 1))
    assert cli("report", "run").returncode == 2
    ran = cli(*command, "--out", "run", "--resume", "--json")
    assert (ran.returncode, [one["case"] for one in ran.results]) == (0, ["a"])
    assert [one.outcome for one in run_folder.read(path).results()] == ["pass", "pass"]
