"""What a comparison covers, and the cases of a user's that it can say nothing about."""

from collections.abc import Iterator, Sequence

from conformance.compare.changes import Change, Difference
from conformance.compare.pairing import Pair
from conformance.compare.snapshots import Snapshot
from conformance.model.case import CAPTURED
from conformance.model.failure import DEATHS
from conformance.model.launch import Evidence
from conformance.model.result import Outcome
from conformance.runs.reach import Lack, Reach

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
            yield pair, Difference(Change.NOT_JUDGED, f"ran on neither side: {cell.reason}")
        elif cell.is_users and not cell.known_issue and _links_on_neither_side(pair):
            cause = f"links on neither side: {cell.ending.signature}"
            yield pair, Difference(Change.NOT_JUDGED, cause)


def _links_on_neither_side(pair: Pair) -> bool:
    def fails_to(cell: Snapshot | None) -> bool:
        return bool(cell and any(f.is_refusal or f.check in DEATHS for f in cell.ending.failures))

    untried = pair.old is None or pair.old.outcome == Outcome.UNSUPPORTED
    return fails_to(pair.new) and (untried or fails_to(pair.old))


def account_for(pair: Pair, reach: Reach) -> None:
    old, new, case = pair.old, pair.new, pair.row.case
    reach.allowances[case] = new.allowed if new else {}
    if not (new and new.outcome.is_verdict):
        cell = new or old
        assert cell
        if cell.expired and old and old.outcome.is_verdict:
            reach.miss(Lack.RUN, "the case is about earlier releases only", case)
        elif cell.outcome == Outcome.UNSUPPORTED and (cell.is_users or cell.is_lack_of_the_host):
            reach.miss(Lack.RUN, cell.reason, case)
        return
    held_before = old and old.passed and not old.unjudged
    if (
        (new.unjudged or not new.passed)
        and not held_before
        and (new.is_users or not new.known_issue)
    ):
        why = "by a known issue" if new.known_issue else "with no known issue"
        reach.miss(Lack.PASS, f"it fails {why}, and did not pass before", case)
    elif old and old.passed and not new.passed and old.can_end(new.ending):
        reach.miss(Lack.PASS, "both sides fail by chance", case)
    if new.is_users and new.excused:
        why = 'the link was refused, which `result = "any"` allows, so its output was not checked'
        reach.miss(Lack.VALUES if new.excused_launches else Lack.RUN, why, case)
    if not (old and old.outcome.is_verdict):
        if old and old.outcome == Outcome.UNSUPPORTED and old.is_lack_of_the_host:
            reach.miss(Lack.RUN, f"on the old side: {old.reason}", case)
        return
    # A wrapper's upgrade, or a run on another host, is not meant to move the compiler.
    held = old.compiler == new.compiler and old.linker != new.linker
    reach.done["compiled"] += new.compiled and not held
    reach.done["linked"] += new.linked
    if new.compiled and held:
        reach.miss(Lack.COMPILE, f"both sides took them from CUDA {new.compiler}", case)
    elif new.is_users and new.prebuilt and old.linker != new.linker:
        reach.miss(Lack.COMPILE, "they are given as PTX or binaries, not as sources", case)
    reach.backends.add(pair.backend)
    reach.emulated_archs |= new.emulated_archs
    if new.evidence:
        reach.note_evidence(new.evidence, new.arch, new.is_users)
    if new.evidence == Evidence.UNCHECKED:
        reach.miss(Lack.VALUES, new.why_unchecked, case)
