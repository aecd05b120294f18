"""Put the page of a run or a comparison together, piece by piece."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from conformance.backends import registry
from conformance.cases import faults
from conformance.model.known import KnownIssue
from conformance.model.result import Outcome, Result
from conformance.model.text import counted, one_line
from conformance.reporting.page.blocks import PackedItems, Texts
from conformance.reporting.page.causes import Cause
from conformance.reporting.page.details import Details
from conformance.reporting.page.headings import heading
from conformance.reporting.page.listings import Listings
from conformance.reporting.page.looks import EVIDENCE, GRADES, SEALS, Look
from conformance.reporting.page.shell import Shell
from conformance.runs.places import Column, Row
from conformance.runs.reach import Reach
from conformance.runs.run_folder import Run

_SCRIPTS = (
    "store", "blocks", "view", "filter", "controls", "layout", "squares", "matrix",
    "diff", "plots", "values", "step", "cell", "findings", "reach", "hunted", "overview", "counts",
    "witness", "kernels", "main",
)  # fmt: skip
_SHELL = Shell("report", _SCRIPTS)


class Document:
    """Call `opening`, then `cells` for each run, then `closing`."""

    def __init__(self, looks: Sequence[Look]) -> None:
        """`looks` are in the order of the legend, the gravest of each group first."""
        self.columns: dict[tuple[str, Column], int] = {}
        """Each column's number, by its side and itself."""
        self.looks = {
            look: number
            for number, look in enumerate([*looks, *GRADES.values(), *EVIDENCE.values()])
        }
        self.urgent: set[int] = set()
        """Cells whose logs come first within the budget, whatever their state."""
        self._rows: dict[Row, int] = {}
        self._rules: list[str] = []
        self._cells: list[list[float | None]] = []
        self._marks: dict[int, dict[int, None]] = {}
        self._gaps: dict[tuple[Look, str], Cause] = {}
        self._issues: dict[tuple[str, str], list[int]] = {}
        """The cells that each known issue explains, by its fault and its reason."""
        self._own_issues: list[KnownIssue] = []
        self._details = PackedItems("details")
        self.texts = Texts()
        self.listings = Listings(self.texts)
        self._lacks_artifacts = False

    def opening(self, title: str, verdict: tuple[int, str], run: Run) -> str:
        status, sentence = verdict
        header = run.header
        gpu = f"{header.gpu}, driver {header.driver}" if header.gpu else "no GPU"
        if later := dict.fromkeys(one.executed_on for one in run.executions.values()):
            gpu = f"linked with {gpu}, launched on {'; '.join(filter(None, later))}"
        about = [header.started, gpu, header.host.get("platform"), f"conformance {header.tool}"]
        return _SHELL.opening(SEALS[status], sentence, title, about)

    def mark(self, cell: int, look: Look) -> None:
        """Something about a cell besides its state, which the legend counts and filters by."""
        self._marks.setdefault(self.looks[look], {})[cell] = None

    def cells(
        self,
        run: Run,
        state_of: Callable[[Result, int], Look],
        side: str = "",
        comparable: bool = True,
        place: str = "",
    ) -> Iterator[str]:
        """`state_of` is called once for each result, with the number that its cell gets.

        `place` leads from the page to the run's folder, if that is another.
        """
        details = Details(run, self.texts, comparable, place)
        self._own_issues += run.header.known_issues
        for result in run.results():
            number = len(self._cells)
            state = state_of(result, number)
            detail = details.of(result, state.urgent or number in self.urgent)
            self._details.add(detail)
            row = self._rows.setdefault(Row.of(result), len(self._rows))
            if row == len(self._rules):
                self._rules.append(one_line(result.rule))
            column = self.columns.setdefault((side, Column.of(result)), len(self.columns))
            self._cells.append([row, column, self.looks[state], *_plotted(result, detail)])
            self._note(result, number, state)
            yield from self._details.drain()
            yield from self.texts.blocks.drain()
        self._lacks_artifacts |= details.lacks_artifacts

    def _note(self, result: Result, number: int, state: Look) -> None:
        if result.outcome == Outcome.UNSUPPORTED:
            reason = result.reason.strip().partition("\n")[0]
            self._gaps.setdefault((state, reason), Cause(state, reason)).cells.append(number)
        if result.fault:
            self._issues.setdefault((result.fault, result.known_issue), []).append(number)
        if result.grade and result.outcome != Outcome.PASS:
            self.mark(number, GRADES[result.grade])
        if result.evidence and result.outcome.is_verdict:
            self.mark(number, EVIDENCE[result.evidence])

    def closing(
        self, reach: Reach, notes: Sequence[str], findings: Sequence[Cause], **sections: Any
    ) -> Iterator[str]:
        yield from self._details.drain(last=True)
        yield from self.texts.blocks.drain(last=True)
        gaps = sorted(self._gaps.values(), key=lambda gap: (-len(gap.cells), gap.cause))
        backends = {column.backend for _, column in self.columns}
        yield _SHELL.closing(
            {
                "looks": [look._asdict() for look in self.looks],
                "backends": sorted(backends, key=_usual_order),
                "columns": list(self._described_columns()),
                "rows": list(zip(map(str, self._rows), self._rules, strict=True)),
                "cells": self._cells,
                "marks": {look: list(cells) for look, cells in self._marks.items()},
                "issues": list(self._issues.items()),
                "findings": [finding.described(self.looks) for finding in findings],
                "gaps": [gap.described(self.looks) for gap in gaps],
                "faults": self._promises(),
                "starts": {"details": self._details.starts, "texts": self.texts.blocks.starts},
                "listings": self.listings.stored,
                "reach": _described_reach(reach),
                "notes": list(dict.fromkeys([*notes, *self.listings.notes, *self._omissions()])),
                **sections,
            }
        )

    def _described_columns(self) -> Iterator[dict[str, Any]]:
        by_age = sorted(self.columns, key=lambda key: (key[0] == "new", key[1].age))
        everywhere = {column for _, column in self.columns}
        for side, column in self.columns:
            yield {
                "backend": column.backend,
                "side": side,
                "heading": heading(column, everywhere),
                "label": column.label,
                "order": by_age.index((side, column)),
            }

    def _promises(self) -> dict[str, dict[str, Any]]:
        names = {fault for fault, _ in self._issues}
        issues = [*faults.built_in(), *self._own_issues] if names else []
        return {
            issue.bug: {"promise": issue.promise, "references": issue.references}
            for issue in issues
            if issue.bug in names and (issue.promise or issue.references)
        }

    def _omissions(self) -> Iterator[str]:
        if omitted := self.texts.omitted:
            yield (
                f"To bound its size, this page leaves out {counted(omitted, 'text')} (logs and "
                "code). The run folder has them."
            )
        if self._lacks_artifacts:
            yield "Artifacts are missing from the run folder, so some code and resources are too."


def _usual_order(backend: str) -> tuple[int, str]:
    built_in = [*registry.BUILT_IN, backend]
    return built_in.index(backend), backend


def _described_reach(reach: Reach) -> dict[str, Any]:
    lacks = [
        {
            "summary": words[0].upper() + words[1:],
            "gaps": [str(g) for g in reach.gaps if g.lack == lack],
        }
        for lack, words in reach.shortfalls().items()
    ]
    return {"done": reach.done, "emulation": reach.about_emulation, "lacks": lacks}


def _plotted(result: Result, detail: dict[str, Any]) -> list[float | None]:
    """Seconds, the most registers of any kernel, and the code size of all."""
    if not result.steps or result.steps[-1].result != "linked":
        return []
    seconds = round(sum(step.seconds for step in result.steps), 6)
    kernels = [figures for _, figures, _ in detail["steps"][-1].get("kernels", ())]
    if not kernels:
        return [seconds]
    return [seconds, max(k["registers"] for k in kernels), sum(k["code_size"] for k in kernels)]
