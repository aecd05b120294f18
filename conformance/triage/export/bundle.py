"""Write a reproducer's folder, try its programs, and say in its README what they showed."""

import platform
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.engine.matrix import Cell
from conformance.model.errors import UsageError
from conformance.model.launch import Evidence
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result
from conformance.triage.export import compilers, confirm, render
from conformance.triage.export.confirm import CANNOT_LAUNCH, NO_FAULT, ProgramRun
from conformance.triage.export.installation import Installation, installation_for
from conformance.triage.export.plan import NATIVE_BACKENDS, ExportPlan, plan_for
from conformance.triage.subject import answered, compile_failure, result_that_must_pass
from conformance.triage.symptoms import Symptom
from conformance.worker.gpu import find_gpu
from conformance.worker.process import MEMORY_LIMIT

_SHOWN_BY: dict[Evidence | None, str] = {
    Evidence.RECORDED: "a record of an earlier launch",
    Evidence.EMULATED: "emulation",
}


@dataclass(frozen=True)
class Export:
    confirmed: bool
    """Whether every program that was run showed the fault, and not on the good release."""
    summary: str
    trials: list[ProgramRun]


def export(
    cell: Cell, good: Cell | None, folder: Path, symptom: Symptom | None = None
) -> tuple[Result, Export]:
    finished = answered(cell)
    if symptom and symptom.any_other_reading_is_bad:
        raise UsageError(f"--when {symptom.name} is for bisect; use a script that judges it")
    if symptom and not symptom.shows_in(finished):
        raise UsageError(f"{cell.id} does not show {symptom.name}")
    if failure := compile_failure(finished.result):
        cell = replace(cell, case=compilers.only_the_compilation(cell))
        good = good and replace(good, case=cell.case)
        finished = compilers.observe(cell, failure)
    result, plan = finished.result, plan_for(cell, finished, good)
    faulty = installation_for(plan, cell, result)
    rightly = good and (_free_of(symptom, good) if symptom else result_that_must_pass(good))
    control = installation_for(plan, good, rightly) if good and rightly else None
    plan.files.contents |= render.programs(plan)
    plan.files.write(folder)
    if symptom and symptom.look_at_printed:
        sides = [(faulty, result), *([(control, rightly)] if control and rightly else [])]
        done = _confirm_symptom(plan, symptom, sides, folder)
    else:
        done = _confirm(plan, result, faulty, control, folder)
    if symptom and result.outcome == Outcome.PASS and not symptom.look_at_printed:
        done = replace(done, summary=f"Not confirmed: the programs do not judge {symptom.name}.")
    (folder / "README.md").write_bytes(_readme(cell, plan, result, faulty, done, symptom))
    return result, done


def _free_of(symptom: Symptom, good: Cell) -> Result:
    finished = answered(good)
    if symptom.shows_in(finished) is not False:
        raise UsageError(f"--good {good.target.toolkit.name} is not free of {symptom.name}")
    return finished.result


def _confirm_symptom(
    plan: ExportPlan, symptom: Symptom, sides: list[tuple[Installation, Result]], folder: Path
) -> Export:
    """The programs must end as the suite's runs did, and show the symptom on the first side."""
    shows = symptom.look_at_printed
    assert shows
    judges = (shows, lambda printed: not shows(printed))
    trials: list[ProgramRun] = []
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        programs = confirm.commands(plan, folder, Path(scratch))
        for (installed, result), judge in zip(sides, judges, strict=False):
            ending = confirm.ending_that_shows(result, plan) or NO_FAULT
            trials += confirm.try_on(
                installed, replace(ending, judge_printed=judge), folder, programs
            )
    if differing := " and ".join(f"{t.program} on {t.version}" for t in trials if not t.agrees):
        return Export(
            False, f"Not confirmed: {differing} did not do as the original run did.", trials
        )
    summary = f"Confirmed: running {' and '.join(programs)} showed {symptom.name}."
    return Export(True, summary, trials)


def _confirm(
    plan: ExportPlan, result: Result, faulty: Installation, good: Installation | None, folder: Path
) -> Export:
    if result.steps[-1].code == MEMORY_LIMIT:
        return Export(False, "Not confirmed: the programs set no memory limit, so none ran.", [])
    fault = confirm.ending_that_shows(result, plan)
    unlaunched = bool(plan.launches) and not result.executed
    usual = CANNOT_LAUNCH if unlaunched else NO_FAULT
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        programs = confirm.commands(plan, folder, Path(scratch))
        wanted = confirm.making_the_code_of(result) if unlaunched else fault or usual
        trials = confirm.try_on(faulty, wanted, folder, programs)
        controls = confirm.try_on(good, usual, folder, programs) if good else []
    trials += controls

    differing = " and ".join(f"{t.program} on {t.version}" for t in trials if not t.agrees)
    shown_by = _SHOWN_BY.get(result.evidence)
    if differing:
        summary = f"Not confirmed: {differing} did not end as the original run did."
        if controls and not any(trial.agrees for trial in controls) and _was_compiled(plan):
            summary += (
                " The programs link what the faulty release compiled, so the fault may be the"
                " compiler's, or the good linker may be too old for it; see --producer."
            )
    elif unlaunched and fault and shown_by:
        summary = (
            f"Confirmed by {shown_by}: running {' and '.join(programs)} made the very machine "
            "code that is wrong there. No GPU here can launch it, so run them on one too."
        )
    elif unlaunched:
        summary = (
            "Not confirmed: no GPU here can launch this code, so the programs could not check its "
            "values. Run them on a GPU."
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
    return Export(bool(fault and not differing and (shown_by or not unlaunched)), summary, trials)


def _is_refusal(result: Result) -> bool:
    return result.outcome == Outcome.FAIL and result.steps[-1].result == StepResult.REJECTED


def _was_compiled(plan: ExportPlan) -> bool:
    return any(one.how_made.startswith("made by") for step in plan.steps for one in step.inputs)


def _readme(
    cell: Cell,
    plan: ExportPlan,
    result: Result,
    installed: Installation,
    done: Export,
    symptom: Symptom | None,
) -> bytes:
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
        symptom=symptom and symptom.name,
        installed=installed,
        unchecked=result.evidence == Evidence.UNCHECKED,
        wrapper=through_wrapper and ", ".join(wrappers),
        gpu=(not plan.hides_gpu or result.executed) and find_gpu(),
        host=f"{platform.system()} {platform.machine()}, {' '.join(platform.libc_ver())}",
    )
