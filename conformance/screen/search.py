"""Look for an input on which two builds differ, in rounds that reach for ever more code."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from conformance.emulator import addresses, driver
from conformance.emulator.errors import Endless, Undefined
from conformance.emulator.trial import Style, TrialOutcome, Use
from conformance.model.launch import Launch, size_of
from conformance.model.screening import Answer, Values
from conformance.screen import pointers, runs
from conformance.screen.builds import KernelCode
from conformance.screen.choosing import Candidates
from conformance.screen.differences import Judge, Mismatch, Significance
from conformance.screen.inputs import Inputs
from conformance.screen.layout import Layout, Sample
from conformance.screen.runs import Coverage, Emulation

LEAST_COVERED = 0.5
"""A kernel of whose instructions a smaller share ran is unchecked."""
_INPUTS_OF_A_ROUND = 64
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 10
_WORK, _MOST_WORK = 40_000, 200_000
"""In the emulator's units. The search stops after the first, or while little ran, the second."""
_WORK_OF_A_LAUNCH = 10
_WORK_OF_JUDGING = 2
"""Explaining differences takes about so many times the work of the round that showed them."""
_MOST_MENDS, _TRIES_AT_ONE_ACCESS = 60, 2
_MOST_BYTES_OF_A_ROUND = 64 << 20
_LONGEST = 100_000
"""The instructions of one warp, on an input that the old build has ended on."""
_NEARLY_ALL = 0.85
_MISALIGNED = "MISALIGNED_ADDRESS"
_WRITES = ("ST", "STG", "ATOM", "ATOMG", "RED", "REDG", "CALL", "BPT")


