"""What a verdict rests on, and what it does not cover."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from conformance.model.arch import split_arch
from conformance.model.launch import HELD_AGAINST_HARDWARE, Evidence
from conformance.model.result import Result
from conformance.model.text import counted, one_line

_MOST_CASES = 3
_MOST_LISTED = 100


class Lack(StrEnum):
    """A kind of gap. `--require` and `--allow` take these names."""

    VALUES = "values"
    COMPILE = "compile"
    RUN = "run"
    PASS = "pass"
    MEASURE = "measure"
    SCREEN = "screen"

    def words(self, cells: int) -> str:
        return {
            Lack.VALUES: "the values of {} were not checked",
            Lack.COMPILE: "the inputs of {} were not compiled again",
            Lack.RUN: "{} did not run",
            Lack.PASS: "{} failed all the same",
            Lack.MEASURE: "{} could not be measured in full",
            Lack.SCREEN: "the machine code of {} was not screened",
        }[self].format(counted(cells, "cell"))


@dataclass
class Gap:
    lack: Lack
    why: str
    names: frozenset[str]
    """The names by which `--require` and `--allow` know this gap."""
    is_binding: bool
    """Whether it keeps a verdict from standing, unless it is allowed."""
    is_accepted: bool
    """Whether its cases allow it themselves."""
    cells: int = 0
    cases: dict[str, None] = field(default_factory=dict)

    def __str__(self) -> str:
        names = [one_line(case, 80) for case in list(self.cases)[:_MOST_CASES]]
        listed = ", ".join(names + ["..."] * (len(self.cases) > _MOST_CASES))
        words = self.lack.words(self.cells)
        return f"{words[0].upper()}{words[1:]}: {self.why} ({listed})."


@dataclass
class Reach:
    done: Counter[str] = field(
        default_factory=lambda: Counter(
            compiled=0, linked=0, measured=0, launched=0, recorded=0, emulated=0
        )
    )
    """Cells by what was done with them."""
    emulated_archs: set[str] = field(default_factory=set)
    backends: set[str] = field(default_factory=set)
    """The backends that judged something."""
    idle_backends: dict[str, str] = field(default_factory=dict)
    """The backends that failed to run somewhere, each with the reason."""
    allowances: dict[str, Mapping[str, str]] = field(default_factory=dict)
    """The gaps that each case accepts, with its reasons."""
    _launched_archs: set[str] = field(default_factory=set)
    _unlaunched: set[tuple[str, bool]] = field(default_factory=set)
    _gaps: dict[tuple[Lack, str, bool], Gap] = field(default_factory=dict)

    def miss(
        self, lack: Lack, why: str, case: str, *, binding: bool = False, also: Lack | None = None
    ) -> None:
        """`also` is a second name by which the gap can be required or allowed."""
        names, own = frozenset({lack, also or lack}), self.allowances.get(case, {})
        if excuse := next((own[name] for name in sorted(names) if name in own), ""):
            why = f"{why}; the case allows that: {excuse}"
        gap = self._gaps.setdefault(
            (lack, why, binding), Gap(lack, why, names, binding, bool(excuse))
        )
        gap.cells += 1
        gap.cases[case] = None

    def note_evidence(self, evidence: Evidence, arch: str, is_users: bool) -> None:
        """Count a cell that has launches."""
        if evidence != Evidence.UNCHECKED:
            self.done[str(evidence)] += 1
        if evidence == Evidence.LAUNCHED:
            self._launched_archs.add(arch)
        else:
            self._unlaunched.add((arch, is_users))

    @property
    def lacks_a_gpu(self) -> bool:
        """Built-in cases are for many architectures, so only those of the GPU count against it."""
        return any(
            is_users or arch in self._launched_archs or not self._launched_archs
            for arch, is_users in self._unlaunched
        )

    @property
    def about_emulation(self) -> str | None:
        """How far the emulator can be trusted on the architectures that it ran."""
        if not self.emulated_archs:
            return None
        ran = sorted(self.emulated_archs, key=split_arch)
        unproven = [arch for arch in ran if arch.rstrip("af") not in HELD_AGAINST_HARDWARE]
        return (
            "The emulator was held against hardware for "
            + ", ".join(HELD_AGAINST_HARDWARE)
            + (f", and never for {', '.join(unproven)}." if unproven else ".")
        )

    @property
    def gaps(self) -> list[Gap]:
        return sorted(self._gaps.values(), key=lambda gap: (list(Lack).index(gap.lack), -gap.cells))

    def shortfalls(self, among: Sequence[Gap] | None = None) -> dict[Lack, str]:
        """A few words for each kind of gap, to stand in a headline."""
        cells: Counter[Lack] = Counter()
        for gap in self.gaps if among is None else among:
            cells[gap.lack] += gap.cells
        words = {lack: lack.words(count) for lack, count in cells.items()}
        if Lack.COMPILE in words and not self.done["compiled"]:
            words[Lack.COMPILE] = f"no compiler was tested ({words[Lack.COMPILE]})"
        return words

    def lines(self, most_gaps: int = _MOST_LISTED) -> list[str]:
        done = ", ".join(f"{count:,} {name}" for name, count in self.done.items())
        gaps = self.gaps
        # The largest of each kind first, so that no kind goes unsaid.
        firsts = {gap.lack: gap for gap in reversed(gaps)}
        gaps.sort(key=lambda gap: gap is not firsts[gap.lack])
        shown = gaps[: max(most_gaps, len(firsts))]
        rest = [f"The report has {counted(len(gaps) - len(shown), 'more gap')}."]
        checked = " ".join(filter(None, [f"Cells checked: {done}.", self.about_emulation]))
        return [checked, *map(str, shown), *rest * (len(gaps) > len(shown))]

    def plain(self) -> dict[str, Any]:
        gaps = [
            {"lack": g.lack, "why": g.why, "cells": g.cells, "cases": list(g.cases)[:_MOST_LISTED]}
            for g in self.gaps
        ]
        archs = sorted(self.emulated_archs, key=split_arch)
        about = {"emulated_archs": archs, "held_against_hardware": list(HELD_AGAINST_HARDWARE)}
        return {**self.done, **about, "gaps": gaps}


def emulated_archs(result: Result) -> set[str]:
    return {one.reply.gpu for one in result.launched if one.evidence == Evidence.EMULATED}
