"""Jumps, calls and barriers. The target of a relative jump is counted from the jump itself."""

import numpy as np

from conformance.emulator.batch import WARP
from conformance.emulator.disassembly import WORD_BYTES
from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.isa.table import Flow, instruction
from conformance.emulator.syntax import Instruction, Operand, OperandKind
from conformance.emulator.threads import LOW_WORD, Threads
from conformance.emulator.warps import (
    AT_BAR,
    AT_BSYNC,
    AT_WARPSYNC,
    BARRIERS,
    EXITED,
    YIELDED,
    as_masks,
)

_YIELDS_OF_A_PATIENT_WARP = 29


def _elsewhere(t: Threads) -> Array:
    """For each warp, the lanes that have not exited and are not among these."""
    return as_masks(t.state.warps.status.reshape(-1, WARP)[t.warps] != EXITED) & ~t.masks


def _chosen(t: Threads, operands: tuple[Operand, ...]) -> Threads | None:
    """The threads for which a predicate among the operands holds, on top of the guard."""
    conditions = [one for one in operands if one.kind is OperandKind.PREDICATE]
    return t.where(t.truth(conditions[0])) if conditions else t


def _barrier(name: Operand) -> int:
    if name.kind is not OperandKind.NAME or not name.text[1:].isdigit():
        raise Unmodelled(f"{name.text} as a convergence barrier")
    return int(name.text[1:])


@instruction("BRA", "U ANY DIV CONV")
def branch(t: Threads, op: Instruction) -> Flow | None:
    """DIV and CONV move all threads or none, by whether the living lanes of a mask are together.

    They are if each of them is here, and its predicates hold.
    """
    *others, offset = op.operands
    if "DIV" in op or "CONV" in op:
        absent, mask = _elsewhere(t), np.array([LOW_WORD], np.uint32)
        for one in others:
            if one.kind is OperandKind.PREDICATE:
                absent = absent | t.ballots(~t.truth(one))
            else:
                mask = t.u32(one)
        jumping = t.where((absent[t.row] & mask != 0) == ("DIV" in op))
    else:
        jumping = _chosen(t, tuple(others))
    return Flow(jumping, t.state.pc + offset.value) if jumping else None


@instruction("BRX BRXU")
def branch_indirectly(t: Threads, op: Instruction) -> Flow:
    a, *offset = op.operands
    base = t.state.pc + WORD_BYTES + sum(one.value for one in offset)
    return Flow(t, base + t.integer(a, "S64"))


@instruction("CALL RET", "ABS REL NOINC NODEC")
def call_or_return(t: Threads, op: Instruction) -> Flow | None:
    """Both only jump: the code keeps return addresses in registers."""
    if not (jumping := _chosen(t, op.operands)):
        return None
    fixed = (t.state.pc if "REL" in op else 0) + sum(one.value for one in op.operands)
    held = [jumping.integer(one, "S64") for one in op.operands if one.kind is OperandKind.REGISTER]
    if any(one.kind is OperandKind.CONSTANT for one in op.operands):
        raise Unmodelled(f"the operands of {op.text}")
    return Flow(jumping, fixed + held[0] if held else fixed)


@instruction("LEPC ULEPC")
def program_counter(t: Threads, op: Instruction) -> None:
    d, *offset = op.operands
    t.write64(d, np.array([t.state.pc + sum(one.value for one in offset)]))


@instruction("EXIT")
def exit_(t: Threads, op: Instruction) -> Flow | None:
    leaving = _chosen(t, op.operands)
    return Flow(leaving, status=EXITED) if leaving else None


@instruction("BPT", "TRAP")
def trap(t: Threads, op: Instruction) -> None:
    t.state.end(t.trial, "LAUNCH_FAILED")


@instruction("YIELD NANOSLEEP", "WARP")
def give_way(t: Threads, op: Instruction) -> Flow | None:
    """Let the warp's other threads run, also those that wait for these at a convergence barrier."""
    warps = t.state.warps
    warps.yields += 1
    if warps.style.backwards and warps.yields % _YIELDS_OF_A_PATIENT_WARP:
        return None
    return Flow(t, status=YIELDED) if _elsewhere(t).any() else None


