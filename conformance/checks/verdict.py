"""From a case and its observations to an outcome."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from conformance.binaries import cubin, ltoir
from conformance.binaries.errors import FormatError
from conformance.checks.outputs import NoOutput, cubin_of, excerpt, ptx_of
from conformance.model.case import Case, Check, Step
from conformance.model.kinds import Kind
from conformance.model.observation import Observation, StepResult
from conformance.model.result import Outcome


@dataclass(frozen=True)
class Failure:
    signature: str
    """The same words whenever the same thing goes wrong."""
    detail: str = ""

    def in_step(self, index: int, steps: int) -> "Failure":
        return replace(self, signature=f"step {index + 1}: {self.signature}") if steps > 1 else self


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    failures: tuple[Failure, ...] = ()

    @property
    def signature(self) -> str:
        return "; ".join(failure.signature for failure in self.failures)

    @property
    def reason(self) -> str:
        return "\n".join(
            f"{failure.signature}: {failure.detail}" if failure.detail else failure.signature
            for failure in self.failures
        )


def judge(case: Case, seen: Sequence[Observation], archs: Sequence[str | None]) -> Verdict:
    """`archs` is what each step asked the linker for."""
    count = len(case.steps)
    if seen[-1].result.died:
        last = seen[-1]
        outcome = Outcome.TIMEOUT if last.result == StepResult.TIMEOUT else Outcome.CRASH
        death = Failure(last.describe(), f"at {last.fault}" if last.fault else "")
        return Verdict(outcome, (death.in_step(len(seen) - 1, count),))

    failures: list[Failure] = []
    for index, step in enumerate(case.steps):
        if index == len(seen):
            failures.append(Failure("lacks an earlier step's output").in_step(index, count))
            break
        versions = list(_each_output(step, seen[index]))
        malformed = (_bad_output(step, version, archs[index]) for version in versions)
        if blocking := _wrong_result(step, seen[index]) or next(filter(None, malformed), None):
            failures.append(blocking.in_step(index, count))
            break
        failed = {f.signature: f for version in versions for f in _failed(step, version, seen)}
        failures += [failure.in_step(index, count) for failure in failed.values()]
    return Verdict(Outcome.FAIL if failures else Outcome.PASS, tuple(failures))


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


def _wrong_result(step: Step, seen: Observation) -> Failure | None:
    if step.result == seen.result == StepResult.REJECTED and seen.variants:
        return Failure("linked, but must be rejected", "in some threads or rounds")
    if step.result in ("any", seen.result):
        return None
    if seen.result == StepResult.LINKED:
        printed = f"stderr holds {excerpt(seen.stderr)}" if seen.stderr else ""
        return Failure("linked, but must be rejected", printed)
    said = seen.error_log or seen.stderr
    return Failure(f"rejected with {seen.code}", f"in {seen.call}, {excerpt(said)}")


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
        return Failure(f"gave output that is not {step.output}", str(error))
    asked = re.findall(r"\d+", arch or "")
    if asked and not step.options.flags and asked != re.findall(r"\d+", made_for):
        return Failure("gave output for another architecture", f"{made_for}, not {arch}")
    return None


def _failed(step: Step, seen: Observation, steps: Sequence[Observation]) -> Iterator[Failure]:
    for check in step.checks:
        try:
            instead = check.judge(seen, steps)
        except NoOutput as missing:
            refusal_allowed = step.result == "any" and seen.result == StepResult.REJECTED
            instead = None if refusal_allowed else str(missing)
        except FormatError as error:
            instead = str(error)
        if instead:
            yield Failure(f"must {check}", instead)
