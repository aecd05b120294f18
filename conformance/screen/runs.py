"""Run one build on many launches at once, and keep what it did."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from conformance.emulator import addresses, machine
from conformance.emulator.ieee import Array
from conformance.emulator.launch import Seen, seen, trial_of
from conformance.emulator.selection import Selection
from conformance.emulator.state import Observer, State
from conformance.emulator.syntax import Instruction
from conformance.emulator.trial import AS_A_GPU, Style, TrialOutcome, Use
from conformance.model.launch import Launch
from conformance.screen.builds import KernelCode

_BUDGET = 150_000


class Coverage(Observer):
    """Notes which trials execute each instruction, and what each first accesses."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.trials: dict[int, int] = {}
        """The trials that ran each instruction, as bits, by its address."""
        self.first_accesses: dict[int, tuple[int, int, Use]] = {}
        """The place, size and use of each instruction's first access, by its address."""
        self._last: tuple[Selection | None, int] = None, 0

    def executes(self, instruction: Instruction, threads: Selection) -> None:
        if threads is not self._last[0]:
            present = np.zeros(len(self.state.trials), bool)
            present[threads.trial] = True
            self._last = (
                threads,
                int.from_bytes(np.packbits(present, bitorder="little").tobytes(), "little"),
            )
        self.trials[self.state.pc] = self.trials.get(self.state.pc, 0) | self._last[1]

    def accesses(self, threads: Selection, places: Array, size: int, use: Use) -> None:
        self.first_accesses.setdefault(self.state.pc, (int(places[0]), size, use))

    def of(self, trial: int, known: Set[int] = frozenset()) -> set[int]:
        """The addresses that a trial executed, beyond those that are `known`."""
        return {pc for pc in self.trials.keys() - known if self.trials[pc] >> trial & 1}


@dataclass
class Emulation:
    build: KernelCode
    launches: Sequence[Launch]
    state: State

    @property
    def outcomes(self) -> list[TrialOutcome]:
        return self.state.outcomes

    @property
    def coverage(self) -> Coverage:
        assert isinstance(self.state.observer, Coverage)
        return self.state.observer

    @cached_property
    def seen(self) -> list[Seen]:
        """Threads print in no defined order, so the lines are sorted."""
        found = [seen(self.state, number, one) for number, one in enumerate(self.launches)]
        return [
            one._replace(printed="".join(sorted(one.printed.splitlines(True)))) for one in found
        ]

    def variables_used(self) -> tuple[set[str], set[str]]:
        """The variables that some instruction first accessed, and those that any trial changed."""
        image, memory = self.build.image, self.state.memory
        read: set[str] = set()
        written: set[str] = set()
        places = np.array([one[0] for one in self.coverage.first_accesses.values()], int)
        for region in {region for region, _, _ in image.variables.values()}:
            if not (start := image.contents.get((region, ""))):
                continue
            offsets = (places[:, None] - memory.starts[:, region]).ravel()
            was_read = np.zeros(len(start), bool)
            was_read[offsets[(offsets >= 0) & (offsets < len(start))]] = True
            has_changed, before = np.zeros(len(start), bool), np.frombuffer(start, np.uint8)
            for trial in range(len(self.launches)) if region < addresses.FIRST_BANK else ():
                has_changed |= memory.region(trial, region)[: len(start)] != before
            for found, marks in ((read, was_read), (written, has_changed)):
                found |= {
                    name
                    for name, (own, at, size) in (image.variables.items() if marks.any() else ())
                    if own == region and marks[at : at + size].any()
                }
        return read, written

    def holder_at(self, place: int) -> tuple[int, int, int] | None:
        """The trial, the argument and the offset in it of a place in memory."""
        after = int(np.searchsorted(self.state.memory.starts[:, addresses.FIRST_BANK], place))
        for trial in range(max(after - 1, 0), min(after + 1, len(self.launches))):
            for number in range(len(self.launches[trial].arguments)):
                start, size = self.span(trial, number)
                if start <= place < start + size:
                    return trial, number, place - start
        return None

    def span(self, trial: int, number: int) -> tuple[int, int]:
        """The place and the size of an argument's memory."""
        one, memory = self.launches[trial].arguments[number], self.state.memory
        region, offset = addresses.FIRST_BUFFER + number, 0
        if one.variable:
            region, offset, _ = self.build.image.variables[one.variable]
        return int(memory.starts[trial, region]) + offset, 0 if one.scalar else one.size


def run(
    build: KernelCode,
    launches: Sequence[Launch],
    most_steps: float,
    watcher: type[Coverage] | None = None,
    style: Style = AS_A_GPU,
    **settings: Any,
) -> Emulation:
    """`settings` replace those of each trial."""
    launches = [
        one if one.kernel == build.kernel else replace(one, kernel=build.kernel) for one in launches
    ]
    trials = [trial_of(build.image, one) for one in launches]
    state = State(
        build.image,
        build.kernel,
        [replace(one, **settings) for one in trials] if settings else trials,
        style,
    )
    if watcher:
        state.observer = watcher(state)
    return Emulation(build, launches, machine.run(state, _BUDGET, most_steps))
