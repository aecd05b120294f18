"""Instructions in which the active lanes of a warp exchange values."""

import numpy as np

from conformance.emulator.batch import WARP
from conformance.emulator.ieee import Array
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import Instruction
from conformance.emulator.threads import Threads
from conformance.emulator.warps import as_masks

_REDUCTIONS: dict[str, np.ufunc] = {
    "SUM": np.add, "MIN": np.minimum, "MAX": np.maximum,
    "OR": np.bitwise_or, "XOR": np.bitwise_xor, "": np.bitwise_and,
}  # fmt: skip


def _by_lane(t: Threads, value: Array) -> Array:
    """A row of 32 for each warp. What an inactive lane gives is undefined, so it gets the fill."""
    rows = np.empty((len(t.warps), WARP), value.dtype)
    rows[:] = t.batch.fills[t.batch.trial_of_warp[t.warps], None]
    rows[t.row, t.lane] = value
    return rows


@instruction("SHFL", "IDX UP DOWN BFLY")
def shuffle(t: Threads, op: Instruction) -> None:
    """`c` holds the mask of a segment and the lane at its edge. Past that, a lane keeps its own."""
    p, d, a, b, c = op.operands
    step, segment = t.u32(b) & 31, t.u32(c) >> 8 & 31
    first = t.lane & segment
    edge = first | t.u32(c) & 31 & ~segment
    source = {
        "IDX": first | step & ~segment,
        "UP": t.lane - step,
        "DOWN": t.lane + step,
        "BFLY": t.lane ^ step,
    }[op.modifiers[0]]
    is_inside = source >= edge if "UP" in op else source <= edge
    t.write(d, _by_lane(t, t.u32(a))[t.row, np.where(is_inside, source, t.lane)])
    t.write(p, is_inside)


@instruction("VOTE VOTEU", "ANY ALL EQ")
def vote(t: Threads, op: Instruction) -> None:
    *d, p, a = op.operands
    ballots = t.ballots(t.truth(a))
    none, everyone = ballots == 0, ballots == t.masks
    for one in d:
        t.write(one, ballots[t.row])
    t.write(p, (~none if "ANY" in op else everyone if "ALL" in op else none | everyone)[t.row])


@instruction("MATCH", "ANY ALL U64")
def match(t: Threads, op: Instruction) -> None:
    *p, d, a = op.operands
    value, active = t.each(t.integer(a, op.choice(("U64",), "U32"))), t.masks[t.row]
    alike = as_masks(_by_lane(t, value)[t.row] == value[:, None]) & active
    t.write(d, alike if "ANY" in op else np.where(alike == active, active, 0))
    for one in p:
        t.write(one, alike == active)


@instruction("REDUX CREDUX", f"{' '.join(_REDUCTIONS)} S32")
def reduce(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    value = t.each(t.integer(a, op.choice(("S32",), "U32")))
    t.write(d, _REDUCTIONS[op.choice(_REDUCTIONS)].reduceat(value, t.leaders)[t.row])


@instruction("ELECT")
def elect(t: Threads, op: Instruction) -> None:
    p, d, candidate = op.operands
    standing = t.ballots(t.truth(candidate))
    leader = np.bitwise_count((standing & -standing) - 1)[t.row]
    t.write(d, leader)
    t.write(p, t.lane == leader)
