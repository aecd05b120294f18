"""The pytest hooks that make one test item of each cell."""

import json
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from conformance.binaries.names import demangle_text
from conformance.cases import selection
from conformance.engine import matrix, prefetch, targets
from conformance.engine.matrix import Cell, Plan
from conformance.engine.screening import run_in_plan
from conformance.model.errors import ConformanceError, UsageError
from conformance.model.launch import Evidence
from conformance.model.result import Outcome, Result
from conformance.model.text import counted, printable
from conformance.runs.requirements import Requirements
from conformance.runs.run_writer import record_of
from conformance.runs.tally import Tally, column_of, describe

PLAN = pytest.StashKey[Plan]()
WORKER_PLAN = "conformance_plan"
_UNCHECKED = ("values", "not checked")
_FLAGS = {
    "toolkit": "toolkits",
    "backend": "backends",
    "producer": "producers",
    "arch": "archs",
    "with": "pins",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("conformance", "CUDA linker conformance suites")
    for flag in _FLAGS:
        group.addoption(
            f"--conformance-{flag}", action="append", help=f"as --{flag} of `conformance run`"
        )
    for flag in ("require", "allow"):
        group.addoption(
            f"--conformance-{flag}",
            action="append",
            default=[],
            metavar="NAME",
            help=f"as --{flag} of `conformance run`; a test with a forbidden gap fails",
        )


def pytest_configure(config: pytest.Config) -> None:
    if sent := getattr(config, "workerinput", {}).get(WORKER_PLAN):
        config.stash[PLAN] = pickle.loads(sent)


def pytest_collection(session: pytest.Session) -> bool | None:
    """Under `conformance run` the plan is the whole collection, and no folder is searched."""
    plan = session.config.stash.get(PLAN, None)
    if plan is None:
        return None
    session.items = list(_items(session, plan))
    session.testscollected = len(session.items)
    session.config.hook.pytest_collection_finish(session=session)
    return True


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    named_like_a_suite = file_path.name.endswith("conformance.toml")
    if named_like_a_suite or (file_path.suffix == ".toml" and parent.session.isinitpath(file_path)):
        return _SuiteFile.from_parent(parent, path=file_path)
    return None


def pytest_runtest_protocol(item: pytest.Item) -> bool | None:
    """Under `conformance run` a cell has no set-up, and its one report is the result."""
    if not (isinstance(item, _CellItem) and PLAN in item.config.stash):
        return None
    finished = run_in_plan(item.cell, item.plan)
    # Plain data on the report is what xdist carries back to the controller.
    record = json.dumps(record_of("result", finished.result))
    delivery = {"record": record, "artifacts": finished.artifacts}
    place = ("", None, "")
    report = pytest.TestReport(item.nodeid, place, {}, "passed", None, "call", conformance=delivery)
    item.config.hook.pytest_runtest_logreport(report=report)
    return True


def pytest_terminal_summary(terminalreporter: Any) -> None:
    passed = terminalreporter.stats.get("passed", ())
    if count := sum(_UNCHECKED in map(tuple, report.user_properties) for report in passed):
        terminalreporter.write_line(
            f"conformance: {counted(count, 'test')} passed with values that were not checked; "
            "--conformance-require=values fails them",
            yellow=True,
        )


class _SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        given = {
            field: values
            for flag, field in _FLAGS.items()
            if (values := self.config.getoption(f"conformance_{flag}"))
        }
        try:
            suite, choice = selection.gather([self.path]), targets.Choice(**given)
            for name in sorted(_requirements(self.config).backends - {*choice.backends}):
                raise UsageError(f"{name} is required; add --conformance-backend={name}")
            cells = matrix.expand(suite.cases, targets.expand(choice))
            prefetch.fetch_for(cells)
        except ConformanceError as error:
            raise self.CollectError(printable(str(error))) from None
        return _items(self, Plan(cells, suite.known_issues))


def _requirements(config: pytest.Config) -> Requirements:
    return Requirements.parse(*map(config.getoption, ("conformance_require", "conformance_allow")))


def _items(parent: pytest.Collector, plan: Plan) -> Iterator["_CellItem"]:
    for cell in plan.cells:
        yield _CellItem.from_parent(parent, name=printable(cell.id), cell=cell, plan=plan)


class _CellItem(pytest.Item):
    def __init__(self, *, cell: Cell, plan: Plan, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cell = cell
        self.plan = plan

    def runtest(self) -> None:
        result = run_in_plan(self.cell, self.plan).result
        if result.evidence == Evidence.UNCHECKED:
            self.user_properties.append(_UNCHECKED)
        if column_of(result) in ("surprise", "error"):
            hints = [f"hint: {step.hint}" for step in result.steps if step.hint]
            _fail(describe(result), result.reason, *hints)
        elif lack := self._lack(result):
            _fail(lack)
        elif result.outcome == Outcome.UNSUPPORTED:
            pytest.skip(printable(f"unsupported: {result.reason}"))
        elif column_of(result) == "known issue":
            pytest.xfail(printable(result.known_issue))

    def _lack(self, result: Result) -> str | None:
        """What was asked for by name and did not happen, so that no skip or pass may hide it."""
        reach, target = Tally.of([result]).reach, self.cell.target
        if result.outcome == Outcome.UNSUPPORTED:
            # As in a run, a case that a backend cannot try counts only if the others are alike.
            if any(one.target is target and not one.gap() for one in self.plan.cells):
                reach.backends.add(target.backend)
            else:
                reach.idle_backends[target.backend] = result.reason
        unmet = list(_requirements(self.config).unmet(reach, [target.backend]))
        return "\n".join([*unmet, *map(str, reach.gaps)]) if unmet else None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _fail(*lines: str) -> None:
    pytest.fail(printable(demangle_text("\n".join(lines))), pytrace=False)
