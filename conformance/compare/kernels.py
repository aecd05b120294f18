"""One answer for each kernel of a user's: whether it computes the same on both sides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from conformance.binaries import cubin, ptx
from conformance.binaries.errors import FormatError
from conformance.checks.outputs import named
from conformance.compare import values
from conformance.compare.figures import Figures, kernel_figures
from conformance.compare.outputs import quiet_ptx
from conformance.compare.pairing import Pair
from conformance.compare.values import Stated
from conformance.engine import opinions, questions, screening
from conformance.engine.builds import Build, Builds, is_final
from conformance.engine.kernel_names import counterparts, is_a_header_s_own
from conformance.engine.matrix import Cell
from conformance.engine.questions import Question
from conformance.model.errors import UsageError
from conformance.model.options import Options
from conformance.model.progress import Progress, unseen
from conformance.model.result import NEW, OLD, RUNNABLE, Result, Screened, StepRecord
from conformance.model.screening import Answer, Values
from conformance.runs import arrays
from conformance.runs.run_folder import Run

CellOf = Callable[[Result], Cell | None]
"""Gives the cell that a result came from, where that can be had."""
_NOT_ASSEMBLED = "the run did not link its output to machine code"


@dataclass(kw_only=True)
class Kernel:
    found: Screened
    question: Question | None = field(default=None, repr=False)
    """What the screen was asked, if it was."""
    old: Figures = field(default_factory=dict)
    new: Figures = field(default_factory=dict)
    is_new: bool = False
    """The old side has nothing that it could have been."""
    by_launches: bool = False
    """Its answer is that of the user's launches, and not the screen's."""
    builds: tuple[Builds, Builds] | None = None
    witness_folder: str = ""

    @property
    def was_screened(self) -> bool:
        """Whether the screen itself has an answer for it."""
        values = self.found.answer.values
        return values != Values.UNCHECKED and not (self.by_launches and values == Values.SAME)


@dataclass
class Kernels:
    """The kernels of one pair of cells."""

    each: list[Kernel] = field(default_factory=list)
    stated: list[Stated] = field(default_factory=list)
    has_code: bool = False
    unreadable: str = ""
    """Why some of its kernels cannot even be listed."""


Screen = dict[tuple[str, str], Kernels]
"""The kernels of each pair, by `Pair.cells`."""


def screen(
    pairs: Sequence[Pair],
    runs: tuple[Run, Run],
    cell_of: CellOf = lambda result: None,
    workers: int | None = 0,
    progress: Progress = unseen,
) -> Screen:
    users = [p for p in pairs if p.new and p.new.is_users and p.new.outcome.is_verdict]
    found = {pair.cells: _listed(pair, runs) for pair in users}
    asked = [(k, k.question) for one in found.values() for k in one.each if k.question]
    answers = questions.answers([question for _, question in asked], workers, progress)
    for (kernel, _), answer in zip(asked, answers, strict=True):
        kernel.found = replace(kernel.found, answer=answer)
    differing = [pair for pair in users if any(map(_needs_opinions, found[pair.cells].each))]
    with progress("Asking other builds", len(differing)) as advance:
        for pair in differing:
            _blame(pair, found[pair.cells].each, cell_of)
            advance("")
    for pair in (one for one in users if one.new and one.new.passed):
        _screen_alone(pair, found[pair.cells].each, runs[1], cell_of, workers, progress)
    for one in found.values():
        for kernel in one.each:
            _weigh_launches(kernel, one.stated)
    return found


def launches_of(kernel: Kernel, stated: Sequence[Stated]) -> list[Stated]:
    step, symbol = kernel.found.step, kernel.found.kernel
    return [one for one in stated if one.step == step and named(one.kernel, [symbol])]


def _listed(pair: Pair, runs: tuple[Run, Run]) -> Kernels:
    assert pair.new
    found = Kernels(stated=list(values.stated_launches(pair, *runs)))
    earlier, steps = pair.old.steps if pair.old else [], pair.new.steps
    for number, step in enumerate(steps, 1):
        before = earlier[number - 1] if number <= len(earlier) else StepRecord()
        try:
            data = runs[1].intact_artifact(step.machine_code) if step.machine_code else b""
            if is_final(data):
                found.has_code |= bool(cubin.read(data).code) or _has_functions(step, runs[1])
                found.each += _of_cubins(number, before, step, runs)
            elif step.artifacts and (step.why_not_runnable or number == len(steps)):
                found.has_code = True
                found.each += _of_other_outputs(number, before, step, runs)
        except (UsageError, FormatError) as lack:
            found.has_code = True
            if before.artifacts and before.artifacts != step.artifacts:
                found.unreadable = step.why_not_runnable or str(lack)
    return found


def _has_functions(step: StepRecord, run: Run) -> bool:
    """Whether the step's own output has any, although linking it to the end dropped them."""
    if RUNNABLE not in step.artifacts or "ptx" not in step.artifacts:
        return RUNNABLE in step.artifacts
    symbols = ptx.read(run.intact_artifact(step.artifacts["ptx"])).symbols
    return any(one.defined and one.kind != "variable" for one in symbols)


