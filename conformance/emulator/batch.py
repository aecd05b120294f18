"""The blocks that run at the same time, with their registers and their shared and local memory.

Threads are numbered so that `thread >> 5` is a warp and `thread & 31` a lane. A block whose size is
no multiple of 32 leaves the last numbers of its last warp unused.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conformance.emulator.ieee import Array
from conformance.emulator.memory import Memory, padded
from conformance.emulator.syntax import FIRST_SLOT
from conformance.emulator.trial import Trial

WARP = 32
_MOST_THREADS = 1 << 15
"""More threads at once would no longer fit the processor's cache."""
_MOST_SCRATCH_BYTES = 128 << 20


class Blocks(NamedTuple):
    """Some of the blocks of one trial."""

    trial: int
    numbers: range


class Sizes(NamedTuple):
    """The bytes of a block's shared memory for each trial, and of a thread's stack."""

    shared: Array
    stack: int

    def scratch(self, blocks: int, threads: int) -> int:
        return blocks * int(self.shared.max()) + threads * self.stack


def width(trial: Trial) -> int:
    """How many thread numbers each of its blocks takes."""
    return padded(math.prod(trial.block), WARP)


def plan(trials: Sequence[Trial], sizes: Sizes) -> Iterator[list[Blocks]]:
    """Divide all blocks into batches."""
    batch: list[Blocks] = []
    room = 1.0
    for number, trial in enumerate(trials):
        scratch = sizes.scratch(1, width(trial))
        share = max(width(trial) / _MOST_THREADS, scratch / _MOST_SCRATCH_BYTES)
        left = range(math.prod(trial.grid))
        while left:
            if batch and share * len(left) > room:  # the blocks of a small grid stay together
                yield batch
                batch, room = [], 1.0
            taken = left[: max(1, int(room / share))]
            batch.append(Blocks(number, taken))
            left, room = left[len(taken) :], room - share * len(taken)
    if batch:
        yield batch


def scratch_bytes(trials: Sequence[Trial], sizes: Sizes) -> int:
    """What the largest batch can need."""
    whole = sum(math.prod(one.grid) * sizes.scratch(1, width(one)) for one in trials)
    one_block = max(sizes.scratch(1, width(one)) for one in trials)
    return min(whole, max(_MOST_SCRATCH_BYTES, one_block) + one_block)


class Registers(dict[int, Array]):
    """The registers by slot, with a value for each thread. Each is made when first used."""

    def __init__(self, fills: Array) -> None:
        self.fills = fills

    def __missing__(self, slot: int) -> Array:
        made = self[slot] = self.fills != 0 if slot >= FIRST_SLOT["P"] else self.fills.copy()
        return made


class Batch:
    def __init__(
        self, parts: Sequence[Blocks], trials: Sequence[Trial], sizes: Sizes, memory: Memory
    ) -> None:
        self._trials, self._memory, self.sizes = trials, memory, sizes
        self.only_trial = np.array([parts[0].trial]) if len(parts) == 1 else None
        counts = [len(part.numbers) for part in parts]
        self.trial_of_block = np.repeat([part.trial for part in parts], counts)
        self.block_number = np.concatenate(
            [np.arange(p.numbers.start, p.numbers.stop) for p in parts]
        )
        self._block_sizes = np.array([math.prod(one.block) for one in trials])[self.trial_of_block]
        warps = -(-self._block_sizes // WARP)
        self.first_warp = np.cumsum(warps) - warps
        """The number of each block's first warp."""
        self.block_of_warp = np.repeat(np.arange(len(warps)), warps)
        self.trial_of_warp = self.trial_of_block[self.block_of_warp]
        self.count = WARP * len(self.block_of_warp)
        self.fills = np.array([one.fill for one in trials], np.uint32)
        self.registers = Registers(np.repeat(self.fills[self.trial_of_warp], WARP))

    @cached_property
    def rank(self) -> Array:
        """Each thread's number within its block."""
        first = np.repeat(WARP * self.first_warp[self.block_of_warp], WARP)
        return (np.arange(self.count) - first).astype(np.uint32)

    @cached_property
    def exists(self) -> Array:
        return self.rank < np.repeat(self._block_sizes[self.block_of_warp], WARP)

    def thread_index(self, axis: int) -> Array:
        shapes = np.array([one.block for one in self._trials], np.uint32)
        if (shapes[:, 1:] == 1).all():
            return self.rank * (axis == 0)
        return _coordinate(self.rank, np.repeat(shapes[self.trial_of_warp], WARP, axis=0), axis)

    def block_index(self, axis: int) -> Array:
        """Each block's coordinate in its grid."""
        shapes = np.array([one.grid for one in self._trials])
        return _coordinate(self.block_number, shapes[self.trial_of_block], axis)

    @cached_property
    def shared(self) -> Array:
        """The place of each block's shared memory. Only a kernel that uses it pays for its fill."""
        start, size = self._memory.scratch, int(self.sizes.shared.max())
        self._memory.fill(start, size, self.fills[self.trial_of_block])
        return start + size * np.arange(len(self.trial_of_block))

    @cached_property
    def stacks(self) -> Array:
        """The place of the lowest byte of each thread's stack."""
        start = self._memory.scratch + self.sizes.scratch(len(self.trial_of_block), 0)
        self._memory.fill(start, self.sizes.stack * WARP, self.fills[self.trial_of_warp])
        return start + self.sizes.stack * np.arange(self.count)


def _coordinate(number: Array, shapes: Array, axis: int) -> Array:
    return number // shapes[:, :axis].prod(axis=1).astype(number.dtype) % shapes[:, axis]
