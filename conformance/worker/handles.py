"""What the parent needs of an operating system: pristine processes, and a grip on each."""

import os
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from conformance.model.errors import ConformanceError, HarnessError
from conformance.model.host import WINDOWS
from conformance.model.job import ToolSpec
from conformance.model.observation import Observation
from conformance.model.tool import Loaded
from conformance.worker.wire import ProcessEnd, Setup

SECONDS_TO_LOAD = 120
_KEPT_BYTES = 64 * 1024

# The wrappers' own folder goes first, with its .pth files. The parent's import path follows in
# its own order, since that is where the wrappers' versions were read.
_BOOTSTRAP = """\
import site, sys
files, wrappers, *inherited = sys.argv[1:]
if wrappers:
    site.addsitedir(wrappers)
sys.path = list(dict.fromkeys(sys.path + inherited if wrappers else inherited + sys.path))
from {module} import main
main(*map(int, files.split(",")))
"""


class ServerLost(HarnessError):
    """A server died. That says nothing about the job, which can go to a new server."""


class Output:
    """A child's stdout or stderr. Only its two ends are kept."""

    def __init__(self) -> None:
        self._head, self._tail, self._size = b"", b"", 0

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        room = _KEPT_BYTES // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_KEPT_BYTES // 2 :]

    def take(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        self._head, self._tail, self._size = b"", b"", 0
        return text.replace(os.linesep, "\n")


class Child(ABC):
    """A process that has loaded its tool and never used it."""

    @abstractmethod
    def send(self, message: object) -> None:
        """A dead child shows in the `wait` that follows."""

    @abstractmethod
    def wait(self, seconds: float) -> Observation | ConformanceError | ProcessEnd | None:
        """The child's reply, or how it ended, or None if neither has come yet."""

    @abstractmethod
    def take_output(self) -> tuple[str, str]:
        """The child's stdout and stderr since the last call."""

    @abstractmethod
    def journal(self) -> bytes:
        """What its `Recorder` wrote."""

    @abstractmethod
    def resident_mib(self) -> int: ...

    @abstractmethod
    def kill(self) -> None:
        """End the child, and every process that it started."""

    @abstractmethod
    def close(self) -> None: ...


class Server(ABC):
    """Gives out children of one tool, one at a time, and has the next one waiting."""

    loaded: Loaded
    busy = False
    """One of its children is at work."""

    @abstractmethod
    def take_child(self, setup: Setup) -> Child:
        """Gives the waiting child, and has the next one made while this one works."""

    @abstractmethod
    def disown(self) -> None:
        """Let go of the server without waiting for it, as a fork of the parent must."""

    @abstractmethod
    def close(self) -> None: ...


def python_arguments(spec: ToolSpec, module: str, *files: int) -> list[str]:
    """The arguments of a Python that calls `module.main` with these inherited files."""
    path = [*(Path(entry).absolute() for entry in sys.path if entry), Path(__file__).parents[2]]
    flags = ["-P", *(["-S"] if spec.site else []), "-c", _BOOTSTRAP.format(module=module)]
    return [*flags, ",".join(map(str, files)), spec.site or "", *map(str, path)]


def variables_for(spec: ToolSpec) -> dict[str, str]:
    variables = {**os.environ, "CUDA_CACHE_DISABLE": "1", "OPENBLAS_NUM_THREADS": "1"}
    # What the user's shell sets must not change a condition behind the label's back.
    for name in ("MALLOC_PERTURB_", "_NO_DEBUG_HEAP", "CUDA_CACHE_MAXSIZE", "PYTHONPATH"):
        variables.pop(name, None)
    if not spec.sees_gpu:
        # Windows can take an empty variable for one that is not set.
        variables["CUDA_VISIBLE_DEVICES"] = "-1" if WINDOWS else ""
    # One work queue is all that a launch needs, and a context with one is made sooner.
    variables.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")
    return variables


def loaded_or_raise(spec: ToolSpec, reply: object, said: str) -> Loaded:
    if isinstance(reply, Loaded):
        return reply
    if isinstance(reply, ConformanceError):
        raise reply
    if isinstance(reply, ProcessEnd):
        said += (
            f" It ended with {reply.code}{f' at {reply.crash_site}' if reply.crash_site else ''}."
        )
    raise HarnessError(f"{spec.factory} died or hung while loading. {said[-2000:].strip()}")
