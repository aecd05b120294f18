"""Signs that a program is not defined on an input: races, overflows and the like."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from conformance.emulator.ieee import FORMATS, Array
from conformance.emulator.selection import Selection
from conformance.emulator.state import State
from conformance.emulator.syntax import Instruction, OperandKind
from conformance.emulator.threads import Threads
from conformance.emulator.trial import AS_A_GPU, Style, Use
from conformance.model.launch import Launch
from conformance.screen import runs
from conformance.screen.builds import KernelCode
from conformance.screen.runs import Coverage, Emulation

_WARP_BARRIERS = ("WARPSYNC", "NOP", "MEMBAR")
"""Where a warp is known to be together, `__syncwarp` leaves only a NOP."""
_EXCHANGES = ("SHFL", "LDS", "LDSM", "VOTE", "VOTEU", "MATCH", "REDUX", "ATOMS", "ATOMG", "ATOM")
_MOST_ACCESSES = 1 << 22


class Access(NamedTuple):
    pc: int
    size: int
    use: Use
    is_ordered: bool
    """Whether it is atomic or volatile, which is how threads signal to each other."""
    places: Array
    trials: Array
    blocks: Array
    threads: Array
    block_phase: Array
    warp_phase: Array


class Log(Coverage):
    """Keeps every access, and the threads whose arithmetic may be undefined in C++."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.all: list[Access] = []
        self.doubts: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        """The trials and threads that did something doubtful, by the instruction's address."""
        self.met_nan = np.zeros(len(state.trials), bool)
        self.exchanges = False
        """Whether any thread got a value from another."""
        self._warp_phases: dict[int, Array] = {}
        self._is_ordered, self._count = False, 0

    def executes(self, instruction: Instruction, threads: Selection) -> None:
        super().executes(instruction, threads)
        assert isinstance(threads, Threads)
        self._is_ordered = "STRONG" in instruction
        self.exchanges |= instruction.opcode in _EXCHANGES
        if instruction.opcode in _WARP_BARRIERS:
            self._phases(threads)[threads.warps] += 1
        doubt = _may_be_undefined(threads, instruction)
        if doubt is not None and (some := threads.where(doubt)):
            trials = some.each(some.trial).tolist()
            self.doubts[self.state.pc].update(zip(trials, _names(some).tolist(), strict=True))

    def accesses(self, threads: Selection, places: Array, size: int, use: Use) -> None:
        super().accesses(threads, places, size, use)
        self._count += threads.count
        if self._count < _MOST_ACCESSES:
            self.all.append(
                Access(
                    self.state.pc,
                    size,
                    use,
                    self._is_ordered or use is Use.ATOMIC,
                    places,
                    threads.each(threads.trial),
                    threads.batch.block_number[threads.block],
                    _names(threads),
                    self.state.warps.openings[threads.block],
                    self._phases(threads)[threads.warp],
                )
            )

    def computed(self, threads: Selection, numbers: Array) -> None:
        if len(numbers) in (1, threads.count) and (some := threads.where(np.isnan(numbers))):
            self.met_nan[some.trial] = True

    def _phases(self, threads: Selection) -> Array:
        return self._warp_phases.setdefault(
            id(threads.batch), np.zeros(threads.batch.count >> 5, int)
        )

    def of_trial(self, trial: int) -> dict[str, Array]:
        """A column for each property of its accesses, with a row for each thread's."""
        columns: defaultdict[str, list[Array]] = defaultdict(lambda: [np.zeros(0, int)])
        for one in self.all:
            if count := np.count_nonzero(own := one.trials == trial):
                for name, value in one._asdict().items():
                    is_column = isinstance(value, np.ndarray)
                    columns[name].append(value[own] if is_column else np.full(count, value))
        return {name: np.concatenate(columns[name]) for name in Access._fields}


def logged(
    build: KernelCode, launches: Sequence[Launch], most_steps: float, style: Style = AS_A_GPU
) -> tuple[Emulation, Log]:
    done = runs.run(build, launches, most_steps, Log, style)
    assert isinstance(done.coverage, Log)
    return done, done.coverage


