"""C++'s operators and the common functions, each with its value and its spelling.

Every operation has a value for all operands. Where C++ gives it none, `defined` says so, and
`guarded` is a spelling that computes that value legally. So no tree has undefined arithmetic.
"""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from conformance.hunt.language.types import BOOL, FLOATS, INTEGERS, U32, Scalar, integer


@dataclass(frozen=True)
class Operation:
    family: str
    result: Scalar
    operands: tuple[Scalar, ...]
    spelling: str
    """A format, of the operands."""
    compute: Callable[..., Any]
    feature: str = "arithmetic"
    defined: Callable[..., bool] | None = None
    guarded: str = ""
    helper: str = ""
    """A function that the guarded spelling calls, or the only spelling if there is one."""
    instruction: str = ""
    """Its PTX, with `%0` for the result, unless that is one plain instruction of its family."""
    first_arch: int = 0

    @property
    def name(self) -> str:
        return f"{self.family}.{self.operands[0].name}"


_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
COMPARISONS = tuple(_COMPARISONS)


def all_operators() -> Iterator[Operation]:
    yield Operation("not", BOOL, (BOOL,), "(!{0})", lambda a: 1 - a, "logic")
    yield Operation("and", BOOL, (BOOL, BOOL), "({0} && {1})", operator.and_, "logic")
    yield Operation("or", BOOL, (BOOL, BOOL), "({0} || {1})", operator.or_, "logic")
    yield Operation("xor", BOOL, (BOOL, BOOL), "({0} != {1})", operator.xor, "logic")
    # Narrower types have no operators of their own: trees state C++'s promotions as casts.
    for t in INTEGERS:
        if t.bits >= 32:
            yield from (*_comparisons(t), *_arithmetic(t), *_bitwise(t), *_extremes(t), _hidden(t))
    for t in FLOATS:
        yield from (*_comparisons(t), *_floating(t))


def _comparisons(t: Scalar) -> Iterator[Operation]:
    def compare(family: str, symbol: str) -> Operation:
        holds = getattr(operator, family)
        spelling = f"({{0}} {symbol} {{1}})"
        return Operation(family, BOOL, (t, t), spelling, lambda a, b: int(holds(a, b)), "logic")

    return (compare(*pair) for pair in _COMPARISONS.items())


def _arithmetic(t: Scalar) -> Iterator[Operation]:
    own, unsigned = t.spelling, integer(t.bits, signed=False).spelling

    def wrapping(family: str, form: str, exact: Callable[..., int], arity: int = 2) -> Operation:
        def fits(*values: int) -> bool:
            return t.least <= exact(*values) <= t.most

        guarded = form.format(f"({unsigned}){{0}}", f"({unsigned}){{1}}")
        return Operation(
            family,
            t,
            (t,) * arity,
            f"({form})",
            lambda *values: t.wrap(exact(*values)),
            defined=fits if t.kind == "signed" else None,
            guarded=f"({own})({guarded})",
        )

    yield wrapping("add", "{0} + {1}", operator.add)
    yield wrapping("sub", "{0} - {1}", operator.sub)
    yield wrapping("mul", "{0} * {1}", operator.mul)
    yield wrapping("neg", "-{0}", operator.neg, arity=1)

    def divides(a: int, b: int) -> bool:
        return b != 0 and not (a == t.least and b == -1)

    def quotient(a: int, b: int) -> int:
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    def dividing(family: str, symbol: str, exact: Callable[[int, int], int]) -> Operation:
        overflows = f" || (b == -1 && a == ({own})(({unsigned})1 << {t.bits - 1}))"
        refused = f"b == 0{overflows if t.kind == 'signed' else ''}"
        return Operation(
            family,
            t,
            (t, t),
            f"({{0}} {symbol} {{1}})",
            lambda a, b: exact(a, b) if divides(a, b) else a,
            "division",
            divides,
            f"safe_{family}({{0}}, {{1}})",
            f"inline __device__ {own} safe_{family}({own} a, {own} b) "
            f"{{ return {refused} ? a : a {symbol} b; }}",
        )

    yield dividing("div", "/", quotient)
    yield dividing("rem", "%", lambda a, b: a - b * quotient(a, b))


