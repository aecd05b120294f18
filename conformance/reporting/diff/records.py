"""A comparison as JSON Lines: what `--json` prints and comparison.jsonl holds."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conformance.binaries.names import demangle
from conformance.compare.comparison import Comparison
from conformance.compare.kernels import Kernel
from conformance.compare.pairing import Pair
from conformance.compare.timing import Series
from conformance.model.plain import to_plain
from conformance.suites.writer import SUITE


def records(comparison: Comparison) -> Iterator[dict[str, Any]]:
    for finding in comparison.findings:
        cells = [{**_named(pair), "detail": detail} for pair, detail in finding.cells]
        yield {"type": "finding", **vars(finding), "cells": cells}
    for pair, output in comparison.outputs:
        yield {
            "type": "output",
            **_named(pair),
            "resources": [asdict(change) for change in output.resources],
            "ptx": [{"step": step, "old": old, "new": new} for step, old, new in output.ptx],
            "code": [{"step": step, "old": old, "new": new} for step, old, new in output.code],
        }
    for pair, kernel in comparison.kernels:
        yield {"type": "kernel", **_named(pair), **_kernel(kernel)}
    for pair, timing in comparison.timings:
        series = {"old": _series(timing.old), "new": _series(timing.new)}
        yield {"type": "timing", **_named(pair), "cache": timing.cache, **series}
    status, sentence = comparison.verdict()
    yield {
        "type": "summary",
        "verdict": sentence,
        "safe": status == 0,
        "complete": not comparison.reach.gaps and not comparison.doubts,
        "reach": comparison.reach.plain(),
        "compared": comparison.compared,
        "changes": comparison.counts,
        "kernels": comparison.kernel_counts,
        "notes": [*map(str, comparison.reach.gaps), *comparison.notes],
    }


def _named(pair: Pair) -> dict[str, str | None]:
    return {
        "case": pair.row.case,
        "backend": pair.backend,
        "old_cell": pair.old.cell if pair.old else None,
        "new_cell": pair.new.cell if pair.new else None,
    }


def _kernel(kernel: Kernel) -> dict[str, Any]:
    found, answer = kernel.found, kernel.found.answer
    folder = Path(kernel.witness_folder) if kernel.witness_folder else None
    places = {
        "folder": folder and str(folder),
        "suite": str(folder / SUITE) if folder and kernel.builds else None,
    }
    return {
        "step": found.step - 1,
        "kernel": found.kernel,
        "name": demangle(found.kernel),
        **to_plain(answer),
        "witness": answer.witness and to_plain(answer.witness) | places,
        "wrong": found.wrong or None,
        "opinions": to_plain(found.opinions),
        "faults": list(found.faults),
        "old": kernel.old,
        "new": kernel.new,
    }


def _series(series: Series) -> dict[str, Any]:
    return {"seconds": series.seconds, "median": series.median, "phases": series.phases}
