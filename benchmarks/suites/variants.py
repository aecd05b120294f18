"""How `list` grows with the variants of a case that has a seeded buffer of a million floats."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SUITE = """[[case]]
id = "seeded"
inputs = [{{ name = "k.cu", text = "__global__ void entry(float *p) {{}}" }}]
matrix = {{ max_registers = {registers} }}
launch = {{ kernel = "entry", arguments = {{ dtype = "f32", seed = 1, count = {count} }} }}
"""


def cost(variants: int, count: int) -> tuple[float, float]:
    """Seconds of CPU, and peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.toml")
        suite.write_text(SUITE.format(registers=list(range(24, 24 + variants)), count=count))
        command = [sys.executable, "-m", "conformance", "list", "--suite", str(suite)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("conformance list failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for variants, count in ((1, 10**6), (12, 10**6), (120, 10**6), (12, 10**7)):
        seconds, peak = cost(variants, count)
        print(f"{variants:4} variants of {count:10,} floats: {seconds:5.2f} s {peak:5.0f} MiB")


if __name__ == "__main__":
    main()
