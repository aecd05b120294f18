"""Moves between registers of all kinds, and from special registers."""

from collections.abc import Callable

import numpy as np

from conformance.emulator import addresses
from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.isa.table import instruction
from conformance.emulator.syntax import NO_SLOT, Instruction, Operand, operand
from conformance.emulator.threads import Threads

_PREDICATES = 7
_BYTES = ("B0", "B1", "B2", "B3")


def _same(value: int) -> Callable[[Threads], Array]:
    return lambda _: np.array([value])


_SPECIAL: dict[str, Callable[[Threads], Array]] = {
    "SRZ": _same(0),
    "SR_TID.X": lambda t: t.batch.thread_index(0)[t.index],
    "SR_TID.Y": lambda t: t.batch.thread_index(1)[t.index],
    "SR_TID.Z": lambda t: t.batch.thread_index(2)[t.index],
    "SR_CTAID.X": lambda t: t.batch.block_index(0)[t.block],
    "SR_CTAID.Y": lambda t: t.batch.block_index(1)[t.block],
    "SR_CTAID.Z": lambda t: t.batch.block_index(2)[t.block],
    "SR_LANEID": lambda t: t.lane,
    "SR_EQMASK": lambda t: 1 << t.lane,
    "SR_LTMASK": lambda t: (1 << t.lane) - 1,
    "SR_LEMASK": lambda t: (2 << t.lane) - 1,
    "SR_GTMASK": lambda t: -2 << t.lane,
    "SR_GEMASK": lambda t: -1 << t.lane,
    "SR_SWINHI": _same(addresses.start_of(addresses.SHARED) >> 32),
    "SR_SWINLO": _same(0),
    "SR_LMEMHIOFF": lambda t: np.array([t.state.stack_bottom]),
    "SR_SMEMSZ": lambda t: t.state.sizes.shared[t.trial],
    # A block that is launched without a cluster is the first and only one of its own.
    "SR_CgaCtaId": _same(0),
    "SR_CgaSize": _same(0),
}


@instruction("S2R S2UR CS2R CS2UR", "32")
def from_special(t: Threads, op: Instruction) -> None:
    d, name = op.operands
    if name.text not in _SPECIAL:
        raise Unmodelled(f"the special register {name.text}")
    is_pair = op.opcode[0] == "C" and "32" not in op
    t.write_bits(d, _SPECIAL[name.text](t), 64 if is_pair else 32)


@instruction("MOV UMOV", "64")
def move(t: Threads, op: Instruction) -> None:
    d, a = op.operands
    t.write64(d, t.u64(a)) if "64" in op else t.write(d, t.u32(a))


@instruction("SEL USEL", "64")
def select(t: Threads, op: Instruction) -> None:
    d, a, b, p = op.operands
    of = "U64" if "64" in op else "U32"
    t.write_bits(d, np.where(t.truth(p), t.integer(a, of), t.integer(b, of)), int(of[1:]))


@instruction("R2UR", "BROADCAST")
def to_uniform(t: Threads, op: Instruction) -> None:
    """The first active lane gives the value. A predicate result tells the lanes that differ."""
    *p, d, a = op.operands
    value = t.each(t.u32(a))
    for one in p:
        t.write(one, value != value[t.leaders][t.row])
    t.write(d, value)


def _predicates(series: Operand) -> list[Operand]:
    return [operand(f"{series.text.removesuffix('R')}{n}") for n in range(_PREDICATES)]


@instruction("P2R UP2UR", " ".join(_BYTES))
def predicates_to_register(t: Threads, op: Instruction) -> None:
    """Put the predicates that `mask` names into one byte of `a`."""
    d, series, a, mask = op.operands
    shift = 8 * _BYTES.index(op.choice(_BYTES, "B0"))
    packed = sum(t.truth(p).astype(np.uint32) << n for n, p in enumerate(_predicates(series)))
    chosen = t.u32(mask) & 0xFF
    t.write(d, t.u32(a) & ~(chosen << shift) | (packed & chosen) << shift)


@instruction("R2P UR2UP", suffixes=" ".join(_BYTES))
def register_to_predicates(t: Threads, op: Instruction) -> None:
    series, a, *mask = op.operands
    if any(one.slot != NO_SLOT for one in mask):
        raise Unmodelled(f"the operands of {op.text}")
    byte = t.u32(a) >> 8 * _BYTES.index(a.suffix or "B0")
    for n, p in enumerate(_predicates(series)):
        if not mask or mask[0].value >> n & 1:
            t.write(p, byte >> n & 1 != 0)
