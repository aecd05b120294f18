"""Judge a case's observations, and give its outcome."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from conformance.binaries import cubin, ltoir
from conformance.binaries.errors import FormatError
from conformance.checks import rules
from conformance.checks.outputs import NoOutput, cubin_of, excerpt, ptx_of
from conformance.model.case import Case, Step
from conformance.model.check import Check
from conformance.model.failure import BLOCKING, DEATHS, RULES, Failure, foremost
from conformance.model.kinds import Kind
from conformance.model.observation import SUCCESS, Observation, StepResult
from conformance.model.result import Outcome, Result


@dataclass(frozen=True)
class Verdict:
    failures: tuple[Failure, ...]
    steps: int

    @property
    def outcome(self) -> Outcome:
        if deaths := [failure for failure in self.failures if failure.check in DEATHS]:
            return Outcome.TIMEOUT if deaths[0].check == "timeout" else Outcome.CRASH
        return Outcome.FAIL if self.failures else Outcome.PASS

    @property
    def signature(self) -> str:
        deaths = [failure for failure in self.failures if failure.check in DEATHS]
        leading = foremost(self.failures)
        # Signatures that users stored before there were rules must still match.
        of_the_case = [failure for failure in leading if failure.check not in RULES]
        return "; ".join(map(self._words, deaths or of_the_case or leading))

    def enter_into(self, result: Result) -> None:
        result.outcome, result.signature = self.outcome, self.signature
        result.failures = self.failures
        result.reason = "\n".join(
            self._words(one) + (f": {one.seen}" if one.seen else "") for one in self.failures
        )

    def _words(self, failure: Failure) -> str:
        return f"step {failure.step}: {failure}" if self.steps > 1 else str(failure)


def judge(case: Case, seen: Sequence[Observation], archs: Sequence[str | None]) -> Verdict:
    """`archs` is what each step asked the linker for."""
    failures: list[Failure] = []
    for number, (step, own, arch) in enumerate(zip(case.steps, seen, archs, strict=False), 1):
        versions = list(_each_output(step, own))
        malformed = (_bad_output(step, version, arch) for version in versions)
        blocking = _death(own) or _wrong_result(step, own) or next(filter(None, malformed), None)
        others = (failure for version in versions for failure in _failed(step, version, seen))
        found = [blocking] if blocking else dict.fromkeys(others)
        failures += [replace(failure, step=number) for failure in found]
    if len(seen) < len(case.steps) and not any(one.check in BLOCKING for one in failures):
        failures.append(Failure(check="input", step=len(seen) + 1))
    return Verdict(tuple(failures), len(case.steps))


def holds(check: Check, step: Observation, steps: Sequence[Observation]) -> bool:
    try:
        return check.judge(step, steps) is None
    except (NoOutput, FormatError):
        return False


def _each_output(step: Step, seen: Observation) -> Iterator[Observation]:
    """A race may spoil the output of one thread or round alone."""
    yield seen
    for variant in seen.variants:
        yield replace(seen, outputs=seen.outputs | {step.output: variant})


def _death(seen: Observation) -> Failure | None:
    for check in (check for check, result in DEATHS.items() if result == seen.result):
        at = f"at {seen.crash_site}" if seen.crash_site else ""
        return Failure(check=check, where=seen.call or "", code=seen.code or "", seen=at)
    return None


def _wrong_result(step: Step, seen: Observation) -> Failure | None:
    failure = Failure(check="result", wanted=step.result)
    if step.result == seen.result == StepResult.REJECTED and seen.variants:
        return replace(failure, seen="in some threads or rounds")
    ends = [
        code for call, code in zip(step.calls, seen.returns, strict=False) if call == "complete"
    ]
    if step.result == seen.result == StepResult.SUCCEEDED and ends and SUCCESS not in ends:
        return replace(failure, code=ends[0], seen="it gave output although `complete` failed")
    if step.result in ("any", seen.result):
        return None
    if seen.result == StepResult.SUCCEEDED:
        return replace(failure, seen=f"stderr holds {excerpt(seen.stderr)}" if seen.stderr else "")
    said = excerpt(seen.error_log or seen.stderr)
    return replace(failure, code=str(seen.code), seen=f"in {seen.call}, {said}")


def _bad_output(step: Step, seen: Observation, arch: str | None) -> Failure | None:
    """What every successful link owes, whatever its case is about."""
    data = seen.outputs.get(step.output)
    if data is None or (step.calls and not data):
        return None
    try:
        if step.output == Kind.LTOIR:
            ltoir.read(data)
            return None
        module = cubin_of(seen) if step.output == Kind.CUBIN else ptx_of(seen)
        made_for = module.arch if isinstance(module, cubin.Cubin) else module.target
    except FormatError as error:
        return Failure(check="format", wanted=str(step.output), seen=str(error))
    asked = re.findall(r"\d+", arch or "")
    if asked and not step.options.flags and asked != re.findall(r"\d+", made_for):
        return Failure(check="architecture", seen=f"{made_for}, not {arch}")
    return None


def _failed(step: Step, seen: Observation, steps: Sequence[Observation]) -> Iterator[Failure]:
    for check in step.checks:
        names: tuple[str, ...] = ()
        try:
            if instead := check.judge(seen, steps):
                names = check.culprits(seen)
        except NoOutput as missing:
            refusal_allowed = step.result == "any" and seen.result == StepResult.REJECTED
            instead = None if refusal_allowed else str(missing)
        except FormatError as error:
            instead = str(error)
        if instead:
            yield Failure(check=check.key, wanted=str(check), names=names, seen=instead)
    try:
        yield from rules.broken_by(step, seen)
    except FormatError as error:
        yield Failure(check="format", wanted=str(step.output), seen=str(error))
