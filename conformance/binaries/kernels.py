"""What a launch must give a kernel, as its cubin states it."""

from dataclasses import dataclass

from conformance.binaries import attributes
from conformance.binaries.elf import Elf

_MOST_THREADS = 0x05
_PARAMETER_BANK = 0x0A
_REQUIRED_BLOCK = 0x10
_PARAMETER, _LARGE_PARAMETER = 0x17, 0x45
_CLUSTER = 0x3D


@dataclass(frozen=True)
class Interface:
    parameters: tuple[tuple[int, int], ...]
    """The offset and the size of each, in order."""
    parameters_at: int | None
    """The offset of the parameters in constant bank 0."""
    most_threads: tuple[int, ...] | None
    required_block: tuple[int, ...] | None
    cluster: tuple[int, ...] | None


def interface(elf: Elf, kernel: str) -> Interface:
    stated = list(attributes.read(elf.named(f".nv.info.{kernel}")))
    parameters = {
        words[1] & 0xFFFF: (
            words[1] >> 16,
            words[2] >> 18 if tag == _PARAMETER else words[2] & 0xFFFF,
        )
        for tag, words in stated
        if tag in (_PARAMETER, _LARGE_PARAMETER) and len(words) == 3
    }
    by_tag = dict(stated)
    bank = by_tag.get(_PARAMETER_BANK)
    return Interface(
        parameters=tuple(parameters[number] for number in sorted(parameters)),
        parameters_at=bank[-1] & 0xFFFF if bank else None,
        most_threads=by_tag.get(_MOST_THREADS),
        required_block=by_tag.get(_REQUIRED_BLOCK),
        cluster=by_tag.get(_CLUSTER),
    )
