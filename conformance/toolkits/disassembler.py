"""NVIDIA's disassembler. One release reads the cubins of all, so it belongs to no toolkit."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from conformance.model.errors import HarnessError, Unsupported
from conformance.model.host import PROGRAM_SUFFIX
from conformance.toolkits import cache, catalogue, folders
from conformance.toolkits.components import Part

_PACKAGE, VERSION = "nvidia-cuda-nvdisasm", "13.5.76"
_MOST_SECONDS = 300
_PROGRAM = f"nvdisasm{PROGRAM_SUFFIX}"


def nvdisasm() -> Path:
    """The pinned release, fetched once. Where it cannot be had, an installed one."""
    if chosen := os.environ.get("CONFORMANCE_NVDISASM"):
        return Path(chosen)
    try:
        folder = cache.cache_dir() / "tools" / f"{_PACKAGE}-{VERSION}"
        entry = catalogue.fetch(_PACKAGE, VERSION, folder)
        return next(entry.folder / name for name in entry.digests if name.endswith(_PROGRAM))
    except HarnessError as error:
        if found := folders.find_installed(Part("nvdisasm", _PROGRAM)) or shutil.which(_PROGRAM):
            return Path(found)
        raise Unsupported(
            f"nvdisasm is not installed, and {_PACKAGE}=={VERSION} cannot be fetched: {error}"
        ) from error


def run(data: bytes, *flags: str) -> str:
    """The listing of a cubin or of bare code. Raises `Unsupported` if there can be none."""
    with tempfile.TemporaryDirectory(prefix="conformance-") as folder:
        path = Path(folder, "linked.cubin")
        path.write_bytes(data)
        command = [str(nvdisasm()), "--no-dataflow", *flags, str(path)]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_MOST_SECONDS, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Unsupported(f"nvdisasm did not run: {error}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unsupported(f"nvdisasm cannot read the cubin: {said.replace(folder, '')}")
    return done.stdout.decode(errors="replace")
