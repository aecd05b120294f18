"""Exact IEEE 754 arithmetic on arrays, in every rounding mode.

Numbers of all four formats are held as float64. A result that is headed for a narrower format is
first *rounded to odd*: if it is inexact, its last bit is set. Rounding that again gives the same as
rounding the exact result once (Boldo and Melquiond, 2008).
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TO_INTEGER = {"RN": np.rint, "RZ": np.trunc, "RM": np.floor, "RP": np.ceil}
"""By rounding mode: to nearest or even, towards zero, towards minus and plus infinity."""
_SPLITTER = 2.0**27 + 1


@dataclass(frozen=True)
class Format:
    width: int
    fraction_bits: int
    nan: int
    """The bits of the NaN that a GPU makes."""

    @property
    def sign(self) -> int:
        return 1 << self.width - 1

    @property
    def bias(self) -> int:
        return (1 << self.width - self.fraction_bits - 2) - 1

    @property
    def least_normal(self) -> float:
        return math.ldexp(1, 1 - self.bias)

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2.0**-self.fraction_bits, self.bias)


F16 = Format(16, 10, 0x7FFF)
BF16 = Format(16, 7, 0x7FFF)
F32 = Format(32, 23, 0x7FFFFFFF)
F64 = Format(64, 52, 0xFFF8 << 48)
FORMATS = {"F16": F16, "BF16": BF16, "F32": F32, "F64": F64}


def decode(bits: Array, of: Format) -> Array:
    if of is F64:
        return bits.view(np.float64)
    if of is F16:
        return bits.astype(np.uint16).view(np.float16).astype(np.float64)
    return (bits if of is F32 else bits << 16).view(np.float32).astype(np.float64)


def encode(numbers: Array, to: Format, mode: str = "RN") -> Array:
    """Round to a format, and give the bits. Only float64 keeps the payload of a NaN."""
    if to is F64:
        return numbers.view(np.uint64)
    if mode != "RN" or to is BF16:
        numbers = rounded(numbers, to, mode)
    bits: Array
    if to is F16:
        bits = numbers.astype(np.float16).view(np.uint16).astype(np.uint32)
    else:
        bits = numbers.astype(np.float32).view(np.uint32)
        bits = bits >> 16 if to is BF16 else bits
    bits[np.isnan(numbers)] = to.nan
    return bits


def rounded(numbers: Array, to: Format, mode: str = "RN", subnormals: bool = True) -> Array:
    """Without `subnormals`, the smallest numbers keep as many digits as any other."""
    exponent = np.frexp(numbers)[1] - 1
    unit = (np.maximum(exponent, 1 - to.bias) if subnormals else exponent) - to.fraction_bits
    result = np.ldexp(TO_INTEGER[mode](np.ldexp(numbers, -unit)), unit)
    stays_finite = {"RN": False, "RZ": True, "RM": numbers > 0, "RP": numbers < 0}[mode]
    limit = np.where(np.isfinite(numbers) & stays_finite, to.largest, np.inf)
    return np.where(np.abs(result) > to.largest, np.copysign(limit, numbers), result)


def flushed(numbers: Array, of: Format) -> Array:
    """Subnormal numbers become zeros of the same sign."""
    return numbers * (np.abs(numbers) >= of.least_normal)


def saturated(numbers: Array) -> Array:
    """Clamp to [0, 1]. A NaN gives 0."""
    return np.where(numbers > 0, np.minimum(numbers, 1), 0.0)


def add(a: Array, b: Array, of: Format, mode: str) -> Array:
    """The sum, ready for `encode` with the same format and mode."""
    if of is F64:
        return fma(a, np.ones(1), b, of, mode)
    total, error = _two_sum(a, b)
    total = _to_odd(total, error) if np.count_nonzero(error) else total
    return np.where(total == 0, -(-a - b), total) if mode == "RM" else total


def multiply(a: Array, b: Array, of: Format, mode: str) -> Array:
    if of is not F64 or mode == "RN":
        return a * b
    return fma(a, b, np.array([0.0 if mode == "RM" else -0.0]), of, mode)


def fma(a: Array, b: Array, c: Array, of: Format, mode: str) -> Array:
    """`a * b + c` with one rounding."""
    if of is not F64:
        return add(a * b, c, of, mode)  # float64 holds such a product exactly
    a, b, c = np.broadcast_arrays(a, b, c)
    product, product_error = _two_product(a, b)
    total, total_error = _two_sum(c, product)
    result, error = _two_sum(total, _to_odd(*_two_sum(total_error, product_error)))
    result = _directed(result, error, mode)

    plain = -(-product - c) if mode == "RM" else product + c
    finite_factors = np.isfinite(a) & np.isfinite(b)
    is_trivial = ~(finite_factors & np.isfinite(c)) | (a == 0) | (b == 0)
    result = np.where(is_trivial | (result == 0), plain, result)
    result = np.where(finite_factors & np.isinf(c), c, result)
    # Near the ends of the range, the error terms above overflow or underflow.
    largest = np.maximum(np.maximum(abs(a), abs(b)), np.maximum(abs(c), abs(product)))
    for at in np.flatnonzero(~is_trivial & ((largest > 1e290) | (abs(product) < 1e-270))):
        result[at] = _exact_fma(a[at], b[at], c[at], mode)
    return result


def from_integers(values: Array, to: Format, mode: str) -> Array:
    """Integers of up to 64 bits, ready for `encode` with the same format and mode."""
    low = values & 0xFFFFFFFF
    nearest, error = _two_sum((values - low).astype(np.float64), low.astype(np.float64))
    return _directed(nearest, error, mode) if to is F64 else _to_odd(nearest, error)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _two_product(a: Array, b: Array) -> tuple[Array, Array]:
    def halves(x: Array) -> tuple[Array, Array]:
        scaled = x * _SPLITTER
        high = scaled - (scaled - x)
        return high, x - high

    (a1, a0), (b1, b0), product = halves(a), halves(b), a * b
    return product, a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0


def _to_odd(nearest: Array, error: Array) -> Array:
    inexact = np.abs(error) > 0
    overshot = inexact & ((error < 0) != (nearest < 0))
    return ((nearest.view(np.int64) - overshot) | inexact).view(np.float64)


def _directed(nearest: Array, error: Array, mode: str) -> Array:
    """Step to the neighbour where rounding to nearest went the wrong way for `mode`."""
    if mode == "RN":
        return nearest
    towards = {"RZ": 0.0, "RM": -np.inf, "RP": np.inf}[mode]
    wrong_way = np.sign(error) * np.sign(towards - nearest if towards == 0 else towards) > 0
    return np.where(wrong_way, np.nextafter(nearest, towards), nearest)


def _exact_fma(a: float, b: float, c: float, mode: str) -> float:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if not exact:
        return -0.0 if mode == "RM" else 0.0
    sign = 1 if exact > 0 else -1
    try:
        nearest = math.copysign(exact, sign)
        error = (exact > nearest) - (exact < nearest)
    except OverflowError:
        nearest, error = sign * math.inf, -sign
    return float(_directed(np.array(nearest), np.array(error), mode))
