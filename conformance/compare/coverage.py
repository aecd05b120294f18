"""What a comparison covers, and the cases of a user's that it can say nothing about."""

from collections.abc import Iterator, Sequence

from conformance.binaries.names import demangle_text
from conformance.compare import no_verdict
from conformance.compare.changes import Change, Difference, verdict_difference
from conformance.compare.pairing import Pair
from conformance.model.case import CAPTURED
from conformance.model.launch import Evidence
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result
from conformance.runs.reach import Lack, Reach, emulated_archs

_LEFT_OUT_OF_CAPTURE = f"{CAPTURED}not-recorded/"
_DRIVER_TWIN = "/driver"
"""Ends the id of a case that repeats another on the driver's linker, as `capture` writes it."""


def is_stood_in_for(case: str, judged: set[str]) -> bool:
    return case.endswith(_DRIVER_TWIN) and case.removesuffix(_DRIVER_TWIN) in judged


def unanswered(pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Difference]]:
    """No regression shows in a link that never happened."""
    tried = {
        pair.row.case
        for pair in pairs
        if any(cell and cell.outcome != Outcome.UNSUPPORTED for cell in (pair.old, pair.new))
    }
    for pair in pairs:
        cell, case = pair.new or pair.old, pair.row.case
        assert cell
        if tried and case.startswith(_LEFT_OUT_OF_CAPTURE):
            continue  # a gap in the reach, since no host could run it
        if cell.is_users and case not in tried and not is_stood_in_for(case, tried):
            yield (
                pair,
                Difference(Change.NOT_JUDGED, f"ran on neither side: {no_verdict.why(cell)}"),
            )
        elif cell.is_users and _fails_on_both_sides(pair):
            assert pair.new
            seen = next((one.seen for one in pair.new.failures if one.seen), "")
            cause = f"fails on both sides, with no known issue: {pair.new.signature}"
            yield pair, Difference(Change.NOT_JUDGED, cause, demangle_text(seen))


def _fails_on_both_sides(pair: Pair) -> bool:
    """Whether the new side fails with no known issue, and not by a regression."""
    old, new = pair.old, pair.new
    if not (old and new and pair.judged_twice) or new.excuse or new.passed:
        return False
    found = verdict_difference(pair)
    return not (found and found.change.exit_status)


def account_for(pair: Pair, reach: Reach) -> None:
    old, new, case = pair.old, pair.new, pair.row.case
    reach.allowances[case] = new.allowed if new else {}
    if not (new and new.outcome.is_verdict):
        cell = new or old
        assert cell
        if no_verdict.has_expired(cell) and old and old.outcome.is_verdict:
            reach.miss(Lack.RUN, "the case is about earlier releases only", case)
        elif cell.outcome == Outcome.UNSUPPORTED and (
            cell.is_users or no_verdict.is_lack_of_the_host(cell)
        ):
            reach.miss(Lack.RUN, no_verdict.why(cell), case)
        return
    _account_for_failures(pair, reach)
    if old and old.outcome.is_verdict:
        reach.backends.add(pair.backend)
        _account_for_tools(old, new, case, reach)
    elif old and no_verdict.is_lack_of_the_host(old):
        reach.miss(Lack.RUN, f"on the old side: {no_verdict.why(old)}", case)
    reach.emulated_archs |= emulated_archs(new)
    if evidence := new.evidence:
        reach.note_evidence(evidence, new.arch, new.is_users)
    if evidence == Evidence.UNCHECKED and not new.is_users:  # a user's are told with its kernels
        reach.miss(Lack.VALUES, new.why_unchecked, case)


def _account_for_failures(pair: Pair, reach: Reach) -> None:
    old, new, case = pair.old, pair.new, pair.row.case
    assert new
    held_before = old and old.passed and not old.unjudged_failures
    fails = new.unjudged_failures or not new.passed
    if fails and not held_before and (new.is_users or not new.excuse):
        why = "by a known issue" if new.excuse else "with no known issue"
        reach.miss(Lack.PASS, f"it fails {why}, and did not pass before", case)
    elif old and old.passed and not new.passed and pair.can_end(old, new.ending):
        reach.miss(Lack.PASS, "both sides fail by chance", case)
    excused = [s for s in new.steps if (s.expected, s.result) == ("any", StepResult.REJECTED)]
    if new.is_users and excused:
        why = 'the link was refused, which `result = "any"` allows, so its output was not checked'
        reach.miss(Lack.VALUES if any(step.launches for step in excused) else Lack.RUN, why, case)


def _account_for_tools(old: Result, new: Result, case: str, reach: Reach) -> None:
    results = old, new
    was, compiler = (one.versions.get("producer", one.producer) for one in results)
    linker_moved = len({one.versions.get("nvjitlink", one.toolkit) for one in results}) > 1
    # A wrapper's upgrade, or a run on another host, is not meant to move the compiler.
    held = was == compiler and linker_moved
    prebuilt = not new.was_compiled or any(step.prebuilt for step in new.steps)
    reach.done["compiled"] += new.was_compiled and not held
    reach.done["linked"] += new.was_linked
    if new.was_compiled and held:
        reach.miss(Lack.COMPILE, f"both sides took them from CUDA {compiler}", case)
    elif new.is_users and prebuilt and linker_moved:
        reach.miss(Lack.COMPILE, "they are given as PTX or binaries, not as sources", case)
