"""Made-up numbers: ordinary ones, and those at the edges where compilers go wrong."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from conformance.emulator import ieee
from conformance.emulator.ieee import Array
from conformance.model.launch import is_float, size_of

TAME = ("tiny", "small", "positive")
"""Numbers that any kernel is likely to be defined on."""
WILD = ("signed", "edges", "edges", "some edges", "ties", "any", "compared", "mixed")


class Filling(NamedTuple):
    dtype: str
    spread: str
    """One of `TAME` or `WILD`, or `steps`, `same` or `one edge`."""
    seed: int


def fill(filling: Filling, size: int, compared: Sequence[int] = ()) -> bytes:
    """`compared` holds numbers that the kernel compares something with."""
    dtype, spread, seed = filling
    chance, count = np.random.default_rng(seed), -(-size // size_of(dtype))
    draw = _floats if is_float(dtype) else _integers

    def numbers(spread: str) -> Array:
        if spread == "ties":
            return chance.choice(
                draw(chance, dtype, "edges", int(chance.integers(1, 4)), ()), count
            )
        return draw(chance, dtype, spread, count, compared)

    if spread == "one edge":
        drawn = np.full(count, np.roll(edges(dtype), seed)[0])
    elif spread in ("some edges", "mixed"):
        drawn = numbers("signed")
        for other in ("edges",) if spread == "some edges" else ("edges", "any", "tiny", "compared"):
            drawn = np.where(chance.random(count) < 0.2, numbers(other), drawn)
    else:
        drawn = numbers(spread)
    return drawn.astype(f"<u{size_of(dtype)}").tobytes()[:size]


def _integers(
    chance: np.random.Generator, dtype: str, spread: str, count: int, compared: Sequence[int]
) -> Array:
    bounds = {"tiny": (0, 4), "small": (0, 32), "positive": (1, 9), "signed": (-40, 41)}
    if spread in bounds:
        return chance.integers(*bounds[spread], count)
    if spread == "steps":
        return np.arange(count) * chance.integers(1, 4)
    if spread == "same":
        return np.full(count, 1 << chance.integers(6))
    if spread == "any":
        return chance.integers(-(2**63), 2**63, count) >> chance.choice((0, 0, 33, 48, 54))
    if spread == "compared" and compared:
        near = np.array([number % 2**64 for number in compared], np.uint64).view(np.int64)
        return chance.choice(near, count) + chance.integers(-1, 2, count)
    return chance.choice(edges(dtype), count)


@cache
def edges(dtype: str) -> Array:
    """The bits of the numbers at the limits of a type, and of the narrower ones."""
    if is_float(dtype):
        of = ieee.FORMATS[dtype.upper()]
        limits = [of.largest, of.largest**0.5, of.least_normal, of.least_normal / 8, np.inf, np.nan]
        numbers = np.array([0, 0.5, 1, 2, 255, 2.0**24, 2.0**31, 2.0**63, *limits])
        with np.errstate(all="ignore"):
            return ieee.encode(np.concatenate((numbers, -numbers)), of)
    bits, found = 8 * size_of(dtype), {0, 1, -1}
    for half in (1 << width - 1 for width in (8, 16, 24, 32, 64) if width <= bits):
        found |= {half, -half, half - 1, 1 - half, 2 * half - 1}
    return np.array(sorted({edge % 2**bits for edge in found}), np.uint64).view(np.int64)


def _floats(
    chance: np.random.Generator, dtype: str, spread: str, count: int, compared: Sequence[int]
) -> Array:
    of = ieee.FORMATS[dtype.upper()]
    if spread in ("tiny", "steps", "same"):
        numbers = chance.integers(-3, 4, count) / 2
    elif spread in ("small", "positive", "signed"):
        numbers = chance.uniform(
            *{"small": (-1, 1), "positive": (0, 8)}.get(spread, (-40, 40)), count
        )
    elif spread == "edges":
        return chance.choice(edges(dtype), count)
    else:
        reach = min(of.bias, chance.choice((8, 40, 1000)))
        numbers = chance.uniform(-2, 2, count) * np.exp2(chance.integers(-reach, reach, count))
    with np.errstate(all="ignore"):
        return ieee.encode(numbers.astype(np.float64), of)
