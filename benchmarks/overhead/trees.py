"""This checkout and, if asked for, another revision to be timed beside it."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def trees(against: str | None, scratch: Path) -> dict[str, Path]:
    """`against` is a git revision, or a folder that holds one."""
    if against is None:
        return {"now": CHECKOUT}
    earlier = Path(against).resolve()
    if not earlier.is_dir():
        earlier = scratch / "earlier"
        archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", against])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(earlier, filter="data")
    return {"now": CHECKOUT, Path(against).name: earlier}


def commands_of(against: str | None, scratch: Path) -> dict[str, list[str]]:
    """The `conformance` command of each tree, with its bytecode compiled."""
    commands = {}
    for name, tree in trees(against, scratch).items():
        compileall.compile_dir(tree / "conformance", quiet=2)
        path = os.pathsep.join(filter(None, [str(tree), os.environ.get("PYTHONPATH")]))
        commands[name] = ["env", f"PYTHONPATH={path}", sys.executable, "-m", "conformance"]
    return commands
