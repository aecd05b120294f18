"""Decide whether two series of link times differ by more than noise."""

from dataclasses import dataclass, field
from statistics import median

from conformance.model.conditions import Cache

ROUNDS = 15
"""Each round times the old link and the new one, back to back."""
MOST_DISSENTING_ROUNDS = 2
LEAST_RATIO = 1.1
LEAST_SECONDS = 0.001

Phases = dict[str, float]
"""One link's seconds by native function."""


@dataclass
class Series:
    links: list[Phases] = field(default_factory=list)

    @property
    def seconds(self) -> list[float]:
        return [round(sum(phases.values()), 6) for phases in self.links]

    @property
    def median(self) -> float:
        return median(self.seconds)

    @property
    def phases(self) -> Phases:
        """The median seconds of each native function."""
        names = dict.fromkeys(name for phases in self.links for name in phases)
        return {name: median(phases.get(name, 0.0) for phases in self.links) for name in names}

    def __str__(self) -> str:
        low, high = min(self.seconds), max(self.seconds)
        return f"{self.median * 1e3:,.1f} ms ({low * 1e3:,.1f} to {high * 1e3:,.1f})"


@dataclass
class Timing:
    cache: Cache
    old: Series = field(default_factory=Series)
    new: Series = field(default_factory=Series)

    @property
    def rounds(self) -> int:
        return len(self.new.links)

    @property
    def is_slower(self) -> bool:
        return _outlasts(self.new, self.old)

    @property
    def is_faster(self) -> bool:
        return _outlasts(self.old, self.new)

    @property
    def is_settled(self) -> bool:
        """Whether more rounds could not change the answer."""
        dissent = min(_dissent(self.new, self.old), _dissent(self.old, self.new))
        return self.rounds >= ROUNDS or dissent > MOST_DISSENTING_ROUNDS

    @property
    def most_changed_phase(self) -> str:
        old, new = self.old.phases, self.new.phases
        return max(old | new, key=lambda name: abs(new.get(name, 0.0) - old.get(name, 0.0)))

    def __str__(self) -> str:
        return f"{self.old} -> {self.new}, {self.rounds} rounds, cache {self.cache}"


def _dissent(slow: Series, fast: Series) -> int:
    return sum(not _longer(*one) for one in zip(slow.seconds, fast.seconds, strict=True))


def _longer(slow: float, fast: float) -> bool:
    return slow >= fast * LEAST_RATIO and slow - fast >= LEAST_SECONDS


def _outlasts(slow: Series, fast: Series) -> bool:
    """A sign test with a margin. Load only adds time, so the best times must agree as well."""
    return (
        len(slow.links) >= ROUNDS
        and _dissent(slow, fast) <= MOST_DISSENTING_ROUNDS
        and _longer(slow.median, fast.median)
        and _longer(min(slow.seconds), min(fast.seconds))
    )
