"""The ways in which a cell can change, and which of them a change of verdict is."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.binaries.names import demangle_text
from conformance.compare import no_verdict
from conformance.compare.pairing import Pair
from conformance.engine.kernel_names import lasting_name
from conformance.model.failure import (
    BLOCKING,
    DEATHS,
    LEFT_OUT,
    OF_LAUNCHES,
    RULES,
    Failure,
    foremost,
)
from conformance.model.grade import Grade
from conformance.model.launch import Evidence
from conformance.model.result import Outcome, Result

_OF_A_BAD_OUTPUT = {*OF_LAUNCHES, *RULES, "format", "architecture"}
_OF_MESSAGES = {"says", "silent", "code", "returns", "if_rejected", "either", "not"}


class Change(StrEnum):
    """The ways in which a cell can change, the gravest first."""

    REGRESSED = "regressed"
    VALUES_CHANGED = "values changed"
    FAULT_GAINED = "fault gained"
    OVER_LIMIT = "over limit"
    COVERAGE_LOST = "coverage lost"
    NOT_JUDGED = "not judged"
    NEW_FAILURE = "new failure"
    CHANGED_FAILURE = "changed failure"
    WORSE_MESSAGE = "worse message"
    SLOWER = "slower"
    FIXED = "fixed"
    FAULT_LOST = "fault lost"
    COVERAGE_GAINED = "coverage gained"
    FASTER = "faster"
    OUTPUT_CHANGED = "output changed"

    @property
    def exit_status(self) -> int:
        if self == Change.NOT_JUDGED:
            return 2
        return int(list(Change).index(self) < list(Change).index(Change.NOT_JUDGED))

    @property
    def needs_attention(self) -> bool:
        return bool(self.exit_status) or self == Change.NEW_FAILURE


@dataclass(frozen=True, slots=True)
class Difference:
    change: Change
    cause: str
    """Words that all cells with one cause share."""
    detail: str = ""
    """What is particular to this cell."""
    grade: Grade | None = None
    fault: str = ""
    """The name of the known bug, which joins its symptoms into one finding."""


def verdict_difference(pair: Pair) -> Difference | None:
    """Whether a failure is a known issue plays no part: it is no less new to this user."""
    old, new = pair.old, pair.new
    if old and new and pair.judged_twice:
        by_chance = old.ending != new.ending and (
            pair.can_end(new, old.ending) and pair.can_end(old, new.ending)
        )
        return _between_verdicts(old, new, by_chance)
    if found := _of_compilers(old, new) or _of_errors(old, new):
        return found
    if new and new.outcome.is_verdict:
        was = f"was: {no_verdict.why(old)}" if old else ""
        if new.passed:
            return Difference(Change.COVERAGE_GAINED, "now runs and passes", was)
        change = Change.REGRESSED if new.is_users else Change.NEW_FAILURE
        return Difference(change, f"now runs, and fails: {_cause(new)}", was, new.grade, new.fault)
    if not (old and old.outcome.is_verdict):
        return None
    if new is None:
        return Difference(Change.COVERAGE_LOST, "not in the new run")
    if any(failure.code == LEFT_OUT for failure in new.failures):
        return Difference(
            Change.NOT_JUDGED, no_verdict.why(new)
        )  # the capture's gap, not the release's
    unmet = next(iter(new.unmet), None)
    cause = f"the case needs another version of {unmet}" if unmet else no_verdict.why(new)
    return (
        None
        if no_verdict.has_expired(new)
        else Difference(Change.COVERAGE_LOST, cause, no_verdict.why(new))
    )


def _of_compilers(old: Result | None, new: Result | None) -> Difference | None:
    if not (old and new):
        return None
    # A built-in case about an architecture that a compiler drops has only run its course.
    counts = new.is_users or new.outcome == Outcome.ERROR
    if old.outcome.is_verdict and new.compile_failure and counts:
        return Difference(Change.REGRESSED, no_verdict.why(new), new.compile_failure.seen)
    if old.outcome == Outcome.ERROR and old.compile_failure and new.passed:
        return Difference(Change.FIXED, no_verdict.why(old), old.compile_failure.seen)
    return None


def _of_errors(old: Result | None, new: Result | None) -> Difference | None:
    sides = {"new": new, "old": old}
    errors = {side: cell for side, cell in sides.items() if cell and cell.outcome == Outcome.ERROR}
    for side, cell in errors.items():
        where = "on both sides" if len(errors) == 2 else f"in the {side} run"
        said = cell.compile_failure.seen if cell.compile_failure else ""
        return Difference(Change.NOT_JUDGED, f"error {where}: {no_verdict.why(cell)}", said)
    return None


def _between_verdicts(old: Result, new: Result, by_chance: bool) -> Difference | None:
    detail = f"{old.signature or old.outcome} -> {new.signature or new.outcome}"
    if (
        new.outcome == Outcome.TIMEOUT
        and not by_chance
        and old.ending in new.endings - {new.ending}
    ):
        cause = "it timed out, but not every time, so the host may only have been busy"
        return Difference(Change.NOT_JUDGED, cause, detail)
    broken = [] if by_chance else [f for f in new.all_failures if _is_regression(f, old)]
    if broken or (old.passed and not new.passed and not new.all_failures and not by_chance):
        return _regression(new, broken, detail)
    if not new.is_evidenced and (lost := _values_lost(old, new)):
        return lost
    had = {f for f in old.all_failures if f.check not in OF_LAUNCHES or new.is_evidenced}
    if by_chance or had == set(new.all_failures):
        return None
    if new.passed and not old.passed:
        return Difference(Change.FIXED, _cause(old), detail, old.grade, old.fault)
    if new.passed:
        return None
    return Difference(Change.CHANGED_FAILURE, _cause(new), detail, new.grade, new.fault)


def _values_lost(old: Result, new: Result) -> Difference | None:
    if old.evidence == Evidence.LAUNCHED and (new.evidence or new.passed):
        return Difference(Change.COVERAGE_LOST, "its kernels were not launched on a GPU")
    return None


def _is_regression(failure: Failure, old: Result) -> bool:
    """Whether its check held in `old`. A bad output counts even where there was none before."""
    for same in (other for other in old.all_failures if _subject(other) == _subject(failure)):
        had, has = ({lasting_name(name) for name in one.names} for one in (same, failure))
        return bool(had and has - had)
    if failure.check in DEATHS:
        return not any(one.check in DEATHS and one.step <= failure.step for one in old.all_failures)
    blockers = [one for one in old.all_failures if one.check in BLOCKING]
    return failure.check in _OF_A_BAD_OUTPUT or not any(_hid(b, failure, old) for b in blockers)


def _subject(failure: Failure) -> tuple[object, ...]:
    """Which check failed, whatever the code of the refusal or the ending of the launch."""
    if failure.check == "launch" or failure.check in DEATHS:
        return failure.step, failure.check, failure.launch
    return failure.step, failure.check, failure.launch, failure.wanted, failure.where


def _hid(blocker: Failure, failure: Failure, old: Result) -> bool:
    """Whether `blocker` kept the check of `failure` from being judged."""
    if failure.step == blocker.step:
        return not (failure.check == "result" and blocker.check in ("format", "architecture"))
    return failure.step in old.unjudged_steps or failure.step > max(blocker.step, len(old.steps))


def _regression(new: Result, broken: list[Failure], detail: str) -> Difference:
    if new.excuse and set(broken) <= set(foremost(new.failures)):
        about_words = all(failure.check in _OF_MESSAGES for failure in broken)
        is_wording = new.grade == Grade.POOR_DIAGNOSTIC and about_words
        change = Change.WORSE_MESSAGE if is_wording else Change.REGRESSED
        return Difference(change, new.excuse, detail, new.grade, new.fault)
    cause = "; ".join(dict.fromkeys(map(str, foremost(broken)))) or new.outcome
    seen = next((f"; {failure.seen}" for failure in broken if failure.seen), "")
    return Difference(Change.REGRESSED, cause, demangle_text(detail + seen), _evident_grade(broken))


def _evident_grade(failures: list[Failure]) -> Grade | None:
    checks = {failure.check for failure in failures}
    return Grade.WRONG_CODE if "values" in checks else Grade.CRASH if "crash" in checks else None


def _cause(cell: Result) -> str:
    """A known issue ties together the symptoms of one fault; without one, the symptom must do."""
    return cell.excuse or "; ".join(map(str, foremost(cell.failures))) or cell.outcome
