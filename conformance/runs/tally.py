"""A run's counts and surprises, gathered in one pass."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from conformance.model.launch import Evidence
from conformance.model.result import Outcome, Result, Status
from conformance.model.screening import Values
from conformance.model.text import counted
from conformance.model.versions import in_range, numbers, parse_range
from conformance.runs.reach import (
    Lack,
    Reach,
    emulated_archs,
)
from conformance.runs.requirements import USUAL, Requirements
from conformance.toolkits import catalogue, published

COLUMNS = ("pass", "known issue", "surprise", "unsupported", "error", "executed")


@dataclass
class Group:
    """Cells that went wrong in the same way."""

    heading: str
    example: Result
    cells: int = 0
    cases: dict[str, None] = field(default_factory=dict)


@dataclass
class Tally:
    rows: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)
    """Counts by backend and toolkit."""
    groups: dict[str, Group] = field(default_factory=dict)
    gaps: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Unsupported cells by backend and reason."""
    backend_notes: dict[str, None] = field(default_factory=dict)
    pins_used: dict[str, bool] = field(default_factory=dict)
    total: Counter[str] = field(default_factory=Counter)
    kernels: Counter[Values] = field(default_factory=Counter)
    """A user's, by how they compare with an unoptimised build."""
    requirements: Requirements = USUAL
    of_a_hunt: tuple[int, str] | None = None
    """A hunt's verdict is on its findings, and stands in place of one on its cells."""
    reach: Reach = field(default_factory=Reach)

    @classmethod
    def of(cls, results: Iterable[Result], requirements: Requirements = USUAL) -> "Tally":
        tally = cls(requirements=requirements)
        for result in results:
            tally.add(result)
        return tally

    def add(self, result: Result) -> None:
        column = column_of(result)
        counts = Counter({column: 1, "executed": int(result.executed)})
        self.rows.setdefault((result.backend, result.toolkit), Counter()).update(counts)
        self.total.update(counts)
        self.backend_notes |= dict.fromkeys(f"{result.backend}: {note}" for note in result.notes)
        for package, version in result.pins.items():
            pin = f"{package}=={version}"
            self.pins_used[pin] = self.pins_used.get(pin, False) or package in result.versions
        self._account_for(result)
        if column == "unsupported":
            self.gaps[result.backend, result.reason] += 1
        elif column in ("surprise", "error"):
            heading = describe(result)
            group = self.groups.setdefault(heading, Group(heading, result))
            group.cells += 1
            group.cases[result.case] = None

    def _account_for(self, result: Result) -> None:
        reach, case = self.reach, result.case
        reach.allowances[case] = result.allowed
        reach.emulated_archs |= emulated_archs(result)
        reach.done["compiled"] += result.was_compiled
        reach.done["linked"] += result.was_linked
        reach.done["measured"] += any("cubin" in step.artifacts for step in result.steps)
        if result.outcome == Outcome.UNSUPPORTED:
            self._account_for_unsupported(result)
            return
        reach.backends.add(result.backend)
        if result.evidence and result.outcome != Outcome.ERROR:
            reach.note_evidence(result.evidence, result.arch, bool(result.suite))
            if result.evidence == Evidence.UNCHECKED:
                reach.miss(Lack.VALUES, result.why_unchecked, case)
        if result.suite or result.screened:
            self._account_for_screen(result)

    def _account_for_screen(self, result: Result) -> None:
        answers = [one.answer for one in result.screened or ()]
        self.kernels.update(answer.values for answer in answers)
        self.reach.emulated_archs |= {
            result.arch for one in result.screened or () if one.was_emulated
        }
        lacks = [answer.reason for answer in answers if answer.values == Values.UNCHECKED]
        self.reach.done["screened"] += len(answers) > len(lacks)
        for step in result.steps:
            lacks += filter(None, [step.why_not_runnable, step.about_templates])
        if (
            not answers
            and result.outcome == Outcome.PASS
            and any(s.artifacts for s in result.steps)
        ):
            was_off = result.screened is None
            lacks.append(
                "the screen was off" if was_off else "it has no kernel, or waives the screen"
            )
        if lacks:
            self.reach.miss(Lack.SCREEN, lacks[0], result.case)

    def _account_for_unsupported(self, result: Result) -> None:
        """What a user asked for by name must not be skipped in silence."""
        reach, why, binding = self.reach, result.reason, False
        is_its_own_doing = bool(result.unmet or result.inexpressible)
        if result.lacks_its_arch:
            binding = bool(result.suite) or result.case.endswith(f"/arch={result.arch}")
        elif result.suite and any(map(_fits_no_release, result.unmet.items())):
            why, binding = f"{why}, and there is no such release", True
        elif result.suite and not is_its_own_doing:
            reach.idle_backends.setdefault(result.backend, why)
        if result.suite or not is_its_own_doing:
            reach.miss(Lack.RUN, why, result.case, binding=binding)

    @property
    def notes(self) -> list[str]:
        return [*self.backend_notes, *self.idle_pins(), *filter(None, [self.about_kernels])]

    @property
    def about_kernels(self) -> str | None:
        counts = ", ".join(f"{self.kernels[one]:,} {one}" for one in Values if self.kernels[one])
        return f"Your kernels against an unoptimised build: {counts}." if counts else None

    def idle_pins(self) -> list[str]:
        idle = (pin for pin, used in self.pins_used.items() if not used)
        return [f"--with {pin} changed nothing: no cell used that package" for pin in idle]

    def sorted_rows(self) -> list[tuple[tuple[str, str], Counter[str]]]:
        backends = list(dict.fromkeys(backend for backend, _ in self.rows))
        return sorted(self.rows.items(), key=lambda r: (backends.index(r[0][0]), numbers(r[0][1])))

    def idle_backends(self) -> dict[str, str]:
        """Backends that judged nothing, each with its most common reason."""
        busy = {backend for (backend, _), counts in self.rows.items() if judged(counts)}
        reasons = [key for key, _ in self.gaps.most_common() if key[0] not in busy]
        return dict(reversed(reasons))

    def unmet_requirement(self) -> str | None:
        reasons = dict(reversed([key for key, _ in self.gaps.most_common()]))
        for (backend, _), counts in self.rows.items():
            if not judged(counts):
                self.reach.idle_backends.setdefault(backend, reasons.get(backend, "errors"))
        unmet = "; ".join(self.requirements.unmet(self.reach))
        return f"Not all that is required was checked: {unmet}." if unmet else None

    def verdict(self, shortfall: str | None = None) -> tuple[int, str]:
        """The exit status, and the words that account for it."""
        status, sentence = self.of_a_hunt or self._verdict_on_cells(shortfall)
        if lack := self.unmet_requirement():
            return 2, f"{lack} {sentence}" if status else lack
        return status, sentence

    def _verdict_on_cells(self, shortfall: str | None) -> tuple[int, str]:
        total = self.total
        if shortfall:
            return 2, f"Incomplete: {shortfall}."
        if total["error"]:
            return 2, f"{counted(total['error'], 'cell')} could not be judged because of an error."
        if not self.rows:
            return 2, "Nothing was run: there are no cells, as when there are too many shards."
        if not judged(total):
            return 2, "Nothing was run: every cell is unsupported."
        if total["surprise"]:
            return (
                1,
                f"{counted(total['surprise'], 'surprise')} in {counted(judged(total), 'cell')}.",
            )
        unlaunched = self.reach.shortfalls().get(Lack.VALUES)
        return 0, (
            f"All as expected: {total['pass']:,} passed, "
            f"{counted(total['known issue'], 'known issue')}, {total['unsupported']:,} unsupported"
            + (f"; but {unlaunched}." if unlaunched else ".")
        )


