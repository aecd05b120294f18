"""What a verdict rests on, and what it does not cover."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from conformance.model.arch import split_arch
from conformance.model.launch import HELD_AGAINST_HARDWARE, Evidence
from conformance.model.observation import StepResult
from conformance.model.result import Result
from conformance.model.text import counted, one_line

_LINKERS = {"nvjitlink", "driver"}
_MOST_CASES = 3
_MOST_LISTED = 100


class Lack(StrEnum):
    """A kind of gap. `--require` takes these names."""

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
            Lack.PASS: "{} failed or held suspect code all the same",
            Lack.MEASURE: "{} could not be measured in full",
            Lack.SCREEN: "the machine code of {} was not screened",
        }[self].format(counted(cells, "cell"))


@dataclass
class Gap:
    lack: Lack
    why: str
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
    _gaps: dict[tuple[Lack, str], Gap] = field(default_factory=dict)

    def miss(self, lack: Lack, why: str, case: str) -> None:
        gap = self._gaps.setdefault((lack, why), Gap(lack, why))
        gap.cells += 1
        gap.cases[case] = None

    @property
    def about_emulation(self) -> str | None:
        """How far the emulator can be trusted on the architectures that it ran."""
        if not self.emulated_archs:
            return None
        ran = sorted(self.emulated_archs, key=split_arch)
        unproven = [arch for arch in ran if arch.rstrip("af") not in HELD_AGAINST_HARDWARE]
        return (
            f"Emulated on the CPU: {', '.join(ran)}. The emulator was held against hardware for "
            + ", ".join(HELD_AGAINST_HARDWARE)
            + (f", and never for {', '.join(unproven)}." if unproven else ".")
        )

    @property
    def gaps(self) -> list[Gap]:
        return sorted(self._gaps.values(), key=lambda gap: (list(Lack).index(gap.lack), -gap.cells))

    def shortfalls(self) -> dict[Lack, str]:
        """A few words for each kind of gap, to stand in a headline."""
        cells: Counter[Lack] = Counter()
        for gap in self.gaps:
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
        gaps = [vars(gap) | {"cases": list(gap.cases)[:_MOST_LISTED]} for gap in self.gaps]
        archs = sorted(self.emulated_archs, key=split_arch)
        about = {"emulated_archs": archs, "held_against_hardware": list(HELD_AGAINST_HARDWARE)}
        return {**self.done, **about, "gaps": gaps}


def was_compiled(result: Result) -> bool:
    """Whether a compiler of the run made any of its inputs."""
    if any(step.compiled is None for step in result.steps):
        return bool(result.libraries.keys() - _LINKERS)
    return any(step.compiled for step in result.steps)


def was_linked(result: Result) -> bool:
    return any(step.result == StepResult.LINKED and not step.producer for step in result.steps)


def emulated_archs(result: Result) -> set[str]:
    return {one.reply.gpu for one in result.launched if one.evidence == Evidence.EMULATED}


def why_unchecked(result: Result) -> str:
    """For a result whose `evidence` says so. Formats 1 and 2 gave no reason, and had but one."""
    return result.why_unchecked or "no GPU ran it, and no launch record is of the same machine code"
