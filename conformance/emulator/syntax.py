"""Turn one line of the disassembler's text into an opcode, modifiers and operands."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, lru_cache

import numpy as np

from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array

FIRST_SLOT = {"R": 0, "UR": 256, "P": 512, "UP": 520}
"""All four kinds of register are numbered in one series of slots."""
NO_SLOT = -1
"""The slot of RZ and PT, which always read the same and forget what is written."""

_TOKEN = re.compile(r"[^\s,]+")
_SIGNS = re.compile(r"([-~!]?)(\|?)([^|]+?)\|?((?:\.\w+)?)\|?")
_REGISTER = re.compile(r"(U?[RP])(\d+|[ZT])")
_BRACKETS = re.compile(r"(?:c\[(0x\w+)\]|desc\[UR\d+\])?\[([^][]+)\]")
_INTEGER = re.compile(r"-?0x[0-9a-f]+")
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|INF|[QS]NAN)"
_FLOATS = re.compile(rf" {_NUMBER}(?: ?, {_NUMBER})?(?= ?,|$)")


class OperandKind(Enum):
    REGISTER = auto()
    PREDICATE = auto()
    IMMEDIATE = auto()
    CONSTANT = auto()
    ADDRESS = auto()
    NAME = auto()
    """A special register, a convergence barrier or a scoreboard."""


@dataclass(frozen=True, eq=False)
class Operand:
    kind: OperandKind
    text: str
    slot: int = NO_SLOT
    value: int = 0
    """An immediate, or the fixed part of an address."""
    terms: tuple["Operand", ...] = ()
    """The registers that are added to form an address."""
    bank: int = 0
    sign: str = ""
    """`-`, `~`, `!` or nothing."""
    absolute: bool = False
    suffix: str = ""
    """Which part of the register is meant, such as `H1_H1` or `B2`."""
    uniform: bool = False

    @cached_property
    def word(self) -> Array:
        """The low 32 bits of `value`, as an array that broadcasts over all threads."""
        return np.array([self.value & 0xFFFFFFFF], np.uint32)

    @cached_property
    def bare(self) -> "Operand":
        """The same place, without a sign or an absolute value."""
        return replace(self, sign="", absolute=False)


@dataclass(frozen=True, eq=False)
class Instruction:
    text: str
    guard: Operand | None
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...] = field(repr=False)

    def __contains__(self, modifier: str) -> bool:
        return modifier in self.modifiers

    @property
    def form(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    def choice(self, among: Container[str], default: str = "") -> str:
        """The first of its modifiers that is `among` these."""
        for modifier in self.modifiers:
            if modifier in among:
                return modifier
        return default

    @cached_property
    def split(self) -> tuple[Operand, tuple[Operand, ...], tuple[Operand, ...]]:
        """The destination, the predicate results that follow it, and the sources."""
        destination, *rest = self.operands
        count = next(at for at, one in enumerate(rest) if one.kind != OperandKind.PREDICATE)
        return destination, tuple(rest[:count]), tuple(rest[count:])


def parse(text: str, immediate: int) -> Instruction:
    """`immediate` holds bits 32 to 63 of the encoding, because the text of a NaN hides them."""
    tokens = _TOKEN.findall(_FLOATS.sub(f" {immediate:#x}", text).replace("] [", "]["))
    guard: Operand | None = operand(tokens.pop(0)[1:]) if text.startswith("@") else None
    opcode, *modifiers = tokens[0].split(".")
    operands = tuple(map(operand, tokens[1:]))
    if guard and opcode == "BRA" and {"DIV", "CONV"} & set(modifiers):
        operands, guard = (guard, *operands), None  # there it is part of the test, and no guard
    return Instruction(text, guard, opcode, tuple(modifiers), operands)


@lru_cache(maxsize=1 << 16)
def operand(text: str) -> Operand:
    if _INTEGER.fullmatch(text):
        return Operand(OperandKind.IMMEDIATE, text, value=int(text, 16))
    if text.startswith(("SR", "SB", "B")) or text in ("PR", "UPR"):
        return Operand(OperandKind.NAME, text)
    if signed := _SIGNS.fullmatch(text):
        sign, bar, core, suffix = signed.groups()
        if found := _register(core) or _bracketed(core):
            return replace(found, text=text, sign=sign, absolute=bool(bar), suffix=suffix[1:])
    raise Unmodelled(f"the operand {text}")


def _register(text: str) -> Operand | None:
    if not (found := _REGISTER.fullmatch(text)):
        return None
    series, number = found.groups()
    slot = FIRST_SLOT[series] + int(number) if number.isdigit() else NO_SLOT
    kind = OperandKind.REGISTER if series[-1] == "R" else OperandKind.PREDICATE
    return Operand(kind, text, slot, uniform=series[0] == "U")


def _bracketed(text: str) -> Operand | None:
    if not (found := _BRACKETS.fullmatch(text)):
        return None
    bank, inside = found.groups()
    parts = [operand(part) for part in inside.split("+")]
    return Operand(
        OperandKind.CONSTANT if bank else OperandKind.ADDRESS,
        text,
        value=sum(part.value for part in parts),
        terms=tuple(part for part in parts if part.slot != NO_SLOT),
        bank=int(bank or "0", 16),
    )
