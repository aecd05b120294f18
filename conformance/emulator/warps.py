"""Divergence and reconvergence: which threads of each warp run next.

A warp runs one group of threads at a time. When they branch apart, one side goes on and the other
is set aside. The warp turns to another group only when the running one waits, exits or yields. So
threads come together again only where the code makes them wait for each other.

The order of groups and the rules for barriers were fitted to traces from an H200. After a YIELD,
the hardware's order depends on timing, and this is only one of the orders that it may take.

Groups of different warps that stand at the same address are executed as one.
"""

import numpy as np

from conformance.emulator.batch import WARP, Batch
from conformance.emulator.disassembly import WORD_BYTES
from conformance.emulator.ieee import Array
from conformance.emulator.trial import Style

RUNNING, READY, YIELDED, EXITED, AT_WARPSYNC = range(5)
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


def _any(lanes: Array) -> Array:
    return np.logical_or.reduce(lanes, axis=1, keepdims=True)


def _least(values: Array, lanes: Array) -> Array:
    return np.minimum.reduce(values, axis=1, keepdims=True, where=lanes, initial=_NEVER)


def _latest(since: Array, lanes: Array) -> Array:
    return lanes & (-since == _least(-since, lanes))


def _or_else(first: Array, second: Array) -> Array:
    """In each row, the lanes of `first`, or if there are none those of `second`."""
    return np.where(_any(first), first, second)