class WitnessSearch:
    def __init__(self, old: KernelCode, new: KernelCode, overflow_is_defined: bool) -> None:
        self.old, self.new = old, new
        self.layout = Layout(old, new)
        self.inputs = Inputs(old, new, self.layout)
        self.most_steps = 200 + len(old.instructions)
        """A round takes as long as its longest trial, so this starts low and rises if need be."""
        self.judge = Judge(old, new, _LONGEST, overflow_is_defined)
        self.parents: list[Sample] = []
        """The inputs that reached new code."""
        self.covered: tuple[set[int], set[int]] = set(), set()
        self.compared = 0
        self.has_outputs = self.rounds_otherwise = self.overflows_otherwise = False
        self.candidates = Candidates(old, new, _LONGEST)
        self._is_unclear = False
        self.obstacle = ""
        """What leaves the kernel unchecked, however much of it ran."""
        self.discarded: Counter[str] = Counter()
        self.work = 0.0
        self._mends: Counter[tuple[KernelCode, int]] = Counter()
        self._widest: tuple[int, Sample | None] = 0, None
        """The input of whole warps on which most code ran."""
        self._typed_accesses: set[int] = set()
        self._can_misalign = False
        """Whether inputs count in bytes, as strides do, and so can break a type's alignment."""
        self._only_old_faults: list[Mismatch] = []

    def answer(self, stated: Sequence[Launch]) -> Answer:
        for launch in stated:
            self._compare_stated(launch)
        first = self.inputs.first()
        self._round(first)
        for number in range(_MOST_ROUNDS):
            is_spent = self.work > (_WORK if self._share >= LEAST_COVERED else _MOST_WORK)
            has_answer = self.candidates.best or self.candidates.were_unrepeatable or self.obstacle
            if has_answer or (is_spent and number > 1):
                break
            before = sum(map(len, self.covered))
            given = self._variations(self.parents or first, tame_share=0.2 if number else 0.5)
            if number == 1 and self._widest[1]:
                given += self.inputs.sweep(self._widest[1], self.layout, 2 * len(given))
            self._round(given)
            has_stalled = before == sum(map(len, self.covered)) and self._share >= LEAST_COVERED
            if has_stalled and number + 1 >= _LEAST_ROUNDS:
                break
        if self.candidates.best:
            self._round(self.inputs.simplest(self.layout))
        if not self.compared and not self.candidates.best:
            self.candidates.consider(self._only_old_faults, is_final=True)
        # A variable that the source leaves unset on an odd path shows in the same way.
        if self.candidates.unwritten and not self.candidates.best:
            self.obstacle = (
                self.obstacle or "on some inputs, the new build gives what nothing wrote"
            )
            if len(self.candidates.unwritten) > self.compared / 4:
                self.candidates.consider(self.candidates.unwritten, is_final=True)
        return self._verdict()

    @property
    def _share(self) -> float:
        return len(self.covered[1] & self.new.counted) / max(1, len(self.new.counted))

    def _verdict(self) -> Answer:
        answer = Answer(values=Values.SAME, inputs=self.compared, covered=round(self._share, 3))
        if self.candidates.best:
            return replace(
                answer,
                values=Values.DIFFERENT,
                inputs=self.compared + 1,
                witness=self.candidates.best,
            )
        answer = replace(answer, differs_on_overflow=self.overflows_otherwise)
        usually = "".join(f"; on most inputs {why}" for why, _ in self.discarded.most_common(1))
        reason = self.obstacle
        if not reason and self.candidates.were_unrepeatable:
            reason = "the builds differed, but not in a launch that can be repeated"
        if not reason and self._is_unclear:
            reason = "the builds differ, on inputs where other values depend on what nothing wrote"
        if not reason and self._share < LEAST_COVERED:
            reason = f"only {self._share:.0%} of its instructions ran{usually}"
        if (
            not reason
            and not self.has_outputs
            and set(_WRITES) & (self.old.opcodes | self.new.opcodes)
        ):
            reason = f"it gave no output on any input{usually}"
        if reason:
            return replace(answer, values=Values.UNCHECKED, reason=reason)
        return replace(answer, values=Values.ROUNDING) if self.rounds_otherwise else answer

    def _variations(self, parents: list[Sample], tame_share: float) -> list[Sample]:
        chance = self.inputs.chance
        size = sum(map(len, self.new.image.contents.values())) + sum(
            one.size for one in self.layout.holders
        )
        size += driver.HEAP_BYTES * ("malloc" in self.new.image.services)
        return [
            self.inputs.varied(chance.choice(parents), self.layout, chance.random() < tame_share)
            for _ in range(max(2, min(_INPUTS_OF_A_ROUND, _MOST_BYTES_OF_A_ROUND // (size + 1))))
        ]

    def _run(self, build: KernelCode, launches: Sequence[Launch], most_steps: float) -> Emulation:
        run = runs.run(build, launches, most_steps, Coverage, Style(strict=build is self.old))
        self.work += run.state.work + _WORK_OF_A_LAUNCH * len(launches)
        return run

    def _round(self, given: list[Sample]) -> None:
        while True:
            launches = [self.layout.launch(one) for one in given]
            old = self._run(self.old, launches, self.most_steps)
            if self.layout.add_variables(*old.variables_used()):
                continue
            self._note_types(old)
            if not self._mend(old, given):
                break
        too_long = sum(isinstance(outcome.gave_up, Endless) for outcome in old.outcomes)
        self._can_misalign |= any(outcome.ending == _MISALIGNED for outcome in old.outcomes)
        usable = [trial for trial, outcome in enumerate(old.outcomes) if self._is_usable(outcome)]
        if not usable and not self.compared:
            self._note_faults_of_old_alone(old)
        if usable:
            new = self._run(self.new, [launches[trial] for trial in usable], self.judge.most_steps)
            if self.layout.add_variables(*new.variables_used()):
                return self._round(given)
            for trial in self._compare(old, usable, new):
                self.parents.append(given[trial])
                reach = len(old.coverage.of(trial)) * (given[trial].block[0] >= 32)
                if reach > self._widest[0]:
                    self._widest = reach, given[trial]
                if given[trial].is_tame and len(self.judge.plain) < 8:
                    self.judge.plain = [*self.judge.plain, launches[trial]]
        if (
            self._share < _NEARLY_ALL
            and too_long > len(given) / 5
            and self.most_steps < _LONGEST / 25
        ):
            self.most_steps *= 5
        return None

    def _compare_stated(self, launch: Launch) -> None:
        variables = [one.variable for one in launch.arguments if one.variable]
        if all(
            name in build.image.variables for name in variables for build in (self.old, self.new)
        ):
            old = self._run(self.old, [launch], math.inf)
            if self._is_usable(old.outcomes[0]):
                self._compare(old, [0], self._run(self.new, [launch], math.inf))
        self.work = 0

    def _mend(self, run: Emulation, given: list[Sample]) -> bool:
        """Learn from accesses that missed. Says whether the round is worth running again."""
        misses = [
            (one, outcome.miss)
            for one, outcome in zip(given, run.outcomes, strict=True)
            if outcome.miss
        ]
        has_grown = [self.layout.make_room_for(miss.address) for one, miss in misses if one.is_tame]
        for one, miss in misses:
            key = run.build, miss.pc
            if (
                self._mends.total() < _MOST_MENDS
                and self._mends[key] < _TRIES_AT_ONE_ACCESS
                and pointers.is_near_null(miss)
            ):
                words = [word for word in self.inputs.types if self.inputs.words[word] == 8]
                if better := pointers.mended(
                    self.layout, run.build, one, miss, words, self.most_steps
                ):
                    self.layout = better
                    self._mends[run.build, 0] += 1
                    return True
                self._mends[key] += 1
        return any(has_grown) and not self.parents and all(one.miss for one in run.outcomes)

    def _note_types(self, run: Emulation) -> None:
        for pc, (place, size, use) in run.coverage.first_accesses.items():
            if pc not in self._typed_accesses and (found := run.holder_at(place)):
                self._typed_accesses.add(pc)
                holder, is_store = self.layout.holders[found[1]], use is Use.STORE
                of = run.build.type_stored_at(pc) if is_store else run.build.type_loaded_at(pc)
                guess = of if of and size_of(of) <= size else f"i{8 * min(size, 8)}"
                (holder.stored_as if is_store else holder.loaded_as)[guess] += 1

    def _is_usable(self, outcome: TrialOutcome) -> bool:
        """Whether the old build's run of an input says what the program means on it."""
        if outcome.gave_up:
            self._give_up(outcome)
        elif outcome.miss or outcome.ending not in ("", "ASSERT", "LAUNCH_FAILED"):
            is_local = (
                outcome.miss
                and outcome.miss.address >> 32 == addresses.FIRST_REGION + addresses.LOCAL
            )
            why = "it leaves its stack" if is_local else "it reaches outside its memory"
            self.discarded[why if outcome.miss else f"it ends with {outcome.ending}"] += 1
        else:
            return True
        return False

    def _give_up(self, outcome: TrialOutcome) -> None:
        if isinstance(outcome.gave_up, Endless | Undefined):
            self.discarded[
                "it runs too long" if isinstance(outcome.gave_up, Endless) else str(outcome.gave_up)
            ] += 1
        else:
            self.obstacle = self.obstacle or str(outcome.gave_up)

    def _note_faults_of_old_alone(self, old: Emulation) -> None:
        """An old build that faults on every input may be the one that is wrong."""
        faulting = [
            t for t, one in enumerate(old.outcomes) if one.ending and one.steps and not one.miss
        ]
        if faulting:
            new = self._run(self.new, [old.launches[t] for t in faulting], self.judge.most_steps)
            self._only_old_faults += [
                Mismatch(new.launches[at], old.seen[trial], new.seen[at])
                for at, trial in enumerate(faulting)
                if not new.outcomes[at].is_over and not new.outcomes[at].miss
            ]

    def _compare(self, old: Emulation, usable: list[int], new: Emulation) -> list[int]:
        """Gives the trials that reached new code."""
        differences: dict[int, Mismatch] = {}
        agreeing = []
        for at, trial in enumerate(usable):
            if new.outcomes[at].gave_up:
                self._give_up(new.outcomes[at])
                if (
                    isinstance(new.outcomes[at].gave_up, Endless)
                    and new.outcomes[at].steps > self.judge.most_steps
                ):
                    self.obstacle = (
                        self.obstacle or "on some inputs, only the old build came to an end"
                    )
            elif new.outcomes[at].ending == _MISALIGNED and self._can_misalign:
                self.discarded[f"it ends with {_MISALIGNED}"] += 1
            elif old.seen[trial] == new.seen[at]:
                agreeing.append(at)
            else:
                differences[at] = Mismatch(new.launches[at], old.seen[trial], new.seen[at])
        plain = [new.launches[at] for at in agreeing[:4]] if not self.judge.plain else []
        replace(self.judge, plain=self.judge.plain or plain).explain(list(differences.values()))
        self.work += _WORK_OF_JUDGING * bool(differences) * (old.state.work + new.state.work)
        self.candidates.consider(
            [one for one in differences.values() if one.meaning is Significance.WRONG]
        )
        for at, one in differences.items():
            if one.meaning is Significance.UNCLEAR:
                self._is_unclear = True
            self.overflows_otherwise |= one.meaning is Significance.OVERFLOW
            self.rounds_otherwise |= one.meaning is Significance.ROUNDING
            if one.meaning in (Significance.NOTHING, Significance.ROUNDING):
                agreeing.append(at)
            else:
                self.discarded["the builds differ where the program is not defined"] += 1

        reached_more = []
        for at in agreeing:
            trial, launch, left = usable[at], new.launches[at], new.seen[at]
            self.compared += 1
            self.has_outputs |= bool(left.ending or left.printed) or any(
                data and not data.startswith(one.before() or bytes(len(data)))
                for one, data in zip(launch.arguments, left.contents, strict=False)
            )
            gains = 0
            for covered, run, number in zip(self.covered, (old, new), (trial, at), strict=True):
                fresh = run.coverage.of(number, covered)
                covered |= fresh
                gains += len(fresh)
            reached_more += [trial] * bool(gains)
        return reached_more
