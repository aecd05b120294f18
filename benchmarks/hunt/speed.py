"""Time a hunt that emulates beside one that only links, and beside an earlier revision's.

Each takes one route and one process, sees no GPU, and reduces nothing. The rounds alternate, so
that other work on the machine slows all three alike.
"""

import argparse
import compileall
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "overhead"))
from trees import trees

_UNREDUCED = "from conformance.hunt import inquiry; inquiry.symptom_of = lambda result: None"
_UNEMULATED = (
    "from conformance.engine import launchers; launchers.in_order_of_trust = lambda cell: []\n"
    "from conformance.hunt import together; together.prepare = lambda linked, on_disk: None"
)
_MAIN = "import runpy; runpy.run_module('conformance', run_name='__main__')"


def timed(tree: Path, changes: list[str], flags: list[str]) -> dict[str, float]:
    """Seconds on the clock, and of processor time with all the hunt's processes."""
    command = [sys.executable, "-c", "\n".join([*changes, _MAIN]), "hunt", *flags]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    path = os.pathsep.join(filter(None, [str(tree), os.environ.get("PYTHONPATH")]))
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": path}
    done = subprocess.run(command, cwd=tree, env=env, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    counts = re.search(r"in (\d+) programs linked by (\d+) routes", done.stdout.replace(",", ""))
    if not counts or int(counts[2]) < 0.95 * int(counts[1]):  # failing to link is quick
        sys.exit(done.stdout + done.stderr)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {"clock": time.perf_counter() - start, "processor": used}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="f70521f", help="a git revision, or a folder")
    parser.add_argument("--toolkit", default="13.5.79")
    parser.add_argument("--programs", type=int, default=128, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        now, earlier = trees(given.against, Path(scratch)).values()
        for tree in (now, earlier):
            compileall.compile_dir(tree / "conformance", quiet=2)
        ways = {
            given.against: (earlier, [_UNREDUCED]),
            "only links": (now, [_UNREDUCED, _UNEMULATED]),
            "emulates": (now, [_UNREDUCED]),
        }
        totals = {name: Counter[str]() for name in ways}
        for _ in range(given.rounds):
            # A new seed, since the text of each instruction that was met before is kept on disk.
            flags = ["--seed", str(random.getrandbits(31)), "--programs", str(given.programs)]
            flags += ["--toolkit", given.toolkit, "--routes", "1", "-n", "0", "--overwrite"]
            for name, (tree, changes) in ways.items():
                totals[name].update(
                    timed(tree, changes, [*flags, "--out", f"{scratch}/{name}.out"])
                )
    programs = given.programs * given.rounds
    for kind in ("clock", "processor"):
        rates = {name: 60 * programs / total[kind] for name, total in totals.items()}
        print(f"Programs in a minute of {kind} time:", {n: round(r) for n, r in rates.items()})
        print(f"  emulating takes {rates['only links'] / rates['emulates']:.2f} times as long")
        print(
            f"  and checks {rates['emulates'] / rates[given.against]:.2f} times as many as before"
        )


if __name__ == "__main__":
    main()
