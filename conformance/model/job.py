"""What a worker is asked to do. A job holds no expectations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from conformance.model.conditions import Conditions
from conformance.model.inputs import Delivery, Label
from conformance.model.kinds import Kind
from conformance.model.launch import Launch
from conformance.model.options import Options

Isolation = Literal["same", "fork", "exec"]
"""A step's process: the previous step's, a new fork, or a new program with its own addresses."""


@dataclass(frozen=True, kw_only=True)
class Payload(Delivery):
    """An input with its bytes."""

    kind: Kind
    data: bytes = field(default=b"", repr=False)
    from_step: int | None = None
    """Take `data` from this earlier step's output."""
    arch: str | None = None
    """What it was compiled for, when it was compiled here."""
    path: str | None = None
    """The file to which the worker has written an input that is passed by its path."""

    @property
    def stated_type(self) -> Label:
        return self.label or self.kind


@dataclass(frozen=True, kw_only=True)
class Action:
    """What a case's step and a worker's request have in common."""

    options: Options = field(default_factory=Options)
    output: Kind = Kind.CUBIN
    calls: tuple[str, ...] = ()
    """Make exactly these calls, whatever each returns, instead of the usual sequence."""
    extras: Mapping[str, object] = field(default_factory=dict)
    """Settings of one wrapper or producer, such as numba's `ignore_nonlto`."""
    times: int = 1
    """Do it this many times over in the same process."""


@dataclass(frozen=True, kw_only=True)
class Request(Action):
    """One link or one compilation."""

    inputs: tuple[Payload, ...]
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Other files to lay out in the working folder."""


@dataclass(frozen=True, kw_only=True)
class LaunchRequest(Request):
    """One launch of a kernel in its only input. The reply is an observation with `buffers`."""

    launch: Launch | None
    """`None` only makes the context, so that no kernel's time includes that."""


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    """A backend or producer, and what to load for it."""

    factory: str
    """`module:Class`."""
    libraries: tuple[tuple[str, str], ...] = ()
    """Component names and absolute paths, in loading order."""
    site: str | None = None
    """A folder of wrapper packages that comes before this interpreter's own."""
    sees_gpu: bool = False
    placeholder_driver: bool = False
    """Give the loader an empty `libcuda.so.1`, on a host without the real one."""
    loads_builtins: bool = True
    """Load NVRTC's builtins before it. Some releases do not find them beside themselves."""
    poisoned: bool = False
    """Have the allocator overwrite freed memory. That is settled as a process starts."""


@dataclass(frozen=True)
class JobStep:
    tool: ToolSpec
    request: Request
    process: Isolation = "same"


@dataclass(frozen=True)
class Job:
    steps: tuple[JobStep, ...]
    conditions: Conditions = field(default_factory=Conditions)
