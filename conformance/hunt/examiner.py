"""Try variants of a failing program, and write up the one that is left."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from conformance.engine import runner, targets
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.engine.targets import Target
from conformance.hunt import recognition, together
from conformance.hunt.blame import blame
from conformance.hunt.language import walks
from conformance.hunt.reduction import edits, fragments
from conformance.hunt.subject import Subject
from conformance.hunt.symptoms import HuntSymptom, is_sound, symptom_of
from conformance.model.case import Case
from conformance.model.errors import ConformanceError
from conformance.model.result import Result
from conformance.runs import arrays
from conformance.runs.findings import Harm, HuntFinding

_INCIDENTAL = {"narrow", "wide", "floats", "arrays", "device", "uniform", "lookups", "hidden"}
"""Traits that often stay in a reduced program without being part of the cause."""


@dataclass
class Lead:
    """A finding as one program shows it."""

    finding: HuntFinding
    case: Case | None
    """`None` if it was only counted with a finding that was there before."""


@dataclass
class Examiner:
    """Asks whether other programs and routes show one symptom on one target."""

    target: Target
    symptom: HuntSymptom
    result: Result
    """The result of the cell that showed the symptom."""
    _failed: dict[Subject, Finished] = field(default_factory=dict)
    _linked: dict[Subject, tuple[Cell, Finished]] = field(default_factory=dict)

    def foresee(self, subjects: Sequence[Subject]) -> None:
        """Link these now, as they may be asked about next."""
        cells = [Cell(one.case("trial"), self.target) for one in subjects]
        self._linked = {s: (c, runner.link(c)) for s, c in zip(subjects, cells, strict=True)}
        together.prepare([linked for _, linked in self._linked.values()], on_disk=True)

    def fails(self, subject: Subject) -> bool:
        if subject not in self._failed:
            if subject not in self._linked:
                self.foresee([subject])
            finished = runner.launch(*self._linked.pop(subject))
            if self.symptom.is_like(symptom_of(finished.result)):
                self._failed[subject] = finished
        return subject in self._failed

    def shows(self, subject: Subject, release: str = "") -> bool | None:
        """Here, or on another release. `None` if that cannot be told."""
        target = _on(release, self.target.backend, self.target.arch) if release else self.target
        if not target:
            return None
        result = runner.run(Cell(subject.case("trial"), target)).result
        harm = self.symptom.harm
        if (symptom := symptom_of(result)) and HuntSymptom(harm).is_like(HuntSymptom(symptom.harm)):
            return True
        return False if is_sound(result, harm) else None

    def narrowed(self, subject: Subject) -> Iterator[Subject]:
        """Propose the program with only its wrong probe, and then with only the wrong value."""
        if (
            subject not in self._failed
            or (at := _first_wrong(subject, self._failed[subject])) is None
        ):
            return
        program = subject.program
        probe, value = [(probe, one) for probe in program.probes for one in probe.observed][at]
        if program.probes != (probe,):
            yield Subject(walks.pruned(replace(program, probes=(probe,))), subject.route)
        elif probe.observed != (value,):
            alone = replace(program, probes=(replace(probe, observed=(value,)),))
            yield from (Subject(one, subject.route) for one in edits.no_dead_code(alone))

    def fragments(self, subject: Subject) -> Iterator[Subject]:
        """The expressions in it that are wrong on their own, for as far as one link each tells."""
        if self._symptom_of(subject).harm != Harm.WRONG_VALUE:
            return
        route = subject.route
        tried = [Subject(fragments.of(subject.program, one), route) for one in ((1, 2), (3, 5))]
        self.foresee([one for one in tried if one.program.probes])
        for whole in tried:
            if whole.program.probes and self.fails(whole):
                yield from filter(self.fails, self.narrowed(whole))

    def lead(self, subject: Subject, reduced: bool) -> Lead:
        harm, _ = symptom = self._symptom_of(subject)
        compiles = not any(failure.check == "compiles" for failure in self.result.failures)
        stage, crossings = blame(subject, harm, compiles, self.fails)
        traits = subject.traits()
        alike = recognition.lookalikes(symptom, stage, set(traits), self.result)
        # A large program has the traits of many faults, so only a fault's own cure tells.
        is_telling = reduced or not harm.takes_a_launch
        curable = [one for one in alike if recognition.cured(one, subject)]
        tried = curable + [one for one in alike if is_telling and one not in curable]
        matches = (recognition.confirm(one, subject, self.result, self.shows) for one in tried)
        telling = (
            sorted(set(traits) - _INCIDENTAL) if harm.takes_a_launch else subject.route_traits()
        )
        told: dict[str, Any] = {
            "name": _name(symptom, stage, telling),
            "resembles": list(dict.fromkeys(one.bug for one in alike)),
        }
        if match := next(filter(None, matches), None):
            issue, shown_by = match
            told = {"name": issue.bug, "fault": issue.bug, "reason": issue.reason}
            told["shown_by"] = list(shown_by)
        route = subject.route_traits()
        return self._lead(
            subject,
            stage=stage,
            crossings=crossings,
            traits=traits,
            route=route,
            reduced=reduced,
            **told,
        )

    def unrepeated(self, subject: Subject) -> Lead:
        """It strikes by chance, or takes a GPU that this host lacks, so it cannot be reduced."""
        return self._lead(subject, name=_name(self.symptom, "unrepeated", ()))

    def _result_of(self, subject: Subject) -> Result:
        return self._failed[subject].result if subject in self._failed else self.result

    def _symptom_of(self, subject: Subject) -> HuntSymptom:
        return symptom_of(self._result_of(subject)) or self.symptom

    def _lead(self, subject: Subject, **known: Any) -> Lead:
        (harm, detail), result = self._symptom_of(subject), self._result_of(subject)
        finding = HuntFinding(
            harm=harm,
            symptom=detail,
            seen=result.reason,
            lines=sum(text.count("\n") for text in subject.sources.values()),
            backend=result.backend,
            toolkit=result.toolkit,
            producer=result.producer,
            arch=result.arch,
            evidence=str(result.evidence) if harm.takes_a_launch else "",
            **known,
        )
        case = subject.case(finding.name)
        if finding.harm == Harm.SUSPECT:  # as a check, so that running the suite shows it
            *chain, last = case.steps
            case = replace(case, steps=(*chain, last.but(observes=()).expect(*last.observes)))
        return Lead(finding, Cell(case, self.target).standalone_case())


@cache
def _on(release: str, backend: str, arch: str) -> Target | None:
    try:
        return targets.expand(targets.Choice(toolkits=[release], backends=[backend], archs=[arch]))[
            0
        ]
    except ConformanceError:  # as on a host that cannot fetch it
        return None


def _first_wrong(subject: Subject, finished: Finished) -> int | None:
    """The place, among all that the program observes, of the first wrong value."""
    for launched in finished.result.launched:
        computed = arrays.whole(launched.reply.computed, finished.artifacts.__getitem__)
        got = {
            p.name: one.values or ()
            for p, one in zip(subject.signature.parameters, computed, strict=False)
        }
        for at, (buffer, start) in enumerate(subject.signature.outputs):
            end = start + subject.program.threads
            pairs = zip(buffer.values[start:end], got.get(buffer.name, ())[start:end], strict=False)
            if any(a != b and (a == a or b == b) for a, b in pairs):
                return at
    return None


def _name(symptom: HuntSymptom, stage: str, traits: Sequence[str]) -> str:
    cause = hashlib.sha256(repr((*map(str, symptom), stage, *traits)).encode()).hexdigest()
    words = [*symptom.harm.split(), stage.lower(), *traits[:4], cause[:6]]
    return "-".join(words)
