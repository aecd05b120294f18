"""The driver's part in a launch: what it refuses, and what it puts in constant bank 0.

The layout of that bank is not documented. It was read off the code that uses it.
"""

import bisect
import math
import struct

from conformance.emulator import addresses
from conformance.emulator.errors import Unmodelled
from conformance.emulator.image import Image
from conformance.emulator.memory import padded
from conformance.emulator.trial import Trial

HEAP_BYTES = 8 << 20
_USUAL_STACK, _MOST_STACK = 1 << 10, 512 << 10
_MOST_THREADS, _REGISTERS_OF_A_BLOCK = 1024, 64 << 10
_LARGEST_BLOCK, _LARGEST_GRID = (1024, 1024, 64), (2**31 - 1, 65535, 65535)
_MOST_SHARED_KIB = {75: 64, 80: 164, 86: 100, 87: 164, 88: 100, 89: 100, 120: 100, 121: 100}
_MOST_SHARED_KIB_OF_OTHERS = 228
_MORE_THAN_ANY_GPU_HAS = 1 << 20
_RESERVED_SHARED, _SHARED_UNIT = 1024, 128

_FAMILIES = (75, 80, 90, 100)
_SLOTS = {
    "block":             (0x000, 0x000, 0x000, 0x360),
    "grid":              (0x00C, 0x00C, 0x00C, 0x370),
    "shared_window":     (0x018, 0x018, 0x018, None),
    "local_window":      (0x020, 0x020, 0x020, 0x2F8),
    "stack_top":         (0x028, 0x028, 0x028, 0x37C),
    "dynamic_shared":    (0x02C, 0x02C, 0x02C, 0x2AC),
    "parameter_window":  (0x040, 0x040, 0x198, 0x348),
    "constant_window":   (0x050, 0x050, 0x0D0, 0x120),
    "grid_workspace":    (0x08C, 0x08C, 0x044, 0x254),
    "reserved_size":     (None,  0x114, 0x114, 0x16C),
    "reserved_scratch":  (None,  0x124, 0x06C, 0x27C),
    "cache_descriptor":  (None,  0x118, 0x208, 0x358),
    "stack_canary":      (0x140, 0x150, 0x0C0, 0x200),
    "parameters":        (0x160, 0x160, 0x210, 0x380),
}  # fmt: skip
"""Offsets in bank 0, for the architectures from each of `_FAMILIES` on."""


def _slot(image: Image, name: str) -> int | None:
    return _SLOTS[name][bisect.bisect_right(_FAMILIES, image.generation) - 1]


def parameter_window_at(image: Image) -> int | None:
    return _slot(image, "parameter_window")


def parameters_at(image: Image) -> int:
    return _slot(image, "parameters") or 0


def constants(image: Image, kernel: str, trial: Trial) -> dict[int, bytes]:
    """The constants that the driver puts in bank 0, by offset. No other slot is modelled."""
    word, address = struct.Struct("<I").pack, struct.Struct("<Q").pack
    bank = addresses.of_bank(0)
    is_recent = image.generation >= 90
    reserved = 0 if is_recent else shared_bytes(image, kernel, trial) - _RESERVED_SHARED
    values = {
        "block": b"".join(word(size % 2**32) for size in trial.block),
        "grid": b"".join(word(size % 2**32) for size in trial.grid),
        "shared_window": address(addresses.start_of(addresses.SHARED)),
        "local_window": address(addresses.start_of(addresses.LOCAL)),
        "stack_top": word(addresses.STACK_TOP),
        "dynamic_shared": word(trial.shared_bytes % 2**32),
        "parameter_window": address(bank + parameters_at(image) * is_recent),
        "constant_window": address(addresses.of_bank(3)),
        "grid_workspace": address(0),  # only a cooperative launch has one
        "reserved_size": word(_RESERVED_SHARED),
        "reserved_scratch": word(reserved % 2**32),
        "cache_descriptor": address(0),
        "stack_canary": address(0x5AFE_57AC_C0DE_F00D),
        "parameters": trial.parameters,
    }
    return {at: data for name, data in values.items() if (at := _slot(image, name)) is not None}


def regions(image: Image, kernel: str, trial: Trial) -> dict[int, bytes]:
    """All memory that a trial starts with, but shared and local."""
    found = image.memory_of(kernel)
    changed: dict[int, bytearray] = {}

    def put(region: int, offset: int, data: bytes) -> None:
        held = changed[region] = changed.get(region) or bytearray(found.get(region, b""))
        held.extend(bytes(max(0, offset - len(held))))
        held[offset : offset + len(data)] = data

    for offset, data in constants(image, kernel, trial).items():
        put(addresses.FIRST_BANK, offset, data)
    for name, data in trial.variables.items():
        put(*image.variables[name][:2], data)
    if "malloc" in image.services:
        found[addresses.HEAP] = struct.pack("<I", trial.fill) * (HEAP_BYTES // 4)
    found |= {region: bytes(held) for region, held in changed.items()}
    return found | dict(enumerate(trial.buffers, addresses.FIRST_BUFFER))


def shared_bytes(image: Image, kernel: str, trial: Trial) -> int:
    """The size of a block's shared memory, with the part that the system keeps for itself."""
    static = image.module.resources[kernel].shared
    if image.generation >= 90:  # the linker counts that part, if there is any other
        static = max(static, _RESERVED_SHARED)
    elif image.generation >= 80:
        static += _RESERVED_SHARED
    return padded(min(static + trial.shared_bytes, _MORE_THAN_ANY_GPU_HAS), _SHARED_UNIT)


def stack_bytes(image: Image, kernel: str, trial: Trial) -> int:
    needed = max(image.module.resources[kernel].stack or 0, trial.stack_bytes or _USUAL_STACK)
    if needed > _MOST_STACK:
        raise Unmodelled(f"a stack of {needed:,} bytes")
    return padded(needed) + addresses.ABOVE_THE_STACK


def refusal(image: Image, kernel: str, trial: Trial) -> str:
    """The error with which the launch is refused, or nothing."""
    interface, threads = image.interface(kernel), math.prod(trial.block)
    if interface.cluster and math.prod(interface.cluster) > 1:
        raise Unmodelled("clusters of blocks")
    limits = zip((*trial.grid, *trial.block), (*_LARGEST_GRID, *_LARGEST_BLOCK), strict=True)
    most_shared = _MOST_SHARED_KIB.get(image.generation, _MOST_SHARED_KIB_OF_OTHERS) << 10
    if (
        not all(0 < size <= most for size, most in limits)
        or threads > min(_MOST_THREADS, math.prod(interface.most_threads or [_MOST_THREADS]))
        or interface.required_block not in (None, tuple(trial.block))
        or shared_bytes(image, kernel, trial) > most_shared
    ):
        return "INVALID_VALUE"
    registers = padded(image.module.resources[kernel].registers, 8) * padded(threads, 32)
    return "LAUNCH_OUT_OF_RESOURCES" if registers > _REGISTERS_OF_A_BLOCK else ""
