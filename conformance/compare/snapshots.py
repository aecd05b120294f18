"""One side of a comparison: a result without its bulk, and what else is known of its cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from conformance.checks import rules
from conformance.model.failure import BLOCKING, Failure
from conformance.model.known import KnownIssue
from conformance.model.launch import Evidence, Launch, Launched
from conformance.model.result import Ending, Outcome, Result, Status, StepRecord
from conformance.model.text import first_error
from conformance.model.versions import in_range, parse_range
from conformance.runs import reach
from conformance.runs.places import Column, Row
from conformance.runs.run_folder import Run


@dataclass(frozen=True, slots=True)
class Snapshot:
    cell: str
    result: Result = field(compare=False)
    """Without logs and lists of symbols, so that two large runs fit in memory."""
    compiled: bool
    builds: int
    """The same where all libraries and wrappers are."""
    unjudged: tuple[Failure, ...]
    """Rules that it breaks, though format 1 did not know them."""
    other_endings: tuple[Ending, ...]
    """How else the cell is known to end, by chance."""
    intermittent: tuple[KnownIssue, ...] = field(compare=False)

    @property
    def ending(self) -> Ending:
        return self.result.ending

    @property
    def outcome(self) -> Outcome:
        return self.result.outcome

    @property
    def passed(self) -> bool:
        return self.outcome == Outcome.PASS

    @property
    def is_users(self) -> bool:
        return self.result.suite is not None

    @property
    def known_issue(self) -> str:
        """The reason of the known issue that explains its ending."""
        return self.result.known_issue if self.result.status == Status.EXPECTED else ""

    @property
    def has_values(self) -> bool:
        return self.result.evidence not in (Evidence.UNCHECKED, None)

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.result.steps)

    @property
    def all_failures(self) -> tuple[Failure, ...]:
        return self.result.failures + self.unjudged

    @property
    def compile_failure(self) -> Failure | None:
        return next((one for one in self.result.failures if one.check == "compiles"), None)

    @property
    def reason(self) -> str:
        """One line on why there is no verdict."""
        if failure := self.compile_failure:
            ending, _, log = failure.seen.strip().partition("\n")
            return f"{failure}: {first_error(log or ending).strip()}"
        return "" if self.outcome.is_verdict else self.result.reason.strip().partition("\n")[0]

    @property
    def is_lack_of_the_host(self) -> bool:
        """Whether it is unsupported here, though another host or set of packages could run it."""
        is_its_own_doing = self.result.unmet or self.result.inexpressible
        return self.outcome == Outcome.UNSUPPORTED and not is_its_own_doing

    @property
    def expired(self) -> bool:
        """Whether it is a built-in case that is only about earlier releases."""
        return not self.is_users and any(
            sign.startswith("<")
            and not in_range(self.result.versions.get(name, ""), sign + ".".join(map(str, bound)))
            for name, wanted in self.result.unmet.items()
            for sign, bound in parse_range(wanted)
        )

    @property
    def launches(self) -> dict[tuple[int, int], tuple[Launch, Launched]]:
        """Those that have an answer, by step and number."""
        steps = self.result.steps
        return {
            (one.step, one.number): (steps[one.step - 1].launches[one.number - 1], one)
            for one in self.result.launched
        }

    @property
    def possible_endings(self) -> set[Ending]:
        return {self.ending, *self.other_endings}

    def can_end(self, ending: Ending) -> bool:
        return ending in self.possible_endings or any(
            ending.outcome == Outcome.PASS or issue.explains(*ending) for issue in self.intermittent
        )

    def ending_as(self, rerun: Result) -> "Snapshot":
        """With a rerun's ending as its own, and its first one among the others."""
        result = replace(self.result, **rerun.ending._asdict(), reason=rerun.reason)
        others = tuple(self.possible_endings - {rerun.ending})
        return replace(self, result=result, other_endings=others)


Table = dict[Column, dict[Row, Snapshot]]


def tabulate(run: Run, known_issues: Iterable[KnownIssue] = ()) -> Table:
    by_chance = [issue for issue in known_issues if issue.intermittent]
    table: Table = {}
    for result in run.results():
        table.setdefault(Column.of(result), {})[Row.of(result)] = _snapshot(result, by_chance)
    return table


def _snapshot(result: Result, by_chance: list[KnownIssue]) -> Snapshot:
    hashes = sorted(library.sha256 for library in result.libraries.values())
    return Snapshot(
        cell=result.cell,
        result=_without_bulk(result),
        compiled=reach.was_compiled(result),
        builds=hash((result.toolkit, result.platform, *sorted(result.versions.items()), *hashes)),
        unjudged=tuple(_broken_rules(result)) if result.format == 1 else (),
        other_endings=tuple(result.endings - {result.ending}),
        intermittent=tuple(issue for issue in by_chance if issue.applies_to(result)),
    )


def _without_bulk(result: Result) -> Result:
    """Only a user's arrays are ever compared, so a built-in case loses those too."""

    def lean(step: StepRecord) -> StepRecord:
        logs = dict.fromkeys(("error_log", "info_log", "stdout", "stderr"), "")
        bulk: dict[str, Any] = logs | {"warnings": [], "defined": [], "undefined": [], "phases": {}}
        if result.suite is None:
            bulk["launches"] = [replace(one, arguments=()) for one in step.launches]
        return replace(step, **bulk)

    launched = [
        one if result.suite else replace(one, reply=replace(one.reply, computed=()))
        for one in result.launched
    ]
    steps = list(map(lean, result.steps))
    return replace(result, steps=steps, launched=launched, libraries={}, attempts=[], rule="")


def _broken_rules(result: Result) -> Iterator[Failure]:
    blocked = {failure.step for failure in result.failures if failure.check in BLOCKING}
    for number, step in enumerate(result.steps, 1):
        if number not in blocked:
            yield from (replace(one, step=number) for one in rules.broken_as_stored(step))
