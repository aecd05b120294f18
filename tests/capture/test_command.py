"""What `capture` does around a program, whatever that links."""

import os
import signal
import subprocess
import sys

import pytest


def test_streams_and_status_pass_through(cli, tmp_path):
    done = cli("capture", "--out", "c", "--", "sh", "-c", "cat; echo no >&2; exit 42", input="yes")
    assert (done.returncode, done.stdout) == (42, "yes")
    assert done.stderr.startswith("no\ncapture: saw no link: no process loaded libnvJitLink")
    assert not (tmp_path / "c/suite.toml").exists()


def test_the_environment_gains_only_the_recorders_variables(cli):
    c_locale = {"LANG": "C", "LC_ALL": "", "LC_CTYPE": "C"}
    done = cli("capture", "--out", "c", "--", "env", "-0", env=c_locale)
    seen = dict(entry.split("=", 1) for entry in done.stdout.split("\0") if entry)
    changed = {name for name, _ in seen.items() ^ (os.environ | c_locale).items()}
    assert changed == {"LD_AUDIT", "CONFORMANCE_CAPTURE_SPOOL"}


def test_a_request_to_end_reaches_the_program(tmp_path):
    program = ["sh", "-c", "echo ready; exec sleep 60"]
    command = [sys.executable, "-m", "conformance", "capture", "--out", "c", "--", *program]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert "saw no link" in process.communicate()[1]
    assert process.returncode == -signal.SIGTERM


def test_a_static_program_is_called_that(cli, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 3; }")
    if subprocess.run(["cc", "-static", "main.c"], cwd=tmp_path).returncode:
        pytest.skip("there is no static C library")
    done = cli("capture", "--out", "c", "--", "./a.out")
    assert done.returncode == 3
    assert "./a.out is statically linked" in done.stderr


def test_a_missing_program_is_bad_usage(cli):
    done = cli("capture", "--out", "c", "--", "./absent")
    assert done.returncode == 2
    assert done.stderr == "error: cannot run ./absent: No such file or directory\n"


def test_a_missing_compiler_is_explained(cli, tmp_path):
    bare = {"CC": "absent-cc", "CONFORMANCE_CACHE": str(tmp_path / "cache")}
    done = cli("capture", "--out", "c", "--", "true", env=bare)
    assert done.returncode == 2
    assert "needs a C compiler" in done.stderr


def test_a_folder_of_other_files_is_never_written_to(cli, tmp_path):
    (tmp_path / "suite.toml").write_text("# mine\n")
    done = cli("capture", "--out", ".", "--overwrite", "--", "true")
    assert done.returncode == 2
    assert "holds other files" in done.stderr