# Convergence barriers, of which each warp has 16


@instruction("BSSY", "RECONVERGENT RELIABLE")
def join_barrier(t: Threads, op: Instruction) -> None:
    barrier, _ = op.operands
    t.state.warps.members[_barrier(barrier), t.warps] |= t.masks


@instruction("BSYNC", "RECONVERGENT RELIABLE")
def wait_for_members(t: Threads, op: Instruction) -> Flow | None:
    (barrier,) = op.operands
    members = t.state.warps.members[_barrier(barrier)]
    if (members[t.warps] == t.masks).all():
        members[t.warps] = 0
        return None
    t.state.warps.insists[t.index] = bool(op.modifiers)
    return Flow(t, status=AT_BSYNC + _barrier(barrier))


@instruction("BREAK", "RELIABLE")
def leave_barrier(t: Threads, op: Instruction) -> None:
    if leaving := _chosen(t, op.operands):
        t.state.warps.members[_barrier(op.operands[-1]), leaving.warps] &= ~leaving.masks


@instruction("BMOV", "32 CLEAR")
def move_barrier(t: Threads, op: Instruction) -> None:
    """A function saves a barrier's members in a register, and restores them before it returns."""
    d, a = op.operands
    members = t.state.warps.members
    if d.kind is OperandKind.NAME:
        members[_barrier(d), t.warps] = np.bitwise_and.reduceat(t.each(t.u32(a)), t.leaders)
        return
    t.write(d, members[_barrier(a), t.warp])
    if "CLEAR" in op:
        members[_barrier(a), t.warps] = 0


@instruction("WARPSYNC", "ALL EXCLUSIVE COLLECTIVE")
def wait_for_lanes(t: Threads, op: Instruction) -> Flow | None:
    """EXCLUSIVE runs each set of lanes by itself. So does COLLECTIVE, until ENDCOLLECTIVE."""
    warps, operands = t.state.warps, list(op.operands)
    if "COLLECTIVE" in op:
        warps.collective_end[t.index] = t.state.pc + operands.pop().value
    (lanes,) = [t.u32(one) for one in operands] or [np.array([LOW_WORD], np.uint32)]
    if (lanes == t.masks[t.row]).all():
        return None
    warps.partners[t.index] = lanes
    warps.apart[t.index] = "EXCLUSIVE" in op or "COLLECTIVE" in op
    return Flow(t, status=AT_WARPSYNC)


@instruction("ENDCOLLECTIVE")
def end_collective(t: Threads, op: Instruction) -> Flow:
    ends = t.state.warps.collective_end
    target, ends[t.index] = ends[t.index].copy(), 0
    return Flow(t, target)


# Barriers of a block


@instruction("BAR", "SYNC ARV RED POPC AND OR DEFER_BLOCKING")
def wait_for_block(t: Threads, op: Instruction) -> Flow | None:
    """ARV counts without waiting. RED brings a vote, whose result B2R reads."""
    warps = t.state.warps
    name, *count = (one for one in op.operands if one.kind is not OperandKind.PREDICATE)
    number = t.each(t.u32(name)) % BARRIERS
    warps.expected[number, t.block] = t.u32(count[0]) if count else 0
    if "RED" in op:
        warps.votes[t.index] = t.truth(op.operands[-1])
        warps.reduction[t.index] = ("POPC", "AND", "OR").index(op.modifiers[1])
    if "ARV" in op:
        np.add.at(warps.arrived, (number[t.leaders], t.block[t.leaders]), WARP)
        return None
    return Flow(t, status=AT_BAR + number)


@instruction("B2R", "RESULT")
def barrier_result(t: Threads, op: Instruction) -> None:
    d, *p = op.operands
    ayes, noes = t.state.warps.tally[:, t.block]
    result = np.choose(t.state.warps.reduction[t.index], [ayes, noes == 0, ayes > 0])
    t.write(d, result)
    for one in p:
        t.write(one, result != 0)
