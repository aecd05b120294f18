"""The little of each result that a comparison needs, so that two large runs fit in memory."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from conformance.checks import rules
from conformance.model.failure import BLOCKING, Failure
from conformance.model.grade import Grade
from conformance.model.known import KnownIssue
from conformance.model.launch import Evidence, Launch, Reply
from conformance.model.observation import StepResult
from conformance.model.result import Ending, Outcome, Result, Status, StepRecord
from conformance.model.versions import in_range, parse_range
from conformance.runs import reach
from conformance.runs.places import Column, Row
from conformance.runs.run_folder import Run

_COMPILER_ERROR = re.compile("error|fatal", re.IGNORECASE)


class StepSnapshot(NamedTuple):
    answer: str
    """`linked`, or for example `rejected with INVALID_INPUT`."""
    observed: tuple[tuple[str, bool], ...]
    cubin: str | None
    ptx: str | None


@dataclass(frozen=True, slots=True)
class Snapshot:
    cell: str
    ending: Ending
    reason: str
    """The first line of why there is no verdict."""
    unmet: tuple[str, ...]
    """The components that the case needs another version of."""
    expired: bool
    """A built-in case that is only about earlier releases, such as their refusal of this one."""
    known_issue: str
    fault: str
    grade: Grade | None
    is_users: bool
    is_lack_of_the_host: bool
    """Unsupported here, though another host or set of packages could run it."""
    format: int
    unjudged: tuple[Failure, ...]
    """Rules that it breaks, though format 1 did not know them."""
    allowed: dict[str, str] = field(compare=False)
    arch: str
    emulated_archs: frozenset[str]
    platform: str
    linker: str
    compiler: str
    builds: int
    """The same where all libraries and wrappers are."""
    compiled: bool
    prebuilt: bool
    linked: bool
    excused: bool
    """A step that may go either way was refused."""
    excused_launches: bool
    evidence: Evidence | None
    why_unchecked: str
    replies: tuple[tuple[tuple[int, int], tuple[Launch, Reply]], ...] = field(compare=False)
    """Of a user's launches, by step and number."""
    seconds: float
    steps: tuple[StepSnapshot, ...]
    other_endings: tuple[Ending, ...]
    """How else the cell is known to end, by chance."""
    intermittent: tuple[KnownIssue, ...] = field(compare=False)

    @property
    def outcome(self) -> Outcome:
        return self.ending.outcome

    @property
    def passed(self) -> bool:
        return self.outcome == Outcome.PASS

    @property
    def has_values(self) -> bool:
        return self.evidence not in (Evidence.UNCHECKED, None)

    @property
    def all_failures(self) -> tuple[Failure, ...]:
        return self.ending.failures + self.unjudged

    @property
    def compile_failure(self) -> Failure | None:
        return next((one for one in self.ending.failures if one.check == "compiles"), None)

    @property
    def possible_endings(self) -> set[Ending]:
        return {self.ending, *self.other_endings}

    def can_end(self, ending: Ending) -> bool:
        return ending in self.possible_endings or any(
            ending.outcome == Outcome.PASS or issue.explains(*ending) for issue in self.intermittent
        )

    def ending_as(self, rerun: Result) -> "Snapshot":
        """With a rerun's ending as its own, and its first one among the others."""
        return replace(
            self,
            ending=rerun.ending,
            reason=_why_no_verdict(rerun),
            other_endings=tuple(self.possible_endings - {rerun.ending}),
        )


Table = dict[Column, dict[Row, Snapshot]]


def tabulate(run: Run, known_issues: Iterable[KnownIssue] = ()) -> Table:
    by_chance = [issue for issue in known_issues if issue.intermittent]
    table: Table = {}
    for result in run.results():
        table.setdefault(Column.of(result), {})[Row.of(result)] = _snapshot(result, by_chance)
    return table


def _snapshot(result: Result, by_chance: list[KnownIssue]) -> Snapshot:
    compiled, evidence = reach.was_compiled(result), result.evidence
    excused = [s for s in result.steps if (s.expected, s.result) == ("any", StepResult.REJECTED)]
    hashes = sorted(library.sha256 for library in result.libraries.values())
    return Snapshot(
        cell=result.cell,
        ending=result.ending,
        reason=_why_no_verdict(result),
        unmet=tuple(result.unmet),
        expired=_is_expired(result),
        known_issue=result.known_issue if result.status == Status.EXPECTED else "",
        fault=result.fault,
        grade=result.grade,
        is_users=result.suite is not None,
        is_lack_of_the_host=not result.unmet and not result.inexpressible,
        format=result.format,
        unjudged=tuple(_broken_rules(result)) if result.format == 1 else (),
        allowed=result.allowed,
        arch=result.arch,
        emulated_archs=frozenset(reach.emulated_archs(result)),
        platform=result.platform,
        linker=result.versions.get("nvjitlink", result.toolkit),
        compiler=result.versions.get("producer", result.producer),
        builds=hash((result.toolkit, result.platform, *sorted(result.versions.items()), *hashes)),
        compiled=compiled,
        prebuilt=not compiled or any(step.prebuilt for step in result.steps),
        excused=bool(excused),
        excused_launches=any(step.launches for step in excused),
        linked=reach.was_linked(result),
        evidence=evidence,
        why_unchecked=reach.why_unchecked(result) if evidence == Evidence.UNCHECKED else "",
        replies=tuple(
            (
                (one.step, one.number),
                (result.steps[one.step - 1].launches[one.number - 1], one.reply),
            )
            for one in (result.launched if result.suite else ())
        ),
        seconds=sum(step.seconds for step in result.steps),
        steps=tuple(map(_step, result.steps)),
        other_endings=tuple(result.endings - {result.ending}),
        intermittent=tuple(issue for issue in by_chance if issue.applies_to(result)),
    )


def _broken_rules(result: Result) -> Iterator[Failure]:
    blocked = {failure.step for failure in result.failures if failure.check in BLOCKING}
    for number, step in enumerate(result.steps, 1):
        if number not in blocked:
            yield from (replace(one, step=number) for one in rules.broken_as_stored(step))


def _why_no_verdict(result: Result) -> str:
    for failure in (one for one in result.failures if one.check == "compiles"):
        said = failure.seen.strip().splitlines() or [""]
        return f"{failure}: {next(filter(_COMPILER_ERROR.search, said[1:]), said[-1]).strip()}"
    return "" if result.outcome.is_verdict else result.reason.strip().partition("\n")[0]


def _is_expired(result: Result) -> bool:
    return not result.suite and any(
        sign.startswith("<")
        and not in_range(result.versions.get(name, ""), sign + ".".join(map(str, bound)))
        for name, wanted in result.unmet.items()
        for sign, bound in parse_range(wanted)
    )


def _step(step: StepRecord) -> StepSnapshot:
    answer = f"{step.result} with {step.code}" if step.code else str(step.result)
    artifacts = step.artifacts
    return StepSnapshot(
        answer, tuple(step.observed.items()), artifacts.get("cubin"), artifacts.get("ptx")
    )
