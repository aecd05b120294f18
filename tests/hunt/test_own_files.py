"""A hunt removes only what it wrote, and leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from conformance.runs import findings, own_files
from conformance.runs.findings import Harm, HuntFinding

HUNT = ("hunt", "--toolkit", "13.5.79", "--routes", "1", "--out", "out")
PROGRAM = {"suite.toml": b"suite", "module0.cu": b"kernel", "module1.cu": b"function"}


def stored(out, name):
    finding = HuntFinding(name=name, harm=Harm.CRASH)
    findings.write_program(finding, out, PROGRAM)
    findings.write(finding, out)
    return finding


def listing(folder):
    return sorted(
        p.relative_to(folder).as_posix()
        for p in folder.rglob("*")
        if p.is_file() and p.name != own_files.LIST
    )


def test_overwrite_keeps_a_users_files_edits_and_copies(cli, tmp_path):
    out = tmp_path / "out"
    assert cli(*HUNT, "--programs", 1, "-n", 0).returncode == 0
    stored(out, "untouched")
    folder = stored(out, "studied").folder(out)
    shutil.copytree(folder, folder.with_name("my-copy"))
    (folder / "notes.txt").write_text("mine")
    (folder / "module0.cu").write_text("edited")
    assert cli(*HUNT, "--programs", 1, "-n", 0, "--overwrite").returncode == 0
    copied = [f"my-copy/{name}" for name in sorted([*PROGRAM, "finding.json"])]
    assert listing(out / "findings") == [*copied, "studied/module0.cu", "studied/notes.txt"]
    assert findings.read_all(out) == []


def test_a_smaller_program_does_not_replace_an_edited_one(tmp_path):
    folder = (finding := stored(tmp_path, "one")).folder(tmp_path)
    (folder / "module0.cu").write_text("edited")
    findings.write_program(finding, tmp_path, {"module0.cu": b"smaller"})
    assert listing(folder) == ["finding.json", "module0.cu", "module0.kept1.cu"]
    assert (folder / "module0.kept1.cu").read_text() == "edited"


@pytest.mark.parametrize("workers", ["0", "1"])
def test_ctrl_c_leaves_no_temporary_folder(tmp_path, eventually, workers):
    def heed_ctrl_c():  # a shell's background job starts with it ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    (scratch := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "conformance", *HUNT, "--seconds", "600", "-n", workers]
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(
        command, cwd=tmp_path, env=env, start_new_session=True, preexec_fn=heed_ctrl_c
    ) as hunt:
        try:
            eventually(lambda: any(tmp_path.glob("out/artifacts/*")))
        finally:
            os.killpg(hunt.pid, signal.SIGINT)
    assert hunt.returncode == 2 and list(scratch.iterdir()) == []
