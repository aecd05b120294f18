import functools
import shutil
import subprocess
import sys
import tomllib
from collections import namedtuple
from pathlib import Path

import pytest
from capture.nvrtc_program import PROLOGUE

from conformance import toolkits
from conformance.engine import matrix, runner, targets
from conformance.suites import reader

Replay = namedtuple("Replay", "outcome step cubin")


@pytest.fixture(autouse=True)
def _needs_a_compiler():
    if not shutil.which("cc"):
        pytest.skip("capture needs a C compiler")


@pytest.fixture(scope="session")
def linker(tmp_path_factory):
    """Builds linker.c against a release's own header and shared library."""

    @functools.cache
    def build(release, *flags):
        (toolkit,) = toolkits.resolve([release])
        library = Path(toolkit.library("nvjitlink").path)
        program = tmp_path_factory.mktemp("program") / "linker"
        source, header = Path(__file__).with_name("linker.c"), toolkit.file("nvJitLink.h")
        paths = [f"-I{header.parent}", f"-Wl,-rpath,{library.parent}"]
        subprocess.run(
            ["cc", source, library, "-pthread", *paths, *flags, "-o", program], check=True
        )
        return program

    return build


@pytest.fixture
def captured(tmp_path):
    """The cases in the folder `captured`, as TOML."""
    return lambda: tomllib.loads((tmp_path / "captured/suite.toml").read_text())["case"]


@pytest.fixture
def replay(tmp_path):
    """Runs the one captured case."""

    def run(release):
        cases = reader.load(tmp_path / "captured/suite.toml").cases
        cases = [case for case in cases if not case.unsupported]
        (cell,) = matrix.expand(cases, targets.expand(targets.Choice(toolkits=[release])))
        finished = runner.run(cell)
        (step,) = finished.result.steps
        return Replay(
            finished.result.outcome, step, finished.artifacts.get(step.artifacts.get("cubin"))
        )

    return run


@pytest.fixture
def capture(cli):
    def run(program, compiler="12.9", linker="12.9", flags=(), **options):
        compiler, linker = (toolkits.resolve([one])[0] for one in (compiler, linker))
        paths = [compiler.library("nvrtc").path, linker.library("nvjitlink").path]
        command = [sys.executable, "-c", PROLOGUE + program, *paths]
        command += compiler.include_dirs()
        return cli("capture", "--out=captured", *flags, "--", *command, **options)

    return run
