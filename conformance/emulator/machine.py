"""The loop that fetches and executes instructions."""

import math

import numpy as np

from conformance.emulator import addresses, batch, driver, isa
from conformance.emulator.batch import WARP, Batch
from conformance.emulator.disassembly import WORD_BYTES
from conformance.emulator.errors import Endless, Unmodelled
from conformance.emulator.isa import Flow
from conformance.emulator.memory import padded
from conformance.emulator.services import Services
from conformance.emulator.state import State
from conformance.emulator.syntax import FIRST_SLOT
from conformance.emulator.threads import Threads
from conformance.emulator.warps import EXITED, RUNNING, Warps

BUDGET = 600_000
"""The work that a run may take, in the time of one instruction on one warp: a few seconds."""
_THREADS_THAT_DOUBLE_THE_TIME = 1500
_WORK_OF_SCHEDULING = 6
_REGISTER_UNIT = 8
_TURNS_BETWEEN_CHECKS = 32


def run(state: State, budget: float = BUDGET, most_steps: float = math.inf) -> State:
    """Run all trials to their ends. `most_steps` limits the instructions of each warp."""
    image, kernel, trials = state.image, state.kernel, state.trials
    for outcome, trial in zip(state.outcomes, trials, strict=True):
        outcome.ending = driver.refusal(image, kernel, trial)
    services = Services(state)
    all_threads = sum(trial.threads for trial in trials)
    done = 0
    with np.errstate(all="ignore"):
        for parts in batch.plan(trials, state.sizes):
            if parts := [part for part in parts if not state.outcomes[part.trial].is_over]:
                blocks = Batch(parts, trials, state.sizes, state.memory)
                _Runner(state, blocks, services).run(budget, most_steps)
                done += blocks.count
            if all(outcome.is_over for outcome in state.outcomes):
                break
            if done and state.work / done * all_threads > 2 * budget and done < all_threads:
                too_many = f"a grid of {trials[-1].threads:,} threads is past the emulator's budget"
                state.end(np.arange(len(trials)), Endless(too_many))
    for outcome, approximate in zip(state.outcomes, state.approximate, strict=True):
        outcome.approximate = bool(approximate)
    return state


class _Runner:
    """Runs one batch."""

    def __init__(self, state: State, blocks: Batch, services: Services) -> None:
        self.state, self.batch, self.services = state, blocks, services
        self.warps = state.warps = Warps(
            blocks, state.image.functions[state.kernel].start, state.style
        )
        self.steps = np.zeros(blocks.count // WARP, np.int64)

    def run(self, budget: float, most_steps: float) -> None:
        state, warps = self.state, self.warps
        threads, turns = None, 0
        while True:
            turns += 1
            is_check = turns % _TURNS_BETWEEN_CHECKS == 0
            if is_check:
                self._check_budgets(budget, most_steps)
            if state.has_casualties:
                over = np.array([outcome.is_over for outcome in state.outcomes])
                warps.remove(over[self.batch.trial_of_warp])
                state.has_casualties = False
            if is_check or not warps.groups:
                warps.open_barriers()
            if not warps.groups:
                break
            # The lowest address first, so that the others are caught up with. Now and then the
            # group that has stood longest, so that one which spins cannot starve the rest.
            pc = next(iter(warps.groups)) if is_check else min(warps.groups)
            ids = warps.take(pc)
            if threads is None or ids is not threads.ids:
                threads = Threads(state, self.batch, ids)
            self._turn(pc, threads)
        if len(stuck := np.flatnonzero(warps.status != EXITED)):
            why = Endless("in the emulator, its threads wait for each other for ever")
            state.end(self.batch.trial_of_warp[stuck >> 5], why)
        stated = padded(state.image.module.resources[state.kernel].registers, _REGISTER_UNIT)
        if any(stated <= slot < FIRST_SLOT["UR"] for slot in self.batch.registers):
            state.end(self.batch.trial_of_block, Unmodelled("more registers than the cubin states"))
        longest = np.zeros(len(state.outcomes), np.int64)
        np.maximum.at(longest, self.batch.trial_of_warp, self.steps)
        for outcome, steps in zip(state.outcomes, longest.tolist(), strict=True):
            outcome.steps = max(outcome.steps, steps)

    def _turn(self, pc: int, threads: Threads) -> None:
        """Execute straight on, until the threads jump, stop or meet others."""
        state, groups, start = self.state, self.warps.groups, pc
        while True:
            state.pc = pc
            flow = self._execute(pc, threads)
            pc += WORD_BYTES
            if flow or state.has_casualties or pc in groups:
                break
        steps = (pc - start) // WORD_BYTES
        self.steps[threads.warps] += steps
        state.work += (steps + 1) * (1 + threads.count / _THREADS_THAT_DOUBLE_THE_TIME)
        if flow is None:
            self.warps.add(pc, threads.ids)
        else:
            self._follow(flow, threads, pc)

    def _execute(self, pc: int, threads: Threads) -> Flow | None:
        state, chosen = self.state, threads
        try:
            if not state.image.holds(pc):
                if pc >> 32 == addresses.FIRST_REGION + addresses.SERVICES:
                    return self.services.call(pc, threads)
                state.end(threads.trial, self._fault_of_jumping_to(pc, int(threads.trial[0])))
                return None
            instruction = state.image.instruction(pc)
            if instruction.guard:
                if not (guarded := threads.where(threads.truth(instruction.guard))):
                    return None
                chosen = guarded
            state.observer.executes(instruction, chosen)
            return isa.execute(instruction, chosen)
        except Unmodelled as reason:
            state.end(chosen.trial, reason)
            return None

    def _fault_of_jumping_to(self, pc: int, trial: int) -> str:
        memory = self.state.memory
        if pc % WORD_BYTES:
            return "INVALID_PC"
        is_data = memory.sizes[trial, memory.region_of(np.array([pc]))[0]]
        return "ILLEGAL_INSTRUCTION" if is_data else "ILLEGAL_ADDRESS"

    def _follow(self, flow: Flow, threads: Threads, next_pc: int) -> None:
        """Move the threads that `flow` names. The others go on with the next instruction."""
        warps, moved = self.warps, flow.threads
        target = next_pc if flow.target is None else flow.target
        if isinstance(target, np.ndarray) and (target == target[0]).all():
            target = int(target[0])
        gathers = isinstance(flow.target, np.ndarray) and warps.has_ready(threads.warps)
        is_plain = isinstance(flow.status, int) and flow.status == RUNNING and not gathers
        if is_plain and moved is threads and isinstance(target, int):
            warps.add(target, threads.ids)
            return
        warps.pc[threads.index] = next_pc
        warps.pc[moved.index] = target
        warps.status[moved.index] = flow.status
        warps.since[threads.index] = warps.clock
        warps.settle(threads.warps, gathers)
        self.state.work += _WORK_OF_SCHEDULING * (1 + threads.count / _THREADS_THAT_DOUBLE_THE_TIME)

    def _check_budgets(self, budget: float, most_steps: float) -> None:
        is_spent = self.state.work > budget
        if (over := self.steps > (-1 if is_spent else most_steps)).any():
            alive = (self.warps.status.reshape(-1, WARP) != EXITED).any(axis=1)
            steps = int(self.steps.max())
            why = Endless(f"it had not ended after {steps:,} instructions, the emulator's budget")
            self.state.end(self.batch.trial_of_warp[over & alive], why)
