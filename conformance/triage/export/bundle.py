"""Write a reproducer's folder, try its programs, and say in its README what they showed."""

import platform
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.engine.matrix import Cell
from conformance.model.launch import Evidence
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result
from conformance.triage.export import compilers, confirm, render
from conformance.triage.export.confirm import CANNOT_LAUNCH, NO_FAULT, Trial
from conformance.triage.export.installation import Installation, installation_for
from conformance.triage.export.plan import NATIVE_BACKENDS, Plan, plan_for
from conformance.triage.subject import answered, compile_failure, result_that_must_pass
from conformance.worker.gpu import find_gpu
from conformance.worker.process import MEMORY_LIMIT


@dataclass(frozen=True)
class Export:
    confirmed: bool
    """Whether every program that was run showed the fault, and not on the good release."""
    summary: str
    trials: list[Trial]


def export(cell: Cell, good: Cell | None, folder: Path) -> tuple[Result, Export]:
    finished = answered(cell)
    if failure := compile_failure(finished.result):
        cell = replace(cell, case=compilers.only_the_compilation(cell))
        good = good and replace(good, case=cell.case)
        finished = compilers.observe(cell, failure)
    result, plan = finished.result, plan_for(cell, finished)
    faulty = installation_for(plan, cell, result)
    control = installation_for(plan, good, result_that_must_pass(good)) if good else None
    plan.files.contents |= render.programs(plan)
    plan.files.write(folder)
    done = _confirm(plan, result, faulty, control, folder)
    (folder / "README.md").write_bytes(_readme(cell, plan, result, faulty, done))
    return result, done


def _confirm(
    plan: Plan, result: Result, faulty: Installation, good: Installation | None, folder: Path
) -> Export:
    if result.steps[-1].code == MEMORY_LIMIT:
        return Export(False, "Not confirmed: the programs set no memory limit, so none ran.", [])
    fault = confirm.ending_that_shows(result, plan)
    unlaunched = bool(plan.launches) and not result.executed
    usual = CANNOT_LAUNCH if unlaunched else NO_FAULT
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        programs = confirm.commands(plan, folder, Path(scratch))
        trials = confirm.try_on(faulty, usual if unlaunched else fault or usual, folder, programs)
        controls = confirm.try_on(good, usual, folder, programs) if good else []
    trials += controls

    differing = " and ".join(f"{t.program} on {t.version}" for t in trials if not t.agrees)
    if differing:
        summary = f"Not confirmed: {differing} did not end as the original run did."
        if controls and not any(trial.agrees for trial in controls) and _was_compiled(plan):
            summary += (
                " The programs link what the faulty release compiled, so the fault may be the"
                " compiler's, or the good linker may be too old for it; see --producer."
            )
    elif unlaunched:
        recorded = "A record of an earlier launch of the same code shows the fault. "
        summary = (
            "Not confirmed: no GPU here can launch this code, so the programs could not check its "
            f"values. {recorded if fault else ''}Run them on a GPU."
        )
    elif result.outcome == Outcome.PASS:
        summary = "There is no fault to confirm: every step ended as expected."
    elif fault is None:
        summary = (
            "Not confirmed: the programs make the calls, but judge only how each step ends and "
            "what each kernel computes. This fault is in what they print or write."
        )
    else:
        summary = f"Confirmed: running {' and '.join(programs)} showed the fault."
        if not good and not result.known_issue and _is_refusal(result):
            summary += (
                " It is a refusal, which may be right. Before you report it, see that the inputs"
                " are sound, or name a release that takes them with --good."
            )
    if set(plan.programs) - set(programs):
        summary += " repro.c was not tried, as there is no cc for this processor here."
    return Export(bool(fault and not differing and not unlaunched), summary, trials)


def _is_refusal(result: Result) -> bool:
    return result.outcome == Outcome.FAIL and result.steps[-1].result == StepResult.REJECTED


def _was_compiled(plan: Plan) -> bool:
    return any(one.how_made.startswith("made by") for step in plan.steps for one in step.inputs)


def _readme(cell: Cell, plan: Plan, result: Result, installed: Installation, done: Export) -> bytes:
    target = cell.target
    through_wrapper = (
        plan.tool in NATIVE_BACKENDS and target.adapter not in NATIVE_BACKENDS.values()
    )
    wrappers = [f"{name} {result.versions[name]}" for name in target.capabilities.packages]
    return render.render(
        "README.md",
        plan=plan,
        result=result,
        export=done,
        installed=installed,
        unchecked=result.evidence == Evidence.UNCHECKED,
        wrapper=through_wrapper and ", ".join(wrappers),
        gpu=(not plan.hides_gpu or result.executed) and find_gpu(),
        host=f"{platform.system()} {platform.machine()}, {' '.join(platform.libc_ver())}",
    )
