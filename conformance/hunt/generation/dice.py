"""The random choices of one probe."""

import math
import random
from collections.abc import Mapping, Set
from typing import TypeVar

from conformance.hunt.language import types
from conformance.hunt.language.types import Number, Scalar

T = TypeVar("T")

_TYPES = {
    "narrow": (types.I8, types.U8, types.I16, types.U16),
    "wide": (types.I64, types.U64),
    "int128": (types.I128, types.U128),
    "floats": types.FLOATS,
}
_FLOAT_EDGES = (0.0, -0.0, 0.5, 1.0, -1.0, 1.5, 2.5, 1e-40, 1e30, math.inf, -math.inf, math.nan)


class Dice(random.Random):
    """Literals and inputs come from one small palette, so comparisons often meet their edges."""

    def __init__(self, seed: str, features: Set[str], flat: bool = False) -> None:
        super().__init__(seed)
        self.features, self.flat = features, flat
        self._types = [types.I32, types.U32] * 2
        self._types += [t for name, listed in _TYPES.items() if name in features for t in listed]
        # With only small values, signed arithmetic needs no guards, and optimisers assume more.
        self._mild = self.chance(0.3)
        self.ties = not self._mild and self.chance(0.25)
        self.uniformity = self.choice((0.3, 0.3, 1.0)) if "uniform" in features else 0.0
        """Only what is uniform throughout gets to the GPU's uniform datapath."""
        self._palette = [0, *(self._fresh(self.choice((8, 16, 32, 32, 64))) for _ in range(3))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def uses(self, feature: str, probability: float = 1.0) -> bool:
        return feature in self.features and self.chance(probability)

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def scalar_type(self) -> Scalar:
        return self.choice(self._types)

    def integer_type(self, most_bits: int = 128) -> Scalar:
        return self.choice([t for t in self._types if t.is_integer and t.bits <= most_bits])

    def value(self, of: Scalar) -> Number:
        if of.kind == "bool":
            return self.getrandbits(1)
        if of.kind == "float" and self.chance(0.4):
            return of.nearest(self.choice((*_FLOAT_EDGES, *[self.uniform(-300, 300)] * 6)))
        if self.chance(0.5):
            whole = self.choice(self._palette) + self.choice((0, 0, 0, 1, -1))
        else:
            whole = self._fresh(min(of.bits, 64) if of.kind == "float" else of.bits)
        converted: Number = of.convert(whole)
        return converted

    def edge(self, of: Scalar) -> Number:
        """Draw a value that is an end of the type's range as often as not."""
        is_end = of.is_integer and self.chance(0.5)
        return self.choice((of.least, of.most, of.wrap(-1), 0)) if is_end else self.value(of)

    def column(self, of: Scalar, count: int) -> tuple[Number, ...]:
        """A value for each thread. Now and then they are a few extremes over and over, to tie."""
        if not (of.is_integer and self.ties):
            drawn = (self.value if self._mild or n % 4 else self.edge for n in range(1, count + 1))
            return tuple(draw(of) for draw in drawn)
        few = [of.least, of.least, of.most, of.wrap(-1), self.value(of), self.value(of)]
        return tuple(self.choices(few, k=count))

    def _fresh(self, bits: int) -> int:
        kind = self.random()
        if kind < 0.3 or self._mild:
            return self.randint(-4, 9) if self.chance(0.6) else self.randint(-130, 300)
        if kind < 0.55:
            edge = self.choice([n for n in (7, 8, 15, 16, 31, 32, 63, 64, 127) if n <= bits])
            return self.choice((1, -1)) * (1 << edge) + self.choice((0, -1, -1, 1))
        if kind < 0.75:
            run = (1 << self.choice((1, self.randint(1, bits)))) - 1
            return self.choice((1, 1, -1)) * run << self.choice((0, self.randrange(bits)))
        return self.getrandbits(bits)
