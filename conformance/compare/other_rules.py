"""Two runs that different releases of this program judged: its changes are not the linker's."""

from collections.abc import Iterable
from dataclasses import replace

from conformance.cases import faults
from conformance.compare import no_verdict
from conformance.compare.changes import Change, Difference
from conformance.compare.pairing import Pair
from conformance.model.result import Result
from conformance.runs.reach import Lack, Reach
from conformance.runs.run_folder import Run

NOTE = "Two releases of this program made the runs, and its cases and rules may differ."
_OF_VERDICTS = (Change.REGRESSED, Change.WORSE_MESSAGE, Change.CHANGED_FAILURE, Change.FIXED)


def differ(old: Run, new: Run) -> bool:
    return (old.header.format, old.header.rules) != (new.header.format, new.header.rules)


def discount(
    found: Iterable[tuple[Pair, Difference]], reach: Reach
) -> list[tuple[Pair, Difference]]:
    """The differences that the rules cannot account for. The others become gaps, or doubts."""
    kept = []
    for pair, one in found:
        cell, case = pair.new or pair.old, pair.row.case
        assert cell
        is_lost = one.change == Change.COVERAGE_LOST and not (
            pair.new and no_verdict.is_lack_of_the_host(cell)
        )
        if is_lost and not cell.is_users and pair.new_column:
            reach.miss(Lack.RUN, "the new run's release of this program does not try it", case)
        elif not (pair.old and pair.new and one.change in _OF_VERDICTS) or _shows_in_the_tools(
            one, pair.old, pair.new
        ):
            kept.append((pair, one))
        elif (
            one.change == Change.REGRESSED
            and not cell.excuse
            and (cell.is_users or not _same_tools(pair.old, pair.new))
        ):
            cause = f"fails by a rule that the old run may not have had: {one.cause}"
            kept.append((pair, replace(one, change=Change.NOT_JUDGED, cause=cause)))
    return kept


def _shows_in_the_tools(found: Difference, old: Result, new: Result) -> bool:
    if new.suite is not None:  # a user's case is the same case, so its work tells
        return not _same_work(old, new)
    if _same_tools(old, new):
        return False
    if found.change == Change.REGRESSED and _answers(old) == _answers(new):
        earlier = {fault.name for fault in faults.present(old.versions, old.arch)}
        return bool(found.fault) and found.fault not in earlier
    return True


def _same_tools(old: Result, new: Result) -> bool:
    shared = old.versions.keys() & new.versions.keys()
    alike = all(old.versions[name] == new.versions[name] for name in shared)
    return alike and (old.toolkit, old.platform) == (new.toolkit, new.platform)


def _answers(result: Result) -> list[str]:
    return [step.answer for step in result.steps]


def _same_work(old: Result, new: Result) -> bool:
    """Whether each step ended alike, and gave the very same output where both kept one."""
    return _answers(old) == _answers(new) and all(
        before.artifacts.get(kind, name) == name
        for before, after in zip(old.steps, new.steps, strict=True)
        for kind, name in after.artifacts.items()
    )
