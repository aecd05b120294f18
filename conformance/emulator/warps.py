"""Divergence and reconvergence: which threads of each warp run next.

A warp runs one group of threads at a time. When they branch apart, one side goes on and the other
is set aside. The warp turns to another group only when the running one waits, exits or yields. So
threads come together again only where the code makes them wait for each other.

Groups of different warps that stand at the same address are executed as one.
"""

import numpy as np

from conformance.emulator.batch import WARP, Batch
from conformance.emulator.ieee import Array

RUNNING, READY, EXITED, AT_WARPSYNC = range(4)
BARRIERS = 16
AT_BSYNC, AT_BAR = BARRIERS, 2 * BARRIERS
"""The number of the barrier is added to these."""
_LANES = np.arange(WARP, dtype=np.uint32)
_NEVER = np.iinfo(np.int64).max


def as_masks(lanes: Array) -> Array:
    """A word for each row of 32 truth values."""
    return np.packbits(lanes, axis=-1, bitorder="little").view(np.uint32)[..., 0]


def as_lanes(masks: Array) -> Array:
    return (masks[:, None] >> _LANES & 1).astype(bool)


class Warps:
    def __init__(self, batch: Batch, entry: int) -> None:
        count = batch.count // WARP
        self.batch = batch
        self.groups: dict[int, list[Array]] = {entry: [np.flatnonzero(batch.exists)]}
        """The running threads, by the address of their next instruction."""
        self.status = np.where(batch.exists, np.int8(RUNNING), np.int8(EXITED))
        self.pc = np.zeros(batch.count, np.int64)
        """Of the threads that are not running."""
        self.members = np.zeros((BARRIERS, count), np.uint32)
        """For each convergence barrier and warp, the lanes that it waits for."""
        self.partners = np.zeros(batch.count, np.uint32)
        """For a thread at WARPSYNC, the lanes that it waits for."""
        self.apart = np.zeros(batch.count, bool)
        """Whether it is then to run with those lanes alone."""
        self.collective_end = np.zeros(batch.count, np.int64)
        """Where it goes on after an instruction that it lent to threads from elsewhere."""
        self.yields = np.zeros(count, np.int64)
        self.arrived = np.zeros((BARRIERS, len(batch.first_warp)), np.int64)
        """For each barrier and block, the threads that came without waiting."""
        self.expected = np.zeros_like(self.arrived)
        """How many must come, or 0 for all that have not exited."""
        self.votes = np.zeros(batch.count, np.int8)
        """What a thread brought to a barrier, which `tally` counts when the barrier opens."""
        self.reduction = np.zeros(batch.count, np.int8)
        """Which result of the votes it asked for."""
        self.tally = np.zeros((2, len(batch.first_warp)), np.int64)
        """For each block, the true and the false votes."""
        self.openings = np.zeros(len(batch.first_warp), np.int64)
        """How often a barrier of each block has opened."""
        self.backwards = False
        """Whether to prefer the other side wherever there is a choice."""

    def add(self, pc: int, ids: Array) -> None:
        self.groups.setdefault(pc, []).append(ids)

    def take(self, pc: int) -> Array:
        parts = self.groups.pop(pc)
        return parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts), kind="stable")

    def settle(self, warps: Array, yielding: Array | None = None) -> None:
        """Choose anew who runs in these warps, after some of their threads stopped or jumped."""
        status = self.status.reshape(-1, WARP)[warps]
        if (status == EXITED).all():
            return
        pc = self.pc.reshape(-1, WARP)[warps]
        running = status == RUNNING
        released = self._released(warps, status, pc)
        status[running | released] = READY
        first_choice = np.where(running.any(axis=1, keepdims=True), running, released)
        if yielding is not None:
            first_choice = (status == READY) & ~yielding
        choice = np.where(first_choice.any(axis=1, keepdims=True), first_choice, status == READY)

        order = np.where(choice, -pc if self.backwards else pc, _NEVER)
        rows, leader = np.arange(len(warps)), order.argmin(axis=1)
        next_pc = pc[rows, leader]
        chosen = choice & (pc == next_pc[:, None])
        if self.apart.any():
            apart, partners = (a.reshape(-1, WARP)[warps] for a in (self.apart, self.partners))
            team = np.where(apart, partners, 0)
            chosen &= team == team[rows, leader, None]
            self.apart.reshape(-1, WARP)[warps] = apart & ~chosen
        status[chosen] = RUNNING
        self.status.reshape(-1, WARP)[warps] = status

        ids = warps[:, None] * WARP + _LANES
        for address in set(next_pc[chosen.any(axis=1)].tolist()):
            self.add(address, ids[chosen & (next_pc == address)[:, None]])

    def _released(self, warps: Array, status: Array, pc: Array) -> Array:
        """The threads whose wait within their warp is over. Nobody waits for one that exited."""
        released = np.zeros(status.shape, bool)
        present = np.flatnonzero(np.bincount(status.ravel())).tolist()
        alive = as_masks(status != EXITED)
        for kind in (kind for kind in present if AT_BSYNC <= kind < AT_BAR):
            waiting, members = status == kind, self.members[kind - AT_BSYNC]
            opens = waiting.any(axis=1) & (members[warps] & alive & ~as_masks(waiting) == 0)
            members[warps[opens]] = 0
            released |= waiting & opens[:, None]
        if AT_WARPSYNC in present:
            waiting, partners = status == AT_WARPSYNC, self.partners.reshape(-1, WARP)[warps]
            alike = waiting[:, None, :] & (partners[:, :, None] == partners[:, None, :])
            joined = waiting & (partners & alive[:, None] & ~as_masks(alike) == 0)
            lent = joined & (self.collective_end.reshape(-1, WARP)[warps] != 0)
            if lent.any():  # they all execute the copy of the instruction that comes first
                pc[lent] = np.where(alike, pc[:, None, :], _NEVER).min(axis=2)[lent]
                self.pc.reshape(-1, WARP)[warps] = pc
            released |= joined
        return released

    def break_out(self, warps: Array) -> None:
        """Stop convergence barriers from waiting for threads that only spin."""
        status = self.status.reshape(-1, WARP)[warps]
        for number in range(BARRIERS):
            if (waiting := status == AT_BSYNC + number).any():
                self.members[number, warps] &= ~as_masks(waiting)
                status[waiting] = READY
        self.status.reshape(-1, WARP)[warps] = status

    def open_barriers(self) -> None:
        """Let go the threads of each block's barriers at which enough have arrived."""
        batch, status = self.batch, self.status.reshape(-1, WARP)

        def by_block(of_warps: Array) -> Array:
            return np.add.reduceat(of_warps.astype(np.int64), batch.first_warp)

        for kind in np.unique(status[status >= AT_BAR]).tolist():
            number, waiting = kind - AT_BAR, status == kind
            gone = (status == EXITED).all(axis=1)
            is_there = (waiting | (status == EXITED)).all(axis=1) & ~gone
            there = WARP * by_block(is_there) + self.arrived[number]
            needed = np.where(self.expected[number], self.expected[number], WARP * by_block(~gone))
            opens = (there >= needed) & (by_block(is_there) > 0)
            freed = waiting & (opens[batch.block_of_warp] & is_there)[:, None]
            votes = self.votes.reshape(-1, WARP)
            for side, vote in enumerate((1, 0)):
                self.tally[side, opens] = by_block((freed & (votes == vote)).sum(axis=1))[opens]
            self.arrived[number, opens] = 0
            self.openings += opens
            status[freed] = READY
            if freed.any():
                self.settle(np.flatnonzero(freed.any(axis=1)))

    def remove(self, warps_that_end: Array) -> None:
        """`warps_that_end` has a truth value for each warp."""
        self.status.reshape(-1, WARP)[warps_that_end] = EXITED
        for pc in list(self.groups):
            ids = self.take(pc)
            if len(ids := ids[~warps_that_end[ids >> 5]]):
                self.add(pc, ids)