def _names(threads: Selection) -> Array:
    """A number for each thread that is the same in both builds. Its low 5 bits are the lane."""
    return threads.batch.block_number[threads.block] << 10 | threads.batch.rank[threads.index]


def has_race(accesses: dict[str, Array], scratch: int) -> bool:
    """Whether one thread writes a byte that another uses, with no barrier between the two.

    Shared and local memory lie from the place `scratch` on.
    """
    sizes = accesses["size"]
    rows = np.repeat(np.arange(len(sizes)), sizes)
    byte = (
        accesses["places"][rows] + np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    )
    column = {name: values[rows] for name, values in accesses.items()}
    byte += (byte >= scratch) * (column["blocks"] << 40)
    writes, is_plain = column["use"] != Use.LOAD, column["is_ordered"] == 0
    warp = column["threads"] >> 5
    # Barriers order the threads of a warp, and the warps of a block. Nothing orders blocks.
    for who, when in (
        (column["threads"], (warp, column["block_phase"], column["warp_phase"])),
        (warp, (column["blocks"], column["block_phase"])),
        (column["blocks"], ()),
    ):
        order = np.lexsort((*when, byte))
        keys = np.stack((byte, *when))[:, order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
        if not len(starts):
            return False
        several = np.minimum.reduceat(who[order], starts) != np.maximum.reduceat(who[order], starts)
        written, plain = (np.logical_or.reduceat(one[order], starts) for one in (writes, is_plain))
        if (several & written & plain).any():
            return True
    return False


def _may_be_undefined(t: Threads, op: Instruction) -> Array | None:
    """Machine code does not say what was signed, so this also holds for harmless wrapping."""
    opcode = op.opcode.removeprefix("U")
    if opcode in ("IADD3", "IADD", "VIADD", "IMAD", "LEA", "VIADDMNMX", "IABS"):
        return _overflows(t, op, opcode)
    if opcode == "SHF" and op.operands[2].kind is not OperandKind.IMMEDIATE:
        return t.u32(op.operands[2]) >= (64 if op.choice(("U64", "S64")) else 32)
    if opcode == "I2F" and "RP" in op:  # how a division starts
        return (
            t.bits64(op.operands[1]) == 0
            if op.choice(("U64", "S64"))
            else t.bits(op.operands[1]) == 0
        )
    if opcode == "F2I":
        to = op.choice(("U8", "S8", "U16", "S16", "U32", "U64", "S64"), "S32")
        value, top = t.float(op.operands[1], FORMATS[op.choice(FORMATS, "F32")]), 2.0 ** int(to[1:])
        return ~(np.abs(value) < top / 2 if to[0] == "S" else (value > -1) & (value < top))
    return None


def _overflows(t: Threads, op: Instruction, opcode: str) -> Array | None:
    _, carries, sources = op.split
    is_low_word = any(one.text not in ("PT", "UPT") for one in carries)
    if is_low_word or op.choice(("WIDE", "HI", "16x2", "S16x2", "U16x2", "U8x4", "ISAT")):
        return None
    of = "S64" if "64" in op else "S32"
    terms = [
        t.truth(one) * 1.0
        if one.kind is OperandKind.PREDICATE
        else _signed(t.integer(one.bare, of) * 1.0, one.sign)
        for one in sources
    ]
    match opcode:
        case "IMAD":
            exact = terms[0] * terms[1] + sum(terms[2:])
            exact = np.maximum(np.abs(exact + 0.5), np.abs(terms[0] * terms[1] + 0.5))
        case "LEA":
            exact = terms[0] * 2.0 ** sources[2].value + terms[1]
        case "IABS":
            exact = np.abs(terms[0])
        case _:
            exact = np.sum(
                np.broadcast_arrays(*terms[: 2 if opcode == "VIADDMNMX" else None]), axis=0
            )
    return np.abs(exact + 0.5) > 2.0 ** (int(of[1:]) - 1)


def _signed(value: Array, sign: str) -> Array:
    return value if not sign else -value - (sign == "~")
