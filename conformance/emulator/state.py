"""What instructions act on besides registers: memory with its faults, and each trial's outcome."""

from collections.abc import Iterator, Sequence

import numpy as np

from conformance.emulator import addresses, batch, driver
from conformance.emulator.errors import Undefined, Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.image import Image
from conformance.emulator.memory import SINK, Memory
from conformance.emulator.selection import Selection
from conformance.emulator.syntax import Instruction
from conformance.emulator.trial import AS_A_GPU, Miss, Space, Style, Trial, TrialOutcome, Use
from conformance.emulator.warps import Warps
from conformance.model.errors import Unsupported

_PAGE = 2 << 20
"""A GPU maps memory in pages of this size, so it need not notice a miss by less."""


class Observer:
    """Watches a run. This one takes no notice."""

    def executes(self, instruction: Instruction, threads: Selection) -> None:
        """Called first, with the threads whose guard holds."""

    def accesses(self, threads: Selection, places: Array, size: int, use: Use) -> None: ...

    def reads(self, threads: Selection, slot: int) -> None:
        """Called before a register or a predicate is read."""

    def wrote(self, threads: Selection, slot: int) -> None:
        """Called after one has been written."""

    def computed(self, threads: Selection, numbers: Array) -> None:
        """Called with each floating-point source and result."""


