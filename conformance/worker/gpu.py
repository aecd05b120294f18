"""This host's GPU, as the parent sees it: through a child, since it never loads the driver."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from conformance.backends.driver import NO_DRIVER
from conformance.model import host
from conformance.model.conditions import Conditions
from conformance.model.errors import HarnessError, Unsupported
from conformance.model.job import Job, JobStep, LaunchRequest, Payload, Request, ToolSpec
from conformance.model.kinds import Kind
from conformance.model.launch import Launch
from conformance.model.library import Library
from conformance.model.observation import Observation, StepResult
from conformance.worker.jobs import run_job
from conformance.worker.pool import POOL
from conformance.worker.process import MEMORY_LIMIT, Process
from conformance.worker.wire import Setup

_TOOL = ToolSpec(factory="conformance.worker.gpu_tool:GpuTool", sees_gpu=True)
_DEVICE_FILES = ("/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvgpu", "/dev/nvmap")
"""The driver's files on Linux, WSL and Tegra. Without any, no process need be started."""
_TROUBLE_OF_THE_HOST = (
    "OUT_OF_MEMORY", MEMORY_LIMIT, "ECC_UNCORRECTABLE", "NVLINK_UNCORRECTABLE",
    "DEVICE_UNAVAILABLE", "SYSTEM_NOT_READY", "OPERATING_SYSTEM",
)  # fmt: skip


@dataclass(frozen=True)
class Gpu:
    name: str
    arch: str
    cuda: str
    """The newest CUDA release that the driver knows."""
    driver: Library

    def describe(self) -> str:
        return f"{self.name} ({self.arch}), driver {self.driver.version} (CUDA {self.cuda})"


@cache
def _probe() -> Gpu | str:
    on_windows = Path(os.environ.get("SYSTEMROOT", ""), "System32", host.DRIVER_LIBRARY)
    if not any(Path(name).exists() for name in ([on_windows] if host.WINDOWS else _DEVICE_FILES)):
        return NO_DRIVER
    try:
        path = Path(POOL.get(_TOOL).loaded.mapped["driver"])
        (seen,) = run_job(Job((JobStep(_TOOL, Request(inputs=())),)))
    except Unsupported as reason:
        return str(reason)
    if seen.result != StepResult.SUCCEEDED:
        raise HarnessError(f"asking the driver about its GPU {seen.describe()}")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    driver = Library(str(path), path.name.partition(".so.")[2], digest)
    name, arch, cuda = (str(seen.facts[fact]) for fact in ("name", "arch", "cuda"))
    return Gpu(name, arch, cuda, driver)


def find_gpu() -> Gpu | None:
    found = _probe()
    return found if isinstance(found, Gpu) else None


def require_gpu() -> Gpu:
    found = _probe()
    if isinstance(found, str):
        raise Unsupported(found)
    return found


class _Launcher:
    """Keeps one context for all launches, and replaces it after any launch that went wrong."""

    def __init__(self) -> None:
        self._process: Process | None = None

    def __call__(
        self, cubin: bytes, launch: Launch, conditions: Conditions, seconds: float
    ) -> Observation:
        payload = Payload(name="linked", kind=Kind.CUBIN, data=cubin)
        healthy = False
        try:
            request = LaunchRequest(inputs=(payload,), launch=launch)
            seen = self._with_context().ask(request, replace(conditions, timeout=seconds))
            healthy = seen.result == StepResult.SUCCEEDED
        finally:
            if self._process and not healthy:
                self._process.close()
                self._process = None
        if seen.code in _TROUBLE_OF_THE_HOST:
            raise HarnessError(f"the host cannot launch {launch.kernel}: {seen.describe()}")
        return seen

    def _with_context(self) -> Process:
        server = POOL.get(_TOOL)
        if self._process and self._process.server is not server:  # it ended with its server
            self._process.alive = False
            self._process.close()
            self._process = None
        if not self._process:
            self._process = Process(server, Setup("/"))
            seen = self._process.ask(LaunchRequest(inputs=(), launch=None), Conditions())
            if seen.result != StepResult.SUCCEEDED:
                raise HarnessError(f"making a GPU context {seen.describe()}")
        return self._process


launch = _Launcher()
