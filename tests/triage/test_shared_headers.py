"""A reproducer holds only the headers that were read, and no name in it reaches a shell."""

import os
import shutil
import subprocess
import sys

import pytest

from conformance import toolkits
from conformance.engine import headers_read, matrix, targets
from conformance.model.observation import Observation, StepResult
from conformance.suites import reader

needs_gcc = pytest.mark.skipif(not shutil.which("g++"), reason="nvcc needs g++")
FILES = {
    "inc/cfg.h": '#ifdef INTERNAL\n#include "internal.h"\n#endif\n'
    '#if __CUDACC_VER_MAJOR__ < 13\n#include "old.h"\n#endif\n',
    "inc/internal.h": '#define KEY "secret"\n',
    "inc/old.h": "#define NAME 1\n",
    "inc/asked.h": "// secret too\n",
    "k.cu": '#include "cfg.h"\n#if __has_include("asked.h")\n'
    "__global__ void k(int *p) { *p = NAME; }\n#endif\n",
}
SUITE = "[[case]]\nid = 'a'\ninputs = [{!r}]\ncompile = {{ as = '{}', include = [{!r}] }}"


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def headers_in(folder):
    return {path.name: path.read_text() for path in folder.rglob("*.h")}


@pytest.mark.parametrize("kind", ["ptx", pytest.param("object", marks=needs_gcc)])
def test_a_reproducer_holds_only_what_was_read(cli, tmp_path, kind):
    lay_out(tmp_path, FILES | {"suite.toml": SUITE.format("k.cu", kind, "inc")})
    ran = cli("repro", "--suite=suite.toml", "--toolkit=13.5", "--out=out")
    assert "Confirmed" in ran.stdout
    held = headers_in(tmp_path / "out")
    assert {name for name, text in held.items() if text} == {"cfg.h"}
    assert held["asked.h"] == ""


def test_a_header_that_is_only_named_is_not_even_there(cli, tmp_path):
    lay_out(tmp_path, FILES | {"k.cu": '#include "cfg.h"\nno C++'})
    cli("repro", "k.cu", "--compile-flag=-Iinc", "--toolkit=13.5", "--out=out")
    assert headers_in(tmp_path / "out").keys() == {"cfg.h"}


def test_a_compiler_that_leaves_no_log_still_shows_what_it_reads(tmp_path, monkeypatch):
    real = headers_read._compile

    def dying(*arguments):
        real(*arguments)
        return Observation(result=StepResult.CRASHED)

    lay_out(tmp_path, FILES | {"suite.toml": SUITE.format("k.cu", "ptx", "inc")})
    monkeypatch.setattr(headers_read, "_compile", dying)
    cases = reader.load(tmp_path / "suite.toml").cases
    cells = matrix.expand(cases, targets.expand(targets.Choice(toolkits=["12.9", "13.5"])))
    files = headers_read.without_unread(cells).steps[0].inputs[0].recipe.files
    assert {name for name, data in files.items() if data} == {"inc/cfg.h", "inc/old.h"}


@needs_gcc
@pytest.mark.parametrize("name", ["a$(touch $MARK)", "a`touch $MARK`,b", 'a"b', "-dash"])
def test_no_name_reaches_nvcc_s_shell(cli, tmp_path, name):
    source = f"{name}/{name}.cu"
    kernel = '#include <far.h>\n#include "near.h"\n__global__ void k(int *p) { *p = FAR + NEAR; }'
    files = {source: kernel, f"{name}/near.h": "#define NEAR 1", f"{name}2/far.h": "#define FAR 2"}
    lay_out(tmp_path, files | {"suite.toml": SUITE.format(source, "object", f"./{name}2")})
    mark = {"MARK": str(tmp_path / "ran")}
    ran = cli("run", "--suite=suite.toml", "--toolkit=13.5", "--backend=nvjitlink", env=mark)
    assert ran.returncode == 0, ran.stdout
    if "$(" in name:
        (tmp_path / source).write_text(f"{kernel} no C++")
        ran = cli("repro", "--suite=suite.toml", "--toolkit=13.5", "--out=out", env=mark)
        assert "Confirmed" in ran.stdout
        command = [sys.executable, "repro.py", toolkits.resolve(["13.5"])[0].file("nvcc")]
        options = {"cwd": tmp_path / "out", "env": os.environ | mark, "text": True}
        again = subprocess.run(command, capture_output=True, **options)
        assert 'identifier "no" is undefined' in again.stdout + again.stderr
    assert not (tmp_path / "ran").exists()
