"""Run a plan under pytest and xdist, and hand each result back as it ends."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pytest

from conformance.engine import pytest_items, runner
from conformance.engine.distribution import Distribution, no_workers
from conformance.engine.matrix import Plan
from conformance.model.errors import ConformanceError, HarnessError
from conformance.model.result import Outcome, Status
from conformance.model.text import printable
from conformance.runs.run_writer import record_of

Sink = Callable[[dict[str, Any], Mapping[str, bytes]], None]
"""Takes a result record and its artifacts."""

# Nothing of the user's own pytest set-up may reach a run, and unused plugins cost time per cell.
_UNUSED_PLUGINS = (
    "terminal", "cacheprovider", "stepwise", "logging", "warnings", "faulthandler", "junitxml",
    "doctest", "unittest", "pastebin", "skipping", "tmpdir", "legacypath", "debugging", "capture",
    "unraisableexception", "threadexception", "setuponly", "setupplan", "subtests",
)  # fmt: skip
_ARGUMENTS = [
    "--disable-plugin-autoload", "--noconftest", "--assert=plain", f"--config-file={os.devnull}",
    "-p", pytest_items.__name__, *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    "-p", "xdist", "--dist=load", "--maxschedchunk=16", "--max-worker-restart=0",
]  # fmt: skip


def run_plan(plan: Plan, sink: Sink, workers: int, remotes: Sequence[str] = ()) -> None:
    """Runs the cells on `workers` local xdist workers, and on the `remotes`."""
    lost: list[str] = []
    retried: set[str] = set()
    while True:
        controller, earlier = _Controller(plan, sink), (len(lost), len(retried))
        specs = [*(spec for spec in remotes if spec not in lost), *["popen"] * workers]
        lost += _run_session(controller, specs, retried)
        left = [cell for cell in plan.cells if cell.id not in controller.delivered]
        # A session ends when it loses a worker. The next one takes the cells that are left.
        has_moved = controller.delivered or (len(lost), len(retried)) != earlier
        if not (left and controller.lost_a_worker and has_moved):
            break
        if not workers and set(remotes) <= set(lost):
            raise no_workers(lost)
        plan = replace(plan, cells=left)
    if left and controller.trouble:
        raise HarnessError(f"the scheduler failed: {controller.trouble}")


def _run_session(controller: "_Controller", specs: Sequence[str], retried: set[str]) -> list[str]:
    """Gives the workers that could not be reached."""
    distribution = Distribution(controller.plan, retried)
    arguments = [*_ARGUMENTS, *(f"--tx={spec}" for spec in specs)]
    with _without_variables("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        status = pytest.main(arguments, [controller, distribution])
    if controller.failure:
        raise controller.failure
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        controller.trouble = controller.trouble or pytest.ExitCode(status).name
    return distribution.lost


@contextmanager
def _without_variables(*names: str) -> Iterator[None]:
    removed = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(removed)


class _Controller:
    def __init__(self, plan: Plan, sink: Sink) -> None:
        self.plan = plan
        self.sink = sink
        self.delivered: set[str] = set()
        self.failure: BaseException | None = None
        """What ends the whole run."""
        self.trouble = ""
        """The cause, in words, of a pytest session that ended early."""
        self.lost_a_worker = False

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[pytest_items.PLAN] = self.plan

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if delivery := vars(report).pop("conformance", None):
            self.deliver(json.loads(delivery["record"]), delivery["artifacts"])
        elif report.failed:
            self.give_up_on(report.nodeid, report.longreprtext)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self.lost_a_worker |= error is not None

    def deliver(self, record: dict[str, Any], artifacts: Mapping[str, bytes]) -> None:
        self.sink(record, artifacts)
        self.delivered.add(record["cell"])

    def give_up_on(self, node_id: str, reason: str) -> None:
        name = node_id.partition("::")[2]
        cell = next(cell for cell in self.plan.cells if printable(cell.id) == name)
        result = runner.unfinished(cell, Outcome.ERROR, reason)
        result.status = Status.NEW
        self.deliver(record_of("result", result), {})

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        by_user = excinfo.type is KeyboardInterrupt
        self.failure = excinfo.value if by_user else HarnessError(str(excinfo.value))

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        if isinstance(excinfo.value, ConformanceError | BrokenPipeError | MemoryError):
            self.failure = self.failure or excinfo.value
        self.trouble = self.trouble or excinfo.exconly()
        # Sending to a worker can fail before its death is reported.
        self.lost_a_worker |= isinstance(excinfo.value, OSError)
        return True
