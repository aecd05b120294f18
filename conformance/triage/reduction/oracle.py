"""Whether a smaller case still has the same fault, and not merely some fault."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from conformance.engine import execution, runner
from conformance.engine.launchers import InEmulator
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.engine.staging import Stage
from conformance.model.case import Case
from conformance.model.errors import UsageError
from conformance.model.failure import foremost
from conformance.model.inputs import Compiled
from conformance.model.launch import Evidence
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result
from conformance.model.text import first_error
from conformance.triage.bisection import behaviour
from conformance.triage.subject import answered, compile_failure, has_answer, result_that_must_pass
from conformance.triage.symptoms import (
    WRONG_VALUES,
    Symptom,
    launch_failures,
)

_INCIDENTAL = re.compile(r"^.*?\(\d+\):|[\w./:+-]*\.(a|o|obj|fatbin|cubin|ptx|ltoir|cu)\b|\b\d\w*")
_NAMING_OPTIONS = ("kernels_used", "variables_used", "optimize_unused_variables")
_SHORTER_LIMITS = (0.05, 0.5)
"""Seconds. The emulator counts them in instructions, so a busy host changes nothing."""
_Test = Callable[[Finished], bool]


@dataclass(frozen=True)
class Oracle:
    fault: str
    starting_case: Case
    """The case without what has no bearing on its fault."""
    tests: list[tuple[Cell, _Test]]
    seconds: float | None = None
    """A shorter limit for each launch, since many smaller cases loop for ever."""

    def compile(self, recipe: Compiled) -> bytes:
        return Stage(self.tests[0][0]).bytes_of(recipe)

    def __call__(self, case: Case) -> bool:
        hurried = _with_launch_limit(case, self.seconds) if self.seconds else case
        shows = all(test(runner.run(replace(cell, case=hurried))) for cell, test in self.tests)
        return shows and not self._dangling(case) - self._dangling_at_first

    @cached_property
    def _dangling_at_first(self) -> set[str]:
        return self._dangling(self.starting_case)

    def _dangling(self, case: Case) -> set[str]:
        """The names of `kernels_used` and `variables_used` that fit nothing in the case.

        A report whose option names a kernel that is gone looks like a misuse, and may be one.
        """
        used = {
            at: [*(asked.kernels_used or ()), *(asked.variables_used or ())]
            for at, asked in enumerate(step.options.effective for step in case.steps)
        }
        if not any(used.values()):
            return set()
        steps = (
            step.but(options=step.options.without(*_NAMING_OPTIONS), launches=())
            for step in case.steps
        )
        cell = replace(self.tests[-1][0], case=replace(case, steps=tuple(steps)))
        defined = [step.defined for step in runner.link(cell).result.steps]
        return {
            name
            for at, names in used.items()
            for name in names
            if not any(
                fnmatchcase(one, f"*{name}*") for some in defined[at : at + 1] for one in some
            )
        }


def oracle_for(cell: Cell, good: Cell | None, symptom: Symptom | None) -> Oracle:
    if symptom:
        return _for_symptom(cell, good, symptom)
    result = answered(cell).result
    only_values = result.failures and launch_failures(result) == [*result.failures]
    if only_values and any(one.evidence == Evidence.RECORDED for one in result.launched):
        _require_emulated_too(cell)
    if result.outcome == Outcome.PASS:
        control = "" if good else "a release that behaves otherwise with --good, or "
        raise UsageError(f"{cell.id} shows no fault; name {control}a symptom with --when")
    uncompiled = compile_failure(result)
    died = not uncompiled and result.steps[-1].result.died
    if not (good or died or uncompiled or result.failures[0].is_refusal):
        raise UsageError(
            f"almost any smaller case would also fail with {result.signature!r}; "
            "name a release that passes with --good"
        )
    start = _without_idle_checks(cell.case, keep_checks=not (died or uncompiled))
    tests = [(cell, _ending_the_same_way(replace(cell, case=start), result.outcome))]
    if good:
        tests.append(
            (
                good,
                _ending_the_same_way(
                    replace(good, case=start), result_that_must_pass(good).outcome
                ),
            )
        )
    oracle = Oracle(behaviour(result) if uncompiled else result.signature, start, tests)
    is_emulated = only_values and not result.executed
    quicker = (replace(oracle, seconds=one) for one in _SHORTER_LIMITS if is_emulated)
    return next((one for one in quicker if one(start)), oracle)


def _with_launch_limit(case: Case, seconds: float) -> Case:
    steps = (
        step.but(launches=tuple(replace(one, seconds=seconds) for one in step.launches))
        for step in case.steps
    )
    return replace(case, steps=tuple(steps))


def _require_emulated_too(cell: Cell) -> None:
    """Refuses a fault that only a record shows, since no smaller case has a record."""
    linked = runner.link(cell)
    read, among = linked.artifacts.__getitem__, [InEmulator()]
    result = execution.settle(linked.result, read, {}, among)
    if not launch_failures(result):
        why = result.why_unchecked or result.reason or "the emulator does not show the fault"
        raise UsageError(f"the values of {cell.id} can be reduced only on a GPU: {why}")


def _for_symptom(cell: Cell, good: Cell | None, symptom: Symptom) -> Oracle:
    if symptom.name == WRONG_VALUES:
        return oracle_for(cell, good, None)  # which holds each smaller case to --good
    if symptom.any_other_reading_is_bad:
        raise UsageError(f"--when {symptom.name} is for bisect; use a script that judges it")

    def reads(wanted: bool) -> _Test:
        return lambda finished: symptom.shows_in(finished) == wanted

    if not reads(True)(answered(cell)):
        raise UsageError(f"{cell.id} does not show {symptom.name}")
    if good and not reads(False)(answered(good)):
        raise UsageError(f"--good {good.target.toolkit.name} is not free of {symptom.name}")
    tests = [(cell, reads(True))] + ([(good, reads(False))] if good else [])
    return Oracle(symptom.name, _without_idle_checks(cell.case, keep_checks=False), tests)


def _without_idle_checks(case: Case, keep_checks: bool) -> Case:
    dropped: dict[str, tuple[()]] = {} if keep_checks else {"checks": (), "launches": ()}
    return replace(case, steps=tuple(step.but(observes=(), **dropped) for step in case.steps))


def _ending_the_same_way(cell: Cell, outcome: Outcome) -> _Test:
    """Holds a candidate to every trait that comes out the same in two runs."""
    runs = answered(cell).result, answered(cell).result
    once, again = map(_traits, runs)
    if once["failures"] != again["failures"] or runs[0].outcome != outcome:
        raise UsageError(f"{cell.id} does not always do the same; give --repeat N so that it does")
    steady = {name: trait for name, trait in once.items() if again.get(name) == trait}
    return lambda finished: (
        has_answer(finished.result) and steady.items() <= _traits(finished.result).items()
    )


def _traits(result: Result) -> dict[str, object]:
    if uncompiled := compile_failure(result):  # the source's path changes as its headers go
        return {"failures": uncompiled.code, "message": _bare_message(uncompiled.seen)}
    last = result.steps[-1]
    traits: dict[str, object] = {
        "failures": Counter(replace(failure, step=1) for failure in foremost(result.failures)),
        "place": last.crash_site,
        "unchecked": result.evidence == Evidence.UNCHECKED,
    }
    if not last.result.died:
        # One result code stands for many errors, so a refusal must keep its words too.
        refusals = [step for step in result.steps if step.result == StepResult.REJECTED]
        traits["error log"] = [_bare_message(step.error_log) for step in refusals[:1]]
        traits["stderr"] = [_bare_message(step.stderr) for step in refusals[:1]]
    return traits


def _bare_message(log: str) -> str:
    """The first error, without its file names, line numbers and sizes."""
    return _INCIDENTAL.sub("", first_error(log))
