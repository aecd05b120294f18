"""Run a user's cell, and screen its kernels against an unoptimised build by the same release."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from conformance.binaries import cubin
from conformance.checks.outputs import the_one_named
from conformance.checks.verdict import Verdict
from conformance.engine import builds, opinions, runner
from conformance.engine.builds import Build, Builds
from conformance.engine.kernel_names import counterparts, is_a_header_s_own
from conformance.engine.matrix import Cell, Plan
from conformance.engine.questions import Question, answers, stated_for
from conformance.engine.runner import Finished
from conformance.model.case import Step
from conformance.model.failure import SCREEN, Failure
from conformance.model.inputs import Blob
from conformance.model.kinds import Kind
from conformance.model.known import KnownIssue, classify
from conformance.model.progress import Progress, unseen
from conformance.model.result import NEW, OLD, RUNNABLE, Outcome, Result, Screened
from conformance.model.screening import Answer, Values


@dataclass(frozen=True)
class Screening:
    is_on: bool = True
    """Whether to screen. If not, outputs are only made runnable, for a later comparison."""
    workers: int | None = 0
    progress: Progress = unseen

    def run(self, cell: Cell, known_issues: Iterable[KnownIssue] = ()) -> Finished:
        """Runs and screens the cell. Whatever goes wrong ends up in the result."""
        finished = runner.run(cell)
        finished = runner.guarded(cell, lambda: self._screened(cell, finished))
        classify(finished.result, known_issues)
        return finished

    def _screened(self, cell: Cell, finished: Finished) -> Finished:
        result = finished.result
        builds.add_runnable(cell, finished)
        _name_faults_of_wrong_values(finished)
        if not self.is_on or result.outcome != Outcome.PASS:
            return finished
        result.screened = [
            found
            for number, step in enumerate(cell.case.steps, 1)
            if SCREEN not in (step.waives or ())
            for found in self._of_step(cell, number, finished)
        ]
        failures = [_failure(one, result) for one in result.screened if one.answer.witness]
        Verdict(tuple(failures), len(result.steps)).enter_into(result)
        return finished

    def _of_step(self, cell: Cell, number: int, finished: Finished) -> list[Screened]:
        record, step = finished.result.steps[number - 1], cell.case.steps[number - 1]
        data = finished.artifacts.get(record.machine_code or "", b"")
        kernels = cubin.read(data).kernels if builds.is_final(data) else []
        if not (kernels := [one for one in kernels if not is_a_header_s_own(one)]):
            return []
        others = Builds(cell, number, RUNNABLE in record.artifacts)
        why = "its machine code came ready-made, so there is no other build"
        found = {one: Screened(step=number, kernel=one, answer=_unchecked(why)) for one in kernels}
        if _has_only_cubins(step):
            return list(found.values())
        if not others.unoptimised:
            why = "no unoptimised build of it could be made"
            found = {one: replace(found[one], answer=_unchecked(why)) for one in found}

        def against(
            plain: Build | None, some: list[str], same_ptx: bool
        ) -> Iterator[tuple[Screened, Question]]:
            names = counterparts(cubin.read(plain.cubin).kernels, some) if plain else {}
            asked = [
                Question(plain.cubin, data, old, one, stated_for(one, step.launches), same_ptx)
                for one, old in names.items()
                if plain
            ]
            for question, answer in zip(
                asked, answers(asked, self.workers, self.progress), strict=True
            ):
                if not (answer.values == Values.IDENTICAL and record.prebuilt):
                    yield replace(found[question.kernel], answer=answer), question

        for one, question in against(others.unoptimised, kernels, others.keeps_its_ptx):
            found[one.kernel] = blamed(one, question, others) if one.answer.witness else one
        # That build shares the faults of the compiler and of LTO, which one for debugging does not.
        alike = [
            one for one in kernels if found[one].answer.values in (Values.SAME, Values.ROUNDING)
        ]
        for one, question in against(others.for_debugging, alike, False) if alike else ():
            if one.answer.witness:
                found[one.kernel] = blamed(one, question, others, against_debugging=True)
        return list(found.values())


def run_in_plan(cell: Cell, plan: Plan) -> Finished:
    """Runs one cell of a whole run. Only a user's kernels are screened."""
    if cell.case.suite is None:
        return runner.run(cell, plan.known_issues)
    return Screening(plan.screens, plan.screen_workers).run(cell, plan.known_issues)


def _has_only_cubins(step: Step) -> bool:
    return all(isinstance(one.recipe, Blob) and one.kind == Kind.CUBIN for one in step.inputs)


def _unchecked(reason: str) -> Answer:
    return Answer(values=Values.UNCHECKED, reason=reason)


def blamed(
    found: Screened, question: Question, others: Builds, against_debugging: bool = False
) -> Screened:
    """The unoptimised build can be the wrong one, which is no trouble of the user's."""
    votes = [] if against_debugging else opinions.ask([others.for_debugging], found)
    if [vote.side for vote in votes] != [OLD]:
        votes += opinions.ask([others.by_oldest_release, others.by_newest_release], found)
    right = [vote.build.versions for vote in votes if vote.side == OLD]
    # Only a compiler, and no assembler, may exploit what a source leaves undefined.
    if not right and (votes or against_debugging):
        flag = "-G" if against_debugging else "-O0"
        why = f"its {flag} build computes other values, but no further build agrees with that one"
        return opinions.with_votes(replace(found, answer=_unchecked(why)), votes, "")
    own = others.cell.target.versions
    names = opinions.faults_in(question.new, question.kernel, own, [v for v in right if v != own])
    return replace(opinions.with_votes(found, votes, NEW if right else ""), faults=names)


def _failure(found: Screened, result: Result) -> Failure:
    assert found.answer.witness
    _give_hint(result, found.step, found.faults)
    seen = "; ".join(
        filter(
            None,
            [
                found.answer.witness.difference,
                found.told("the unoptimised build", "the optimised one"),
            ],
        )
    )
    return Failure(check=SCREEN, step=found.step, where=found.kernel, seen=seen)


def _name_faults_of_wrong_values(finished: Finished) -> None:
    result = finished.result
    for failure in (one for one in result.failures if one.check == "values"):
        data = finished.artifacts[result.steps[failure.step - 1].artifacts["cubin"]]
        kernel = the_one_named(failure.where, cubin.read(data).kernels)
        _give_hint(result, failure.step, opinions.faults_in(data, kernel, result.versions))


def _give_hint(result: Result, step: int, names: Iterable[str]) -> None:
    record = result.steps[step - 1]
    record.hint = record.hint or opinions.fit_in_words(names, result.versions)
