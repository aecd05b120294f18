"""Find the instructions at which two builds part, on a witness.

Two builds share no addresses and no registers, so their instructions are matched by their values.
A value is *foreign* if the other build never holds it, in the same threads, in any register. The
output that differs is followed back through foreign values, in each build. Variations of the
witness run beside it, so that two values seldom agree by chance.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from conformance.emulator.batch import WARP
from conformance.emulator.ieee import Array
from conformance.emulator.trial import Use
from conformance.model.launch import Launch
from conformance.screen import runs
from conformance.screen.builds import KernelCode, float_type
from conformance.screen.runs import Emulation
from conformance.screen.traces import THREADS_OF_A_BLOCK, Event, HeldValue, Trace, traced
from conformance.screen.variations import variations

_MOST_STEPS = 300
_MOST_THREADS = 16
_MOST_NOTED = 12
_SMALL = 1 << 16


class Basis(StrEnum):
    """What makes the marked instructions the ones at which the builds part."""

    MATCHED = "matched"
    """Their results agree in every thread whose output is right, and differ in this one."""
    STORED = "stored"
    """They made the two outputs. Nothing earlier could be matched."""
    ONE_STORE = "one store"
    """Only one build writes the output at all."""
    ENDING = "ending"
    """The launch ends there, in one build."""


class Note(NamedTuple):
    function: str
    offset: int
    role: str
    """`marked`, `on the way` to the output, its `store`, or an `input` of the marked one."""
    results: str
    """What the instruction wrote, as in `R5 = -3`."""


@dataclass(frozen=True)
class Trail:
    """What one build did on the way to the output."""

    thread: str
    """The one whose results are noted, if any is."""
    notes: list[Note]
    """The marked instruction comes first."""


@dataclass(frozen=True)
class Parting:
    basis: Basis
    old: Trail | None
    new: Trail | None
    is_inverted: bool = False
    """The marked results are predicates, of which one build keeps the opposite."""


class Moment(NamedTuple):
    """An event, as one thread saw it."""

    event: Event
    thread: int

    @property
    def number(self) -> int:
        return self.event.number


@dataclass
class _Slice:
    """The steps through which foreign values flow into a store."""

    trace: Trace
    other: Trace
    store: Moment
    stored: HeldValue | None
    """The register that holds the byte which differs. RZ is none."""
    results: dict[Moment, HeldValue] = field(default_factory=dict)
    """The first one is `stored`, whether or not it is foreign."""
    sources: dict[Moment, list[Moment]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        made = list(self._made(self.stored, self.store.thread)) if self.stored else []
        self.last = made[0] if made else self.store
        """The step that made the output."""
        self._follow(made)

    def follow_address(self) -> None:
        """For an access that goes where the other build's does not."""
        for value, thread in self._foreign_reads(self.store):
            if value.slot in self.store.event.address_slots or value.is_predicate:
                self._follow(list(self._made(value, thread)))

    def _follow(self, waiting: list[Moment]) -> None:
        threads = {self.store.thread}
        while waiting and len(self.sources) < _MOST_STEPS and len(threads) <= _MOST_THREADS:
            if (step := waiting.pop(0)) not in self.sources:
                self.sources[step] = list(self._foreign_sources(step))
                threads.add(step.thread)
                waiting += self.sources[step]

    def handed_to(self, step: Moment) -> Moment | None:
        """The step of another thread that made what this one loads, or gets by a shuffle."""
        for source in self.sources.get(step, ()):
            for maker in [source] if source in self.results else self.sources.get(source, ()):
                if maker.thread != step.thread and maker in self.results:
                    return maker
        return None

    def _made(self, value: HeldValue, thread: int) -> Iterator[Moment]:
        if (maker := int(value.makers[value.place_of(thread)])) >= 0:
            source = Moment(self.trace.events[maker], thread)
            if (copied := _copied_by(source)) and (origin := [*self._made(copied, thread)]):
                yield from origin
                return
            self.results.setdefault(source, value)
            yield source

    def _foreign_sources(self, step: Moment) -> Iterator[Moment]:
        event, thread = step
        for threads, places, size, use in event.accesses:
            own = places[threads == thread]
            if use is not Use.STORE and len(own):
                stored = self.trace.last_store(int(own[0]), size, event.number)
                if stored and self._foreign_reads(Moment(*stored)):
                    yield Moment(*stored)
                    return
        foreign = self._foreign_reads(step)
        # Each build lays out its own stack, so an address counts only if nothing else does.
        data = [one for one in foreign if one[0].slot not in event.address_slots]
        for value, holder in data or foreign:
            yield from self._made(value, holder)

    def _foreign_reads(self, step: Moment) -> list[tuple[HeldValue, int]]:
        """Each with the thread that it came from, which for a shuffle is another."""
        held = ((value, _holder(step, value)) for value in step.event.reads)
        return [(value, thread) for value, thread in held if self._is_foreign(value, thread)]

    def _is_foreign(self, value: HeldValue, thread: int) -> bool:
        if (word := value.word_of(thread)) is None:
            return False
        words = (0, 1) if value.is_predicate else (word,)
        rivals = (one for each in words for one in self.other.holding(thread, each))
        return not any(_compared(value, rival, thread, is_equal=True)[1].all() for rival in rivals)