def _bitwise(t: Scalar) -> Iterator[Operation]:
    own, unsigned, mask = t.spelling, integer(t.bits, signed=False).spelling, t.bits - 1
    yield Operation("and", t, (t, t), "({0} & {1})", operator.and_, "bitwise")
    yield Operation("or", t, (t, t), "({0} | {1})", operator.or_, "bitwise")
    yield Operation("xor", t, (t, t), "({0} ^ {1})", operator.xor, "bitwise")
    yield Operation("not", t, (t,), "(~{0})", lambda a: t.wrap(~a), "bitwise")
    widened = f"({own})(({unsigned}){{0}}" if t.kind == "signed" else "({0}"
    yield Operation(
        "shl",
        t,
        (t, U32),
        "({0} << {1})",
        lambda a, n: t.wrap(a << (n & mask)),
        "shifts",
        lambda a, n: n <= mask and (t.kind == "unsigned" or 0 <= a << n <= t.most),
        f"{widened} << ({{1}} & {mask}))",
    )
    yield Operation(
        "shr",
        t,
        (t, U32),
        "({0} >> {1})",
        lambda a, n: a >> (n & mask),
        "shifts",
        lambda a, n: n <= mask,
        f"({{0}} >> ({{1}} & {mask}))",
    )


def _hidden(t: Scalar) -> Operation:
    """An operation that gives its operand, though no optimiser knows that `threadIdx.z` is 0."""
    zero = f"{{ .reg .b{t.bits} z; .reg .b32 t; mov.u32 t, %tid.z; cvt.u{t.bits}.u32 z, t;"
    code = f"{zero} neg.s{t.bits} z, z; xor.b{t.bits} %0, %1, z; }}"
    spelling = f"({{0}} ^ -({t.spelling})threadIdx.z)"
    return Operation("hidden", t, (t,), spelling, lambda a: a, "hidden", instruction=code)


def _extremes(t: Scalar) -> Iterator[Operation]:
    if t.bits > 64:
        return
    yield Operation("min", t, (t, t), "min({0}, {1})", min, "extremes")
    yield Operation("max", t, (t, t), "max({0}, {1})", max, "extremes")
    if t.kind == "signed":
        own, unsigned = t.spelling, integer(t.bits, signed=False).spelling
        yield Operation(
            "abs",
            t,
            (t,),
            "abs({0})" if t.bits == 32 else "llabs({0})",
            lambda a: t.wrap(abs(a)),
            "extremes",
            lambda a: a != t.least,
            "safe_abs({0})",
            f"inline __device__ {own} safe_abs({own} a) "
            f"{{ return a < 0 ? ({own})-({unsigned})a : a; }}",
        )


def _floating(t: Scalar) -> Iterator[Operation]:
    """Only what IEEE 754 makes exact. The `_rn` forms are never contracted into an FMA.

    Nothing here tells the zeros or the NaNs apart, since `fmin` may give either zero.
    """
    prefix, suffix = ("__f", "f") if t.bits == 32 else ("__d", "")

    def function(family: str, name: str, arity: int, compute: Callable[..., float]) -> Operation:
        spelling = f"{name}({', '.join(f'{{{n}}}' for n in range(arity))})"
        return Operation(family, t, (t,) * arity, spelling, compute, "floats")

    def skipping_nan(choose: Callable[[float, float], float]) -> Callable[..., float]:
        return lambda a, b: b if math.isnan(a) else a if math.isnan(b) else choose(a, b)

    def whole(rounding: Callable[[float], int]) -> Callable[..., float]:
        return lambda a: float(rounding(a)) if math.isfinite(a) else a

    # A double has digits enough that rounding a float's sum or product twice does no harm.
    yield function("add", f"{prefix}add_rn", 2, lambda a, b: t.nearest(a + b))
    yield function("sub", f"{prefix}sub_rn", 2, lambda a, b: t.nearest(a - b))
    yield function("mul", f"{prefix}mul_rn", 2, lambda a, b: t.nearest(a * b))
    yield function("fma", f"fma{suffix}", 3, t.fused)
    yield function("min", f"fmin{suffix}", 2, skipping_nan(min))
    yield function("max", f"fmax{suffix}", 2, skipping_nan(max))
    yield function("abs", f"fabs{suffix}", 1, abs)
    yield Operation("neg", t, (t,), "(-{0})", operator.neg, "floats")
    roundings = {"floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "rint": round}
    for name, rounding in roundings.items():
        yield function(name, f"{name}{suffix}", 1, whole(rounding))  # type: ignore[arg-type]