class State:
    warps: Warps
    """The warps of the batch that is running."""

    def __init__(
        self, image: Image, kernel: str, trials: Sequence[Trial], style: Style = AS_A_GPU
    ) -> None:
        self.image, self.kernel, self.trials = image, kernel, trials
        self.outcomes = [TrialOutcome() for _ in trials]
        self.sizes = batch.Sizes(
            np.array([driver.shared_bytes(image, kernel, one) for one in trials]),
            max(driver.stack_bytes(image, kernel, one) for one in trials),
        )
        self.stack_bottom = addresses.STACK_TOP + addresses.ABOVE_THE_STACK - self.sizes.stack
        self.memory = Memory(
            [driver.regions(image, kernel, one) for one in trials],
            np.array([one.fill for one in trials], np.uint32),
            batch.scratch_bytes(trials, self.sizes),
        )
        self.nudges = np.array([one.nudge for one in trials])
        self.approximate = np.zeros(len(trials), bool)
        self.style, self.observer = style, Observer()
        self.pc = 0
        self.work = 0.0
        """Spent so far, in the time that one instruction takes on one warp."""
        self.has_casualties = False
        """Whether a trial has ended whose threads are still scheduled."""
        self._constants: dict[tuple[int, int], Array] = {}
        self._is_driver_word_known = np.zeros(driver.parameters_at(image) // 4 + 1, bool)
        self._is_driver_word_known[-1] = True
        for offset, data in driver.constants(image, kernel, trials[0]).items():
            self._is_driver_word_known[offset // 4 : (offset + len(data)) // 4] = True

    def end(self, trials: Array, why: str | Unsupported) -> None:
        """End trials with the driver's error, or give up on them."""
        for number in set(trials.tolist()):
            if not (outcome := self.outcomes[number]).is_over:
                outcome.ending, outcome.gave_up = (why, None) if isinstance(why, str) else ("", why)
        self.has_casualties = True

    def constant(self, threads: Selection, bank: int, offset: int) -> Array:
        """The word at a fixed offset. Nothing can change it, so it is read only once."""
        if (words := self._constants.get((bank, offset))) is None:
            places = self.constant_places(threads, bank, np.array([offset]), 4)
            region = self.memory.region_of(np.array([addresses.of_bank(bank)]))[0]
            if self.has_casualties or not 0 <= offset < self.memory.sizes[:, region].min():
                return self.memory.read(places, 4)
            words = self.memory.read(self.memory.starts[:, region] + offset, 4)
            words = self._constants[bank, offset] = words[:1] if len(set(words)) == 1 else words
        return words if len(words) == 1 else words[threads.trial]

    def constant_places(self, threads: Selection, bank: int, offset: Array, size: int) -> Array:
        if bank == 0:
            known = self._is_driver_word_known
            is_known = known.take(offset >> 2, mode="clip")
            if lost := threads.where(~is_known):
                slot = f"the driver's constant c[0x0][{offset[~is_known][0]:#x}]"
                self.end(lost.trial, Unmodelled(slot) if len(offset) == 1 else Undefined(slot))
        address = addresses.of_bank(bank) + offset
        return self.places(threads, Space.CONSTANT, address, size, Use.LOAD)

    def places(
        self, threads: Selection, space: Space, address: Array, size: int, use: Use
    ) -> Array:
        """Where each thread's access goes. One that faults ends its trial, and goes nowhere."""
        address = threads.each(address)
        if (misaligned := threads.where(address & size - 1 != 0)) is not None:
            self.end(misaligned.trial, "MISALIGNED_ADDRESS")
            address = address & -size
        if space is Space.GENERIC:
            places = np.empty(threads.count, np.int64)
            for part, chosen, its_space in self._by_space(threads, address):
                places[chosen] = self._in(part, its_space, address[chosen], use)
        else:
            places = self._in(threads, space, address, use)
        self.observer.accesses(threads, places, size, use)
        return places

    def _by_space(
        self, threads: Selection, address: Array
    ) -> Iterator[tuple[Selection, Array, Space]]:
        shared, local = is_in(Space.SHARED, address), is_in(Space.LOCAL, address)
        spaces = {Space.SHARED: shared, Space.LOCAL: local, Space.GLOBAL: ~(shared | local)}
        for space, chosen in spaces.items():
            if part := threads.where(chosen):
                yield part, chosen, space

    def _in(self, threads: Selection, space: Space, address: Array, use: Use) -> Array:
        if space is Space.SHARED:
            start, offset = threads.batch.shared[threads.block], address & addresses.WINDOW - 1
            size = self.sizes.shared[threads.trial]
        elif space is Space.LOCAL:
            start, size = threads.batch.stacks[threads.index], np.array([self.sizes.stack])
            offset = (address & addresses.WINDOW - 1) - self.stack_bottom
        else:
            low, high = int(address.min()), int(address.max())
            region = self.memory.region_of(np.array([low]) if low >> 32 == high >> 32 else address)
            start = self.memory.starts[threads.trial, region]
            size = self.memory.sizes[threads.trial, region]
            offset = (address & 0xFFFFFFFF) - addresses.MIDDLE
        is_outside = offset.view(np.uint64) >= size.view(np.uint64)
        places: Array = start + offset
        if missing := threads.where(is_outside):
            is_near = (size > 0) & (offset > -_PAGE) & (offset < size + _PAGE)
            is_noticed = ~is_near | (space in (Space.SHARED, Space.LOCAL))
            self._miss(missing, address[is_outside], is_noticed[is_outside], space, use)
            unwritten = self.memory.unwritten[missing.trial]
            places[is_outside] = unwritten if use is Use.LOAD else SINK
        return places

    def _miss(
        self, threads: Selection, address: Array, is_noticed: Array, space: Space, use: Use
    ) -> None:
        window = {Space.SHARED: addresses.SHARED, Space.LOCAL: addresses.LOCAL}.get(space)
        if window is not None:
            address = addresses.start_of(window) + (address & addresses.WINDOW - 1)
        trials = threads.each(threads.trial)
        for trial, first in zip(*np.unique(trials, return_index=True), strict=True):
            outcome = self.outcomes[trial]
            outcome.miss = outcome.miss or Miss(self.pc, int(address[first]), use)
            outcome.overran |= use is not Use.LOAD
        is_noticed = is_noticed & (space is not Space.CONSTANT) | self.style.strict
        if is_noticed.any():
            self.end(trials[is_noticed], "ILLEGAL_ADDRESS")


def is_in(space: Space, address: Array) -> Array:
    """Whether generic addresses lie in the window onto shared or local memory."""
    region = addresses.SHARED if space is Space.SHARED else addresses.LOCAL
    return address >> 24 == addresses.start_of(region) >> 24