def parting(old: KernelCode, new: KernelCode, launch: Launch) -> Parting | None:
    """Raises `Unsupported` for a long run. A difference in what is printed is not followed."""
    endings = [runs.run(build, [launch], math.inf).seen[0].ending for build in (old, new)]
    if endings[0] != endings[1]:
        sides = zip((old, new), (new, old), endings, strict=True)
        trails = [
            _ending(build, other, launch) if ending else None for build, other, ending in sides
        ]
        return Parting(Basis.ENDING, trails[0], trails[1]) if any(trails) else None
    launches = [launch, *variations(old, new, launch)]
    (old_run, before), (new_run, after) = traced(old, launches), traced(new, launches)
    if not (output := _first_difference(launch, old_run, new_run)):
        return None
    slices = [
        _slice(trace, other, run.span(0, output[0])[0] + output[1])
        for run, trace, other in ((old_run, before, after), (new_run, after, before))
    ]
    if len({own and own.store.thread for own in slices}) > 1:
        for own in filter(None, slices):
            own.follow_address()
    basis, marks = _marks(*slices)
    trails = [
        _trail(build, own, mark) if own and mark else None
        for build, own, mark in zip((old, new), slices, marks, strict=True)
    ]
    marked = [
        own.results[mark].word_of(mark.thread)
        for own, mark in zip(slices, marks, strict=True)
        if own and mark and basis is Basis.MATCHED
    ]
    is_inverted = bool(marked) and marked[0] == marked[1]
    return Parting(basis, trails[0], trails[1], is_inverted) if any(trails) else None


def _slice(trace: Trace, other: Trace, place: int) -> _Slice | None:
    if not (found := trace.last_store(place, 1, len(trace.events))):
        return None
    event, thread = found
    threads, places, _, _ = event.accesses[-1]
    word = (place - int(places[threads == thread][0])) // 4
    slot = event.instruction.operands[-1].slot
    stored = (one for one in event.reads if slot >= 0 and one.slot == slot + word)
    return _Slice(trace, other, Moment(event, thread), next(stored, None))


def _first_difference(launch: Launch, old: Emulation, new: Emulation) -> tuple[int, int] | None:
    """The argument and the byte. Those that the witness is about have an expectation."""
    both = zip(launch.arguments, old.seen[0].contents, new.seen[0].contents, strict=False)
    for number, (argument, a, b) in enumerate(both):
        differing = np.flatnonzero(np.frombuffer(a, np.uint8) != np.frombuffer(b, np.uint8))
        if argument.expect and len(differing):
            return number, int(differing[0])
    return None


def _marks(old: _Slice | None, new: _Slice | None) -> tuple[Basis, list[Moment | None]]:
    if not (old and new):
        return Basis.ONE_STORE, [own.store if own else None for own in (old, new)]
    pair = None
    makers: tuple[Moment | None, Moment | None] = old.last, new.last
    # Which threads are right is another matter in the thread that a value came from.
    while makers[0] and makers[1] and (found := _earliest_match(old, new, makers[0], makers[1])):
        pair, makers = found, (old.handed_to(found[0]), new.handed_to(found[1]))
    return (Basis.MATCHED, list(pair)) if pair else (Basis.STORED, [old.last, new.last])


def _earliest_match(
    old: _Slice, new: _Slice, old_last: Moment, new_last: Moment
) -> tuple[Moment, Moment] | None:
    """Two results that stand for one quantity: they agree wherever these last two do."""
    thread = new_last.thread
    if old_last.thread != thread or old_last not in old.results or new_last not in new.results:
        return None
    threads, agree = _compared(old.results[old_last], new.results[new_last], thread, is_equal=False)
    right = threads[agree]
    olds, news = (
        sorted(
            (one for one in own.results if one.thread == thread and one.number <= last.number),
            key=lambda one: one.number,
        )
        for own, last in ((old, old_last), (new, new_last))
    )
    for late, early in itertools.product(news, olds) if len(right) else ():
        a, b = old.results[early], new.results[late]
        if a.is_predicate == b.is_predicate:
            threads, agree = _compared(a, b, thread, is_equal=False)
            controls = agree[np.isin(threads, right)]
            if len(controls) and controls.all() and not agree[threads == thread].any():
                return early, late
    return None


