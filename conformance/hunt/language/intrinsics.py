"""CUDA's integer intrinsics."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from conformance.hunt.language.operations import COMPARISONS, Operation
from conformance.hunt.language.types import I8, I16, I32, I64, U16, U32, U64, Scalar, integer

Compute = Callable[..., Any]
_IN_PTX = {
    "popc": "popc.b32", "popcll": "popc.b64", "clz": "clz.b32", "clzll": "clz.b64",
    "brev": "brev.b32", "brevll": "brev.b64",
    "funnelshift_l": "shf.l.wrap.b32", "funnelshift_lc": "shf.l.clamp.b32",
    "funnelshift_r": "shf.r.wrap.b32", "funnelshift_rc": "shf.r.clamp.b32",
    "mulhi": "mul.hi.s32", "umulhi": "mul.hi.u32", "mul64hi": "mul.hi.s64",
    "umul64hi": "mul.hi.u64", "mul24": "mul24.lo.s32", "umul24": "mul24.lo.u32",
    "sad": "sad.s32", "usad": "sad.u32",
}  # fmt: skip
"""The intrinsics that are one instruction."""


def all_intrinsics() -> Iterator[Operation]:
    yield from (*_bit_counts(), *_products(), *_dpx())
    for bits in (8, 16):
        yield from _simd(bits)


def call(feature: str, name: str, result: Scalar, *operands: Scalar, gives: Compute) -> Operation:
    spelling = f"{name}({', '.join(f'{{{n}}}' for n in range(len(operands)))})"
    family = name.strip("_")
    code = in_full(_IN_PTX[family], len(operands)) if family in _IN_PTX else ""
    compute = gives if result.kind == "float" else lambda *x: result.wrap(gives(*x))
    return Operation(family, result, operands, spelling, compute, feature, instruction=code)


def in_full(opcode: str, operands: int) -> str:
    return f"{opcode} {', '.join(f'%{n}' for n in range(operands + 1))};"


def lanes(word: int, lane: Scalar) -> list[int]:
    return [lane.wrap(word >> shift) for shift in range(0, 32, lane.bits)]


def by_lane(lane: Scalar, compute: Compute) -> Compute:
    def packed(*words: int) -> int:
        results = map(compute, *(lanes(word, lane) for word in words))
        return sum(one % (1 << lane.bits) << n * lane.bits for n, one in enumerate(results))

    return packed


def saturated(to: Scalar, exact: Compute) -> Compute:
    return lambda *values: max(to.least, min(exact(*values), to.most))


def permute(low: int, high: int, selector: int) -> int:
    """PTX's `prmt`: the top bit of a selector's digit asks for the byte's sign."""
    source = lanes(low, I8) + lanes(high, I8)
    digits = [selector >> shift & 15 for shift in range(0, 16, 4)]
    picked = [source[digit & 7] >> (7 if digit & 8 else 0) for digit in digits]
    return int.from_bytes(bytes(byte & 255 for byte in picked), "little")


def _bit_counts() -> Iterator[Operation]:
    def counts(bits: int, suffix: str) -> Iterator[Operation]:
        signed, unsigned = integer(bits, True), integer(bits, False)
        for name, result, operand, gives in (
            ("popc", I32, unsigned, int.bit_count),
            ("clz", I32, signed, lambda a: bits - unsigned.wrap(a).bit_length()),
            ("ffs", I32, signed, lambda a: (a & -a).bit_length()),
            ("brev", unsigned, unsigned, lambda a: int(f"{a:0{bits}b}"[::-1], 2)),
        ):
            yield call("bit-intrinsics", f"__{name}{suffix}", result, operand, gives=gives)

    yield from (*counts(32, ""), *counts(64, "ll"))
    of_two_words: dict[str, Compute] = {
        "byte_perm": lambda a, b, n: permute(a, b, n & 0x7777),
        "funnelshift_l": lambda a, b, n: (b << 32 | a) << (n & 31) >> 32,
        "funnelshift_lc": lambda a, b, n: (b << 32 | a) << min(n, 32) >> 32,
        "funnelshift_r": lambda a, b, n: (b << 32 | a) >> (n & 31),
        "funnelshift_rc": lambda a, b, n: (b << 32 | a) >> min(n, 32),
    }
    for name, gives in of_two_words.items():
        yield call("bit-intrinsics", f"__{name}", U32, U32, U32, U32, gives=gives)


