"""Compare two runs, and group what changed into findings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from conformance.compare import coverage, kernel_findings, kernels, known_faults, other_rules
from conformance.compare.changes import Change, Difference, verdict_difference
from conformance.compare.comparison import Comparison, Finding
from conformance.compare.limits import TIME, Limit
from conformance.compare.outputs import CAUSES, RESOURCES, OutputDiff, compare_outputs
from conformance.compare.pairing import ColumnPair, Pair, pair_cells, pair_columns, tabulate
from conformance.compare.timing import Timing
from conformance.model.errors import UsageError
from conformance.model.grade import gravity
from conformance.model.known import KnownIssue
from conformance.runs.places import Column
from conformance.runs.reach import Lack, Reach
from conformance.runs.requirements import USUAL, Requirements
from conformance.runs.run_folder import Run

_NO_ARTIFACTS = "artifacts that are missing or damaged"


@dataclass
class Joined:
    """Two runs, cell beside cell."""

    old: Run
    new: Run
    columns: list[ColumnPair]
    pairs: list[Pair]
    notes: list[str] = field(default_factory=list)
    cases_without_cells: list[str] = field(default_factory=list)
    """A user's cases that are about none of the chosen backends."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """A user's files that have kernels and became no case, each with the reason."""
    screen: kernels.Screen | None = None
    """The answers on the user's kernels. If left out, `compare` screens them by itself."""
    _outputs: dict[tuple[Pair, bool], OutputDiff] = field(default_factory=dict)

    def output_of(self, pair: Pair, measure: bool) -> OutputDiff:
        """Kept, since an upgrade is judged before its links are timed, and again after."""
        assert pair.old and pair.new
        if (pair, measure) not in self._outputs:
            found = compare_outputs(pair.old, pair.new, self.old, self.new, measure)
            self._outputs[pair, measure] = found
        return self._outputs[pair, measure]


def join(old: Run, new: Run, known_issues: Iterable[KnownIssue] = ()) -> Joined:
    """`known_issues` only tells which faults strike by chance."""
    for run in (old, new):
        if run.shortfall:
            raise UsageError(f"{run.folder} is incomplete: {run.shortfall}")
    issues = [*known_issues, *old.header.known_issues, *new.header.known_issues]
    before, after = tabulate(old), tabulate(new)
    columns = pair_columns(before, after)
    pairs = list(pair_cells(before, after, columns, issues))
    if not any(pair.old and pair.new for pair in pairs):
        raise UsageError(
            f"{old.folder} and {new.folder} share no cases, so there is nothing to compare; "
            "cells join by case, backend, architecture and conditions"
        )
    notes = list(_caveats(old, new, before, columns))
    hints = (side.compile_hint for pair in pairs for side in (pair.new, pair.old) if side)
    notes[:0] = [f"Hint: {hint}." for hint in dict.fromkeys(hints) if hint]
    return Joined(old, new, columns, pairs, notes)


def compare(
    joined: Joined,
    limits: Sequence[Limit] = (),
    timings: Mapping[Pair, Timing] = {},
    requirements: Requirements = USUAL,
) -> Comparison:
    reach, outputs = Reach(), []
    screen = joined.screen or kernels.screen(joined.pairs, (joined.old, joined.new))
    reach.done["screened"] = 0
    found = list(coverage.unanswered(joined.pairs))
    figures = {limit.name for limit in limits} - {TIME}
    measured = {TIME} if timings else set()
    for pair in joined.pairs:
        coverage.account_for(pair, reach)
        output = OutputDiff()
        if pair.judged_twice:
            output = joined.output_of(pair, bool(figures))
            _account_for_figures(pair, output, figures, reach)
        measured |= output.measured
        if output.resources or output.ptx or output.code:
            outputs.append((pair, output))
        found += [(pair, one) for one in _differences(pair, output, timings.get(pair), limits)]
        if own := screen.get(pair.cells):
            kernel_findings.account_for(pair, own, reach)
            found += [(pair, one) for one in kernel_findings.differences(pair, own)]
    if other_rules.differ(joined.old, joined.new):
        found = other_rules.discount(found, reach)
    reach.done["timed"] = len(timings)
    findings = _grouped(found)
    growth = {pair: output.resources[0].rank for pair, output in outputs if output.resources}
    for finding in (one for one in findings if one.cause == RESOURCES):
        finding.cells.sort(key=lambda cell: growth[cell[0]])

    doubts = [
        f"--max-growth {name} had nothing to measure"
        for name in dict.fromkeys(limit.name for limit in limits)
        if name not in measured
    ]
    judged = {pair.row.case for pair in joined.pairs if pair.judged_twice}
    for case in joined.cases_without_cells:
        reach.miss(Lack.RUN, "it is about none of the chosen backends", case)
        if not coverage.is_stood_in_for(case, judged):
            doubts.append(f"{case} is about none of the chosen backends")
    for name, why in joined.passed_over.items():
        reach.miss(Lack.VALUES, why, name, binding=True)
    if kernel_findings.rests_on_nothing(screen, reach, requirements):
        doubts.append("no output holds any code")
    doubts += requirements.unmet(reach)
    rows = [
        (pair, one)
        for pair in joined.pairs
        if pair.cells in screen
        for one in screen[pair.cells].each
    ]
    return Comparison(
        joined.old, joined.new, joined.columns, [*joined.pairs], findings, outputs,
        list(timings.items()), [*joined.notes], reach, doubts,
        rows,
    )  # fmt: skip


