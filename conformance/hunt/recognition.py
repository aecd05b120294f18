"""Tell whether a failure is a known fault. Looking like one is not enough: it has to be shown."""

from collections.abc import Callable, Iterator, Set
from functools import cache
from typing import NamedTuple

from conformance.binaries.releases import NEWEST_KNOWN
from conformance.cases import faults
from conformance.hunt import rewrites
from conformance.hunt.subject import Subject
from conformance.hunt.symptoms import HuntSymptom
from conformance.model.errors import HarnessError
from conformance.model.known import KnownIssue
from conformance.model.result import Result
from conformance.model.versions import in_range
from conformance.toolkits import catalogue

Asks = Callable[[Subject, str], bool | None]
"""Whether a program shows the symptom on a release, or here for none. `None` if that is unknown."""


class Match(NamedTuple):
    issue: KnownIssue
    shown_by: tuple[str, ...]


def lookalikes(
    symptom: HuntSymptom, stage: str, traits: Set[str], result: Result
) -> list[KnownIssue]:
    """The faults of this release and architecture whose marks fit, the most exacting first."""
    fitting = [
        (len(mark.traits), issue)
        for issue in faults.built_in()
        for mark in issue.marks
        if mark.fits(*symptom, stage, traits) and issue.is_in(result.versions, result.arch)
    ]
    return [issue for _, issue in sorted(fitting, key=lambda pair: -pair[0])]


def confirm(issue: KnownIssue, subject: Subject, result: Result, shows: Asks) -> Match | None:
    """It must be cured as that fault is, and come and go with it, wherever that can be tried."""
    if not in_range(result.toolkit, f"<={NEWEST_KNOWN}") and not shows(subject, NEWEST_KNOWN):
        return None  # a release that nobody has tried may have a new fault with the same looks
    shown_by = []
    for words, other, release in _must_be_right(issue, subject):
        if answer := shows(other, release):
            return None
        shown_by += [] if answer is None else [words]
    return Match(issue, tuple(shown_by)) if shown_by else None


def cured(issue: KnownIssue, subject: Subject) -> Subject | None:
    """The program with that fault's cure, if it has one that changes this program."""
    changed = rewrites.cured(subject, issue.rewrite) if issue.rewrite else subject
    return None if changed == subject else changed


def _must_be_right(issue: KnownIssue, subject: Subject) -> Iterator[tuple[str, Subject, str]]:
    if changed := cured(issue, subject):
        yield f"cured by: {issue.rewrite}", changed, ""
    releases = _releases()
    entries = [one for one in faults.built_in() if one.bug == issue.bug]
    having = [
        n for n, r in enumerate(releases) if any(e.is_in(faults.of_toolkit(r)) for e in entries)
    ]
    for edge in (having[-1] + 1, having[0] - 1) if having else ():
        if 0 <= edge < len(releases):
            yield f"right on {releases[edge]}", subject, releases[edge]


@cache
def _releases() -> list[str]:
    try:
        return catalogue.releases()
    except HarnessError:  # with no index there are no edges to try
        return []
