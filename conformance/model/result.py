"""The verdict on one cell, as it is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from conformance.model.conditions import Conditions
from conformance.model.failure import OF_LAUNCHES, Failure
from conformance.model.grade import Grade
from conformance.model.host import USUAL_PLATFORM
from conformance.model.launch import Evidence, Launch, Launched
from conformance.model.library import Library
from conformance.model.observation import Account, StepResult
from conformance.model.plain import STORED_AS
from conformance.model.screening import Answer

FORMAT = 3
"""The version of run folders that this release writes."""
DRIVER = "driver"
"""The `toolkit` of a result whose linker is the driver's."""
RUNNABLE = "runnable"
"""The kind of artifact that is the final cubin of an output that is not one itself."""
OLD, NEW = "old", "new"
"""The two builds of a screen. Of one release alone, the old one is the unoptimised one."""


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"
    ERROR = "error"

    @property
    def is_verdict(self) -> bool:
        """Whether the linker was tried and judged."""
        return self not in (Outcome.UNSUPPORTED, Outcome.ERROR)


class Status(StrEnum):
    EXPECTED = "expected"
    NEW = "new"
    FIXED = "fixed"
    CHANGED = "changed"
    FLAKY = "flaky"


@dataclass(kw_only=True)
class StepRecord(Account):
    hint: str = ""
    """The cause and cure of a refusal, where they are known."""
    faults: list[str] = field(default_factory=list)
    """The names of the known faults that its inputs and its answer show it to have met."""
    inputs: list[str] = field(default_factory=list)
    expected: str | None = None
    """The result that the case asks for: `linked`, `rejected` or `any`."""
    producer: str | None = None
    """The compiler that the step observes, in place of a linker."""
    compiled: list[str] = field(default_factory=list)
    prebuilt: list[str] = field(default_factory=list)
    """The inputs that a compiler of this run made, and the files that none did."""
    compile_seconds: float | None = None
    """What compiling its inputs took. For one that the cache had, that was in an earlier run."""
    mixed: bool = False
    """Whether it is an LTO link with some input that holds no LTO-IR."""
    options: dict[str, Any] = field(default_factory=dict)
    cubin_arch: str = ""
    """What the cubin says that it is for, which a raw flag can change."""
    defined: list[str] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)
    artifacts: dict[str, str] = field(default_factory=dict)
    """Paths inside the run folder, by kind."""
    why_not_runnable: str = ""
    unnamed_templates: list[str] = field(default_factory=list)
    """The template kernels of a user's sources that have no instance in the output."""
    observed: dict[str, bool] = field(default_factory=dict)
    """Whether each unspecified property held."""
    launches: list[Launch] = field(default_factory=list)
    """Kept so that another machine can execute the cubin."""

    @property
    def machine_code(self) -> str | None:
        """The artifact in which its kernels can run, if any does."""
        return self.artifacts.get(RUNNABLE) or self.artifacts.get("cubin")

    @property
    def about_templates(self) -> str:
        """Says that a template kernel went uncompiled, if one did."""
        return next(
            (
                f"the template kernel {name} is compiled only if an instance is named, as in "
                f"--name-expression '{name}<int>', or name_expressions in a suite"
                for name in self.unnamed_templates
            ),
            "",
        )

    @property
    def answer(self) -> str:
        """`linked`, or for example `rejected with INVALID_INPUT`."""
        return f"{self.result} with {self.code}" if self.code else str(self.result)


@dataclass(frozen=True)
class Opinion:
    build: str
    """The build's label, such as `12.9.86 -O0`."""
    sides_with: str


@dataclass(frozen=True, kw_only=True)
class Screened:
    """The screen's answer on one kernel, and who is to blame for a difference."""

    step: int
    kernel: str
    answer: Answer
    opinions: tuple[Opinion, ...] = ()
    wrong: str = ""
    """`OLD` or `NEW`, where the opinions settle it."""
    faults: tuple[str, ...] = ()
    """The names of the known faults that fit."""

    @property
    def was_emulated(self) -> bool:
        return bool(self.answer.covered or self.answer.witness)

    def told(self, old: str, new: str) -> str:
        """The opinions in words, with these names for the two builds."""
        agreeing = {
            name: [one.build for one in self.opinions if one.sides_with == side]
            for name, side in ((old, OLD), (new, NEW))
        }
        return "; ".join(
            f"{', '.join(builds)} {'agree' if builds[1:] else 'agrees'} with {name}"
            for name, builds in agreeing.items()
            if builds
        )


class Ending(NamedTuple):
    """How one run of a cell ended."""

    outcome: Outcome
    signature: str = ""
    failures: tuple[Failure, ...] = ()


@dataclass
class Attempt:
    """One of a repeated cell's runs."""

    outcome: Outcome
    signature: str = ""
    crash_site: str | None = field(default=None, metadata={STORED_AS: "fault"})
    seconds: float = 0.0
    failures: tuple[Failure, ...] = ()


