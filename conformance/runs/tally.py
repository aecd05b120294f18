"""A run's counts and surprises, gathered in one pass."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from conformance.model.launch import Evidence
from conformance.model.result import Outcome, Result, Status
from conformance.model.text import counted
from conformance.model.versions import numbers
from conformance.runs.reach import (
    Lack,
    Reach,
    emulated_archs,
    was_compiled,
    was_linked,
    why_unchecked,
)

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
    required: Sequence[str] = ()
    """What `--require` names."""
    of_a_hunt: tuple[int, str] | None = None
    """A hunt's verdict is on its findings, and stands in place of one on its cells."""
    reach: Reach = field(default_factory=Reach)

    @classmethod
    def of(cls, results: Iterable[Result], required: Sequence[str] = ()) -> "Tally":
        tally = cls(required=required)
        for result in results:
            tally.add(result)
        return tally

    def add(self, result: Result) -> None:
        column = column_of(result)
        counts = Counter({column: 1, "executed": int(result.executed)})
        counts["launchable"] = any(step.launches and step.artifacts for step in result.steps)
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
        done = self.reach.done
        self.reach.emulated_archs |= emulated_archs(result)
        done["compiled"] += was_compiled(result)
        done["linked"] += was_linked(result)
        done["measured"] += any("cubin" in step.artifacts for step in result.steps)
        if result.outcome == Outcome.UNSUPPORTED:
            if result.suite or not (result.unmet or result.inexpressible):
                self.reach.miss(Lack.RUN, result.reason, result.case)
        elif result.evidence == Evidence.UNCHECKED and result.outcome != Outcome.ERROR:
            self.reach.miss(Lack.VALUES, why_unchecked(result), result.case)
        elif result.evidence not in (Evidence.UNCHECKED, None):
            done[str(result.evidence)] += 1

    @property
    def notes(self) -> list[str]:
        return [*self.backend_notes, *self.idle_pins()]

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
        for lack, words in self.reach.shortfalls().items():
            if {lack, "all"} & set(self.required):
                return f"Not all that is required was checked: {words}."
        for name in (name for name in self.required if name not in ("all", *Lack)):
            if name == "gpu":
                if self.total["launchable"] and not self.total["executed"]:
                    return "A GPU is required, but this one cannot run the chosen architecture."
                continue
            rows = [counts for (backend, _), counts in self.rows.items() if backend == name]
            if not rows or not all(map(judged, rows)):
                reasons = (why for (backend, why), _ in self.gaps.most_common() if backend == name)
                why = next(reasons, "no cells")
                return f"The backend {name} is required, but did not run: {why}."
        return None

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
