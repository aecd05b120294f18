"""Settings that avoid a known fault without changing what a link means."""

from dataclasses import replace
from typing import Any

from conformance.cases import faults
from conformance.engine.matrix import Cell
from conformance.model.conditions import Cache
from conformance.model.options import Options
from conformance.model.signs import Shape, shape_of


def apply(options: Options, cell: Cell, mixed: bool) -> tuple[Options, list[str]]:
    """`mixed` says that some inputs hold no LTO-IR. Gives a sentence for each change."""
    target, applied = cell.target, []

    def change(why: str, *left_out: str, **changes: Any) -> None:
        nonlocal options
        options = replace(options.without(*left_out), **changes)
        applied.append(f"workaround: {why}")

    for fault in faults.met_by_shape(shape_of(options, mixed), target.versions, cell.arch):
        issue = fault.issues[0]
        if (way := issue.workaround) and set(way.turn_on) <= set(target.capabilities.options):
            why = way.says
            if Shape.CACHEABLE in issue.shape and cell.conditions.cache == Cache.OFF:
                why += "; the cache is off here, but a program's own link needs the flag"
            change(why, *way.leave_out, **dict.fromkeys(way.turn_on, True))

    # These turn on the Python type of a value, which no shape of a link tells.
    if target.adapter == "cuda-core":
        present = {fault.name for fault in faults.present(target.versions)}
        for name in ("kernels_used", "variables_used") if "core-drops-tuples" in present else ():
            if isinstance(names := getattr(options, name), tuple):
                change(f"passed {name} as a list, as cuda.core drops a tuple", **{name: [*names]})
        for name in ("time", "optimize_unused_variables"):
            if "core-takes-false-as-true" in present and getattr(options, name) is False:
                change(f"left out {name}=False, which cuda.core takes as true", name)
    return options, applied
