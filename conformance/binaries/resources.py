"""What each kernel of a cubin needs from the GPU."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from conformance.binaries import attributes
from conformance.binaries.elf import Elf, Section

_MAX_THREADS = 0x05
_REQUIRED_THREADS = 0x10
_FRAME_SIZE = 0x11
_MIN_STACK_SIZE = 0x12
_REGISTER_COUNT = 0x2F
_ASSEMBLER_RELEASE = 0x37
_ANNOTATIONS = 0x55
_SPILL_OR_REFILL = 1
_FIRST_RELEASE_TO_MARK_SPILLS = 126
_UNBOUNDED_STACK = 0xFFFFFFFF


@dataclass(frozen=True)
class Resources:
    """One kernel's figures as `cuobjdump -res-usage` gives them. Sizes are in bytes."""

    registers: int
    stack: int | None
    """The stack with that of its callees: 0 until the final link, and None if it can recurse."""
    shared: int
    """Static shared memory. From sm_90, linking adds the 1,024 bytes that the system reserves."""
    constant: int
    """The kernel's own banks: its parameters and the compiler's constants."""
    local: int
    code_size: int
    spills: int | None
    """The kernel's own spill and refill instructions. Assemblers mark them from CUDA 12.6."""
    max_threads: int | None
    """The block size that the source bounds or requires."""


def read(elf: Elf, kernels: Mapping[str, int]) -> dict[str, Resources]:
    """The figures of `kernels`, which maps names to places in the symbol table."""
    sections = {section.name: section for section in elf.sections}
    figures = {
        (tag, words[0]): words[1]
        for tag, words in attributes.read(elf.named(".nv.info"))
        if len(words) == 2
    }
    constants = _constant_bytes_by_function(elf)

    def section(name: str) -> Section:
        return sections.get(name, elf.sections[0]._replace(size=0, info=0))

    found = {}
    for name, index in kernels.items():
        code = section(f".text.{name}")
        own = list(attributes.read(elf.contents(section(f".nv.info.{name}"))))
        stack = figures.get((_MIN_STACK_SIZE, index), 0)
        bounds = [words for tag, words in own if tag in (_MAX_THREADS, _REQUIRED_THREADS)]
        found[name] = Resources(
            registers=figures.get((_REGISTER_COUNT, index), code.info >> 24),
            stack=None if stack == _UNBOUNDED_STACK else stack,
            shared=section(f".nv.shared.{name}").size,
            constant=constants.get(name, 0),
            local=section(f".nv.local.{name}").size,
            code_size=code.size,
            spills=_spills(own, frame_size=figures.get((_FRAME_SIZE, index), 0)),
            max_threads=math.prod(bounds[0][:3]) if bounds else None,
        )
    return found


def assembler_of(elf: Elf, function: str) -> tuple[int, int] | None:
    stated = dict(attributes.read(elf.named(f".nv.info.{function}"))).get(_ASSEMBLER_RELEASE)
    return divmod(stated[0], 10) if stated else None


def has_unbounded_stack(elf: Elf, kernel: int | None) -> bool:
    unbounded = (_MIN_STACK_SIZE, (kernel, _UNBOUNDED_STACK))
    return any(figure == unbounded for figure in attributes.read(elf.named(".nv.info")))


def _spills(own: list[tuple[int, tuple[int, ...]]], frame_size: int) -> int | None:
    if dict(own).get(_ASSEMBLER_RELEASE, ()) >= (_FIRST_RELEASE_TO_MARK_SPILLS,):
        return sum(words[::2].count(_SPILL_OR_REFILL) for tag, words in own if tag == _ANNOTATIONS)
    # Spills go to the stack frame, so a kernel without one has none.
    return None if frame_size else 0


def _constant_bytes_by_function(elf: Elf) -> dict[str, int]:
    totals: dict[str, int] = {}
    for section in elf.sections:
        if section.name.startswith(".nv.constant"):
            function = section.name.removeprefix(".nv.").partition(".")[2]
            totals[function] = totals.get(function, 0) + section.size
    return totals
