import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from conformance import toolkits

HERE = Path(__file__).parent


class Made(NamedTuple):
    file: Path
    log: str

    @property
    def succeeded(self):
        return self.file.exists()


class Vendor:
    """NVIDIA's own tools, which the readers must agree with."""

    varied_source = HERE / "varied.cu"

    def __init__(self, folders):
        self._folders = folders

    def compile(self, release, *arguments):
        suffix = ".ptx" if any(str(a).startswith("-arch=compute") for a in arguments) else ".cubin"
        made = self._call("compile", release, "nvrtc", arguments, suffix)
        assert made.succeeded, made.log
        return made

    def link(self, release, *arguments):
        return self._call("link", release, "nvjitlink", arguments, ".cubin")

    def cuobjdump(self, *arguments):
        program = toolkits.resolve(["13.5"])[0].file("cuobjdump")
        return subprocess.run([program, *arguments], capture_output=True, text=True).stdout

    def _call(self, action, release, component, arguments, suffix):
        library = toolkits.resolve([release])[0].library(component).path
        output = self._folders.mktemp(action) / f"output{suffix}"
        done = subprocess.run(
            [sys.executable, HERE / "vendor_call.py", action, library, output, *arguments],
            env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},  # a cached compile has no log
            capture_output=True,
            text=True,
        )
        return Made(output, done.stdout + done.stderr)


@pytest.fixture(scope="session")
def vendor(tmp_path_factory):
    return Vendor(tmp_path_factory)