def _account_for_figures(pair: Pair, output: OutputDiff, limited: set[str], reach: Reach) -> None:
    assert pair.old and pair.new
    new = pair.new
    steps = zip(pair.old.steps, new.steps, strict=False)
    if output.unreadable:
        if limited:
            raise UsageError(f"--max-growth cannot be checked: {pair.row} has {_NO_ARTIFACTS}")
        reach.miss(Lack.MEASURE, f"it has {_NO_ARTIFACTS}", pair.row.case)
    elif lacking := sorted(limited & output.unmeasured):
        why = f"a kernel's {lacking[0]} is not known on both sides"
        reach.miss(Lack.MEASURE, why, pair.row.case)
    elif (
        limited and pair.new.is_users and new.was_linked and "cubin" not in new.steps[-1].artifacts
    ):
        reach.miss(Lack.MEASURE, "its last step gives no cubin", pair.row.case)
    else:
        reach.done["measured"] += any(
            all("cubin" in one.artifacts for one in both) for both in steps
        )


def _grouped(found: Iterable[tuple[Pair, Difference]]) -> list[Finding]:
    findings: dict[tuple[Change, str], Finding] = {}
    for pair, one in found:
        fresh = Finding(one.change, one.cause, one.grade, one.fault)
        findings.setdefault((one.change, one.fault or one.cause), fresh).cells.append(
            (pair, one.detail)
        )

    def rank(finding: Finding) -> tuple[object, ...]:
        telling = CAUSES.index(finding.cause) if finding.cause in CAUSES else 0
        place = list(Change).index(finding.change), gravity(finding.grade), telling
        return *place, -len(finding.cells), finding.cause

    return sorted(findings.values(), key=rank)


def _differences(
    pair: Pair, output: OutputDiff, timing: Timing | None, limits: Sequence[Limit]
) -> Iterator[Difference]:
    difference = verdict_difference(pair)
    if pair.old and pair.new and pair.old.ending == pair.new.ending:
        if output.lost_kernels and pair.new.is_users:
            lost = ", ".join(output.lost_kernels)
            difference = Difference(Change.REGRESSED, "a kernel is gone from the output", lost)
        difference = difference or output.difference()
    if difference:
        yield difference
    yield from known_faults.differences(pair)
    yield from output.excesses(limits)
    if timing and (timing.is_slower or timing.is_faster):
        change = Change.SLOWER if timing.is_slower else Change.FASTER
        yield Difference(change, f"mostly in {timing.most_changed_phase}", str(timing))
        for limit in limits:
            if limit.name == TIME and limit.exceeded(timing.old.median, timing.new.median):
                yield Difference(Change.OVER_LIMIT, str(limit), str(timing))


def _caveats(
    old: Run, new: Run, old_columns: Iterable[Column], columns: list[ColumnPair]
) -> Iterator[str]:
    used = {before for before, _ in columns}
    if idle := [f"{c.backend} {c.label}" for c in old_columns if c not in used]:
        yield f"Nothing in the new run is compared with {', '.join(idle)}."
    if shard := new.header.shard or old.header.shard:
        yield "This is shard {}/{} alone; `conformance report` merges shards.".format(*shard)
    if other_rules.differ(old, new):
        yield other_rules.NOTE
    hosts = [
        f"{run.header.gpu}, driver {run.header.driver}" if run.header.gpu else "no GPU"
        for run in (old, new)
    ]
    if hosts[0] != hosts[1]:
        yield f"The runs had different hosts: {hosts[0]}; then {hosts[1]}."
