"""One build of a kernel: the code that it can reach, and what that code says about its inputs."""

import bisect
import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from conformance.emulator import addresses, driver
from conformance.emulator.disassembly import WORD_BYTES
from conformance.emulator.errors import Unmodelled
from conformance.emulator.image import Image
from conformance.emulator.syntax import NO_SLOT, Instruction, OperandKind
from conformance.model.digest import digest

_HOW_FAR_TO_LOOK = 48
_MOVES = ("MOV", "UMOV", "PRMT", "SEL", "R2UR", "SHFL")


@dataclass(eq=False)
class KernelCode:
    image: Image
    kernel: str

    @cached_property
    def sections(self) -> list[range]:
        """The kernel's own code, then all that it refers to, directly or through data."""
        image = self.image
        spans = sorted(image.functions.values(), key=lambda span: span.start)
        starts = [span.start for span in spans]
        found = dict.fromkeys([image.functions[self.kernel]])
        targets: dict[range | None, list[range]] = {}
        for place, target in sorted(image.references):
            if image.holds(target):
                source = spans[bisect.bisect(starts, place) - 1] if image.holds(place) else None
                targets.setdefault(source, []).append(spans[bisect.bisect(starts, target) - 1])
        waiting = [*targets.get(None, ()), *targets.get(next(iter(found)), ())]
        while waiting:
            if (span := waiting.pop()) not in found:
                found[span] = None
                waiting += targets.get(span, ())
        return list(found)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two builds only if they must do the same."""
        image, base = self.image, addresses.start_of(addresses.CODE)
        resources = image.module.resources[self.kernel]

        def portable(address: int) -> object:
            """An address of code, counted from its own section."""
            if address >> 32 == addresses.FIRST_REGION + addresses.SERVICES:
                return image.services[address % 2**32 // WORD_BYTES]
            places = (
                (n, address - s.start)
                for n, s in enumerate(self.sections)
                if s.start <= address < s.stop
            )
            return next(places, address)

        references = [
            (portable(place), portable(target))
            for place, target in sorted(image.references)
            if not image.holds(place) or any(place in span for span in self.sections)
        ]
        return digest(
            image.module.arch,
            [bytes(image.code[span.start - base : span.stop - base]) for span in self.sections],
            repr(
                (
                    references,
                    image.interface(self.kernel),
                    resources.shared,
                    resources.stack,
                    resources.registers,
                )
            ),
            sorted(image.memory_of(self.kernel).items()),
            sorted(place for place in image.variables.values() if place[0] != addresses.FIRST_BANK),
        )

    @cached_property
    def instructions(self) -> dict[int, Instruction | None]:
        """The instructions by address, without padding. `None` is one that cannot be read."""
        found: dict[int, Instruction | None] = {}
        for pc in (pc for span in self.sections for pc in span):
            found[pc] = None
            with suppress(Unmodelled):
                found[pc] = one = self.image.instruction(pc)
                if one.text in ("NOP", "BRA 0x0"):
                    del found[pc]
        return found

    @cached_property
    def counted(self) -> set[int]:
        """The instructions that count towards the share that ran.

        Left out are the assembler's spare copies of exchanges, for a warp that is not together.
        """
        spare = set()
        for start in (pc + one.operands[-1].value for pc, one in self._readable() if "DIV" in one):
            for pc in itertools.takewhile(self.image.holds, itertools.count(start, WORD_BYTES)):
                spare.add(pc)
                one = self.instructions.get(pc)
                if one and one.opcode in ("BRA", "EXIT", "RET") and not one.guard:
                    break
        return self.instructions.keys() - spare

    def _readable(self) -> Iterator[tuple[int, Instruction]]:
        return ((pc, one) for pc, one in self.instructions.items() if one)

    @cached_property
    def opcodes(self) -> set[str]:
        return {one.opcode for _, one in self._readable()}

    @cached_property
    def special_registers(self) -> set[str]:
        return {one.operands[1].text for _, one in self._readable() if one.opcode.startswith("S2")}

    @cached_property
    def float_types(self) -> set[str]:
        return {found for _, one in self._readable() if (found := float_type(one))}

    @cached_property
    def compared_numbers(self) -> set[int]:
        return {
            operand.value
            for _, one in self._readable()
            if "ISETP" in one.opcode or "IMNMX" in one.opcode
            for operand in one.operands
            if operand.kind is OperandKind.IMMEDIATE
        }

    @cached_property
    def parameter_types(self) -> dict[int, str]:
        """For each word of the parameters that is read: its floating-point type, or nothing."""
        base = driver.parameters_at(self.image)
        found: dict[int, str] = {}
        end = max(
            (at + size for at, size in self.image.interface(self.kernel).parameters), default=0
        )
        for pc, one in self._readable():
            for operand in one.operands:
                if operand.kind is OperandKind.CONSTANT and operand.bank == 0:
                    at = operand.value - base
                    is_wide = "64" in one or "WIDE" in one or one.opcode[0] == "D"
                    last = at + (16 if "128" in one else 8 if is_wide else 4)
                    if operand.terms or operand.value == driver.parameter_window_at(self.image):
                        found = dict.fromkeys(range(0, end, 4), "") | found  # any may be read
                    of = float_type(one) or self.type_loaded_at(pc)
                    found |= {
                        word: of or found.get(word, "")
                        for word in range(at & -4, last, 4)
                        if 0 <= word < end
                    }
        return found

    def type_loaded_at(self, pc: int) -> str:
        """The floating-point type as which the code goes on to use what it loads here, if any."""
        load = self.instructions.get(pc)
        if not load or not load.operands or load.operands[0].slot == NO_SLOT:
            return ""
        if not (load.opcode.startswith(("LD", "ULD", "ATOM")) or _is_move(load)):
            return ""
        held = {load.operands[0].slot}
        for later in range(pc + WORD_BYTES, pc + _HOW_FAR_TO_LOOK * WORD_BYTES, WORD_BYTES):
            one = self.instructions.get(later)
            if one and any(source.slot in held for source in one.operands[1:]):
                if not _is_move(one):
                    return float_type(one)
                held.add(one.operands[0].slot)
        return ""

    def type_stored_at(self, pc: int) -> str:
        """The floating-point type of the instruction that made what is stored here, if any."""
        store = self.instructions.get(pc)
        for earlier in range(pc, pc - _HOW_FAR_TO_LOOK * WORD_BYTES, -WORD_BYTES) if store else ():
            one = self.instructions.get(earlier)
            if (
                store
                and one
                and one.operands
                and one.operands[0].slot == store.operands[-1].slot != NO_SLOT
            ):
                return "" if one.opcode in ("F2I", "F2F", "F2FP") else float_type(one)
        return ""


def _is_move(op: Instruction) -> bool:
    return op.opcode in _MOVES or "MOV" in op


def float_type(op: Instruction) -> str:
    """The type of an instruction's sources, if they are floating-point numbers."""
    opcode = op.opcode.removeprefix("U")
    if opcode[0] == "H" and not op.text.endswith(", RZ, RZ") and "-RZ, RZ" not in op.text:
        return "bf16" if "BF16_V2" in op else "f16"
    if opcode in ("DADD", "DMUL", "DFMA", "DSETP") or op.choice(("RCP64H", "RSQ64H")):
        return "f64"
    if opcode in ("F2F", "F2I", "FRND"):
        return next(
            (name.lower() for name in op.modifiers[::-1] if name in ("F16", "BF16", "F32", "F64")),
            "f32",
        )
    is_float = opcode in ("FADD", "FMUL", "FFMA", "FSETP", "FSET", "FMNMX", "FCHK", "F2FP", "MUFU")
    return "f32" if is_float else ""
