"""Judge a result's kernels by what their launches do, whichever launcher tells it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from conformance.checks.values import doubt_about, judge_launch
from conformance.checks.verdict import Verdict
from conformance.engine import launchers, launching
from conformance.engine.launchers import Launcher, Task
from conformance.model.errors import HarnessError, Unsupported
from conformance.model.failure import OF_LAUNCHES
from conformance.model.launch import Evidence, Launched, Reply
from conformance.model.result import Outcome, Result
from conformance.runs import arrays
from conformance.worker import gpu

Reader = Callable[[str], bytes]
"""Gives an artifact by its name."""
_SOURCES = {Evidence.RECORDED: " (recorded on {})", Evidence.EMULATED: " (emulated for {})"}


def settle(
    result: Result, read: Reader, artifacts: dict[str, bytes], among: Sequence[Launcher]
) -> Result:
    """The result with the verdict of its launches, which replaces an earlier one.

    Large outputs are added to `artifacts`. The status is left to the caller.
    """
    if not result.launchable_steps:
        return result
    answers, reasons = [], []
    try:
        for task in _tasks(result, read):
            try:
                answers.append((task, launchers.first_answer(among, task)))
            except Unsupported as reason:
                reasons.append(str(reason))
    except HarnessError as trouble:
        unjudged = _judged(result, [], [], artifacts)
        return replace(unjudged, outcome=Outcome.ERROR, signature="", reason=str(trouble))
    return _judged(result, answers, reasons, artifacts)


def can_execute(result: Result, read: Reader) -> bool:
    """Whether it has kernels yet to launch, and this host a GPU that can run one of them."""
    tasks = () if result.executed else _tasks(result, read)
    return any(launchers.why_no_gpu_for(task) is None for task in tasks)


def execute(
    result: Result, read: Reader, artifacts: dict[str, bytes], earlier: dict[str, Reply]
) -> Result:
    """Launch a stored result's kernels. One that this GPU cannot run keeps the answer it had."""
    among: list[Launcher] = [launchers.OnGpu(result.conditions, earlier), _AsStored(result, read)]
    return settle(result, read, artifacts, among)


def records_of(result: Result, read: Reader) -> Iterator[tuple[str, Reply]]:
    """Each reply that a GPU gave twice over, with the key under which it is recorded."""
    stored = _AsStored(result, read)
    for task in _tasks(result, read) if result.launched else ():
        done = stored.find(task)
        if done and done.evidence == Evidence.LAUNCHED and done.reply.steady:
            timed_out = done.reply.ending == launching.TIME_OUT
            yield task.timeout_key(result.conditions) if timed_out else task.key, done.reply


@dataclass(frozen=True)
class _AsStored:
    result: Result
    read: Reader

    def find(self, task: Task) -> Launched | None:
        for one in self.result.launched:
            if (one.step, one.number) == (task.step, task.number):
                computed = arrays.whole(one.reply.computed, self.read)
                return replace(one, reply=replace(one.reply, computed=computed))
        return None

    def answer(self, task: Task) -> Launched:
        if done := self.find(task):
            return done
        raise Unsupported("it was unchecked where it was linked")


def _tasks(result: Result, read: Reader) -> Iterator[Task]:
    for at, step in result.launchable_steps.items():
        data = read(step.artifacts["cubin"])
        for number, launch in enumerate(step.launches, 1):
            whole = replace(launch, arguments=arrays.whole(launch.arguments, read))
            yield Task(at, number, whole, data)


def _judged(
    result: Result,
    answers: list[tuple[Task, Launched]],
    reasons: list[str],
    artifacts: dict[str, bytes],
) -> Result:
    """`reasons` say why the other launches have no answer."""
    failures = [failure for failure in result.failures if failure.check not in OF_LAUNCHES]
    result, doubts = replace(result, launched=[]), []
    for task, done in answers:
        reply = done.reply
        if failure := judge_launch(task.launch, reply):
            seen = (failure.seen + _SOURCES.get(done.evidence, "").format(reply.gpu)).strip()
            number = task.number if task.number > 1 else 0
            failures.append(replace(failure, step=task.step, launch=number, seen=seen))
        elif doubt := doubt_about(task.launch, reply):
            doubts.append(doubt)
        stored = replace(reply, computed=arrays.stowed(reply.computed, artifacts))
        result.launched.append(replace(done, reply=stored))
    result.why_unchecked = next(iter(reasons + doubts), "")
    on_gpu = [done.evidence == Evidence.LAUNCHED for done in result.launched]
    result.executed = bool(on_gpu) and all(on_gpu) and not reasons
    if any(on_gpu):
        result.executed_on = gpu.require_gpu().describe()
    Verdict(tuple(failures), len(result.steps)).enter_into(result)
    return result
