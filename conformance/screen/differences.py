"""Decide what it means when two builds leave different bytes behind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from conformance.emulator import addresses
from conformance.emulator.ieee import FORMATS, Array
from conformance.emulator.launch import Seen, numbers
from conformance.emulator.trial import Style, Use
from conformance.model.launch import Argument, Launch, size_of
from conformance.screen import hazards, runs
from conformance.screen.builds import KernelCode
from conformance.screen.layout import Raw
from conformance.screen.runs import Emulation

_JITTERS = (1, -1, 2, -2)
_TO_BOOLEAN = (lambda byte: byte != 0, lambda byte: byte & 1)
_TIMES_THE_NOISE, _LAST_PLACES = 16, 2


class Significance(Enum):
    NOTHING = auto()
    """Only addresses, or the bits of NaNs, differ."""
    ROUNDING = auto()
    UNDEFINED = auto()
    """The program promises nothing on this input."""
    OVERFLOW = auto()
    """It promises nothing if the arithmetic that overflowed was signed, which is not known."""
    UNCLEAR = auto()
    """Other values than those that differ depend on what nothing wrote."""
    WRONG = auto()


@dataclass
class Mismatch:
    launch: Launch
    old: Seen
    new: Seen
    meaning: Significance = Significance.WRONG
    """Until a harmless cause is found."""
    open_bytes: list[Array] = field(default_factory=list)
    """For each argument, the bytes that differ and are not explained yet."""
    is_partly_unsteady: bool = False
    has_doubts: bool = False
    """Whether some other thread than those that show it met undefined arithmetic."""

    def __post_init__(self) -> None:
        self.open_bytes = _unequal(self.old, self.new)
        self.explain(Significance.NOTHING, _are_addresses)

    def explain(
        self, meaning: Significance, excuses: Callable[[int, bytes, bytes], Array | bool]
    ) -> None:
        """`excuses` gets an argument's number and both contents, and marks the bytes it covers."""
        for number, is_open in enumerate(self.open_bytes):
            if is_open.any():
                is_open &= ~np.asarray(
                    excuses(number, self.old.contents[number], self.new.contents[number])
                )
        if self.old[:2] == self.new[:2] and not any(one.any() for one in self.open_bytes):
            self.meaning = meaning


