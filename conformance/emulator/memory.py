"""All memory of all trials, in one array. A *place* is the index of a byte in it."""

from collections.abc import Mapping, Sequence

import numpy as np

from conformance.emulator import addresses
from conformance.emulator.ieee import Array

WIDEST = 32
"""The bytes of the widest access."""
SINK = 0
"""The place to which writes go that have no memory to go to."""
_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


def padded(size: int, unit: int = WIDEST) -> int:
    return -(-size // unit) * unit


class Memory:
    def __init__(
        self, regions: Sequence[Mapping[int, bytes]], fills: Array, scratch_bytes: int
    ) -> None:
        """Each trial brings its `regions`. The scratch area is for shared and local memory."""
        shape = len(regions), max(max(own) for own in regions) + 2  # the last stays unmapped
        self.starts, self.sizes = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        self.unwritten = WIDEST * np.arange(1, len(regions) + 1)
        """For each trial, a place that always holds its fill."""
        end = WIDEST * (len(regions) + 1)
        for trial, own in enumerate(regions):
            for region, data in own.items():
                self.starts[trial, region], self.sizes[trial, region] = end, len(data)
                end += padded(len(data))
        self.scratch = end
        self.bytes = np.empty(end + padded(scratch_bytes), np.uint8)
        self._views = {size: self.bytes.view(dtype) for size, dtype in _UNSIGNED.items()}
        for trial, own in enumerate(regions):
            self.fill(self.unwritten[trial], WIDEST, fills[trial : trial + 1])
            for region, data in own.items():
                start = int(self.starts[trial, region])
                if len(data) % WIDEST:
                    self.fill(start + len(data) // WIDEST * WIDEST, WIDEST, fills[trial, None])
                self.bytes[start : start + len(data)] = np.frombuffer(data, np.uint8)

    def fill(self, start: int, size: int, words: Array) -> None:
        """Fill one stretch of `size` bytes for each of `words`."""
        stretches = self._views[4][start // 4 : (start + size * len(words)) // 4]
        stretches.reshape(len(words), size // 4)[:] = words[:, None]

    def read(self, places: Array, size: int) -> Array:
        return self._views[size].take(places >> size.bit_length() - 1)

    def write(self, places: Array, size: int, values: Array) -> None:
        self._views[size][places >> size.bit_length() - 1] = values

    def region(self, trial: int, region: int) -> Array:
        """A view of the bytes of one region of one trial."""
        start = self.starts[trial, region]
        return self.bytes[start : start + self.sizes[trial, region]]

    def region_of(self, address: Array) -> Array:
        region = (address >> 32) - addresses.FIRST_REGION
        unmapped = self.sizes.shape[1] - 1
        return np.minimum(region.view(np.uint64), unmapped).view(np.int64)
