"""What to look at in a result: what the user names with `--when`, or where two results differ."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.binaries import cubin
from conformance.binaries.errors import FormatError
from conformance.compare.ptx_noise import normalise
from conformance.engine.runner import Finished
from conformance.model.digest import digest
from conformance.model.errors import UsageError, unknown
from conformance.model.failure import OF_LAUNCHES, Failure
from conformance.model.kinds import Kind
from conformance.model.launch import Evidence
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result, StepRecord
from conformance.model.text import first_error
from conformance.runs.run_writer import record_of
from conformance.triage.subject import compile_failure

WRONG_VALUES = "wrong values"

_SCRIPT_CANNOT_TELL = 125
_SHELL_CANNOT_START = (126, 127)
_STEP_TIME = re.compile(r"^step \d+: .* \(([\d.]+) s, expected", re.MULTILINE)
_LOGS = ("error_log", "info_log", "stdout", "stderr")


class NoAnswer(Exception):
    """This result says nothing about the symptom. The message is the reason."""


@dataclass(frozen=True)
class Symptom:
    name: str
    look: Callable[[Finished], object]
    any_other_reading_is_bad: bool = False
    """Whether a reading that is neither the good nor the bad one is bad, or no answer."""
    look_at_compiler: Callable[[Failure], object] | None = None
    """Reads a source that did not compile. Without this, such a result is no answer."""
    look_at_printed: Callable[[str], bool] | None = None
    """Finds it in what an exported program prints, where the program's ending need not show it."""

    def shows_in(self, finished: Finished) -> bool | None:
        """Whether the result shows the symptom, or `None` if it gives no answer."""
        try:
            return bool(self.read(finished))
        except NoAnswer:
            return None

    def read(self, finished: Finished) -> object:
        result = finished.result
        if self.look_at_compiler and (failure := compile_failure(result)):
            return self.look_at_compiler(failure)
        if not result.outcome.is_verdict:
            raise NoAnswer(f"{result.outcome}: {result.reason}")
        return self.look(finished)


def parse(text: str) -> Symptom:
    name, equals, value = text.partition("=")
    if name in _PLAIN:
        if equals:
            raise UsageError(f"--when {name} takes no value")
        return _PLAIN[name]
    if name not in _WITH_VALUE:
        raise unknown("symptom", name, [*_PLAIN, *_WITH_VALUE])
    if not value:
        raise UsageError(f"--when {name} needs a value, as in {name}=...")
    at_compiler = _compiler_said(value) if name == "log" else None
    look = _WITH_VALUE[name](value)
    return Symptom(text, look, look_at_compiler=at_compiler, look_at_printed=_printed(name, value))


def _printed(name: str, value: str) -> Callable[[str], bool] | None:
    if name == "seconds":
        return lambda printed: sum(map(float, _STEP_TIME.findall(printed))) > float(value)
    code = rf"(?i:(returned|with) (\w*ERROR_)?{re.escape(_bare_code(value))}\b)"
    pattern = {"log": value, "code": code}.get(name)
    return (lambda printed: bool(re.search(pattern, printed, re.MULTILINE))) if pattern else None


def first_difference(one: Finished, other: Finished) -> Symptom | None:
    """The coarsest view that tells them apart, so that lesser changes on the way do not count."""
    results = one.result, other.result
    views: Sequence[Symptom] = _COARSE_TO_FINE
    wrong, other_wrong = map(launch_failures, results)
    if any(map(compile_failure, results)):
        views = [_COMPILING]
    elif all(result.evidence for result in results) and bool(wrong) != bool(other_wrong):
        # Every other view would take a release whose code was never launched for a good one.
        return _PLAIN["values"]
    for view in views:
        with suppress(NoAnswer):
            if view.read(one) != view.read(other):
                return view
    return None


def launch_failures(result: Result) -> list[Failure]:
    return [failure for failure in result.failures if failure.check in OF_LAUNCHES]


def _require_launched(result: Result) -> None:
    if result.evidence is None:
        raise NoAnswer(f"nothing was there to launch: {result.steps[-1].describe()}")
    if result.evidence == Evidence.UNCHECKED:
        raise NoAnswer(f"values unchecked: {result.why_unchecked}")


def _has_wrong_values(finished: Finished) -> bool:
    if not (wrong := launch_failures(finished.result)):
        _require_launched(finished.result)
    return bool(wrong)


def _computed(finished: Finished) -> str:
    """A digest, by which a NaN equals itself."""
    _require_launched(finished.result)
    replies = [launched.reply for launched in finished.result.launched]
    if not all(reply.steady for reply in replies):
        raise NoAnswer("two launches of this code gave different values")
    return digest([reply.computed for reply in replies])[:12]


def _compiler_said(expression: str) -> Callable[[Failure], bool]:
    def matches(failure: Failure) -> bool:
        if not re.search(expression, failure.seen, re.MULTILINE):
            raise NoAnswer(f"{failure}: {first_error(failure.seen)}")
        return True

    return matches