@dataclass
class Judge:
    old: KernelCode
    new: KernelCode
    most_steps: float
    overflow_is_defined: bool
    plain: Sequence[Launch] = ()
    """Ordinary inputs. Arithmetic that overflows even on these is meant to wrap."""

    def explain(self, differences: Sequence[Mismatch]) -> None:
        """Try the harmless causes in turn, the commonest first."""
        for test in (
            self._contraction,
            self._unsteadiness,
            self._hazards,
            self._noise,
            self._booleans,
        ):
            if left := [one for one in differences if one.meaning is Significance.WRONG]:
                test(left)
        for one in differences:
            if one.meaning is Significance.WRONG and one.is_partly_unsteady:
                one.meaning = Significance.UNCLEAR

    def _both(self, launches: Sequence[Launch], **how: Any) -> list[Emulation]:
        return [runs.run(build, launches, self.most_steps, **how) for build in (self.old, self.new)]

    def _contraction(self, left: list[Mismatch]) -> None:
        """Compilers are free to fuse a multiplication with an addition."""
        if any("FMA" in opcode for opcode in self.old.opcodes | self.new.opcodes):
            old, new = self._both([one.launch for one in left], style=Style(fused=False))
            for one, a, b in zip(left, old.seen, new.seen, strict=True):
                if a == b and not a.ending:
                    one.meaning = Significance.ROUNDING

    def _unsteadiness(self, left: list[Mismatch]) -> None:
        """The old build's values must not depend on the order of threads, or on unwritten bytes.

        The new build gets no such excuse, since that is how some wrong code shows.
        """
        launches = [one.launch for one in left]
        for fill, style in ((0, Style(backwards=True)), (0xFFFFFFFF, Style())):
            again = runs.run(self.old, launches, self.most_steps, style=style, fill=fill)
            for one, other in zip(left, again.seen, strict=True):
                if other[:2] != one.old[:2] or not other.contents:
                    one.meaning = Significance.UNDEFINED if other != one.old else one.meaning
                elif other != one.old:
                    one.is_partly_unsteady = True
                    one.explain(Significance.UNDEFINED, partial(_have_moved, other))

    def _hazards(self, left: list[Mismatch]) -> None:
        launches = [*(one.launch for one in left), *self.plain]
        both, logs = zip(
            *(hazards.logged(one, launches, self.most_steps) for one in (self.old, self.new)),
            strict=True,
        )
        doubts = [
            pair
            for log in logs
            for pairs in log.doubts.values()
            if not self.overflow_is_defined and all(trial < len(left) for trial, _ in pairs)
            for pair in pairs
        ]
        types = sorted(self.old.float_types | self.new.float_types)
        for trial, one in enumerate(left):
            if any(log.met_nan[trial] for log in logs):
                one.explain(Significance.NOTHING, partial(_are_nans, types))
            if one.meaning is not Significance.WRONG:
                continue
            accesses = [log.of_trial(trial) for log in logs]
            doubted = [thread for own, thread in doubts if own == trial]
            one.has_doubts = bool(doubted)
            spreads = any(log.exchanges for log in logs) or one.old[:2] != one.new[:2]
            if hazards.has_race(accesses[0], both[0].state.memory.scratch):
                one.meaning = Significance.UNDEFINED
                continue
            if doubted and spreads:
                one.meaning = Significance.OVERFLOW
            for run, own in zip(both, accesses, strict=True) if doubted else ():
                one.explain(
                    Significance.OVERFLOW, partial(_were_stored_by, doubted, run, trial, own)
                )

    def _noise(self, left: list[Mismatch]) -> None:
        """A value may move by a few times as much as other roundings move it in one build."""
        if not (self.old.float_types or self.new.float_types):
            return
        launches = [one.launch for one in left]
        noisy = [self._both(launches, style=Style(jitter=n), nudge=n) for n in _JITTERS]
        for trial, one in enumerate(left):
            pairs = [
                (base, run.seen[trial])
                for both in noisy
                for base, run in zip((one.old, one.new), both, strict=True)
            ]
            if any(base[:2] != moved[:2] for base, moved in pairs):
                one.meaning = Significance.ROUNDING if one.old[:2] != one.new[:2] else one.meaning
            alike = [(base, moved) for base, moved in pairs if base.contents and moved.contents]
            one.explain(Significance.ROUNDING, partial(_are_within_noise, alike))

    def _booleans(self, left: list[Mismatch]) -> None:
        """A `bool` must be 0 or 1. Where one build takes a byte for one, others may differ."""
        for one in left:
            if not (
                candidates := [
                    n for n, given in enumerate(one.launch.arguments) if _holds_bytes(given)
                ]
            ):
                continue
            choices = [candidates, *([number] for number in candidates)]
            old, new = self._both(
                [
                    _with_booleans(one.launch, how, chosen)
                    for how in _TO_BOOLEAN
                    for chosen in choices
                ]
            )
            for a, b in zip(old.seen, new.seen, strict=True):
                if a == b and any(_agree_at(one.open_bytes, a, own) for own in (one.old, one.new)):
                    one.meaning = Significance.UNDEFINED


def _unequal(old: Seen, new: Seen) -> list[Array]:
    return [
        np.frombuffer(a, np.uint8) != np.frombuffer(b, np.uint8)
        for a, b in zip(old.contents, new.contents, strict=False)
    ]


def _agree_at(places: list[Array], a: Seen, b: Seen) -> bool:
    return a[:2] == b[:2] and not any(
        (at & differs).any() for at, differs in zip(places, _unequal(a, b), strict=False)
    )


