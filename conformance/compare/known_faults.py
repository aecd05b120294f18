"""The known faults that a user's own links gain and lose, whether or not they struck here."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.cases import faults
from conformance.cases.faults import Fault
from conformance.compare.changes import Change, Difference
from conformance.compare.pairing import Pair
from conformance.model.options import Options
from conformance.model.result import Result, StepRecord
from conformance.model.signs import shape_of


def differences(pair: Pair) -> Iterator[Difference]:
    """A fault behind a failure that comes or goes is left to that finding."""
    if not (pair.old and pair.new and pair.new.is_users and pair.judged_twice):
        return
    old, new = pair.old, pair.new
    had: dict[str, Fault] = {}
    has: dict[str, Fault] = {}
    for before, after in zip(old.steps, new.steps, strict=False):
        mixed = bool(before.mixed or after.mixed)  # an earlier release may not have said
        had |= _met(old, before, mixed)
        has |= _met(new, after, mixed)
    struck = {*_behind_failures(old), *_behind_failures(new)} if old.ending != new.ending else ()
    for fault in (has[name] for name in has if name not in {*had, *struck}):
        harms = fault.grade and fault.grade.is_defect
        change = Change.FAULT_GAINED if harms else Change.WORSE_MESSAGE
        yield Difference(change, fault.reason_and_cure, fault.name, fault.grade, fault.name)
    for fault in (had[name] for name in had if name not in {*has, *struck}):
        yield Difference(Change.FAULT_LOST, fault.reason, fault.name, fault.grade, fault.name)


def _behind_failures(result: Result) -> list[str]:
    failed = {failure.step for failure in result.failures}
    steps = (step for at, step in enumerate(result.steps, 1) if at in failed)
    return [result.fault, *(name for step in steps for name in step.faults)]


def _met(result: Result, step: StepRecord, mixed: bool) -> dict[str, Fault]:
    if step.producer or "nvjitlink" not in result.versions:
        return {}
    asked = Options(**step.options)
    # A wrapper may have added a flag that avoids the fault.
    passed = replace(asked, flags=[*(asked.flags or ()), *step.flags])
    met = faults.met_by_shape(shape_of(passed, mixed), result.versions, result.arch)
    if step.faults:
        met += [one for one in faults.present(result.versions) if one.name in step.faults]
    return {fault.name: fault for fault in met}
