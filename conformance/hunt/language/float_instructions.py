"""PTX instructions that round floats to 16 bits or in one direction, or saturate them."""

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from conformance.hunt.language.instructions import letter, ptx
from conformance.hunt.language.intrinsics import Compute
from conformance.hunt.language.operations import Operation
from conformance.hunt.language.types import BF16, F16, F32, F64, I16, I32, I64, U16, U32, Scalar

_LARGEST = (2 - 2**-23) * 2**127


def all_on_floats() -> Iterator[Operation]:
    yield from (*_of_halves(), *_of_floats(), *_with_rounding())


def _of_halves() -> Iterator[Operation]:
    """These operations round floats to 16 bits and widen them again, so no NaN shows its bits."""

    def through(half: Scalar, opcode: str, arity: int, exact: Compute, since: int) -> Operation:
        t, names = half.name, "abc"[:arity]
        code = "{ .reg .b16 a, b, c; "
        code += "".join(f"cvt.rn.{t}.f32 {x}, %{n}; " for n, x in enumerate(names, 1))
        code += f"{opcode}.{t} a, {', '.join(names)}; " if opcode else ""
        code += "cvt.f32.f16 %0, a; }" if half is F16 else "mov.b16 b, 0; mov.b32 %0, {b, a}; }"
        name = f"{opcode or 'round'}_{t}".replace(".", "_")
        one = ptx(
            code, F32, *[F32] * arity, name=name,
            gives=lambda *x: half.nearest(exact(*map(half.nearest, x))),
        )  # fmt: skip
        return replace(one, feature="bfloat16" if half is BF16 else "halves", first_arch=since)

    def paired(opcode: str, upper: bool, exact: Compute) -> Operation:
        """One half of an instruction on the pairs (a, b) and (b, c)."""
        code = "{ .reg .b16 a, b, c; .reg .b32 x, y; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; "
        code += "cvt.rn.f16.f32 c, %3; mov.b32 x, {a, b}; mov.b32 y, {b, c}; "
        code += f"{opcode}.rn.f16x2 x, x, y; mov.b32 {{a, b}}, x; cvt.f32.f16 %0, {'ab'[upper]}; }}"
        one = ptx(
            code, F32, F32, F32, F32, name=f"{opcode}_f16x2_{'high' if upper else 'low'}",
            gives=lambda *x: F16.nearest(exact(*map(F16.nearest, x[upper : upper + 2]))),
        )  # fmt: skip
        return replace(one, feature="halves")

    for half, since in ((F16, 0), (BF16, 80)):
        yield through(half, "", 1, float, since)
        yield through(half, "fma.rn", 3, half.fused, since)
        yield through(half, "neg", 1, operator.neg, since)
        yield through(half, "abs", 1, abs, since)
    yield through(F16, "add.rn.sat", 2, lambda a, b: _unit(a + b), 0)
    yield through(F16, "cvt.rmi.f16", 1, _floor, 0)
    yield through(BF16, "max.NaN", 2, lambda a, b: max(a, b) if b == b else b, 80)
    for opcode in ("add", "sub", "mul"):
        yield through(F16, f"{opcode}.rn", 2, getattr(operator, opcode), 0)
        yield paired(opcode, opcode != "sub", getattr(operator, opcode))


def _floor(value: float) -> float:
    return value // 1 if math.isfinite(value) else value


def _flushed(value: float) -> float:
    return 0.0 if abs(value) < 2**-126 else value


def _unit(value: float) -> float:
    return min(value, 1.0) if value > 0 else 0.0


def _of_floats() -> Iterator[Operation]:
    def whole(to: Scalar, rounding: Compute) -> Compute:
        return lambda a: rounding(max(to.least, min(a, to.most))) if a == a else 0

    ways = [
        ptx("cvt.sat.f32.f32", F32, F32, gives=_unit),
        ptx("add.rn.sat.f32", F32, F32, F32, gives=lambda a, b: _unit(F32.nearest(a + b))),
        ptx("cvt.rzi.s32.f32", I32, F32, gives=whole(I32, int)),
        ptx("cvt.rni.u32.f32", U32, F32, gives=whole(U32, round)),
        ptx("cvt.rmi.s32.f32", I32, F32, gives=whole(I32, math.floor)),
        ptx("cvt.rpi.u16.f32", U16, F32, gives=whole(U16, math.ceil)),
        ptx("slct.f32.f32", F32, F32, F32, F32, gives=lambda a, b, c: a if c >= 0 else b),
        ptx("set.ltu.f32.f32", F32, F32, F32, gives=lambda a, b: float(not a >= b)),
        ptx("cvt.rni.s16.f32", I16, F32, gives=whole(I16, round)),
    ]
    return (replace(one, feature="saturation") for one in ways)


def _with_rounding() -> Iterator[Operation]:
    def directed(mode: str, exact: Compute) -> Compute:
        def gives(*values: float) -> float:
            if not all(map(math.isfinite, values)):
                return float(exact(*values))
            value = exact(*map(Fraction, values))
            is_upwards = mode == "rp" or (mode == "rz" and value < 0)
            rounded = F32.nearest(value, math.ceil if is_upwards else math.floor)
            stops_short = math.isinf(rounded) and is_upwards == (value < 0)
            return math.copysign(_LARGEST, rounded) if stops_short else rounded

        return gives

    def flushing(exact: Compute) -> Compute:
        return lambda *values: _flushed(F32.nearest(exact(*map(_flushed, values))))

    ways = [
        ptx("add.rn.ftz.f32", F32, F32, F32, gives=flushing(operator.add)),
        ptx("cvt.rmi.ftz.f32.f32", F32, F32, gives=flushing(_floor)),
        ptx("set.gt.ftz.f32.f32", F32, F32, F32, gives=flushing(operator.gt)),
    ]
    for mode, source in (("rz", I32), ("rm", I64), ("rp", U32)):
        whole = f"{letter(source)}{source.bits}"
        ways += [
            ptx(f"add.{mode}.f32", F32, F32, F32, gives=directed(mode, operator.add)),
            ptx(f"mul.{mode}.f32", F32, F32, F32, gives=directed(mode, operator.mul)),
            ptx(f"cvt.{mode}.f32.f64", F32, F64, gives=directed(mode, operator.pos)),
            ptx(f"cvt.{mode}.f32.{whole}", F32, source, gives=directed(mode, operator.pos)),
        ]
    return (replace(one, feature="rounding") for one in ways)
