"""Run the exported programs, and see whether they show what the suite saw."""

import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import HarnessError
from conformance.model.observation import StepResult
from conformance.model.result import Result
from conformance.triage.export.plan import Plan
from conformance.triage.export.render import BUILD_ARGUMENTS

_SIGNALS = {number.name: number for number in signal.Signals}


@dataclass(frozen=True)
class Sign:
    """How a program must end to count as showing a behaviour."""

    status: int
    words: str = ""
    """Part of what it prints."""


NO_FAULT = Sign(0)


@dataclass(frozen=True)
class Trial:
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


def sign_of(result: Result, plan: Plan) -> Sign | None:
    """Nothing for a fault that the programs do not look for, such as wrong code."""
    last = result.steps[-1]
    if last.result == StepResult.TIMEOUT:
        return Sign(1, "\ntimed out\n")
    if last.result == StepResult.EXITED:
        return Sign(1, f"\nthe library exited with {last.code}\n")
    if last.result == StepResult.CRASHED:
        if last.code not in _SIGNALS:
            return None
        # Only a step's first link is traced, and a wrapper's calls have names of their own.
        alone = plan.conditions.threads == 1 and all(step.times == 1 for step in plan.steps)
        native = (last.call or "").startswith(("nvJitLink", "cuLink"))
        return Sign(-_SIGNALS[last.code], f"  {last.call}\ncrashed" if alone and native else "")
    for step in (step for step in plan.steps if step.number <= len(result.steps)):
        seen = result.steps[step.number - 1]
        if step.expected not in ("any", seen.result):
            code = f" with {seen.code}" if seen.code else ""
            return Sign(1, f"\nstep {step.number}: {seen.result}{code} (")
    return None


def commands(folder: Path, scratch: Path) -> dict[str, list[str]]:
    """How to start each program. Without a C compiler there is only `repro.py`."""
    found = {"repro.py": [sys.executable, "-I", "-S", "repro.py"]}
    if compiler := shutil.which("cc"):
        shutil.copy(folder / "repro.c", scratch)
        built = subprocess.run([compiler, *BUILD_ARGUMENTS], cwd=scratch, capture_output=True)
        if built.returncode:
            raise HarnessError(f"repro.c did not build:\n{built.stderr.decode(errors='replace')}")
        found["repro.c"] = [str(scratch / "repro")]
    return found


def try_on(
    result: Result, sign: Sign, folder: Path, started_by: dict[str, list[str]]
) -> list[Trial]:
    """Run each program on the library that gave `result`. They limit their own time."""
    library = result.libraries.get("driver") or result.libraries["nvjitlink"]
    trials = []
    for program, command in started_by.items():
        done = subprocess.run(
            [*command, library.path],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        agrees = done.returncode == sign.status and sign.words.encode() in done.stdout
        trials.append(Trial(program, library.version, done.returncode, agrees))
    return trials
