"""Whether `capture` and `inspect` cost ten times as much for ten times the work, or less.

Each figure is CPU time, which a busy host disturbs least.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from conformance import toolkits
from conformance.binaries import fixtures

CONFORMANCE = [sys.executable, "-m", "conformance"]
# Like CuPy, it brings its own CCCL, of which each kernel reads hundreds of headers.
PROGRAM = """
import ctypes as c, pathlib, sys
count, library, *folders = sys.argv[1:]
c.CDLL(next(pathlib.Path(library).parent.glob("libnvrtc-builtins.so*")))
nvrtc, flags = c.CDLL(library), [b"-arch=sm_90", *(f"-I{one}".encode() for one in folders)]
for number in range(int(count)):
    source = b"#include <cuda/std/complex>\\n__global__ void k(int *p) { *p = %d; }" % number
    nvrtc.nvrtcCreateProgram(c.byref(made := c.c_void_p()), source, b"k.cu", 0, None, None)
    assert not nvrtc.nvrtcCompileProgram(made, len(flags), (c.c_char_p * len(flags))(*flags))
    nvrtc.nvrtcDestroyProgram(c.byref(made))
"""
REPORTING = """
import atexit, os
from conformance.cli import main
atexit.register(lambda: print(sum(os.times()[:2]), sum(os.times()[2:4])))
main()
"""


def cpu_seconds(*command: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def capture(folder: Path, release: str, sizes: list[int]) -> None:
    (toolkit,) = toolkits.resolve([release])
    *others, cccl = toolkit.include_dirs()
    folders = [shutil.copytree(cccl, folder / "cccl"), *others]
    cpu_seconds(*CONFORMANCE, "capture", "--out", folder / "warm", "--", "true")
    for size in sizes:
        program = [sys.executable, "-c", PROGRAM, size, toolkit.library("nvrtc").path, *folders]
        command = ["capture", "--out", folder / f"{size}", "--", *program]
        said = subprocess.check_output(
            [sys.executable, "-c", REPORTING, *map(str, command)], stderr=subprocess.DEVNULL
        )
        own, its = map(float, said.split())
        print(f"capture {size:6,} compilations  {own:5.1f} s, beside the program's {its:.1f} s")


def inspect(folder: Path, sizes: list[int]) -> None:
    ptx = fixtures.path("objects/bump-12.9.ptx").read_text()
    for size in sizes:
        with zipfile.ZipFile(folder / f"{size}.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            for number in range(size):
                wheel.writestr(f"lib/{number}.ptx", f"// {number}\n{ptx}")
            wheel.extractall(folder / f"unpacked{size}")
        packed, unpacked = (
            cpu_seconds(*CONFORMANCE, "inspect", folder / name)
            for name in (f"{size}.whl", f"unpacked{size}")
        )
        print(f"inspect {size:6,} members       {packed:5.1f} s, and {unpacked:.1f} s unpacked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit", default="12.9")
    parser.add_argument("--compilations", type=int, default=20)
    parser.add_argument("--members", type=int, default=2_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inspect(Path(scratch), [arguments.members, 10 * arguments.members])
        sizes = [arguments.compilations, 10 * arguments.compilations]
        capture(Path(scratch), arguments.toolkit, sizes)


if __name__ == "__main__":
    main()