def _as_bytes(of_elements: Array, width: int, size: int) -> Array:
    return np.pad(np.repeat(of_elements, width), (0, size % width))


def _elements(data: bytes, dtype: str) -> Array:
    return numbers(dtype, data[: len(data) - len(data) % size_of(dtype)])


def _are_addresses(_: int, old: bytes, new: bytes) -> Array:
    """Each build lays out its own code, variables and stack."""
    a, b = ((_elements(one, "u64") >> 32) - np.uint64(addresses.FIRST_REGION) for one in (old, new))
    return _as_bytes((a < addresses.FIRST_BUFFER) & (b < addresses.FIRST_BUFFER), 8, len(old))


def _have_moved(other: Seen, number: int, old: bytes, _: bytes) -> Array:
    """Whole words, since some bytes of one may stay as they were by chance."""
    moved = np.frombuffer(old, np.uint8) != np.frombuffer(other.contents[number], np.uint8)
    return np.repeat(np.logical_or.reduceat(moved, np.arange(0, len(old), 4)), 4)[: len(old)]


def _are_nans(types: Sequence[str], _: int, old: bytes, new: bytes) -> Array:
    both = np.zeros(len(old), bool)
    for of in types:
        both |= _as_bytes(
            np.isnan(_elements(old, of)) & np.isnan(_elements(new, of)), size_of(of), len(old)
        )
    return both


def _were_stored_by(
    threads: list[int],
    run: Emulation,
    trial: int,
    accesses: dict[str, Array],
    number: int,
    *_: bytes,
) -> Array:
    start, size = run.span(trial, number)
    stored = np.zeros(size, bool)
    rows = (accesses["use"] != Use.LOAD) & np.isin(accesses["threads"], threads)
    for at, width in zip(accesses["places"][rows] - start, accesses["size"][rows], strict=True):
        stored[max(at, 0) : max(at + width, 0)] = True
    return stored


def _are_within_noise(pairs: list[tuple[Seen, Seen]], number: int, old: bytes, new: bytes) -> Array:
    """It needs no types: in the bits of a float, as in an integer, noise moves the low end.

    An element is taken to be as wide as it is only while the noise stays in its lower half. So
    noise in one number cannot excuse its neighbour.
    """

    def distance(a: bytes, b: bytes, dtype: str) -> Array:
        x, y = _elements(a, dtype), _elements(b, dtype)
        return (np.maximum(x, y) - np.minimum(x, y)).astype(np.float64)

    within = np.zeros(len(old), bool)
    for width in (1, 2, 4, 8):
        dtype = f"u{8 * width}"
        noise = np.zeros(len(old) // width)
        for base, moved in pairs:
            noise = np.maximum(
                noise, distance(base.contents[number], moved.contents[number], dtype)
            )
        is_whole = (noise < 2 ** (4 * width - 1)) | (width == 1)
        is_near = (noise > 0) & (distance(old, new, dtype) <= _TIMES_THE_NOISE * noise)
        if width >= 4 and noise.any():  # errors can cancel, so that a float happens to stay still
            of = FORMATS[f"F{8 * width}"]
            size = np.abs(_elements(old, f"f{8 * width}"))
            is_near |= (size >= of.least_normal) & (distance(old, new, dtype) <= _LAST_PLACES)
        within |= _as_bytes(is_whole & is_near, width, len(old))
    return within


def _holds_bytes(argument: Argument) -> bool:
    return isinstance(argument, Raw) and argument.is_read_by_bytes


def _with_booleans(
    launch: Launch, make_boolean: Callable[[Array], Array], chosen: list[int]
) -> Launch:
    def changed(number: int, one: Argument) -> Argument:
        if not isinstance(one, Raw) or number not in chosen:
            return one
        return replace(
            one, data=make_boolean(np.frombuffer(one.data, np.uint8)).astype(np.uint8).tobytes()
        )

    return replace(launch, arguments=tuple(changed(*pair) for pair in enumerate(launch.arguments)))
