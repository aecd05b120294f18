"""Turn the answers on a pair's kernels into its findings and its gaps."""

from collections.abc import Iterator

from conformance.binaries.names import demangle
from conformance.cases import faults
from conformance.compare.changes import Change, Difference
from conformance.compare.kernels import Kernel, Kernels, Screen, launches_of
from conformance.compare.pairing import Pair
from conformance.engine.opinions import fit_in_words
from conformance.model.case import CAPTURED, GIVEN_AS_FILES
from conformance.model.grade import Grade
from conformance.model.launch import Evidence
from conformance.model.result import NEW, OLD
from conformance.model.screening import Values
from conformance.runs.reach import Lack, Reach
from conformance.runs.requirements import Requirements

NO_CODE = "its output holds no code"


def differences(pair: Pair, kernels: Kernels) -> Iterator[Difference]:
    for kernel in kernels.each:
        if kernel.found.answer.witness:
            yield _of_witness(pair, kernel)
    explained = [
        s for k in kernels.each if k.found.answer.witness for s in launches_of(k, kernels.stated)
    ]
    for one in kernels.stated:
        if one.change and one not in explained:
            cause = f"{demangle(one.kernel)} computes other values"
            yield Difference(Change.VALUES_CHANGED, cause, one.change)


def _of_witness(pair: Pair, kernel: Kernel) -> Difference:
    found, name = kernel.found, demangle(kernel.found.kernel)
    suspect = pair.old if found.wrong == OLD else pair.new
    assert suspect and found.answer.witness
    versions = suspect.versions
    fault = faults.named(found.faults[0], versions) if found.faults else None
    detail = f"{name}: {found.answer.witness.difference}"
    if found.wrong == OLD:
        cause = f"the upgrade cures a miscompile: {fault.reason if fault else name}"
        return Difference(
            Change.FIXED,
            cause,
            f"{detail} as before",
            Grade.WRONG_CODE,
            fault.name if fault else "",
        )
    if fault:
        cause = fit_in_words(found.faults, versions)
        return Difference(Change.VALUES_CHANGED, cause, detail, fault.grade, fault.name)
    grade = Grade.WRONG_CODE if found.wrong == NEW else None
    return Difference(Change.VALUES_CHANGED, f"{name} computes other values", detail, grade)


def account_for(pair: Pair, kernels: Kernels, reach: Reach) -> None:
    """Counts the cell as screened, and notes the gravest gap in its values."""
    assert pair.new
    case, result = pair.row.case, pair.new
    unchecked = [one for one in kernels.each if one.found.answer.values == Values.UNCHECKED]
    changed = [one.found.answer.reason for one in unchecked if not one.is_new]
    only_launched = [
        one for one in kernels.each if one.by_launches and one.found.answer.values == Values.SAME
    ]
    has_output = any(step.artifacts for step in result.steps)
    reach.done["screened"] += any(one.was_screened for one in kernels.each)
    reach.emulated_archs |= {result.arch for one in kernels.each if one.found.was_emulated}

    if why := kernels.unreadable or next(iter(changed), ""):
        reach.miss(Lack.VALUES, why, case, binding=True, also=Lack.SCREEN)
    elif result.evidence == Evidence.UNCHECKED:
        was_checked = bool(pair.old and pair.old.is_evidenced)
        reach.miss(Lack.VALUES, result.why_unchecked, case, binding=was_checked)
    elif why := next(filter(None, (step.about_templates for step in result.steps)), ""):
        # A suite may be about its other kernels, but given files stand for all that they hold.
        binding = result.source == GIVEN_AS_FILES or not kernels.has_code
        reach.miss(Lack.VALUES, why, case, binding=binding, also=Lack.SCREEN)
    elif doubt := next((one.doubt for one in kernels.stated if one.doubt), ""):
        reach.miss(Lack.VALUES, doubt, case)
    elif has_output and not kernels.has_code and pair.new.passed:
        # A program also compiles probes, and a folder holds modules that nothing calls.
        is_written = not case.startswith(CAPTURED) and result.source != GIVEN_AS_FILES
        reach.miss(Lack.VALUES, NO_CODE, case, binding=is_written, also=Lack.SCREEN)
    elif has_output and not kernels.each and pair.new.passed:
        reach.miss(Lack.SCREEN, "it has device functions, but no kernel to run them", case)
    elif rest := [*unchecked, *only_launched]:
        reach.miss(Lack.SCREEN, rest[0].found.answer.reason, case)


def rests_on_nothing(screen: Screen, reach: Reach, requirements: Requirements) -> bool:
    """Whether every output is empty, though each alone would have been excused."""
    empty = [gap for gap in reach.gaps if gap.why == NO_CODE and not gap.is_binding]
    has_code = any(one.has_code for one in screen.values())
    return bool(empty) and not has_code and not empty[0].names & requirements.allowed
