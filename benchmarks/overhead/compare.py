"""What isolation, checks and reports cost: the same 300 links, run in several ways."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prepare import write_links
from trees import commands_of

from conformance import toolkits

HERE = Path(__file__).resolve().parent
LINKS = 300
BARE = "bare ctypes loop"
Command = list[str | Path]


def ways(toolkit: str, library: str, folder: Path, against: str | None) -> dict[str, list[Command]]:
    target = ["--toolkit", toolkit, "--backend", "nvjitlink", "--no-screen", "--out", "run"]
    loop: Command = [sys.executable, "-S", HERE / "workload.py", library, folder]
    forked: Command = [sys.executable, "-m", "pytest", "--forked", "-c", os.devnull, "-q"]
    forked += ["-p", "no:cacheprovider", HERE / "forked_links.py"]
    one_core: Command = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    ours: dict[str, list[Command]] = {}
    for tree, command in commands_of(against, folder).items():
        run: Command = [*command, "run", *target, "--suite"]
        ours |= {
            f"{tree}: run -n 0": [[*run, "suite.toml", "-n", "0"]],
            f"{tree}: run -n 0, recording PTX": [[*run, "suite-with-ptx.toml", "-n", "0"]],
            f"{tree}: run on one core": [[*one_core, *run, "suite.toml"]],
            f"{tree}: run on all cores": [[*run, "suite.toml"]],
        }
    return {
        BARE: [loop],
        **ours,
        "pytest-forked with cuda.bindings": [forked],
        "a new process per link": [[*loop, str(number)] for number in range(LINKS)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit", default="13.5")
    parser.add_argument("--against", help="a revision or a checkout to time too")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", action="append", help="the ways whose name holds this text")
    arguments = parser.parse_args()
    library = toolkits.resolve([arguments.toolkit])[0].library("nvjitlink").path

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_links(folder, arguments.toolkit, LINKS)
        environment = os.environ | {"LINKER": library, "LINKS": scratch, "CUDA_VISIBLE_DEVICES": ""}
        chosen = {
            name: commands
            for name, commands in ways(
                arguments.toolkit, library, folder, arguments.against
            ).items()
            if name == BARE or any(text in name for text in arguments.only or [""])
        }
        seconds: dict[str, list[float]] = {name: [] for name in chosen}
        for _ in range(arguments.rounds):  # in turns, so that a slow minute hits every way
            for name, commands in chosen.items():
                shutil.rmtree(folder / "run", ignore_errors=True)
                start = time.perf_counter()
                for command in commands:
                    subprocess.run(
                        command, cwd=folder, env=environment, check=True, capture_output=True
                    )
                seconds[name].append(time.perf_counter() - start)

    print(
        f"{LINKS} links, {len(os.sched_getaffinity(0))} cores, median of {arguments.rounds} rounds"
    )
    for name, times in seconds.items():
        ratios = [own / bare for own, bare in zip(times, seconds[BARE], strict=True)]
        spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
        median, ratio = statistics.median(times), statistics.median(ratios)
        print(f"{name:38} {median:6.2f} s  {ratio:5.2f}x {spread}")


if __name__ == "__main__":
    main()
