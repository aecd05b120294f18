"""A few programs in a worker: link each by its routes, and explain each failure."""

import gc
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from conformance.cases import faults
from conformance.engine import compiled_cache, runner
from conformance.engine.matrix import Cell
from conformance.engine.reduction import Reduction, proposing
from conformance.engine.runner import Finished
from conformance.engine.targets import Target
from conformance.hunt import together
from conformance.hunt.examiner import Examiner, Lead
from conformance.hunt.language import tree, walks
from conformance.hunt.recipe import Recipe, program_of
from conformance.hunt.recognition import lookalikes
from conformance.hunt.reduction import passes
from conformance.hunt.routes import Language
from conformance.hunt.subject import Subject
from conformance.hunt.symptoms import HuntSymptom, symptom_of
from conformance.model.launch import Evidence
from conformance.model.result import Result, Status
from conformance.runs.findings import HuntFinding

_MOST_CAUSES = 3
"""No more causes than this are looked for among the wrong values of one cell."""
_PATIENCE = 600
"""Seconds for reducing one program. With a hang, every trial takes the whole time limit."""
_COMMON = 3
"""Programs with the same wrong value, after which more of them are only counted."""
_AHEAD = {Language.PTX: 8, Language.NVVM: 4, Language.CUDA: 4}
"""Candidates that are linked for one start of the disassembler, though some will not be needed."""
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Trees and instructions are many small objects without cycles, so collecting finds little."""
_Linked = tuple[Cell, Subject, Finished | None]


def is_understood(finding: HuntFinding) -> bool:
    """Whether another example of it would be worth no reducing."""
    is_common = len(set(map(program_of, finding.cells))) >= _COMMON
    return finding.reduced and (is_common or not finding.harm.takes_a_launch)


@dataclass
class Report:
    finished: list[Finished] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)


class _Culprit(NamedTuple):
    probes: tuple[tree.Probe, ...]
    examiner: Examiner
    finding: HuntFinding


class Errand(NamedTuple):
    """One program to look at."""

    number: int
    targets: Sequence[Target]
    earlier: dict[str, Result | None]
    """The cells that have run already, with the result of each that no finding explains."""


@dataclass(kw_only=True)
class Inquiry:
    recipe: Recipe
    errands: Sequence[Errand]
    understood: list[HuntFinding] = field(default_factory=list)
    last_start: float = math.inf
    """No new program but the first is started after this time."""
    deadline: float = math.inf
    _leads: list[Lead] = field(default_factory=list)
    _culprits: list[_Culprit] = field(default_factory=list)

    def run(self) -> list[Report]:
        """Link and check the programs, and give a report for each."""
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        with compiled_cache.set_aside():  # nobody will compile these again
            linked: list[tuple[Errand, list[_Linked]]] = []
            for errand in self.errands:
                if errand.earlier or not linked or time.time() < self.last_start:
                    linked.append((errand, list(self._link(errand))))
            together.prepare(
                [one for _, cells in linked for *_, one in cells if one], on_disk=False
            )
            return [self._look_at(*pair) for pair in linked]

    def _link(self, errand: Errand) -> Iterator[_Linked]:
        for cell, subject in self.recipe.cells(errand.number, errand.targets):
            yield cell, subject, None if cell.id in errand.earlier else runner.link(cell)

    def _look_at(self, errand: Errand, cells: Sequence[_Linked]) -> Report:
        report = Report()
        self._leads, self._culprits = report.leads, []
        for cell, subject, linked in cells:
            report.finished += [runner.launch(cell, linked)] if linked else []
            result = report.finished[-1].result if linked else errand.earlier[cell.id]
            if result and (symptom := symptom_of(result)):
                _account_for(result, self._causes(subject, Examiner(cell.target, symptom, result)))
        return report

    def _causes(self, subject: Subject, examiner: Examiner) -> list[HuntFinding]:
        """Find a failure's causes. Each guilty probe is set aside, so that it hides no other."""
        if same := self._same_words(subject, examiner):
            return [self._count_with(same)]
        causes: list[HuntFinding] = []
        for probes, other, finding in self._culprits:  # from this program's other routes
            is_alike = other.target is examiner.target and examiner.symptom.is_like(other.symptom)
            if is_alike and examiner.fails(_only(subject, probes)):
                causes.append(finding)
                subject = _without(subject, probes)
        most = _MOST_CAUSES if examiner.symptom.harm.takes_a_launch else 1
        while len(causes) < most and subject.program.probes and examiner.fails(subject):
            reducing = Reduction(
                subject, examiner.fails, is_valid=passes.has_a_meaning, foresee=examiner.foresee
            )
            deadline = min(self.deadline, time.time() + _PATIENCE)
            if len(subject.program.probes) > 1:
                reducing.best = next(filter(examiner.fails, examiner.narrowed(subject)), subject)
            reducing.run(passes.ISOLATE, deadline)
            probes = reducing.best.program.probes
            causes.append(self._explain(reducing, examiner, deadline))
            self._culprits.append(_Culprit(probes, examiner, causes[-1]))
            subject = _without(subject, probes)
        return causes or [self._file(examiner.unrepeated(subject))]

    def _alike(self, examiner: Examiner) -> list[HuntFinding]:
        return [
            one
            for one in self.understood
            if (one.backend, one.toolkit) == (examiner.result.backend, examiner.result.toolkit)
            and examiner.symptom.is_like(HuntSymptom(one.harm, one.symptom))
        ]

    def _same_words(self, subject: Subject, examiner: Examiner) -> HuntFinding | None:
        """A finding with the same crash or message, on a route that this one includes."""
        traits = set(subject.traits())
        for one in () if examiner.symptom.harm.takes_a_launch else self._alike(examiner):
            alike = lookalikes(
                HuntSymptom(one.harm, one.symptom), one.stage, traits, examiner.result
            )
            if traits >= set(one.route) and one.fault in ("", *(issue.bug for issue in alike)):
                return one
        return None

    def _explain(
        self, reducing: Reduction[Subject], examiner: Examiner, deadline: float
    ) -> HuntFinding:
        reducing.run([proposing(examiner.narrowed)], deadline)
        reducing.best = next(examiner.fragments(reducing.best), reducing.best)
        if examiner.result.evidence == Evidence.EMULATED:
            reducing.ahead = _AHEAD[reducing.best.route.language]
        is_small = reducing.run(passes.COARSE, deadline)
        if is_small and examiner.symptom.harm.takes_a_launch and (alike := self._alike(examiner)):
            rough = examiner.lead(reducing.best, reduced=False).finding
            for one in alike:
                has_it_all = one.stage == rough.stage and set(one.traits) <= set(rough.traits)
                if one.fault == rough.fault and (has_it_all or one.name == rough.name):
                    return self._count_with(one)
        reduced = reducing.run(passes.FINE, deadline)
        reducing.run(passes.LAST, deadline)
        return self._file(examiner.lead(reducing.best, reduced))

    def _count_with(self, finding: HuntFinding) -> HuntFinding:
        self._leads.append(Lead(replace(finding, cells=[]), None))
        return self._leads[-1].finding

    def _file(self, lead: Lead) -> HuntFinding:
        self._leads.append(lead)
        if is_understood(lead.finding):
            self.understood.append(lead.finding)
        return lead.finding


def _account_for(result: Result, causes: Sequence[HuntFinding]) -> None:
    for finding in causes:
        finding.cells.append(result.cell)
    if result.failures and result.outcome.is_verdict and all(one.fault for one in causes):
        issues = (one for one in faults.built_in() if one.reason == causes[0].reason)
        result.status, result.grade = Status.EXPECTED, next((one.grade for one in issues), None)
        result.fault, result.known_issue = causes[0].fault, causes[0].reason


def _only(subject: Subject, probes: Sequence[tree.Probe]) -> Subject:
    return Subject(walks.pruned(replace(subject.program, probes=tuple(probes))), subject.route)


def _without(subject: Subject, probes: Sequence[tree.Probe]) -> Subject:
    return _only(subject, [one for one in subject.program.probes if one not in probes])