def _compared(a: HeldValue, b: HeldValue, thread: int, is_equal: bool) -> tuple[Array, Array]:
    """The threads that hold both values, and whether they agree there.

    One build may keep a predicate inverted, so it is turned to be as `is_equal` says in `thread`.
    """
    threads, in_a, in_b = np.intersect1d(a.threads, b.threads, True, return_indices=True)
    agree = a.words[in_a] == b.words[in_b]
    if a.is_predicate and b.is_predicate and agree[threads == thread].any() != is_equal:
        agree = ~agree
    return threads, agree


def _copied_by(step: Moment) -> HeldValue | None:
    """The source of a move that changes nothing."""
    event, thread = step
    is_move = event.instruction.opcode in ("MOV", "UMOV") or "MOV" in event.instruction
    if not (is_move and len(event.reads) == len(event.writes) == 1):
        return None
    (source,), (result,) = event.reads, event.writes
    is_copy = not source.is_predicate and source.word_of(thread) == result.word_of(thread)
    return source if is_copy and source.place_of(thread) is not None else None


def _holder(step: Moment, value: HeldValue) -> int:
    event, thread = step
    if event.instruction.opcode != "SHFL" or value.slot != event.instruction.operands[2].slot:
        return thread
    got = [one.word_of(thread) for one in event.writes if not one.is_predicate]
    if not got:
        return thread
    givers = value.threads[(value.threads >> 5 == thread >> 5) & (value.words == got[0])]
    return int(givers[0]) if len(givers) else thread


def _ending(build: KernelCode, other: KernelCode, launch: Launch) -> Trail | None:
    """The emulator stops at once, so the last instruction is the one that faulted."""
    (_, trace), (_, other_trace) = traced(build, [launch]), traced(other, [launch])
    if not trace.events:
        return None
    last = trace.events[-1]
    # Nothing says which thread faulted, but one whose address is its own is likely to have.
    strays = (
        int(thread)
        for value in last.reads
        if value.slot in last.address_slots
        for thread, word in zip(value.threads[:WARP], value.words, strict=False)
        if not other_trace.holding(int(thread), int(word))
    )
    if (thread := next(strays, None)) is None:
        return Trail("", [_note(build, Moment(last, -1), "marked")])
    own = _Slice(trace, other_trace, Moment(last, thread), None)
    own.follow_address()
    return _trail(build, own, own.store)


def _trail(build: KernelCode, own: _Slice, mark: Moment) -> Trail:
    reads = ((value, value.place_of(mark.thread)) for value in mark.event.reads)
    makers = [int(value.makers[at]) for value, at in reads if at is not None]
    nearest = sorted(own.results, key=lambda step: abs(step.event.number - mark.event.number))
    steps = [
        (mark, "marked"),
        *[(own.store, "store")] * (own.store.thread == mark.thread),
        *((step, "on the way") for step in nearest[:_MOST_NOTED] if step.thread == mark.thread),
        *((Moment(own.trace.events[at], mark.thread), "input") for at in makers if at >= 0),
    ]
    notes: dict[int, Note] = {}
    for step, role in steps:
        notes.setdefault(step.event.pc, _note(build, step, role))
    block, thread = divmod(mark.thread, THREADS_OF_A_BLOCK)
    return Trail(f"thread {thread} of block {block}", list(notes.values()))


def _note(build: KernelCode, step: Moment, role: str) -> Note:
    event, thread = step
    function, span = next(item for item in build.image.functions.items() if event.pc in item[1])
    stored = [one for one in event.reads if one.slot not in event.address_slots]
    values = event.writes or [one for one in stored if event.accesses and not one.is_predicate]
    results = {
        one.register: _spelled(word, one, event)
        for one in values
        if (word := one.word_of(thread)) is not None
    }
    told = ", ".join(f"{register} = {word}" for register, word in results.items())
    return Note(function, event.pc - span.start, role, told)


def _spelled(word: int, value: HeldValue, event: Event) -> str:
    if value.is_predicate:
        return "true" if word else "false"
    if float_type(event.instruction) == "f32" and event.instruction.opcode[:2] != "F2":
        return str(np.uint32(word).view(np.float32))
    signed = int(np.uint32(word).view(np.int32))
    return str(signed) if abs(signed) <= _SMALL else hex(word)
