"""Loads, stores and copies."""

import numpy as np

from conformance.emulator.batch import WARP
from conformance.emulator.errors import Undefined, Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.isa.table import instruction
from conformance.emulator.state import is_in
from conformance.emulator.syntax import Instruction, Operand, OperandKind
from conformance.emulator.threads import Threads
from conformance.emulator.trial import Space, Use

HINTS = (
    "E STRONG WEAK CTA SM GPU SYS CONSTANT MMIO PRIVATE EF EL EU LU NA U "
    "LTC64B LTC128B LTC256B BYPASS"
)
"""Modifiers that steer caches and ordering. With one instruction at a time, none matters."""
_SIZES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "32": 4, "64": 8, "128": 16}
_TRANSFER = f"{HINTS} {' '.join(_SIZES)}"
_SPACES = {"G": Space.GLOBAL, "S": Space.SHARED, "L": Space.LOCAL, "": Space.GENERIC}
_SCALES = {"": 1, "U32": 1, "X4": 4, "X8": 8, "X16": 16}


def address(t: Threads, source: Operand, wide: bool) -> Array:
    """In a `wide` address each register is a pair, unless it is marked U32."""
    if source.kind is not OperandKind.ADDRESS:
        raise Unmodelled(f"{source.text} as an address")
    total: Array = np.array([source.value])
    for term in source.terms:
        if term.suffix == "64" or (wide and not term.suffix):
            total = total + t.bits64(term).view(np.int64)
        elif term.suffix in _SCALES:
            total = total + t.bits(term).astype(np.int64) * _SCALES[term.suffix]
        else:
            raise Unmodelled(f"the address {source.text}")
    return total


def _size(op: Instruction) -> int:
    return _SIZES[op.choice(_SIZES, "32")]


def _places(t: Threads, op: Instruction, source: Operand, use: Use) -> Array:
    where = address(t, source, "E" in op)
    return t.state.places(t, _SPACES[op.opcode[2:]], where, _size(op), use)


def _load(t: Threads, op: Instruction, d: Operand, places: Array) -> None:
    size, memory = _size(op), t.state.memory
    if size < 4:
        value = memory.read(places, size)
        return t.write(d, value.view(f"i{size}") if "S8" in op or "S16" in op else value)
    for word in range(size // 4):
        t.write(d, memory.read(places + 4 * word if word else places, 4), word)
    return None


@instruction("LD LDG LDS LDL", _TRANSFER)
def load(t: Threads, op: Instruction) -> None:
    d, source = op.operands
    _load(t, op, d, _places(t, op, source, Use.LOAD))


@instruction("ST STG STS STL", _TRANSFER)
def store(t: Threads, op: Instruction) -> None:
    destination, value = op.operands
    places, size = _places(t, op, destination, Use.STORE), _size(op)
    for word in range(max(1, size // 4)):
        t.state.memory.write(
            places + 4 * word if word else places, min(size, 4), t.bits(value, word)
        )


@instruction("LDC ULDC LDCU", " ".join(_SIZES))
def load_constant(t: Threads, op: Instruction) -> None:
    d, source = op.operands
    if source.terms or _size(op) < 4:
        return _load(t, op, d, t.state.constant_places(t, source.bank, t.offset(source), _size(op)))
    for word in range(_size(op) // 4):
        t.write(d, t.bits(source, word), word)
    return None


@instruction("LDGSTS", f"{_TRANSFER} ZFILL")
def copy_to_shared(t: Threads, op: Instruction) -> None:
    """The copy is asynchronous, and may as well be done at once.

    Where the predicate is false, zeros are stored. Under ZFILL the low bits of the source address
    count the bytes at the end that are zeros too.
    """
    destination, source, *wanted = op.operands
    size, state = _size(op), t.state
    start = t.each(address(t, source, wide=True))
    zeros = start & size - 1 if "ZFILL" in op else np.zeros_like(start)
    reads = t.each(t.truth(wanted[0])) if wanted else np.ones(t.count, bool)
    data, offsets = np.zeros((t.count, size), np.uint8), np.arange(size)
    if readers := t.where(reads):
        places = state.places(readers, Space.GLOBAL, (start - zeros)[reads], size, Use.LOAD)
        data[reads] = state.memory.bytes[places[:, None] + offsets]
    places = state.places(t, Space.SHARED, address(t, destination, wide=False), size, Use.STORE)
    state.memory.bytes[places[:, None] + offsets] = data * (offsets < size - zeros[:, None])


def _matrix_places(t: Threads, op: Instruction, rows: Operand, use: Use) -> list[Array]:
    """For each 8 by 8 matrix, the places of the two elements that each thread holds.

    Lanes 8n to 8n + 7 give the addresses of the rows of matrix n.
    """
    if t.count != WARP * len(t.warps):
        raise Undefined(f"{op.opcode} in part of a warp")
    count = int(op.choice(("2", "4"), "1"))
    gives_row = t.lane < 8 * count
    givers, where = t.where(gives_row), t.each(address(t, rows, wide=False))[gives_row]
    assert givers
    starts = t.state.places(givers, Space.SHARED, where, 16, use).reshape(-1, count, 8)
    across, along = t.lane[:, None] // 4, t.lane[:, None] % 4 * 2 + np.arange(2)
    row, column = (along, across) if "MT88" in op else (across, along)
    return [starts[t.row[:, None], matrix, row] + 2 * column for matrix in range(count)]


@instruction("LDSM", "16 M88 MT88 2 4")
def load_matrices(t: Threads, op: Instruction) -> None:
    d, rows = op.operands
    for word, places in enumerate(_matrix_places(t, op, rows, Use.LOAD)):
        t.write(d, t.state.memory.read(places, 2).view(np.uint32)[:, 0], word)


@instruction("STSM", "16 M88 MT88 2 4")
def store_matrices(t: Threads, op: Instruction) -> None:
    rows, value = op.operands
    for word, places in enumerate(_matrix_places(t, op, rows, Use.STORE)):
        t.state.memory.write(places, 2, t.bits(value, word)[:, None] >> np.array([0, 16]))


@instruction("QSPC", "E G S L D")
def query_space(t: Threads, op: Instruction) -> None:
    """D is the shared memory of the cluster, which here is only the block's own."""
    p, *unused, source = op.operands
    if any(one.text != "RZ" for one in unused):
        raise Unmodelled(f"the operands of {op.text}")
    where = address(t, source, "E" in op)
    shared, local = is_in(Space.SHARED, where), is_in(Space.LOCAL, where)
    t.write(p, ~(shared | local) if "G" in op else local if "L" in op else shared)


@instruction("MEMBAR FENCE", "SC ALL VIEW ASYNC CTA SM GPU SYS VC S G T")
@instruction("CCTL", "E IVALL IV PF1 PF2")
@instruction("NOP DEPBAR LDGDEPBAR ERRBAR CGAERRBAR", "LE")
def order_memory(t: Threads, op: Instruction) -> None:
    """Every earlier access is already complete, and seen by all."""
