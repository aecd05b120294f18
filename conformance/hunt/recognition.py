"""Tell the known faults in reduced programs."""

from collections.abc import Set

from conformance.cases import faults
from conformance.model.known import KnownIssue
from conformance.model.result import Result
from conformance.runs.findings import Harm


def known_fault(
    harm: Harm, symptom: str, stage: str, traits: Set[str], result: Result
) -> KnownIssue | None:
    """Only on a release that is known to have it: anywhere else it is news."""
    for issue in faults.built_in():
        fits = any(mark.fits(harm, symptom, stage, traits) for mark in issue.marks)
        if fits and issue.is_in(result.versions, result.arch):
            return issue
    return None
