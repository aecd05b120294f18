"""Time the screen's share of an upgrade, with a cache that holds only the toolkits.

python cost.py --suite SUITE OLD NEW [FLAG...]
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from conformance import cli
from conformance.compare import kernels
from conformance.toolkits import cache_dir

FETCHED = ("wheels", "tools", "pins", "manifests", "listings")


def main():
    screen, screening = kernels.screen, []

    def timed_screen(*arguments, **keywords):
        start = time.perf_counter()
        try:
            return screen(*arguments, **keywords)
        finally:
            screening.append(time.perf_counter() - start)

    kernels.screen = timed_screen
    with tempfile.TemporaryDirectory(dir=cache_dir().parent) as folder:
        for part in FETCHED:
            shutil.copytree(cache_dir() / part, Path(folder, part), copy_function=os.link)
        os.environ["CONFORMANCE_CACHE"] = folder
        sys.argv[1:] = ["upgrade", *sys.argv[1:], "--no-timing", "--out", str(Path(folder, "out"))]
        start = time.perf_counter()
        with suppress(SystemExit):
            cli.main()
        whole = time.perf_counter() - start
    rest = whole - sum(screening)
    print(f"{whole:.0f} s, of which {sum(screening):.0f} s screening: {whole / rest:.2f} times")


if __name__ == "__main__":
    main()
