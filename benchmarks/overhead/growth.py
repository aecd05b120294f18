"""How time and the controller's memory grow with the number of cells."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prepare import write_links, write_suite

# The controller reports its own peak, which leaves out its workers.
CONTROLLER = """
import atexit, resource
from conformance.cli import main
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
main()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit", default="13.5")
    parser.add_argument("cells", type=int, nargs="*", default=[1_000, 10_000, 100_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_links(folder, arguments.toolkit, 300)
        # Cubin links are the cheapest, so the harness's share is at its largest.
        cubins = json.loads((folder / "links.json").read_text())[1::3]
        for cells in arguments.cells:
            write_suite(folder / "many.toml", [cubins[n % 100] for n in range(cells)], False)
            command = ["run", "--suite", "many.toml", "--toolkit", arguments.toolkit]
            command += ["--backend", "nvjitlink", "--no-screen", "--out", "run", "--overwrite"]
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", CONTROLLER, *command],
                cwd=folder,
                check=True,
                capture_output=True,
            )
            seconds, peak_kib = time.perf_counter() - start, int(done.stdout.split()[-1])
            print(f"{cells:9,} cells {seconds:7.1f} s {peak_kib / 1024:6.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
