"""Find the two neighbouring releases between which a behaviour changes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from conformance.engine import runner
from conformance.engine.runner import Finished
from conformance.model.case import Case
from conformance.model.errors import UsageError
from conformance.model.inputs import Blob, Earlier, Fixture
from conformance.model.result import Outcome, Result
from conformance.model.text import first_error
from conformance.model.versions import numbers
from conformance.triage import symptoms
from conformance.triage.axes import LINKER, PRODUCER, Axis
from conformance.triage.subject import answered, compile_failure, one_cell
from conformance.triage.symptoms import NoAnswer, Symptom

Side = Literal["good", "bad", "skipped"]


@dataclass(frozen=True)
class Sounding:
    release: str
    side: Side
    behaviour: str
    result: Result


@dataclass(frozen=True)
class Boundary:
    last_good: str
    first_bad: str
    undecided: list[str]
    """Releases between the two that gave no answer."""
    moved: str
    followed: str
    cause: str | None = None
    """Which of the linker and the producer makes the difference, if both moved."""


@dataclass
class Bisection:
    case: Case
    axis: Axis
    report: Callable[[Sounding], None]
    _readings: dict[Side, object] = field(default_factory=dict)
    _results: dict[str, Result] = field(default_factory=dict)

    def run(self, named: Symptom | None) -> Boundary:
        releases = self.axis.releases
        symptom = self._check_ends(named)
        good, bad, untried = 0, len(releases) - 1, list(range(1, len(releases) - 1))
        while untried := [index for index in untried if good < index < bad]:
            index = self._next_to_try(untried)
            untried.remove(index)
            side = self._try(releases[index], symptom)
            good, bad = index if side == "good" else good, index if side == "bad" else bad
        return Boundary(
            last_good=releases[good],
            first_bad=releases[bad],
            undecided=list(releases[good + 1 : bad]),
            moved=self.axis.moves,
            followed=symptom.name,
            cause=self._cause(releases[good], releases[bad], symptom),
        )

    def _next_to_try(self, untried: list[int]) -> int:
        """The middle one; but a release on disk narrows the range without any download."""
        free = [index for index in untried if self.axis.is_on_disk(self.axis.releases[index])]
        return (free or untried)[len(free or untried) // 2]

    def _check_ends(self, named: Symptom | None) -> Symptom:
        names = self.axis.releases[0], self.axis.releases[-1]
        good, bad = map(self._run_end, names)
        symptom = named or symptoms.first_difference(good, bad)
        if symptom is None:
            raise UsageError(
                f"{' and '.join(names)} behave alike ({behaviour(good.result)}); "
                "name what differs with --when, such as --when output"
            )
        sides: tuple[Side, Side] = ("good", "bad")
        ends = list(zip(names, sides, (good, bad), strict=True))
        for name, side, finished in ends:
            try:
                self._readings[side] = symptom.read(finished)
            except NoAnswer as reason:
                raise UsageError(f"--{side} {name} gives no answer: {reason}") from None
        if self._readings["good"] == self._readings["bad"]:
            raise UsageError(
                f"--when {symptom.name} does not tell the ends apart: "
                + "; ".join(f"{name} {behaviour(end.result)}" for name, _, end in ends)
            )
        unexplained = not named and behaviour(good.result) == behaviour(bad.result)
        for name, side, finished in ends:
            reading = f"; {symptom.name}: {self._readings[side]}" if unexplained else ""
            self._record_probe(name, finished, side, behaviour(finished.result) + reading)
        return symptom

    def _run_end(self, release: str) -> Finished:
        cell, moves = one_cell(self.case, self.axis.choice_at(release)), self.axis.moves
        if moves == LINKER and not cell.target.follows_toolkit:
            raise UsageError(f"no toolkit changes the linker of {cell.target.backend}; see --move")
        if moves == PRODUCER and not self._uses_producer():
            raise UsageError("no input is compiled here, so the producer changes nothing")
        finished = answered(cell)
        if moves not in (LINKER, PRODUCER, *finished.result.versions):
            raise UsageError(f"{moves} takes no part in this link; choose a --backend that uses it")
        return finished

    def _try(self, release: str, symptom: Symptom) -> Side:
        finished = runner.run(one_cell(self.case, self.axis.choice_at(release)))
        try:
            side, said = self._side(finished, symptom), behaviour(finished.result)
        except NoAnswer as reason:
            side, said = "skipped", str(reason)
        self._record_probe(release, finished, side, said)
        return side

    def _record_probe(self, release: str, finished: Finished, side: Side, said: str) -> None:
        self._results[release] = finished.result
        self.report(Sounding(release, side, said, finished.result))

    def _side(self, finished: Finished, symptom: Symptom) -> Side:
        reading = symptom.read(finished)
        if reading == self._readings["good"]:
            return "good"
        if reading == self._readings["bad"] or symptom.any_other_reading_is_bad:
            return "bad"
        raise NoAnswer(f"like neither end: {behaviour(finished.result)}")

    def _uses_producer(self) -> bool:
        ready_made = Blob | Earlier | Fixture
        return any(
            step.producer or any(not isinstance(item.recipe, ready_made) for item in step.inputs)
            for step in self.case.steps
        )

    def _cause(self, good: str, bad: str, symptom: Symptom) -> str | None:
        """Give the newer linker the older producer's output, and see whose side it takes."""
        choice = self.axis.choice_at(good)
        if self.axis.moves != LINKER or choice.producers or not self._uses_producer():
            return None
        older, newer = sorted((good, bad), key=lambda end: numbers(self._results[end].toolkit))
        choice = replace(choice, toolkits=[newer], producers=[older])
        crossed = runner.run(one_cell(self.case, choice))
        try:
            alike = good if self._side(crossed, symptom) == "good" else bad
        except NoAnswer:
            return None
        # Another release's inputs can be refused for a reason of their own.
        if crossed.result.failures != self._results[alike].failures:
            return None
        return LINKER if alike == newer else PRODUCER


def behaviour(result: Result) -> str:
    if failure := compile_failure(result):
        return f"{failure}: {first_error(failure.seen)}"
    last = result.steps[-1]
    words = last.describe()
    if result.outcome == Outcome.FAIL and (result.steps[1:] or not result.failures[0].is_refusal):
        words = result.signature
    if result.evidence:
        words += f" (values {result.evidence})"
    if result.attempts:
        return f"{words} ({result.rate}, {min(a.seconds for a in result.attempts):.3f} s at best)"
    return words
