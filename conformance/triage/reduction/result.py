"""Reduce a cell into a folder, and test the folder's files rather than trust the shrinking."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.engine.headers_read import without_unread
from conformance.engine.matrix import Cell
from conformance.model.errors import UsageError
from conformance.suites import reader, writer
from conformance.triage.reduction.oracle import Oracle
from conformance.triage.reduction.shrinking import Shrinking, Size, Stop


@dataclass(frozen=True)
class Reduced:
    fault: str
    suite: str
    before: Size
    after: Size
    trials: int
    ending: Stop
    verified: bool


def reduce_into(
    folder: Path, cell: Cell, oracle: Oracle, seconds: float, report: Callable[[Shrinking], None]
) -> Reduced:
    # Both now, rather than when the time has been spent.
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        if not _still_shows(
            writer.write(replace(cell, case=oracle.starting_case).standalone_case(), Path(scratch)),
            oracle,
        ):
            raise UsageError(
                f"{cell.id} loses its fault when it is read back from files; "
                "if the fault comes and goes, give --repeat N"
            )
    folder.mkdir(parents=True, exist_ok=True)

    shrinking = Shrinking(oracle, report)
    try:
        ending = shrinking.run(seconds)
    finally:
        best = without_unread([replace(one, case=shrinking.best) for one, _ in oracle.tests])
        path = writer.write(replace(cell, case=best).standalone_case(), folder)
    return Reduced(
        fault=oracle.fault,
        suite=str(path),
        before=Size.of(cell.case),
        after=Size.of(shrinking.best),
        trials=shrinking.trials,
        ending=ending,
        verified=_still_shows(path, oracle),
    )


def _still_shows(path: Path, oracle: Oracle) -> bool:
    try:
        (case,) = reader.load(path).cases
    except UsageError as error:
        reason = str(error).removeprefix(f"{path}: ")
        raise UsageError(f"a suite file cannot hold this {reason}") from None
    return oracle(replace(case, record_ptx=False))