@dataclass(kw_only=True)
class Result:
    cell: str
    """The cell's id, which is unique within a run."""
    case: str
    backend: str
    toolkit: str
    """The linker's exact version, or `driver`."""
    toolkit_name: str = ""
    """What `--toolkit` takes to run this cell again: a version, a path or `installed`."""
    producer: str = ""
    arch: str = ""
    platform: str = USUAL_PLATFORM
    """The platform on which it was linked."""
    pins: dict[str, str] = field(default_factory=dict)
    """Wrapper versions that were asked for with `--with`."""
    conditions: Conditions = field(default_factory=Conditions)
    outcome: Outcome
    status: Status = Status.EXPECTED
    failures: tuple[Failure, ...] = ()
    signature: str = ""
    """The foremost failures in short, stable words."""
    reason: str = ""
    """A failure in full, or why there is no verdict."""
    compile_hint: str = ""
    """The cause and cure of a source that did not compile, where they are known."""
    unmet: dict[str, str] = field(default_factory=dict)
    """The version range that made the cell unsupported."""
    inexpressible: bool = False
    """The backend has no way to ask for what the case does."""
    known_issue: str = ""
    """The reason given by the known issue that covers this cell."""
    fault: str = ""
    """The name of the bug behind that issue, which may have several entries."""
    grade: Grade | None = None
    """The grade of the fault that explains this ending, or that no longer shows."""
    rule: str = ""
    source: str = ""
    drawn_by: tuple[str, ...] = ()
    """The arguments of the `conformance` command that draws a hunt's program again."""
    suite: str | None = None
    allowed: dict[str, str] = field(default_factory=dict)
    """The kinds of gap that its case accepts, each with the reason."""
    steps: list[StepRecord] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    """Every run of a repeated cell; `steps` are from the worst one."""
    executed: bool = False
    """Whether all its kernels were launched on a GPU."""
    executed_on: str = ""
    launched: list[Launched] = field(default_factory=list)
    """What each launch did: on a GPU, by a launch record, or in the emulator."""
    why_unchecked: str = ""
    """Why one of its launches has no answer, or an answer that settles nothing."""
    screened: list[Screened] | None = None
    """Each kernel against an unoptimised build. `None` where that was not tried."""
    versions: dict[str, str] = field(default_factory=dict)
    """The versions of `nvjitlink` or `driver`, the `producer`, and each wrapper package."""
    libraries: dict[str, Library] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    format: int = FORMAT
    """The format of the release that judged it."""
    unjudged_steps: tuple[int, ...] = ()
    """Steps that ran, but that an earlier release left unjudged because of another step."""
    unjudged_failures: tuple[Failure, ...] = ()
    """Rules that it breaks, which the release that judged it did not have yet."""

    @property
    def passed(self) -> bool:
        return self.outcome == Outcome.PASS

    @property
    def is_users(self) -> bool:
        return self.suite is not None

    @property
    def excuse(self) -> str:
        """The reason of the known issue that explains this very ending, if one does."""
        return self.known_issue if self.status == Status.EXPECTED else ""

    @property
    def all_failures(self) -> tuple[Failure, ...]:
        return self.failures + self.unjudged_failures

    @property
    def compile_failure(self) -> Failure | None:
        return next((one for one in self.failures if one.check == "compiles"), None)

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)

    @property
    def was_compiled(self) -> bool:
        return any(step.compiled for step in self.steps)

    @property
    def was_linked(self) -> bool:
        return any(step.result == StepResult.SUCCEEDED and not step.producer for step in self.steps)

    @property
    def ending(self) -> Ending:
        return Ending(self.outcome, self.signature, self.failures)

    @property
    def endings(self) -> set[Ending]:
        """Every way in which the cell ended, over all its attempts."""
        return {self.ending, *(Ending(a.outcome, a.signature, a.failures) for a in self.attempts)}

    @property
    def launchable_steps(self) -> dict[int, StepRecord]:
        """The steps that have launches and a cubin, by number. After a crash there are none."""
        if self.outcome in (Outcome.CRASH, Outcome.TIMEOUT):
            return {}
        numbered = enumerate(self.steps, 1)
        return {at: step for at, step in numbered if step.launches and "cubin" in step.artifacts}

    @property
    def evidence(self) -> Evidence | None:
        """The weakest that any of its launches has. `None` when there is nothing to launch."""
        if self.executed:
            return Evidence.LAUNCHED
        launches = sum(len(step.launches) for step in self.launchable_steps.values())
        if launches and (self.why_unchecked or len(self.launched) < launches):
            return Evidence.UNCHECKED
        grades = (one.evidence for one in self.launched if launches)
        return max(grades, key=list(Evidence).index, default=None)

    @property
    def answered_launches(self) -> dict[tuple[int, int], tuple[Launch, Launched]]:
        """Each launch that has an answer, by its step and its number in that step."""
        return {
            (one.step, one.number): (self.steps[one.step - 1].launches[one.number - 1], one)
            for one in self.launched
        }

    @property
    def is_evidenced(self) -> bool:
        """Whether it has launches, and an answer that settles each of them."""
        return self.evidence not in (Evidence.UNCHECKED, None)

    @property
    def has_values(self) -> bool:
        """Whether its values are settled: all are right, or some are known to be wrong."""
        return self.is_evidenced or any(failure.check in OF_LAUNCHES for failure in self.failures)

    @property
    def lacks_its_arch(self) -> bool:
        """Whether a compiler has dropped its architecture, or does not know it yet."""
        return any((one.check, one.code) == ("compiles", "ARCH") for one in self.failures)

    @property
    def hints(self) -> list[str]:
        """The hints of the steps that failed."""
        failed = {failure.step for failure in self.failures}
        return [step.hint for at, step in enumerate(self.steps, 1) if step.hint and at in failed]

    def artifact_names(self) -> Iterator[str]:
        arguments = [one for done in self.launched for one in done.reply.computed]
        for step in self.steps:
            yield from step.artifacts.values()
            arguments += [one for launch in step.launches for one in launch.arguments]
        yield from (name for one in arguments for name in (one.stored or {}).values())

    @property
    def rate(self) -> str:
        """How often a repeated cell ended with its outcome, as in `3 of 20`."""
        alike = sum(attempt.outcome == self.outcome for attempt in self.attempts)
        return f"{alike} of {len(self.attempts)}" if alike else ""

    @property
    def is_surprise(self) -> bool:
        return self.outcome.is_verdict and self.status != Status.EXPECTED