def _per_step(name: str, look: Callable[[StepRecord], object]) -> Symptom:
    return Symptom(name, lambda finished: list(map(look, finished.result.steps)))


def _logs(step: StepRecord) -> tuple[str, ...]:
    return tuple(getattr(step, name) for name in _LOGS)


def _logs_in_use(step: StepRecord) -> list[str]:
    return [name for name in _LOGS if getattr(step, name).strip()]


def _bare_code(name: str) -> str:
    return re.sub(r"^(NVJITLINK_|CUDA_|NVVM_)?ERROR_", "", name.upper())


def _code(name: str) -> Callable[[Finished], bool]:
    wanted = _bare_code(name)
    return lambda finished: any(
        wanted in ((step.code or "").upper(), *step.returns) for step in finished.result.steps
    )


def _log(expression: str) -> Callable[[Finished], bool]:
    try:
        pattern = re.compile(expression, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"--when log: {expression!r} is no regular expression: {error}") from None
    return lambda finished: any(
        pattern.search(log) for step in finished.result.steps for log in _logs(step)
    )


def _seconds(spelled: str) -> Callable[[Finished], bool]:
    try:
        limit = float(spelled)
    except ValueError:
        limit = math.nan
    if not limit > 0:
        raise UsageError(f"--when seconds takes a number above 0, not {spelled!r}")

    def slower(finished: Finished) -> bool:
        result = finished.result
        if result.outcome != Outcome.TIMEOUT:
            _require_linked(finished)
        # Noise only ever adds time, so the fastest attempt is the truest.
        times = [attempt.seconds for attempt in result.attempts]
        return min(times or [sum(step.seconds for step in result.steps)]) > limit

    return slower


def _require_linked(finished: Finished) -> StepRecord:
    last = finished.result.steps[-1]
    if last.result != StepResult.SUCCEEDED:
        raise NoAnswer(last.describe())
    return last


def _output(finished: Finished) -> tuple[Kind, bytes]:
    """What the last step was asked for. Post-LTO PTX comes after it."""
    for kind, path in _require_linked(finished).artifacts.items():
        return Kind(kind), finished.artifacts[path]
    raise NoAnswer("there is no output")


def _code_in_output(finished: Finished) -> object:
    """The output's code without the release's own name, which would make all outputs differ."""
    kind, data = _output(finished)
    if kind == Kind.PTX:
        return normalise(data.decode(errors="replace"))
    try:
        return cubin.read(data).code if kind == Kind.CUBIN else data
    except FormatError:
        return data


def _script(command: str) -> Callable[[Finished], bool]:
    def objects(finished: Finished) -> bool:
        with tempfile.TemporaryDirectory(prefix="conformance-") as folder:
            environment = os.environ | _script_variables(finished, Path(folder))
            status = subprocess.call(
                command, shell=True, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr
            )
        if status in _SHELL_CANNOT_START:
            raise UsageError(f"the shell cannot start the script {command!r}")
        if status == _SCRIPT_CANNOT_TELL:
            raise NoAnswer(f"the script exited {status}")
        return status != 0

    return objects


def _script_variables(finished: Finished, folder: Path) -> dict[str, str]:
    result = finished.result
    record = folder / "result.json"
    record.write_text(json.dumps(record_of("result", result)))
    try:
        kind, data = _output(finished)
    except NoAnswer:
        output = ""
    else:
        output = str(folder / f"output{kind.suffix}")
        Path(output).write_bytes(data)
    linker = result.libraries.get("driver") or result.libraries.get("nvjitlink")
    return {
        "CONFORMANCE_OUTPUT": output,
        "CONFORMANCE_RESULT": str(record),
        "CONFORMANCE_LIBRARY": linker.path if linker else "",
    }


_COMPILING = Symptom(
    "whether the sources compile",
    lambda finished: None,
    look_at_compiler=lambda failure: (failure.where, failure.code),
)
_PLAIN = {
    "values": Symptom(WRONG_VALUES, _has_wrong_values),
    "crash": Symptom("crash", lambda finished: finished.result.outcome == Outcome.CRASH),
    "output": Symptom("output", _code_in_output, any_other_reading_is_bad=True),
}
_WITH_VALUE = {"code": _code, "log": _log, "seconds": _seconds, "script": _script}
_COARSE_TO_FINE = (
    _per_step("how the link ends", lambda step: step.result),
    Symptom("the outcome", lambda finished: finished.result.outcome),
    _per_step("the result code", lambda step: (step.call, step.code, step.returns)),
    Symptom("the failed checks", lambda finished: finished.result.failures),
    Symptom("what the kernels compute", _computed),
    _per_step("the observed properties", lambda step: step.observed),
    _per_step("the symbols", lambda step: (step.defined, step.undefined)),
    _per_step("where messages go", _logs_in_use),
)
