"""Run the exported programs, and see whether they show what the suite saw."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.engine.launching import TIME_OUT
from conformance.model.errors import HarnessError
from conformance.model.host import WINDOWS
from conformance.model.observation import StepResult
from conformance.model.result import Result
from conformance.model.text import first_error
from conformance.runs.run_folder import artifact_name
from conformance.triage.export.installation import Installation
from conformance.triage.export.plan import ExportPlan
from conformance.triage.export.render import BUILD_ARGUMENTS

_SIGNALS = {number.name: number for number in signal.Signals}
_CRASH_ON_WINDOWS = 3
_NATIVE_CALLS = ("nvJitLink", "cuLink", "nvrtc", "nvvm")


@dataclass(frozen=True)
class ProgramEnding:
    status: int
    part_of_output: str = ""
    part_of_log: str = ""
    judge_printed: Callable[[str], bool] = lambda printed: True
    """Takes all that the program printed, on stderr too."""
    cubins: frozenset[str] = frozenset()
    """What it must have made, by the names that these have as artifacts."""


NO_FAULT = ProgramEnding(0)
CANNOT_LAUNCH = ProgramEnding(2, "\nthe values are not checked")
_TIMED_OUT = ProgramEnding(1, "\ntimed out\n")


@dataclass(frozen=True)
class ProgramRun:
    program: str
    version: str
    status: int
    """The exit status, or minus the signal."""
    agrees: bool
    """Whether it ended as the suite's own run on this library did."""

    @property
    def ending(self) -> str:
        if self.status < 0:
            return f"died with {signal.Signals(-self.status).name}"
        return f"exited {self.status}"


def ending_that_shows(result: Result, plan: ExportPlan) -> ProgramEnding | None:
    """The ending that shows the fault, or `None` if the programs do not look for such a fault."""
    last = result.steps[-1]
    if last.result == StepResult.TIMEOUT:
        return _TIMED_OUT
    if last.result == StepResult.EXITED:
        return ProgramEnding(1, f"\nthe library exited with {last.code}\n")
    if last.result == StepResult.CRASHED:
        status = _CRASH_ON_WINDOWS if WINDOWS else -_SIGNALS.get(last.code or "", 0)
        if not status:
            return None
        # Only a step's first link is traced, and a wrapper's calls have names of their own.
        alone = plan.conditions.threads == 1 and all(step.times == 1 for step in plan.steps)
        traced = alone and (last.call or "").startswith(_NATIVE_CALLS)
        return ProgramEnding(status, f"  {last.call}\ncrashed" if traced else "")
    for step in (step for step in plan.steps if step.number <= len(result.steps)):
        seen = result.steps[step.number - 1]
        if step.expected not in ("any", seen.result):
            code = f" with {seen.code} (" if seen.code else ""
            # NVRTC has one code for every error, a header that the programs lack among them.
            said = first_error(seen.error_log).rpartition(":")[2] if plan.tool == "nvrtc" else ""
            return ProgramEnding(1, f"\nstep {step.number}: {seen.result}{code}", said)
    return _wrong_launch(result, plan)


def making_the_code_of(result: Result) -> ProgramEnding:
    """The ending of a program that, with no GPU, makes the cubins whose values are known."""
    cubins = (step.artifacts["cubin"] for step in result.launchable_steps.values())
    return replace(CANNOT_LAUNCH, cubins=frozenset(cubins))


def _wrong_launch(result: Result, plan: ExportPlan) -> ProgramEnding | None:
    numbers = {(one.step, one.number): number for number, one in enumerate(plan.launches, 1)}
    for failure in result.failures:
        number = numbers.get((failure.step, failure.launch or 1))
        if number and failure.check == "values":
            return ProgramEnding(1, f"\nlaunch {number}: wrong values")
        if number and failure.check == "launch":
            ends = ProgramEnding(1, f"\nlaunch {number}: ends with {failure.code}\n")
            return _TIMED_OUT if failure.code == TIME_OUT else ends
    return None


def commands(plan: ExportPlan, folder: Path, scratch: Path) -> dict[str, list[str]]:
    """How to start each program. Without a C compiler for this processor, only `repro.py`."""
    bare = () if plan.tool == "numba" else ("-I", "-S")
    found = {"repro.py": [sys.executable, *bare, "repro.py"]}
    if "repro.c" in plan.programs and (compiler := shutil.which("cc")):
        shutil.copy(folder / "repro.c", scratch)
        built = subprocess.run([compiler, *BUILD_ARGUMENTS], cwd=scratch, capture_output=True)
        if built.returncode:
            raise HarnessError(f"repro.c did not build:\n{built.stderr.decode(errors='replace')}")
        if _processor(scratch / "repro") == _processor(Path("/proc/self/exe").resolve()):
            found["repro.c"] = [str(scratch / "repro")]
    return found


def _processor(program: Path) -> bytes:
    """An ELF file's `e_machine`. Under an emulator, `cc` builds for the host."""
    with program.open("rb") as file:
        return file.read(20)[18:]


def try_on(
    installed: Installation, wanted: ProgramEnding, folder: Path, programs: dict[str, list[str]]
) -> list[ProgramRun]:
    """The programs limit their own time."""
    trials = []
    for program, command in programs.items():
        with tempfile.TemporaryDirectory(prefix="conformance-") as kept:
            done = subprocess.run(
                [*command, installed.library, *[kept] * bool(wanted.cubins)],
                cwd=folder,
                env=os.environ | installed.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
            made = {artifact_name(p.read_bytes(), p.suffix) for p in Path(kept).rglob("*.cubin")}
        printed = b"\n" + done.stdout.replace(b"\r\n", b"\n")
        parts = wanted.part_of_output, wanted.part_of_log
        agrees = done.returncode == wanted.status and all(p.encode() in printed for p in parts)
        agrees = agrees and wanted.cubins <= made
        agrees = agrees and wanted.judge_printed((printed + done.stderr).decode(errors="replace"))
        trials.append(ProgramRun(program, installed.version, done.returncode, agrees))
    return trials
