"""Make up inputs for a kernel, and vary those that reached new code."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from conformance.model.launch import size_of
from conformance.screen.builds import KernelCode
from conformance.screen.fillings import TAME, WILD, Filling, edges, fill
from conformance.screen.layout import Layout, Sample, Word

_FIRST_WORDS = (32, 8, 1, 32 << 32 | 32, 64, 4, 16, 2 << 32 | 2, 128, 0, 1 << 32 | 1, 2)
"""Each is tried in all words at once. 32 is a fit length, stride and index for a single warp."""
_SIZES = (0, 1, 1, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 64, 100, 256, 512)


class Inputs:
    def __init__(self, old: KernelCode, new: KernelCode, layout: Layout) -> None:
        self.chance = random.Random(0)
        self.float_types = sorted(old.float_types | new.float_types)
        self.blocks, self.grids = _shapes(new)
        types = old.parameter_types | {
            at: of for at, of in new.parameter_types.items() if of or at not in old.parameter_types
        }
        self.words: dict[Word, int] = {}
        """Each word of the parameters, with its size."""
        self.types: dict[Word, list[str]] = {}
        """The floating-point type, if any, of each half of each word that the kernel reads."""
        for number, holder in enumerate(layout.holders):
            for at in range(0, holder.size, 8) if holder.parameter_at is not None else ():
                word, start = Word(number, at), (holder.parameter_at or 0) + at & -4
                self.words[word] = min(8, holder.size - at)
                halves = range(start, start + self.words[word], 4)
                if any(half in types for half in halves):
                    self.types[word] = [types.get(half, "") for half in halves]

    def first(self) -> list[Sample]:
        """Plain inputs, on which to learn which words are pointers."""
        plain = [(value, self.blocks[0]) for value in _FIRST_WORDS]
        plain += [(32, block) for block in dict.fromkeys(self.blocks[1:])]
        fillings = [("i32", "tiny"), ("i64", "positive"), ("i32", "steps"), ("i64", "same")]
        return [
            Sample(
                block=block,
                words={
                    word: (n % 3 < 2 and self._float(word, "positive")) or value
                    for word in self.words
                },
                otherwise=Filling(*fillings[n % len(fillings)], seed=n),
            )
            for n, (value, block) in enumerate(plain)
        ]

    def simplest(self, layout: Layout) -> list[Sample]:
        """Inputs of the smallest numbers, on which a witness is easiest to read and to confirm."""
        types = {n: max(one.loaded_as, default="i32") for n, one in enumerate(layout.holders)}
        return [
            replace(
                one, fillings={n: Filling(of, "tiny", 100 * seed + at) for n, of in types.items()}
            )
            for seed in range(4)
            for at, one in enumerate(self.first())
        ]

    def sweep(self, parent: Sample, layout: Layout, most: int) -> list[Sample]:
        """Inputs with a buffer full of one edge value. Some faults need it in every thread."""
        found = [
            replace(
                parent,
                fillings={number: Filling(dtype, "one edge", edge)},
                is_tame=False,
                otherwise=Filling("i32", self.chance.choice(("steps", "small")), edge),
            )
            for number, holder in enumerate(layout.holders)
            for dtype in holder.loaded_as
            for edge in range(len(edges(dtype)))
        ]
        return self.chance.sample(found, min(most, len(found)))

    def varied(self, parent: Sample, layout: Layout, is_tame: bool) -> Sample:
        chance = self.chance
        words, ends, fillings = dict(parent.words), dict(parent.ends), dict(parent.fillings)
        free = [word for word in self.types if word not in layout.pointers]
        starts = [word for word in layout.pointers if word in self.words]
        for word in chance.sample(free, min(len(free), chance.choice((0, 1, 1, 1, 2, 3)))):
            ends.pop(word, None)
            words[word] = self._word(word, layout, is_tame)
            if starts and self.words[word] == 8 and chance.random() < 0.04:
                ends[word] = chance.choice(starts), 16 * chance.randint(0, 32)
        for word in free:
            if any(self.types[word]) and chance.random() < 0.5:
                words[word] = self._word(word, layout, is_tame)
        for number, holder in enumerate(layout.holders):
            if holder.parameter_at is None and chance.random() < 0.7:
                stays = holder.variable and chance.random() < 0.3
                fillings[number] = (
                    None if stays else self._filling(list(holder.loaded_as.elements()), is_tame)
                )
        return replace(
            parent,
            block=chance.choice(self.blocks) if chance.random() < 0.2 else parent.block,
            grid=chance.choice(self.grids) if chance.random() < 0.2 else parent.grid,
            words=words,
            ends=ends,
            fillings=fillings,
            is_tame=is_tame and parent.is_tame,
        )

    def _filling(self, loaded_as: list[str], is_tame: bool) -> Filling:
        chance = self.chance
        guesses = ["i8", "i16", "i32", "i32", "i64", *self.float_types * 2]
        dtype = chance.choice(loaded_as if loaded_as and chance.random() < 0.8 else guesses)
        spreads = (*TAME, "steps", "same") if is_tame else (*TAME[:2], *WILD)
        return Filling(dtype, chance.choice(spreads), chance.getrandbits(32))

    def _float(self, word: Word, spread: str) -> int:
        """A value for a word that holds floating-point numbers, or else 0."""
        types = self.types.get(word, ())
        if not any(types):
            return 0
        if "f64" in types:
            return self._number("f64", spread, 8)
        return sum(
            (self._number(of, spread, 4) if of else 8) << 32 * n for n, of in enumerate(types)
        )

    def _number(self, dtype: str, spread: str, size: int, compared: Sequence[int] = ()) -> int:
        filling = Filling(dtype, spread, self.chance.getrandbits(32))
        return int.from_bytes(fill(filling, size, compared), "little")

    def _word(self, word: Word, layout: Layout, is_tame: bool) -> int:
        chance, size = self.chance, self.words[word]
        spread = chance.choice(TAME if is_tame else WILD)
        if any(self.types[word]) and chance.random() < 0.9:
            return self._float(word, spread)
        if is_tame or chance.random() < 0.3:
            high = chance.choice(_SIZES) << 32 if chance.random() < 0.25 else 0
            return high | chance.choice(_SIZES)
        fitting = [
            of for of in ("i8", "i16", "i32", "i64", *self.float_types) if size_of(of) <= size
        ]
        dtype = (
            f"i{8 * size}"
            if size in (1, 2, 4, 8) and chance.random() < 0.7
            else chance.choice(fitting)
        )
        return self._number(dtype, spread, size, layout.compared)


def _shapes(build: KernelCode) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]]]:
    """The blocks and the grids to try, the likeliest first."""
    interface, reads = build.image.interface(build.kernel), build.special_registers
    grids: list[tuple[int, ...]] = [(1, 1, 1), (1, 1, 1)]
    for axis, name in enumerate("XYZ"):
        grids += [tuple(2 if n == axis else 1 for n in range(3))] * (f"SR_CTAID.{name}" in reads)
    if interface.required_block:
        return [interface.required_block], grids
    most = math.prod(interface.most_threads or [1024])
    blocks: list[tuple[int, ...]] = [(32, 1, 1), (32, 1, 1), (1, 1, 1), (4, 1, 1)]
    if "BAR" in build.opcodes:  # such code is often written for one size alone
        blocks = [interface.most_threads, *blocks] if interface.most_threads else blocks
        blocks += [(64, 1, 1), (128, 1, 1), (256, 1, 1), (512, 1, 1)]
    blocks += [(8, 4, 1), (4, 4, 1), (16, 16, 1)] * ("SR_TID.Y" in reads)
    blocks += [(4, 4, 2)] * ("SR_TID.Z" in reads)
    if not any(name.startswith(("SR_TID", "SR_LANE")) for name in reads):
        blocks = [(1, 1, 1), *blocks[:1]]
    return [block for block in blocks if math.prod(block) <= most], grids
