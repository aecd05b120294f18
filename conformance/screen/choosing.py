"""Among the inputs on which two builds differ, choose the one that makes the best witness."""

from dataclasses import dataclass, field

from conformance.emulator.trial import Style
from conformance.model.screening import Witness
from conformance.screen import runs
from conformance.screen.builds import KernelCode
from conformance.screen.differences import Mismatch
from conformance.screen.witnesses import witness_of

_MOST_TRIED = 4


@dataclass
class Candidates:
    old: KernelCode
    new: KernelCode
    most_steps: float
    best: Witness | None = None
    unwritten: list[Mismatch] = field(default_factory=list)
    """The differences that were set aside, as the new build gives there what nothing wrote."""
    were_unrepeatable: bool = False
    """Some differences did not show again in the launch that would have been handed over."""
    _rank: list[int] = field(default_factory=list)

    def consider(self, wrong: list[Mismatch], is_final: bool = False) -> None:
        """Prefer a short one that a GPU will show too. With `is_final`, none is set aside.

        On a GPU, unwritten memory is often zero, and an even split may go either way.
        """
        if not wrong:
            return
        launches, style = [one.launch for one in wrong], Style(other_ties=True)
        on_zeros = runs.run(self.new, launches, self.most_steps, style=style, fill=0)
        ranks = []
        for at, (one, seen, outcome) in enumerate(
            zip(wrong, on_zeros.seen, on_zeros.outcomes, strict=True)
        ):
            if seen != one.new and not (outcome.miss or "SHFL" in self.new.opcodes or is_final):
                self.unwritten.append(one)
            else:
                ranks.append(
                    (seen == one.old, one.has_doubts, bool(outcome.miss), outcome.steps, at)
                )
        for *rank, at in sorted(ranks)[:_MOST_TRIED]:
            is_better = not self.best or rank < self._rank
            if is_better and (found := witness_of(self.old, self.new, wrong[at])):
                self.best, self._rank = found, rank
        self.were_unrepeatable |= bool(ranks) and not self.best