class Warps:
    def __init__(self, batch: Batch, entry: int, style: Style) -> None:
        count = batch.count // WARP
        self.batch, self.style = batch, style
        self.groups: dict[int, list[Array]] = {entry: [np.flatnonzero(batch.exists)]}
        """The running threads, by the address of their next instruction."""
        self.status = np.where(batch.exists, np.int8(RUNNING), np.int8(EXITED))
        self.pc = np.zeros(batch.count, np.int64)
        """The addresses at which the threads stand that are not running."""
        self.members = np.zeros((BARRIERS, count), np.uint32)
        """For each convergence barrier and warp, the lanes that it waits for."""
        self.insists = np.zeros(batch.count, bool)
        """Whether a thread at such a barrier waits even for members that yielded."""
        self.partners = np.zeros(batch.count, np.uint32)
        """For a thread at WARPSYNC, the lanes that it waits for."""
        self.apart = np.zeros(batch.count, bool)
        """Whether it is then to run with those lanes alone."""
        self.collective_end = np.zeros(batch.count, np.int64)
        """The address at which a thread goes on after an instruction that it lent to others."""
        self.since = np.zeros(batch.count, np.int64)
        """When it last stopped running, by the `clock`, which counts choices."""
        self.clock = 1
        self.yields = 0
        self.arrived = np.zeros((BARRIERS, len(batch.first_warp)), np.int64)
        """For each barrier and block, the threads that came without waiting."""
        self.expected = np.zeros_like(self.arrived)
        """How many must come, or 0 for all that have not exited."""
        self.votes = np.zeros(batch.count, np.int8)
        """What a thread brought to a barrier, which `tally` counts when the barrier opens."""
        self.reduction = np.zeros(batch.count, np.int8)
        """The kind of result that each thread asked of a barrier's votes."""
        self.tally = np.zeros((2, len(batch.first_warp)), np.int64)
        """For each block, the true and the false votes."""
        self.openings = np.zeros(len(batch.first_warp), np.int64)
        """How often a barrier of each block has opened."""

    def add(self, pc: int, ids: Array) -> None:
        self.groups.setdefault(pc, []).append(ids)

    def take(self, pc: int) -> Array:
        parts = self.groups.pop(pc)
        return parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts), kind="stable")

    def has_ready(self, warps: Array) -> bool:
        return bool((self.status.reshape(-1, WARP)[warps] == READY).any())

    def settle(self, warps: Array, gathers: bool = False) -> None:
        """Choose anew who runs in these warps, after some of their threads stopped or jumped.

        An indirect jump `gathers` the threads that were set aside at its target.
        """
        status = self.status.reshape(-1, WARP)[warps]
        if (status == EXITED).all():
            return
        pc, since = self.pc.reshape(-1, WARP)[warps], self.since.reshape(-1, WARP)[warps]
        choice = status == RUNNING
        if status.max() > EXITED:
            released = self._released(warps, status, pc, since)
            status[released] = READY
            choice = _or_else(choice, released)
        status[choice] = READY
        choice = _or_else(choice, _latest(since, status == READY))
        if not (is_busy := _any(choice)).all():
            freed = self._done_waiting(warps, status, since, ~is_busy)
            status[freed] = READY
            yielded = status == YIELDED
            longest = yielded & (since == _least(since, yielded))
            choice = _or_else(choice | freed, longest)
        self.clock += 1

        chosen = self._one_group(warps, pc, choice)
        if gathers:
            chosen |= (status == READY) & (pc == _least(pc, chosen))
        status[chosen] = RUNNING
        self.status.reshape(-1, WARP)[warps] = status
        ids, addresses = (warps[:, None] * WARP + _LANES)[chosen], pc[chosen]
        for address in np.unique(_least(pc, chosen)).tolist():
            if address != _NEVER:
                self.add(address, ids[addresses == address])

    def _one_group(self, warps: Array, pc: Array, choice: Array) -> Array:
        """Order the two sides of a branch: the smaller goes first, as on hardware."""
        low, high = (choice & (key == _least(key, choice)) for key in (pc, -pc))
        wins_ties = high[np.arange(len(warps)), choice.argmax(axis=1)] != self.style.other_ties
        takes_high = (high.sum(axis=1) < low.sum(axis=1) + wins_ties) != self.style.backwards
        chosen = np.where(takes_high[:, None], high, low)
        if self.apart.any():
            apart, partners = (a.reshape(-1, WARP)[warps] for a in (self.apart, self.partners))
            team = np.where(apart, partners, 0).astype(np.int64)
            chosen &= team == _least(team, chosen)
            self.apart.reshape(-1, WARP)[warps] = apart & ~chosen
        return chosen

    def _done_waiting(self, warps: Array, status: Array, since: Array, is_idle: Array) -> Array:
        """The threads of a convergence barrier that opens although some members are missing.

        A barrier does not wait for threads that yielded, which may be spinning on a lock. That is
        noticed when a thread arrives or yields. Nor does it wait in a warp where nothing can move.
        """
        waiting = (status >= AT_BSYNC) & (status < AT_BAR) & is_idle
        yielded, is_new = status == YIELDED, since == self.clock
        is_noticed = _any(yielded) & _any(is_new & (waiting | yielded))
        is_stuck = ~_any(yielded | (status >= AT_BAR))
        waiting &= is_noticed & ~self.insists.reshape(-1, WARP)[warps] | is_stuck
        latest = np.where(waiting, since, -1).argmax(axis=1)
        freed = waiting & (status == status[np.arange(len(warps)), latest, None])
        rows = freed.any(axis=1)
        self.members[status[rows, latest[rows]] - AT_BSYNC, warps[rows]] = 0
        return freed

    def _released(self, warps: Array, status: Array, pc: Array, since: Array) -> Array:
        """The threads whose wait within their warp is over. Nobody waits for one that exited."""
        released = np.zeros(status.shape, bool)
        present = np.flatnonzero(np.bincount(status.ravel())).tolist()
        alive = as_masks(status != EXITED)
        for kind in (kind for kind in present if AT_BSYNC <= kind < AT_BAR):
            waiting, members = status == kind, self.members[kind - AT_BSYNC]
            opens = members[warps] & alive & ~as_masks(waiting) == 0
            is_new = since == self.clock
            freed = waiting & opens[:, None] & (as_lanes(members[warps]) | is_new)
            members[warps[freed.any(axis=1)]] = 0
            # Waking threads sweeps along a group that was about to execute the same instruction.
            # In a recursive function, that group belongs to another call.
            is_beside = (status == READY) & (pc + WORD_BYTES == _least(pc, freed))
            if (swept := _latest(since, is_beside & _any(freed & ~is_new))).any():
                pc[swept] += WORD_BYTES
                self.pc.reshape(-1, WARP)[warps] = pc
            released |= freed | swept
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

    def open_barriers(self) -> None:
        """Let go the threads of each block's barriers at which enough have arrived."""
        batch, status = self.batch, self.status.reshape(-1, WARP)
        if status.max() < AT_BAR:
            return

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
