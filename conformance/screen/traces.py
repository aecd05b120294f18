"""Run a few launches, and keep every value with the instruction that made it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from conformance.emulator.batch import WARP, Batch
from conformance.emulator.ieee import Array
from conformance.emulator.selection import Selection
from conformance.emulator.state import State
from conformance.emulator.syntax import FIRST_SLOT, Instruction, OperandKind
from conformance.emulator.trial import Use
from conformance.model.errors import Unsupported
from conformance.model.launch import Launch
from conformance.screen import runs
from conformance.screen.builds import KernelCode
from conformance.screen.runs import Coverage, Emulation

THREADS_OF_A_BLOCK = 1024
_THREADS_OF_A_LAUNCH = 1 << 42
"""A thread's name is one number, made of its launch, its block and its place in the block."""
_MOST_WORDS = 1 << 24
_WORDS_OF_AN_ARRAY = 32
"""What even a short array costs."""


@dataclass(eq=False)
class HeldValue:
    """What one register held in some threads, when an instruction read or wrote it."""

    slot: int
    threads: Array
    """Their names, in ascending order."""
    words: Array
    makers: Array
    """For each thread, the number of the event that wrote it, or -1."""

    @property
    def is_predicate(self) -> bool:
        return self.slot >= FIRST_SLOT["P"]

    @property
    def register(self) -> str:
        series = max((first, name) for name, first in FIRST_SLOT.items() if first <= self.slot)
        return f"{series[1]}{self.slot - series[0]}"

    def place_of(self, thread: int) -> int | None:
        at = int(np.searchsorted(self.threads, thread))
        return at if at < len(self.threads) and self.threads[at] == thread else None

    def word_of(self, thread: int) -> int | None:
        at = self.place_of(thread)
        return None if at is None else int(self.words[at])


@dataclass(eq=False)
class Event:
    """One instruction, as some threads executed it together."""

    number: int
    pc: int
    instruction: Instruction
    reads: list[HeldValue] = field(default_factory=list)
    writes: list[HeldValue] = field(default_factory=list)
    accesses: list[tuple[Array, Array, int, Use]] = field(default_factory=list)
    """Each with its threads, their places in memory, and its size."""

    @cached_property
    def address_slots(self) -> set[int]:
        operands = (one for one in self.instruction.operands if one.kind is OperandKind.ADDRESS)
        terms = [term for one in operands for term in one.terms]
        return {term.slot + word for term in terms for word in range(1 + (term.suffix == "64"))}


class Trace(Coverage):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.events: list[Event] = []
        self._makers: dict[tuple[Batch, int], Array] = {}
        """The events that wrote each thread's registers, by batch and slot."""
        self._words = 0
        self._by_word: dict[int, dict[int, list[HeldValue]]] = {}

    def executes(self, instruction: Instruction, threads: Selection) -> None:
        self.events.append(Event(len(self.events), self.state.pc, instruction))
        if instruction.guard and instruction.guard.slot >= 0:
            self.reads(threads, instruction.guard.slot)

    def reads(self, threads: Selection, slot: int) -> None:
        # A guard is read before its instruction is announced, and a driver's function has none.
        if self.events and self.events[-1].pc == self.state.pc:
            self.events[-1].reads.append(self._value(threads, slot))

    def wrote(self, threads: Selection, slot: int) -> None:
        makers = self._makers_of(threads, slot)
        is_uniform = FIRST_SLOT["UR"] <= slot < FIRST_SLOT["P"] or slot >= FIRST_SLOT["UP"]
        if is_uniform:
            makers.reshape(-1, WARP)[threads.warps] = len(self.events) - 1
        else:
            makers[threads.index] = len(self.events) - 1
        self.events[-1].writes.append(self._value(threads, slot))

    def accesses(self, threads: Selection, places: Array, size: int, use: Use) -> None:
        if self.events:
            self.events[-1].accesses.append((_names(threads), places.copy(), size, use))

    def holding(self, thread: int, word: int) -> list[HeldValue]:
        """Every value that is `word` in this thread."""
        if thread not in self._by_word:
            found = self._by_word[thread] = defaultdict(list)
            for value in (one for event in self.events for one in (*event.reads, *event.writes)):
                if (held := value.word_of(thread)) is not None:
                    found[held].append(value)
        return self._by_word[thread].get(word, [])

    def last_store(self, place: int, size: int, before: int) -> tuple[Event, int] | None:
        """The event, and its thread, that last wrote to any of these bytes."""
        for event in reversed(self.events[:before]):
            for threads, places, width, use in event.accesses:
                if use is not Use.LOAD:
                    hits = np.flatnonzero((places < place + size) & (place < places + width))
                    if len(hits):
                        return event, int(threads[hits[-1]])
        return None

    def _makers_of(self, threads: Selection, slot: int) -> Array:
        key = threads.batch, slot
        if key not in self._makers:
            self._makers[key] = np.full(threads.batch.count, -1, np.int32)
        return self._makers[key]

    def _value(self, threads: Selection, slot: int) -> HeldValue:
        self._words += threads.count + _WORDS_OF_AN_ARRAY
        if self._words > _MOST_WORDS:
            raise Unsupported("the launch is too long to trace")
        words = threads.batch.registers[slot][threads.index].astype(np.uint32)
        makers = self._makers_of(threads, slot)[threads.index].copy()
        return HeldValue(slot, _names(threads), words, makers)


def traced(build: KernelCode, launches: Sequence[Launch]) -> tuple[Emulation, Trace]:
    """Raises `Unsupported` if there is too much to keep."""
    run = runs.run(build, launches, math.inf, Trace)
    assert isinstance(run.coverage, Trace)
    return run, run.coverage


def _names(threads: Selection) -> Array:
    blocks = threads.batch.block_number[threads.block] * THREADS_OF_A_BLOCK
    names: Array = threads.trial * _THREADS_OF_A_LAUNCH + blocks + threads.batch.rank[threads.index]
    return names
