"""What happened in one step, unjudged."""

from dataclasses import dataclass, field
from enum import StrEnum

from conformance.model.kinds import Kind
from conformance.model.plain import STORED_AS

SUCCESS = "SUCCESS"


class StepResult(StrEnum):
    SUCCEEDED = "linked"
    """The tool did what was asked: a link, a compilation or a launch."""
    REJECTED = "rejected"
    CRASHED = "crashed"
    EXITED = "exited"
    TIMEOUT = "timeout"

    @property
    def died(self) -> bool:
        return self not in (StepResult.SUCCEEDED, StepResult.REJECTED)


@dataclass(kw_only=True)
class Account:
    """The part of an observation that is stored as it is."""

    result: StepResult = StepResult.SUCCEEDED
    call: str | None = None
    """The function that failed or died."""
    code: str | None = None
    """The result name of that function, the signal, or the exit status."""
    crash_site: str | None = field(default=None, metadata={STORED_AS: "fault"})
    """Where a signal struck, as `library+0xoffset`."""
    error_log: str = ""
    info_log: str = ""
    stdout: str = ""
    stderr: str = ""
    warnings: list[str] = field(default_factory=list)
    """The warnings of compilers, wrappers and the harness."""
    flags: list[str] = field(default_factory=list)
    """The options as the library got them."""
    seconds: float = 0.0
    """Time inside the library's calls."""
    phases: dict[str, float] = field(default_factory=dict)
    """`seconds` by function."""
    returns: list[str] = field(default_factory=list)
    """The result name of each call, if the step lists its calls."""
    facts: dict[str, str | int] = field(default_factory=dict)
    """Anything else measured, such as `peak_kib` or `distinct_outputs`."""

    def describe(self) -> str:
        """`linked`, or for example `crashed in nvJitLinkComplete with SIGSEGV`."""
        where = f" in {self.call}" if self.call else ""
        return f"{self.result}{where}" + (f" with {self.code}" if self.code else "")


@dataclass(kw_only=True)
class Observation(Account):
    outputs: dict[Kind, bytes] = field(default_factory=dict, repr=False)
    variants: list[bytes] = field(default_factory=list, repr=False)
    """Other outputs that the same request gave in another thread or round."""
    priming: list["Observation"] = field(default_factory=list, repr=False)
    """The steps of the run that filled a warm cache. Only a job's first step has them."""
    buffers: list[bytes] = field(default_factory=list, repr=False)
    """The contents of each argument after a launch."""
