"""Cases together with their known issues."""

from dataclasses import dataclass, field

from conformance.model.case import Case
from conformance.model.known import KnownIssue


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    known_issues: list[KnownIssue] = field(default_factory=list)
    files: tuple[str, ...] = ()
    """Every suite file that was read, even if none of its cases is chosen."""
    issue_files: tuple[str, ...] = ()
    """The files of known issues that were read beside them."""
