"""The time of whole jobs."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trees import commands_of, trees

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
README_COMMAND = "{} -m venv .venv && .venv/bin/pip install -q tox && .venv/bin/tox -e cuda13"
# The header takes most of the time, as it does in real code.
BROKEN_SOURCE = "#include <cuda/std/tuple>\n#include <cuda/std/complex>\nint wrong = ;\n"


class Timed(NamedTuple):
    seconds: float
    first_line: float
    """Seconds until it printed anything."""
    in_the_system: float
    lines: list[str]


def timed(command: list[str], folder: Path, **variables: str) -> Timed:
    shutil.rmtree(folder / "run", ignore_errors=True)
    start, system = time.perf_counter(), os.times().children_system
    options = {"cwd": folder, "env": os.environ | variables, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        lines = [process.stdout.readline()]
        first = time.perf_counter() - start
        lines += process.stdout
    if not lines[0]:
        sys.exit(f"this ended without a result, so its time means nothing: {' '.join(command)}")
    return Timed(time.perf_counter() - start, first, os.times().children_system - system, lines)


def not_compiling(flags: argparse.Namespace, folder: Path) -> Iterator[str]:
    """A source that does not compile, on every minor release against one."""
    (folder / "broken.cu").write_text(BROKEN_SOURCE)
    (folder / "suite.toml").write_text('[[case]]\nid = "broken"\ninputs = ["broken.cu"]\n')
    for name, command in commands_of(flags.against, folder).items():
        run = [*command, "run", "--suite", "suite.toml", "--backend", "nvjitlink", "--out", "run"]
        run += ["--producer", "12.9", "--toolkit"]
        _, one, every = (timed([*run, chosen], folder) for chosen in ("12.9", "12.9", "all"))
        yield f"{name}: {one.seconds:.1f} s on one, {every.seconds / one.seconds:.1f} times on all"


def upgrade(flags: argparse.Namespace, folder: Path) -> Iterator[str]:
    """An upgrade of five real cases until its verdict, against its two runs."""
    shared = ["--suite", str(Path(__file__).resolve().with_name("real") / "suite.toml")]
    shared += ["--backend", "nvjitlink", "--out", "run"]
    for name, command in commands_of(flags.against, folder).items():
        runs = [[*command, "run", *shared, "--toolkit", side] for side in ("12.9", "13.5")]
        _, both = (sum(timed(run, folder).seconds for run in runs) for _ in range(2))
        whole = timed([*command, "upgrade", "12.9", "13.5", *shared], folder)
        yield (
            f"{name}: two runs in {both:.1f} s; the verdict after {whole.first_line:.1f} s, "
            f"{whole.first_line / both:.1f} times; the end after {whole.seconds:.1f} s"
        )


def cores(flags: argparse.Namespace, folder: Path) -> Iterator[str]:
    """The catalogue on nvjitlink, with its inputs compiled before, and emulated launches."""
    available = os.sched_getaffinity(0)
    for name, command in commands_of(flags.against, folder).items():
        run = [*command, "run", *flags.targets, "--backend", "nvjitlink", "--out", "run", "--json"]
        _, every = (timed(run, folder, **NO_GPU) for _ in range(2))
        cells = sum(json.loads(line)["type"] == "result" for line in every.lines)
        yield (
            f"{name}: {cells} cells in {every.seconds:.1f} s on {len(available)} "
            f"cores, the first after {every.first_line:.1f} s"
        )
        one = timed(["taskset", "-c", str(min(available)), *run], folder, **NO_GPU).seconds
        yield f"{name}: {one:.1f} s on one core, {one / every.seconds:.1f} times"


def everything(flags: argparse.Namespace, folder: Path) -> Iterator[str]:
    """The catalogue on every backend, with the GPU if there is one."""
    for name, command in commands_of(flags.against, folder).items():
        done = timed([*command, "run", *flags.targets, "--out", "run"], folder)
        yield f"{name}: {done.seconds:.0f} s, with {done.in_the_system:.0f} s in the system"


def fresh(flags: argparse.Namespace, folder: Path) -> Iterator[str]:
    """The README's first command, with nothing in any cache."""
    for name, tree in trees(flags.against, folder).items():
        copy, caches = folder / f"fresh-{name}", str(folder / f"caches-{name}")
        shutil.copytree(tree, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        script = f"exec 2>&1; {README_COMMAND.format(sys.executable)}"
        empty = dict.fromkeys(("XDG_CACHE_HOME", "XDG_DATA_HOME", "CONFORMANCE_CACHE"), caches)
        done = timed(["sh", "-c", script], copy, **empty)
        yield f"{name}: {done.seconds:.0f} s, the first line after {done.first_line:.0f} s"
        yield f"{name}: {done.lines[-1].strip()}"


JOBS = {
    job.__name__.replace("_", "-"): job
    for job in (not_compiling, upgrade, cores, everything, fresh)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags name the targets.")
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--against", help="a revision or a checkout to time too")
    flags, targets = parser.parse_known_args()
    flags.targets = targets or ["--toolkit", "13.5"]
    for name in flags.jobs:
        print(JOBS[name].__doc__, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            for line in JOBS[name](flags, Path(scratch)):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