def _of_cubins(
    number: int, before: StepRecord, step: StepRecord, runs: tuple[Run, Run]
) -> Iterator[Kernel]:
    new = runs[1].intact_artifact(step.machine_code or "")
    old = runs[0].intact_artifact(before.machine_code) if before.machine_code else b""
    old_figures, new_figures = kernel_figures(old) if is_final(old) else {}, kernel_figures(new)
    names = counterparts(old_figures, new_figures)
    gone = [one for one in old_figures.keys() - names.values() if not is_a_header_s_own(one)]
    read = runs[1].intact_artifact
    launches = [replace(one, arguments=arrays.whole(one.arguments, read)) for one in step.launches]
    same_ptx = _has_same_ptx(before, step, runs)
    for symbol in (one for one in sorted(new_figures) if not is_a_header_s_own(one)):
        kernel = Kernel(found=_unchecked(number, symbol, ""), new=new_figures[symbol])
        if symbol in names:
            stated = questions.stated_for(symbol, launches)
            kernel.question = Question(old, new, names[symbol], symbol, stated, same_ptx)
            kernel.old = old_figures[names[symbol]]
        elif before.artifacts and not is_final(old):
            why = before.why_not_runnable or _NOT_ASSEMBLED
            kernel.found = _unchecked(number, symbol, f"on the old side, {why}")
        else:
            kernel.found = _unchecked(number, symbol, "the old side has no kernel of this name")
            kernel.is_new = not gone
        yield kernel


def _has_same_ptx(before: StepRecord, step: StepRecord, runs: tuple[Run, Run]) -> bool:
    was, now = before.artifacts.get("ptx"), step.artifacts.get("ptx")
    if was and now and not step.mixed:
        return quiet_ptx(runs[0], was) == quiet_ptx(runs[1], now)
    only_assembles = not (step.producer or Options(**step.options).effective.lto)
    return only_assembles and step.compiled == [] and step.prebuilt == step.inputs


def _of_other_outputs(
    number: int, before: StepRecord, step: StepRecord, runs: tuple[Run, Run]
) -> Iterator[Kernel]:
    """Raises `FormatError` for an output that lists no kernels, such as LTO-IR."""
    was, now = before.artifacts, step.artifacts
    if "cubin" in now:
        symbols = cubin.read(runs[1].intact_artifact(now["cubin"])).kernels
        is_same = was.get("cubin") == now["cubin"]
    elif "ptx" in now:
        symbols = ptx.read(runs[1].intact_artifact(now["ptx"])).kernels
        is_same = "ptx" in was and quiet_ptx(runs[0], was["ptx"]) == quiet_ptx(runs[1], now["ptx"])
    else:
        raise FormatError(_NOT_ASSEMBLED)
    for symbol in sorted(symbols):
        found = _unchecked(number, symbol, step.why_not_runnable or _NOT_ASSEMBLED)
        if is_same:
            found = replace(found, answer=Answer(values=Values.IDENTICAL))
        yield Kernel(found=found, is_new=not was)


def _unchecked(step: int, kernel: str, reason: str) -> Screened:
    return Screened(step=step, kernel=kernel, answer=Answer(values=Values.UNCHECKED, reason=reason))


def _needs_opinions(kernel: Kernel) -> bool:
    return bool(kernel.found.answer.witness or kernel.found.answer.differs_on_overflow)


