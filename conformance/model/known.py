"""Known issues: where a vendor falls short, and what that makes of a result."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from glob import has_magic

from conformance.model.failure import DEATHS, RULES, Failure, foremost
from conformance.model.grade import Grade, gravity
from conformance.model.result import Outcome, Result, Status
from conformance.model.signs import FaultyStage, LinkAnswer, Mark, Shape, Workaround
from conformance.model.versions import in_range


@dataclass(frozen=True, kw_only=True)
class Foreseen:
    """A failure that a known issue covers. A field that is left out matches anything."""

    check: str
    step: int | None = None
    wanted: str | None = None
    where: str | None = None
    code: str | None = None
    names: tuple[str, ...] | None = None
    """Exactly the symbols or arguments that the check fails for."""
    seen: str | None = None
    """A regular expression for what the failure saw."""

    def matches(self, failure: Failure) -> bool:
        exact = (item for item in vars(self).items() if item[0] != "seen")
        return all(value in (None, getattr(failure, name)) for name, value in exact) and bool(
            re.search(self.seen or "", failure.seen)
        )


@dataclass(frozen=True, kw_only=True)
class KnownIssue:
    cases: tuple[str, ...]
    """Case ids, or patterns with `*`."""
    versions: dict[str, str]
    """Ranges by component. The issue applies only to cells that have all of them."""
    outcome: Outcome
    failures: tuple[Foreseen, ...] = ()
    signatures: tuple[str, ...] = ()
    """Whole failures in words, in place of `failures`."""
    reason: str
    fault: str = ""
    """A short name. Entries that share it are one bug."""
    grade: Grade | None = None
    promise: str = ""
    """What the vendor says of this behaviour, and where."""
    references: tuple[str, ...] = ()
    """Addresses of that promise, and of public reports."""
    cure: str = ""
    """What a user can do about it."""
    stage: FaultyStage | None = None
    instruction: str = ""
    """The instruction that is wrong in the listing of its first case, and why."""
    listing: str = ""
    """A regular expression for an instruction that code with this fault holds."""
    emulated: bool = False
    """No GPU has shown it: the emulator did, and `instruction` bears that out."""
    shape: tuple[Shape, ...] = ()
    """Every link that has all of these meets it."""
    answer: tuple[LinkAnswer, ...] = ()
    """A link of that shape that shows all of these has met it."""
    workaround: Workaround | None = None
    marks: tuple[Mark, ...] = ()
    rewrite: str = ""
    """The change to a generated program that cures it."""
    backends: tuple[str, ...] = ()
    except_backends: tuple[str, ...] = ()
    """Wrappers that avoid the fault, or hide it."""
    archs: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    """Names like `linux-aarch64`, or patterns like `windows-*`."""
    cache: tuple[str, ...] = ()
    poison: bool | None = None
    executed: bool | None = None
    intermittent: bool = False
    """The fault strikes by chance, so a pass does not show that it is fixed."""
    origin: str = field(default="", compare=False)
    """The file and entry, for messages."""

    @property
    def bug(self) -> str:
        """What to count by: the fault's name, or the reason of an entry that has none."""
        return self.fault or self.reason

    def names(self, case_id: str) -> bool:
        ids = {case_id, case_id.partition("/arch=")[0]}
        patterns = filter(has_magic, self.cases)  # each costs a regular expression
        return not ids.isdisjoint(self.cases) or any(
            fnmatchcase(one, pattern) for pattern in patterns for one in ids
        )

    def is_in(self, versions: Mapping[str, str], arch: str = "", platform: str = "") -> bool:
        """Whether these versions have it, on any architecture or platform that is not given."""
        return (
            all(n in versions and in_range(versions[n], r) for n, r in self.versions.items())
            and (not arch or _is_among(arch, self.archs))
            and (not platform or _is_among(platform, self.platforms))
        )

    def applies_to(self, result: Result) -> bool:
        return (
            (not self.backends or result.backend in self.backends)
            and result.backend not in self.except_backends
            and (not self.cache or result.conditions.cache in self.cache)
            and self.poison in (None, result.conditions.poison)
            and self.executed in (None, result.has_values)
            and self.names(result.case)
            and self.is_in(result.versions, result.arch, result.platform)
        )

    def explains(self, outcome: Outcome, signature: str, failures: Sequence[Failure] = ()) -> bool:
        foreseen = [any(one.matches(f) for one in self.failures) for f in foremost(failures)]
        by_records = bool(foreseen) and all(foreseen)
        # A crash is the whole signature of its cell, which must not hide what else went wrong.
        others = {one.check for one in foremost(failures)} - {*RULES, *DEATHS}
        by_words = signature in self.signatures and (outcome == Outcome.FAIL or not others)
        return outcome == self.outcome and (by_records or by_words)


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


def classify(result: Result, issues: Iterable[KnownIssue]) -> None:
    """Set the status of a result, and note in it the known issue that bears on it."""
    result.status, issue = _status(result, issues)
    result.known_issue = issue.reason if issue else ""
    # A cell that ends in another way than its issue says has not earned that issue's grade.
    if issue and result.status in (Status.EXPECTED, Status.FIXED):
        result.fault, result.grade = issue.bug, issue.grade
    else:
        result.fault, result.grade = "", None


def _status(result: Result, issues: Iterable[KnownIssue]) -> tuple[Status, KnownIssue | None]:
    if not result.outcome.is_verdict:
        return (Status.NEW if result.outcome == Outcome.ERROR else Status.EXPECTED), None
    applying = [issue for issue in issues if issue.applies_to(result)]
    applying.sort(key=lambda issue: gravity(issue.grade))
    explaining = next((issue for issue in applying if issue.explains(*result.ending)), None)
    certain = next((issue for issue in applying if not issue.intermittent), None)

    if len({(attempt.outcome, attempt.failures) for attempt in result.attempts}) > 1:
        by_chance = [issue for issue in applying if issue.intermittent]
        foreseen = all(
            ending.outcome == Outcome.PASS or any(i.explains(*ending) for i in by_chance)
            for ending in result.endings
        )
        return (Status.EXPECTED if foreseen else Status.FLAKY), explaining
    if result.outcome == Outcome.PASS:
        return (Status.FIXED if certain else Status.EXPECTED), certain
    if explaining:
        return Status.EXPECTED, explaining
    return (Status.CHANGED, applying[0]) if applying else (Status.NEW, None)
