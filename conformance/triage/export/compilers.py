"""Make a source that does not compile into a case about its compiler."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.engine import runner
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.engine.staging import CompileError, Stage
from conformance.model.case import Case, Step
from conformance.model.errors import UnknownTarget, UsageError
from conformance.model.failure import Failure
from conformance.model.inputs import Archived, Compiled, Cut, StepInput
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, StepRecord
from conformance.triage.subject import answered


def only_the_compilation(cell: Cell) -> Case:
    """The first one that fails, as a step of its own."""
    stage = Stage(cell)
    for item in (one for step in cell.case.steps for one in _compiled_in(step.inputs)):
        assert isinstance(item.recipe, Compiled)
        try:
            stage.bytes_of(item.recipe)
        except (CompileError, UnknownTarget):
            plain = StepInput(name=item.name, recipe=item.recipe)
            step = Step(inputs=(plain,), producer=item.recipe.producer, output=item.kind)
            return replace(cell.case, steps=(step,), rule="", source="")
    raise UsageError(f"{cell.id} compiles on a second try, so there is nothing to export")


def observe(cell: Cell, lack: Failure) -> Finished:
    """A compiler that lacks the architecture is here a refusal like any other."""
    finished = runner.run(cell) if lack.code == "ARCH" else answered(cell)
    if not finished.result.steps:
        stage = Stage(cell)
        stage.job()
        refusal = Failure(check="result", wanted="linked", seen=lack.seen)
        finished.result = replace(
            finished.result,
            outcome=Outcome.FAIL,
            failures=(refusal,),
            signature=str(lack),
            steps=[StepRecord(result=StepResult.REJECTED)],
            libraries=stage.libraries,
        )
    return finished


def _compiled_in(inputs: tuple[StepInput, ...]) -> Iterator[StepInput]:
    """The inputs that are compiled. One that lies inside another comes before it."""
    for item in inputs:
        match item.recipe:
            case Archived(members):
                yield from _compiled_in(members)
            case Cut(whole):
                yield from _compiled_in((replace(item, recipe=whole),))
            case Compiled(sources=sources):
                yield from _compiled_in(sources)
                yield item
