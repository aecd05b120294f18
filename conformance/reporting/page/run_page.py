"""The page of one run."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from conformance.model.grade import gravity
from conformance.model.launch import Evidence
from conformance.model.result import Outcome, Result
from conformance.model.screening import SCREENED, Values
from conformance.model.versions import numbers, spans
from conformance.reporting.page import hunted
from conformance.reporting.page.causes import Cause
from conformance.reporting.page.document import Document
from conformance.reporting.page.looks import EVIDENCE, Look
from conformance.reporting.page.wrong_values import WrongValues
from conformance.runs.places import Column
from conformance.runs.reach import Lack
from conformance.runs.run_folder import Run
from conformance.runs.tally import Tally, column_of, describe

_SMALL_RUN = 100
_NO_RESOURCES = (
    "Kernel resources are left out, as there is no second toolkit to compare them with. "
    "`conformance inspect` shows them for any cubin in the run folder."
)
_STATES = {
    look.name: look
    for look in (
        Look("result", "surprise", "✕", "bad", urgent=True),
        Look("result", "suspect", "?", "bad", urgent=True),
        Look("result", "error", "!", "unsure", urgent=True),
        Look("result", "known issue", "○", "warn"),
        Look("result", "pass", "✓", "quiet"),
        Look("result", "unsupported", "·", "none"),
    )
}
_DIED = Look("of these", "crashed or hung", "↯", "warn")


def render(run: Run, tally: Tally) -> Iterator[str]:
    causes: dict[tuple[str, str], Cause] = {}
    places: dict[str, int] = {}
    wrong_values = WrongValues()
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    hunt = hunted.Hunted.of(run)

    def state_of(result: Result, number: int) -> Look:
        wrong_values.note(result)
        name = column_of(result)
        if hunt and (finding := hunt.by_cell.get(result.cell)):
            places[result.cell] = number
            name = "known issue" if finding.fault else "suspect" if name == "pass" else name
        elif name == "known issue":
            cause = Cause(_STATES[name], result.known_issue, result.grade, result.fault)
            causes.setdefault((name, result.known_issue), cause).cells.append(number)
        elif name in ("surprise", "error"):
            words = describe(result)
            causes.setdefault((name, words), Cause(_STATES[name], words)).cells.append(number)
        if result.outcome in (Outcome.CRASH, Outcome.TIMEOUT):
            document.mark(number, _DIED)
        for one in result.screened or ():
            is_unchecked = one.answer.values == Values.UNCHECKED
            document.mark(number, EVIDENCE[Evidence.UNCHECKED if is_unchecked else SCREENED])
        counts[result.backend, result.toolkit][name] += 1
        return _STATES[name]

    document = Document([*_STATES.values(), _DIED, *hunted.LOOKS])
    verdict = (hunt and hunt.verdict) or tally.verdict(run.shortfall)
    yield document.opening(_title(tally), verdict, run)
    comparable = run.count <= _SMALL_RUN or _has_several_targets(run)
    yield from document.cells(run, state_of, comparable=comparable)
    wanted = ([(run, name) for name in names] for names in wrong_values.cubins())
    document.listings.add(wanted, run.count)
    found = [hunted.cause_of(f, run, places) for f in hunt.findings] if hunt else []
    others = sorted(
        causes.values(),
        key=lambda one: (document.looks[one.look], gravity(one.grade), -len(one.cells)),
    )
    idle = [f"{name} did not run: {why}" for name, why in tally.idle_backends().items()]
    notes = [*idle, *tally.notes, *([] if comparable else [_NO_RESOURCES])]
    rows = [(*labels, counts[labels]) for labels, _ in tally.sorted_rows()]
    no_gap = tally.total["unsupported"] - sum(
        g.cells for g in tally.reach.gaps if g.lack == Lack.RUN
    )
    yield from document.closing(tally.reach, notes, [*found, *others], counts=rows, noGap=no_gap)


def _has_several_targets(run: Run) -> bool:
    """Whether any one backend has several targets."""
    first: dict[str, Column] = {}
    columns = map(Column.of, run.results())
    return any(first.setdefault(column.backend, column) != column for column in columns)


def _title(tally: Tally) -> str:
    names = sorted({toolkit for _, toolkit in tally.rows}, key=numbers)
    releases = [name for name in names if numbers(name)] or names
    span = spans(releases, releases)
    return f"CUDA link conformance: {span}" if span else "CUDA link conformance"
