"""`conformance diff`: its messages, and the files that it writes."""

import json
import os
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from upgrade.made_runs import HOSTILE, result, with_output, write_run

from conformance.model.conditions import Cache, Conditions
from conformance.model.errors import UsageError
from conformance.reporting.rerun import rerun_command
from conformance.runs import run_folder
from conformance.runs.run_folder import Header
from conformance.runs.run_writer import RunWriter


@pytest.fixture
def runs(tmp_path):
    write_run(tmp_path / "old", [result("a"), result("b")])
    write_run(tmp_path / "new", [result("a"), result("b", "crash", "SIGSEGV")])
    return tmp_path


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:2], "cut short after 1 of 2 cells"),
        (lambda lines: [lines[0], "{oops\n", *lines[2:]], "damaged at line 2"),
        (lambda lines: [lines[0].replace('"format": 3', '"format": 99')], "has format 99"),
        (lambda lines: [line.replace('"case": "', '"case": "x') for line in lines], "share no"),
    ],
)
def test_a_run_that_cannot_be_compared_gets_one_message(cli, runs, damage, message):
    path = runs / "new/results.jsonl"
    path.write_text("".join(damage(path.read_text().splitlines(keepends=True))))
    ran = cli("diff", "old", "new")
    assert (ran.returncode, ran.stdout, ran.stderr.count("\n")) == (2, "", 1)
    assert message in ran.stderr


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("registers", "NAME=AMOUNT"),
        ("regs=1", "'registers'"),
        ("time=25%", "`upgrade` measures"),
        ("time=5%", "below 10%"),
    ],
)
def test_a_bad_limit_is_explained(cli, runs, limit, message):
    ran = cli("diff", "old", "new", "--max-growth", limit)
    assert ran.returncode == 2
    assert message in ran.stderr


def test_out_is_overwritten_only_when_asked_and_never_if_it_is_a_run(cli, runs):
    ran = cli("diff", "old", "new", "--out", "out", "--json")
    assert (ran.returncode, [record["type"] for record in ran.records]) == (
        1,
        ["finding", "summary"],
    )
    assert json.loads((runs / "out/comparison.jsonl").read_text().splitlines()[0]) == ran.records[0]
    assert "--overwrite" in cli("diff", "old", "new", "--out", "out").stderr
    assert cli("diff", "old", "old", "--out", "out", "--overwrite").returncode == 0
    assert cli("diff", "old", "new", "--out", "new", "--overwrite").returncode == 2


def test_a_run_named_old_does_not_make_its_parent_a_comparison(cli, runs):
    assert "earlier comparison" in cli("diff", "old", "new", "--out", ".").stderr  # cut short
    (runs / "junit.xml").write_text("mine")
    ran = cli("diff", "old", "new", "--out", ".", "--overwrite")
    assert (ran.returncode, (runs / "junit.xml").read_text()) == (2, "mine")


def test_a_reader_that_leaves_does_not_make_an_upgrade_unsafe(cli, runs):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as stdout:
        ran = cli("diff", "old", "old", capture_output=False, stdout=stdout, stderr=subprocess.PIPE)
    assert (ran.returncode, ran.stderr) == (2, "")


def test_results_that_arrive_after_a_run_was_read_are_not_cut_off(runs):
    path = runs / "old/results.jsonl"
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"\n") + 10])
    run = run_folder.read(path)
    path.write_bytes(whole)
    with pytest.raises(UsageError, match="another run"):
        RunWriter.reopen(run)
    assert path.read_bytes() == whole


def test_many_findings_fit_a_screen_and_a_comment(cli, tmp_path):
    cases = [f"area/{'long-name-' * 4}{number}" for number in range(600)]
    write_run(tmp_path / "old", [result(case) for case in cases])
    write_run(tmp_path / "new", [result(case, "fail", case * 20) for case in cases])
    lines = cli("diff", "old", "new", "--out", "out").stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert len((tmp_path / "out/summary.md").read_text()) < 65_536


def test_hostile_text_stays_text(cli, tmp_path):
    write_run(tmp_path / "old", [result(HOSTILE)])
    write_run(tmp_path / "new", [result(HOSTILE, "fail", HOSTILE, toolkit=HOSTILE)])
    ran = cli("diff", "old", "new", "--out", "out")
    assert ran.returncode == 1
    assert ran.stdout.replace("\n", "").isprintable()
    assert "\\x1b[31m" in ran.stdout

    rendered = MarkdownIt().enable("table").render((tmp_path / "out/summary.md").read_text())
    assert "&lt;img src=x" in rendered
    assert not any(markup in rendered for markup in ("<img", "<a ", "<!--", "</script"))
    failure = ElementTree.parse(tmp_path / "out/junit.xml").find(".//failure")
    assert "<img src=x" in failure.get("message")


def test_the_ptx_diff_shows_a_new_instruction_and_not_the_renumbering(cli, tmp_path):
    bodies = {
        "old": b"mov.u32 %r1, 1;\nadd.s32 %r2, %r1, 2;\n",
        "new": b"neg.s32 %r1, 0;\nmov.u32 %r2, 1;\nadd.s32 %r3, %r2, 2;\n",
    }
    for side, ptx in bodies.items():
        step, artifacts = with_output(ptx, "ptx")
        write_run(tmp_path / side, [result(steps=[step])], artifacts)
    assert "the PTX changed" in cli("diff", "old", "new", "--out", "out").stdout
    hunk = (tmp_path / "out/ptx.diff").read_text().splitlines()[4:]
    assert [line for line in hunk if line[0] in "+-"] == ["+neg.s32 %r, 0;"]


def test_the_shell_reads_a_rerun_command_as_it_was_meant():
    name = HOSTILE.replace("\x00", "'$(id)\n")
    cell = result(f"{name}/arch=sm_80", arch="sm_80", producer="12.0.140", suite="my suite.toml")
    cell = replace(cell, pins={"numba": "1"}, conditions=Conditions(cache=Cache.COLD, poison=True))
    script = f"conformance() {{ printf '%s\\0' \"$@\"; }}; {rerun_command(cell, Header())}"
    printed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert printed.decode(errors="surrogateescape").split("\0")[:-1] == [
        *("run", "--suite", "my suite.toml", "--case", cell.case, "--toolkit", "12.9.86"),
        *("--backend", "nvjitlink", "--producer", "12.0.140"),
        *("--with", "numba==1", "--cache", "cold", "--poison"),
    ]