def _fits_no_release(need: tuple[str, str]) -> bool:
    """Whether a range of toolkits holds none that is published, and none that is yet to come."""
    component, wanted = need
    releases = catalogue.stored_releases()
    if component not in ("nvjitlink", "producer") or not releases:
        return False
    later = [bound for _, bound in parse_range(wanted) if bound > numbers(releases[-1])]
    possible = [*releases, "999", *(".".join(map(str, bound)) for bound in later)]
    possible += [published.LAST_OF_CUDA_11] * (component == "producer")
    return not any(in_range(version, wanted) for version in possible)


def judged(counts: Counter[str]) -> int:
    return counts["pass"] + counts["known issue"] + counts["surprise"]


def column_of(result: Result) -> str:
    if not result.outcome.is_verdict:
        return str(result.outcome)
    if result.is_surprise:
        return "surprise"
    return "pass" if result.outcome == Outcome.PASS else "known issue"


def describe(result: Result) -> str:
    """What went wrong, in words that cells with one cause share."""
    if result.outcome == Outcome.ERROR:
        return f"error: {result.reason.strip().splitlines()[0] if result.reason.strip() else ''}"
    if result.status == Status.FIXED:
        return f"fixed: a known issue no longer shows ({result.known_issue})"
    return f"{result.status} {result.outcome}: {result.signature}"
