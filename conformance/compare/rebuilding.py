"""Find again the cell that a stored result came from, so that other builds of it can be made."""

from functools import cache
from pathlib import Path

from conformance.cases import selection
from conformance.engine import matrix, targets
from conformance.engine.matrix import Cell
from conformance.model.case import GIVEN_AS_FILES
from conformance.model.errors import ConformanceError
from conformance.model.result import Result
from conformance.model.suite import Suite


def cell_of(result: Result) -> Cell | None:
    """The result's cell, or `None` if its suite file or its toolkit is not to be had here."""
    if not result.suite or result.source == GIVEN_AS_FILES:
        return None
    choice = targets.Choice(
        toolkits=[result.toolkit_name],
        producers=[result.producer],
        backends=[result.backend],
        archs=[result.arch],
        pins=[f"{name}=={version}" for name, version in result.pins.items()],
        conditions=result.conditions,
    )
    try:
        cells = matrix.expand(_suite(result.suite).cases, targets.expand(choice))
    except ConformanceError:
        return None
    return next((cell for cell in cells if result.case in (cell.case_id, cell.case.id)), None)


@cache
def _suite(path: str) -> Suite:
    return selection.gather([Path(path)])