def _blame(pair: Pair, kernels: Sequence[Kernel], cell_of: CellOf) -> None:
    assert pair.old and pair.new
    old, new = cell_of(pair.old), cell_of(pair.new)
    by_step: dict[int, tuple[Builds, Builds]] = {}
    for kernel in kernels:
        step, question = kernel.found.step, kernel.question
        if not (question and _needs_opinions(kernel)):
            continue
        if old and new:
            was_linked_on = RUNNABLE in pair.new.steps[step - 1].artifacts
            both = by_step.setdefault(
                step, (Builds(old, step, was_linked_on), Builds(new, step, was_linked_on))
            )
            # A suite may have been edited since its run, and then says nothing of this code.
            is_old = rebuilds(both[0].as_it_is, question.old, question.old_kernel)
            if is_old and rebuilds(both[1].as_it_is, question.new, question.kernel):
                kernel.builds = both
                if kernel.found.answer.witness:
                    kernel.found = opinions.of_an_upgrade(kernel.found, question, *both)
                else:
                    kernel.found, kernel.question = opinions.on_overflow(
                        kernel.found, question, both[1]
                    )
                continue
        if not kernel.found.answer.witness:
            continue
        versions = pair.new.versions, [pair.old.versions]
        names = opinions.faults_in(question.new, question.kernel, *versions)
        kernel.found = replace(kernel.found, faults=names)


def _screen_alone(
    pair: Pair,
    kernels: Sequence[Kernel],
    run: Run,
    cell_of: CellOf,
    workers: int | None,
    progress: Progress,
) -> None:
    """A kernel that the old side lacks is held to the new release's own unoptimised build."""
    assert pair.new
    fresh = [one for one in kernels if one.is_new and one.new]
    if not (cell := cell_of(pair.new) if fresh else None):
        return
    for step in dict.fromkeys(one.found.step for one in fresh):
        record = pair.new.steps[step - 1]
        data = run.intact_artifact(record.machine_code or "")
        own = Builds(cell, step, RUNNABLE in record.artifacts)
        if not (plain := own.unoptimised):
            continue
        had = set(cubin.read(plain.cubin).kernels)
        asked = [
            (one, Question(plain.cubin, data, name, name, (), own.keeps_its_ptx))
            for one in fresh
            if one.found.step == step
            and (name := one.found.kernel) in had
            and rebuilds(own.as_it_is, data, name)
        ]
        answers = questions.answers([question for _, question in asked], workers, progress)
        for (kernel, question), answer in zip(asked, answers, strict=True):
            if answer.values == Values.IDENTICAL:  # it came ready-made
                continue
            why = answer.reason or f"the old side lacks it, so it was compared with {plain.label}"
            kernel.found = replace(kernel.found, answer=replace(answer, reason=why))
            if answer.witness:
                kernel.question, kernel.builds = question, (own, own)
                # Opinions speak of an old side, which this kernel does not have.
                kernel.found = replace(screening.blamed(kernel.found, question, own), opinions=())


def rebuilds(made: Build | None, data: bytes, kernel: str) -> bool:
    """Whether a build has the very code that this cubin has for the kernel."""
    return bool(made and Question(made.cubin, data, kernel, kernel).is_identical())


def _weigh_launches(kernel: Kernel, stated: Sequence[Stated]) -> None:
    """A user's own launches can show what the screen did not see, or could not."""
    own, found = launches_of(kernel, stated), kernel.found
    answer = found.answer
    # The screen has had an emulated launch too, and may have found that it reaches little code.
    settling = [one for one in own if one.settles and (one.on_hardware or not answer.inputs)]
    broke, mended = any(one.broke for one in own), any(one.mended for one in own)
    if answer.witness:
        is_uncontested = not found.wrong and all(one.sides_with == NEW for one in found.opinions)
        if broke:
            kernel.found = replace(found, wrong=NEW)
        elif mended and is_uncontested and _is_stated(answer, kernel):
            kernel.found = replace(found, wrong=OLD)
    elif broke or mended or (any(one.change for one in own) and answer.values != Values.ROUNDING):
        answer = Answer(values=Values.DIFFERENT, inputs=len(own), reason="by a launch of the suite")
        wrong = NEW if broke else OLD if mended else ""
        kernel.found, kernel.by_launches = replace(found, answer=answer, wrong=wrong), True
    elif answer.values == Values.UNCHECKED and settling:
        answer = Answer(values=Values.SAME, inputs=len(settling), reason=answer.reason)
        kernel.found, kernel.by_launches = replace(found, answer=answer), True


def _is_stated(answer: Answer, kernel: Kernel) -> bool:
    """Whether the witness is one of the user's launches, whose expectation then decides."""
    assert answer.witness and kernel.question
    given = [one.values for one in answer.witness.launch.arguments]
    return any([a.values for a in one.arguments] == given for one in kernel.question.stated)
