"""Some of a batch's threads, and the warps, blocks and trials that they belong to."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from conformance.emulator.batch import WARP, Batch
from conformance.emulator.ieee import Array

_FIRST = np.zeros(1, np.int64)


class Selection(ABC):
    def __init__(self, batch: Batch, ids: Array) -> None:
        """`ids` is in ascending order, and not empty."""
        self.batch, self.ids, self.count = batch, ids, len(ids)
        first, last = int(ids[0]), int(ids[-1])
        self.index: slice | Array = slice(first, last + 1) if last - first < self.count else ids
        """Picks these threads out of an array for all. A slice is many times faster."""

    @abstractmethod
    def among(self, ids: Array) -> Self: ...

    def where(self, chosen: Array) -> Self | None:
        count = np.count_nonzero(chosen)
        if count == len(chosen):
            return self
        return self.among(self.ids[chosen]) if count else None

    def each(self, value: Array) -> Array:
        """The value with an element for each thread, even if they are all the same."""
        return value if len(value) == self.count else np.repeat(value, self.count)

    @cached_property
    def warp(self) -> Array:
        return self.ids >> 5

    @cached_property
    def lane(self) -> Array:
        return self.ids & WARP - 1

    @cached_property
    def block(self) -> Array:
        return self.batch.block_of_warp[self.warp]

    @cached_property
    def trial(self) -> Array:
        only = self.batch.only_trial
        return self.batch.trial_of_warp[self.warp] if only is None else only

    @cached_property
    def leaders(self) -> Array:
        """For each warp that takes part, the position of its first thread among these."""
        if self.ids[0] >> 5 == self.ids[-1] >> 5:
            return _FIRST
        is_first = np.ones(self.count, bool)
        np.not_equal(self.warp[1:], self.warp[:-1], out=is_first[1:])
        return np.flatnonzero(is_first)

    @cached_property
    def warps(self) -> Array:
        return self.warp[self.leaders]

    @cached_property
    def row(self) -> Array:
        """For each thread, the position of its warp in `warps`."""
        return np.searchsorted(self.warps, self.warp)

    @cached_property
    def masks(self) -> Array:
        """For each warp that takes part, a bit for each of its lanes that does."""
        return self.ballots(np.array([True]))

    def ballots(self, votes: Array) -> Array:
        return np.bitwise_or.reduceat((votes << self.lane).astype(np.uint32), self.leaders)
