"""The table of instructions. What is not in it, modifiers included, is never guessed at."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.syntax import Instruction
from conformance.emulator.threads import Threads
from conformance.emulator.warps import RUNNING


class Flow(NamedTuple):
    """Threads that do not simply go on with the next instruction."""

    threads: Threads
    target: int | Array | None = None
    """The address at which the threads go on, unless that is the next instruction."""
    status: int | Array = RUNNING


Meaning = Callable[[Threads, Instruction], Flow | None]


class _Entry(NamedTuple):
    meaning: Meaning
    modifiers: frozenset[str]
    suffixes: frozenset[str]


TABLE: dict[str, _Entry] = {}
_FEATURES = {
    "tensor cores": r"[BDHIOQ]G?MMA|UTC|[LS][DT]TM|WARPGROUP",
    "textures and surfaces": r"TEX|TLD|TMML|TXD|TXQ|SU(LD|ST|ATOM|RED)",
    "the tensor memory accelerator": r"UTMA|UBLK",
    "clusters of blocks": r"UCGABAR",
}


def instruction(
    opcodes: str, modifiers: str = "", suffixes: str = ""
) -> Callable[[Meaning], Meaning]:
    """Enter a meaning, with all the modifiers and operand suffixes that it takes into account."""

    def enter(meaning: Meaning) -> Meaning:
        entry = _Entry(meaning, frozenset(modifiers.split()), frozenset(["", *suffixes.split()]))
        TABLE.update(dict.fromkeys(opcodes.split(), entry))
        return meaning

    return enter


@lru_cache(maxsize=1 << 16)
def meaning_of(op: Instruction) -> Meaning:
    if not (entry := TABLE.get(op.opcode)):
        features = (name for name, pattern in _FEATURES.items() if re.match(pattern, op.opcode))
        raise Unmodelled(next((f"{name} ({op.opcode})" for name in features), op.form))
    if not entry.modifiers.issuperset(op.modifiers):
        raise Unmodelled(op.form)
    if not entry.suffixes.issuperset(one.suffix for one in op.operands):
        raise Unmodelled(f"the operands of {op.text}")
    return entry.meaning


def execute(op: Instruction, threads: Threads) -> Flow | None:
    try:
        return meaning_of(op)(threads, op)
    except ValueError as error:  # each meaning unpacks exactly the operands that it knows
        raise Unmodelled(f"the operands of {op.text}") from error