def _products() -> Iterator[Operation]:
    def of(t: Scalar, wide: Scalar, u: str) -> Iterator[Operation]:
        def low24(value: int) -> int:
            return t.wrap(value << 8) >> 8

        for name, result, operands, gives in (
            ("mulhi", t, (t, t), lambda a, b: a * b >> 32),
            ("mul64hi", wide, (wide, wide), lambda a, b: a * b >> 64),
            ("mul24", t, (t, t), lambda a, b: low24(a) * low24(b)),
            ("hadd", t, (t, t), lambda a, b: a + b >> 1),
            ("rhadd", t, (t, t), lambda a, b: a + b + 1 >> 1),
            ("sad", U32, (t, t, U32), lambda a, b, c: abs(a - b) + c),
        ):
            yield call("product-intrinsics", f"__{u}{name}", result, *operands, gives=gives)

    yield from (*of(I32, I64, ""), *of(U32, U64, "u"))


def _simd(bits: int) -> Iterator[Operation]:
    signed, unsigned = integer(bits, True), integer(bits, False)

    def simd(name: str, lane: Scalar, compute: Compute, arity: int = 2) -> Operation:
        gives = by_lane(lane, compute)
        return call("simd", f"__v{name}{32 // bits}", U32, *[U32] * arity, gives=gives)

    def negated(holds: Compute) -> Compute:
        return lambda a, b: -holds(a, b)

    for name, compute in (("neg", operator.neg), ("abs", operator.abs)):
        yield simd(name, signed, compute, arity=1)
        yield simd(f"{name}ss", signed, saturated(signed, compute), arity=1)
    yield simd("add", unsigned, operator.add)
    yield simd("sub", unsigned, operator.sub)
    yield simd("avgu", unsigned, lambda a, b: a + b + 1 >> 1)
    yield simd("haddu", unsigned, lambda a, b: a + b >> 1)
    for sign, lane in (("s", signed), ("u", unsigned)):
        yield simd(f"add{sign}s", lane, saturated(lane, operator.add))
        yield simd(f"sub{sign}s", lane, saturated(lane, operator.sub))
        yield simd(f"absdiff{sign}", lane, lambda a, b: abs(a - b))
        yield simd(f"min{sign}", lane, min)
        yield simd(f"max{sign}", lane, max)
        for relation in COMPARISONS:
            name = relation if relation in ("eq", "ne") else relation + sign
            if name != relation or lane is unsigned:
                yield simd(f"set{name}", lane, getattr(operator, relation))
                yield simd(f"cmp{name}", lane, negated(getattr(operator, relation)))


def _dpx() -> Iterator[Operation]:
    def of(extreme: Compute, suffix: str, lane: Scalar) -> Iterator[Operation]:
        def dpx(name: str, arity: int, compute: Compute) -> Operation:
            t = lane if lane.bits == 32 else U32
            return call("dpx", f"__vi{name}", t, *[t] * arity, gives=by_lane(lane, compute))

        def after_adding(a: int, b: int, c: int) -> Any:
            return extreme(lane.wrap(a + b), c)

        def guarded(plain: Operation, form: str) -> Operation:
            """Below sm_90, CUDA 12's headers add the two as they are."""
            if lane is not I32:
                return plain
            wrapped = form.format(f"{name}((int)((unsigned){{0}} + {{1}}), {{2}})")
            return replace(
                plain, defined=lambda a, b, c: I32.wrap(a + b) == a + b, guarded=f"({wrapped})"
            )

        name = extreme.__name__
        yield dpx(f"{name}3_{suffix}", 3, extreme)
        yield guarded(dpx(f"add{name}_{suffix}", 3, after_adding), "{}")
        if lane.kind == "signed":
            yield dpx(f"{name}_{suffix}_relu", 2, lambda *x: max(extreme(*x), 0))
            yield dpx(f"{name}3_{suffix}_relu", 3, lambda *x: max(extreme(*x), 0))
            clamped = dpx(f"add{name}_{suffix}_relu", 3, lambda *x: max(after_adding(*x), 0))
            yield guarded(clamped, "max({}, 0)")

    for suffix, lane in {"s32": I32, "u32": U32, "s16x2": I16, "u16x2": U16}.items():
        yield from (*of(min, suffix, lane), *of(max, suffix, lane))
