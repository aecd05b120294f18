"""The reference behaviour of one link, which `conformance.link` and `link` share."""

from dataclasses import replace

from conformance.api import workarounds
from conformance.engine import post_lto, runner
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.engine.screening import Screening
from conformance.engine.staging import Stage
from conformance.model.case import Step
from conformance.model.errors import ConformanceError
from conformance.model.kinds import Kind


def link(cell: Cell, with_workarounds: bool, screening: Screening | None = None) -> Finished:
    """Run a one-step cell, adjusted as a careful caller would. Each change gives a warning."""
    (step,) = cell.case.steps
    may_change = step.options.effective.lto and (with_workarounds or step.output == Kind.PTX)
    optimised = _holding_ltoir(cell) if may_change else None
    warnings: list[str] = []
    if optimised is not None and any(optimised) and step.output == Kind.PTX:
        step, warnings = _without_native_inputs(step, optimised)
        optimised = [True]
    if with_workarounds:
        mixed = optimised is not None and not all(optimised)
        options, applied = workarounds.apply(step.options, cell, mixed)
        step = replace(step, options=options)
        warnings += applied
    cell = replace(cell, case=replace(cell.case, steps=(step,)))
    finished = screening.run(cell) if screening else runner.run(cell)
    for record in finished.result.steps:
        record.warnings += warnings
    return finished


def _holding_ltoir(cell: Cell) -> list[bool] | None:
    """Whether each input holds LTO-IR, or `None` if the inputs cannot be made."""
    try:
        if cell.gap():
            return None
        (step,) = Stage(cell).job().steps
    except ConformanceError:  # the run meets it again, and reports it
        return None
    return [post_lto.holds_ltoir(payload) for payload in step.request.inputs]


def _without_native_inputs(step: Step, optimised: list[bool]) -> tuple[Step, list[str]]:
    pairs = list(zip(step.inputs, optimised, strict=True))
    kept = tuple(item for item, holds in pairs if holds)
    left_out = [post_lto.left_out_warning(item.name) for item, holds in pairs if not holds]
    return replace(step, inputs=kept), left_out
