"""Spread a plan over xdist workers, and go on without any that is lost."""

import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling

from conformance.engine import pytest_items
from conformance.engine.matrix import Plan
from conformance.model.errors import HarnessError
from conformance.toolkits import console

_ADDED_BY_XDIST = "execmodel=main_thread_only//"


class _StartAtOnce(LoadScheduling):  # type: ignore[misc]
    """Every worker collects the same plan, so none need wait for another, which may be dead."""

    @property
    def collection_is_completed(self) -> bool:
        return bool(self.node2collection)


class Distribution:
    """The hooks that exist only when xdist is loaded."""

    def __init__(self, plan: Plan, retried: set[str]) -> None:
        """`retried` collects the tests whose worker has died once."""
        self.lost: list[str] = []
        """The workers that could not be reached, as the user wrote them."""
        self._plan = pickle.dumps(plan)
        self._retried = retried

    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: list[Any]) -> None:
        """xdist itself connects one by one, and ends the run at the first that it cannot reach."""
        session: Any = config.pluginmanager.getplugin("dsession")
        group = session.nodemanager.group
        connect = group.makegateway
        with ThreadPoolExecutor(len(specs)) as pool:
            attempts = {spec.id: pool.submit(connect, spec) for spec in specs}
        for spec in list(specs):
            if error := attempts[spec.id].exception():
                self.lost.append(name := str(spec).removeprefix(_ADDED_BY_XDIST))
                console.warn(f"cannot reach the worker {name} ({type(error).__name__}: {error})")
                specs.remove(spec)
        if not specs:
            raise no_workers(self.lost)
        group.makegateway = lambda spec: attempts[spec.id].result()

    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        return _StartAtOnce(config, log)

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[pytest_items.WORKER_PLAN] = self._plan

    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        """No linker runs in an xdist worker, so its death is no verdict: try once more."""
        if crashitem not in self._retried:
            self._retried.add(crashitem)
            report.outcome = "skipped"


def no_workers(lost: Sequence[str]) -> HarnessError:
    return HarnessError(
        f"no worker is left: cannot reach {', '.join(lost)}; "
        "start one again, and finish the run with --resume"
    )
