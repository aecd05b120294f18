"""PTX instructions that other front ends emit directly. C++ reaches them through `asm`."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from conformance.hunt.language.intrinsics import (
    Compute,
    by_lane,
    call,
    in_full,
    lanes,
    permute,
    saturated,
)
from conformance.hunt.language.operations import Operation
from conformance.hunt.language.types import (
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Scalar,
    integer,
)


def all_instructions() -> Iterator[Operation]:
    yield from (*_of_words(), *_of_bits(), *_of_half_words(), *_with_carries(), *_in_pairs())
    yield from (*_of_bytes(), *_of_choices())
    for t in (I32, U32):
        yield from _of_products(t)


def constraint(t: Scalar) -> str:
    """The letter that asks `asm` for a register of this type."""
    return {"f32": "f", "f64": "d"}.get(t.name) or {16: "h", 32: "r", 64: "l"}[t.bits]


def ptx(code: str, result: Scalar, *operands: Scalar, gives: Compute, name: str = "") -> Operation:
    """`code` is one opcode, or else whole instructions with a `name`."""
    if not name:
        name, code = code.replace(".", "_"), in_full(code, len(operands))
    named = list(zip(operands, "abcd", strict=False))
    parameters = ", ".join(f"{t.spelling} {x}" for t, x in named)
    bound = ", ".join(f'"{constraint(t)}"({x})' for t, x in named)
    helper = (
        f"inline __device__ {result.spelling} {name}({parameters}) {{ {result.spelling} r; "
        f'asm("{code}" : "={constraint(result)}"(r) : {bound}); return r; }}'
    )
    plain = call("ptx", name, result, *operands, gives=gives)
    return replace(plain, helper=helper, instruction=code)


def letter(t: Scalar) -> str:
    return "s" if t.kind == "signed" else "u"


def _mask(at: int, width: int) -> int:
    return (1 << (width & 31)) - 1 << (at & 31)


def _field(a: int, at: int, width: int, signed: bool = False) -> int:
    bits = a >> at & (1 << width) - 1
    return bits - (bits >> width - 1 << width) if signed and width else bits


def _of_words() -> Iterator[Operation]:
    def of(t: Scalar, half: Scalar, byte: Scalar, s: str) -> Iterator[Operation]:
        def extend(a: int, width: int) -> int:
            return _field(a, 0, width, signed=t is I32)

        def dot(a: int, b: int, c: int, lane: Scalar) -> int:
            return c + sum(map(operator.mul, lanes(a, lane), lanes(b, byte)))

        wide = integer(64, t.kind == "signed")
        # The ISA restricts the position and length of a field, so they are masked.
        field = (
            f"{{ .reg .u32 p, n; and.b32 p, %2, 31; and.b32 n, %3, 31; bfe.{s}32 %0, %1, p, n; }}"
        )
        yield ptx(
            field, t, t, U32, U32, name=f"bfe_{s}32",
            gives=lambda a, at, n: extend(a >> (at & 31), n & 31),
        )  # fmt: skip
        yield ptx(f"szext.clamp.{s}32", t, t, U32, gives=lambda a, n: extend(a, min(n, 32)))
        yield ptx(f"bfind.{s}32", U32, t, gives=lambda a: max(a, ~a).bit_length() - 1)
        yield ptx(f"shr.{s}32", t, t, U32, gives=lambda a, n: a >> min(n, 32))
        yield ptx(f"shr.{s}16", half, half, U32, gives=lambda a, n: a >> min(n, 16))
        yield ptx(f"mad.hi.{s}32", t, t, t, t, gives=lambda a, b, c: (a * b >> 32) + c)
        yield ptx(f"mad.wide.{s}32", wide, t, t, wide, gives=lambda a, b, c: a * b + c)
        yield ptx(f"mul.wide.{s}16", t, half, half, gives=operator.mul)
        yield ptx(f"mul.hi.{s}16", half, half, half, gives=lambda a, b: a * b >> 16)
        yield ptx(f"min.{s}16", half, half, half, gives=min)
        yield ptx(f"max.{s}16", half, half, half, gives=max)
        yield ptx(f"sad.{s}16", half, half, half, half, gives=lambda a, b, c: abs(a - b) + c)
        yield ptx(f"dp4a.{s}32.{s}32", t, t, t, t, gives=lambda *x: dot(*x, byte))  # type: ignore
        yield ptx(f"dp2a.lo.{s}32.{s}32", t, t, t, t, gives=lambda *x: dot(*x, half))  # type: ignore
        yield ptx(f"cvt.sat.{s}16.s32", half, I32, gives=saturated(half, int))
        yield ptx(f"mul.lo.{s}16", half, half, half, gives=operator.mul)
        yield ptx(f"sub.{s}16", half, half, half, gives=operator.sub)
        yield ptx(f"shr.{s}64", wide, wide, U32, gives=lambda a, n: a >> min(n, 64))
        yield ptx(f"cvt.sat.{s}32.s64", t, I64, gives=saturated(t, int))
        yield ptx(f"vmin.{s}32.{s}32.{s}32.add", t, t, t, t, gives=lambda a, b, c: min(a, b) + c)
        yield ptx(f"set.lt.u32.{s}32", U32, t, t, gives=lambda a, b: -(a < b))

    yield from (*of(I32, I16, I8, "s"), *of(U32, U16, U8, "u"))
    yield ptx("shl.b32", U32, U32, U32, gives=lambda a, n: a << min(n, 32))
    yield ptx("shl.b16", U16, U16, U32, gives=lambda a, n: a << min(n, 16))
    yield ptx("abs.s16", I16, I16, gives=abs)
    yield ptx("neg.s16", I16, I16, gives=operator.neg)
    yield ptx("bmsk.wrap.b32", U32, U32, U32, gives=_mask)
    yield ptx(
        "{ .reg .u32 p, n; and.b32 p, %3, 31; and.b32 n, %4, 31; bfi.b32 %0, %1, %2, p, n; }",
        *[U32] * 5,
        name="bfi_b32",
        gives=lambda a, b, at, n: b & ~_mask(at, n) | a << (at & 31) & _mask(at, n),
    )
    yield ptx("prmt.b32", U32, U32, U32, U32, gives=permute)
    yield ptx("cnot.b32", U32, U32, gives=operator.not_)
    yield ptx("slct.s32.s32", I32, I32, I32, I32, gives=lambda a, b, c: a if c >= 0 else b)
    yield ptx("add.sat.s32", I32, I32, I32, gives=saturated(I32, operator.add))
    yield ptx("sub.sat.s32", I32, I32, I32, gives=saturated(I32, operator.sub))
    carried = "{{ .reg .u32 low; {0}.cc.u32 low, %1, %2; {0}c.u32 %0, %3, %4; }}"
    of_four: dict[str, Compute] = {
        "add": lambda a, b, c, d: c + d + (a + b >> 32),
        "sub": lambda a, b, c, d: c - d - (a < b),
    }
    for name, gives in of_four.items():
        yield ptx(carried.format(name), U32, *[U32] * 4, gives=gives, name=f"{name}c_u32")
    tables: dict[int, Compute] = {
        0xE8: lambda a, b, c: a & b | a & c | b & c,
        0x1B: lambda a, b, c: ~(a & c | b & ~c),
        0x2D: lambda a, b, c: a ^ (b | ~c),
        0xD0: lambda a, b, c: a & (b | ~c),
    }
    for table, gives in tables.items():
        code = f"lop3.b32 %0, %1, %2, %3, {table:#x};"
        yield ptx(code, U32, U32, U32, U32, gives=gives, name=f"lop3_{table:x}")


def _of_bits() -> Iterator[Operation]:
    def picked(*places: int) -> Compute:
        """`places` are the selectors that a mode of `prmt` stands for."""
        return lambda a, b, c: permute(a, b, places[c & 3])

    modes = {
        "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
        "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
        "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
        "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
    }
    for mode, places in modes.items():
        yield ptx(f"prmt.b32.{mode}", U32, U32, U32, U32, gives=picked(*places))
    yield ptx("bfind.shiftamt.u32", U32, U32, gives=lambda a: 32 - a.bit_length() if a else -1)
    yield ptx("bfind.s64", U32, I64, gives=lambda a: max(a, ~a).bit_length() - 1)
    yield ptx("shl.b64", U64, U64, U32, gives=lambda a, n: a << min(n, 64))
    yield ptx("bmsk.clamp.b32", U32, U32, U32, gives=lambda a, n: ~(-1 << min(n, 32)) << min(a, 32))
    yield ptx("szext.wrap.u32", U32, U32, U32, gives=lambda a, n: a & _mask(0, n))
    yield ptx("szext.wrap.s32", I32, I32, U32, gives=lambda a, n: _field(a, 0, n & 31, signed=True))
    masked = "{ .reg .u32 p, n; and.b32 p, %%%d, 63; and.b32 n, %%%d, 63; %s, p, n; }"
    for t in (I64, U64):
        name, code = f"bfe_{letter(t)}64", masked % (2, 3, f"bfe.{letter(t)}64 %0, %1")
        gives = partial(lambda a, at, n, t: _field(a, at & 63, n & 63, signed=t is I64), t=t)
        yield ptx(code, t, t, U32, U32, name=name, gives=gives)
    yield ptx(
        masked % (3, 4, "bfi.b64 %0, %1, %2"), U64, U64, U64, U32, U32, name="bfi_b64",
        gives=lambda a, b, at, n: b ^ _field(a ^ b >> (at & 63), 0, n & 63) << (at & 63),
    )  # fmt: skip
    yield ptx("abs.s64", I64, I64, gives=abs)
    yield ptx("cvt.sat.u32.s32", U32, I32, gives=saturated(U32, int))
    yield ptx("cvt.sat.s32.u32", I32, U32, gives=saturated(I32, int))
    for byte in (I8, U8):
        to, whole = f"{letter(byte)}8", integer(32, byte.kind == "signed")
        yield ptx(f"cvt.sat.{to}.s32", whole, I32, gives=saturated(byte, int))

        def packed(a: int, b: int, c: int, narrowed: Compute = saturated(byte, int)) -> int:  # noqa: B008
            return int(c << 16 | (narrowed(a) & 255) << 8 | narrowed(b) & 255)

        yield ptx(f"cvt.pack.sat.{to}.s32.b32", U32, I32, I32, U32, gives=packed)


def _of_half_words() -> Iterator[Operation]:
    yield ptx("add.s16", I16, I16, I16, gives=operator.add)
    yield ptx("mad.lo.s16", I16, I16, I16, I16, gives=lambda a, b, c: a * b + c)
    yield ptx("and.b16", U16, U16, U16, gives=operator.and_)
    yield ptx("or.b16", U16, U16, U16, gives=operator.or_)
    yield ptx("xor.b16", U16, U16, U16, gives=operator.xor)
    yield ptx("not.b16", U16, U16, gives=operator.invert)
    yield ptx("mov.b32 %0, {%1, %2};", U32, U16, U16, gives=lambda a, b: a | b << 16, name="join16")
    for t in (I16, U16):
        s, whole = letter(t), integer(32, t.kind == "signed")
        yield ptx(f"mad.wide.{s}16", whole, t, t, whole, gives=lambda a, b, c: a * b + c)
        code = f"{{ .reg .pred p; setp.lt.{s}16 p, %1, %2; selp.b16 %0, %3, %4, p; }}"
        yield ptx(
            code, t, t, t, t, t, gives=lambda a, b, c, d: c if a < b else d, name=f"pick_{s}16"
        )


def _of_products(t: Scalar) -> Iterator[Operation]:
    s, byte, wide = letter(t), integer(8, t.kind == "signed"), integer(64, t.kind == "signed")
    other = "u" if s == "s" else "s"

    def low24(value: int) -> int:
        return t.wrap(value << 8) >> 8

    def dot(a: list[int], b: list[int], c: int) -> int:
        return c + sum(x * y for x, y in zip(a, b, strict=True))

    yield ptx(f"mad.lo.{s}32", t, t, t, t, gives=lambda a, b, c: a * b + c)
    yield ptx(f"mul.wide.{s}32", wide, t, t, gives=operator.mul)
    yield ptx(f"mad.hi.{s}64", wide, wide, wide, wide, gives=lambda a, b, c: (a * b >> 64) + c)
    yield ptx(f"mul24.hi.{s}32", t, t, t, gives=lambda a, b: low24(a) * low24(b) >> 16)
    yield ptx(f"mad24.lo.{s}32", t, t, t, t, gives=lambda a, b, c: low24(a) * low24(b) + c)
    yield ptx(
        f"dp4a.{s}32.{other}32", I32, U32, U32, I32,
        gives=lambda a, b, c: dot(lanes(a, byte), lanes(b, integer(8, other == "s")), c),
    )  # fmt: skip
    yield ptx(
        f"dp2a.hi.{s}32.{s}32", t, t, t, t,
        gives=lambda a, b, c: dot(lanes(a, integer(16, s == "s")), lanes(b, byte)[2:], c),
    )  # fmt: skip


def _of_choices() -> Iterator[Operation]:
    yield ptx("set.eq.s32.u16", I32, U16, U16, gives=lambda a, b: -(a == b))
    yield ptx("set.ge.u32.s64", U32, I64, I64, gives=lambda a, b: -(a >= b))
    yield ptx("cnot.b16", U16, U16, gives=operator.not_)
    yield ptx("slct.u64.s32", U64, U64, U64, I32, gives=lambda a, b, c: a if c >= 0 else b)
    yield ptx("sad.u64", U64, U64, U64, U64, gives=lambda a, b, c: abs(a - b) + c)
    yield ptx(
        "mad.hi.sat.s32", I32, I32, I32, I32,
        gives=saturated(I32, lambda a, b, c: (a * b >> 32) + c),
    )  # fmt: skip
    both = "{ .reg .pred p, q; setp.ne.u32 p, %3, 0; setp.gt.xor.s32 p|q, %1, %2, !p; "
    yield ptx(
        both + "selp.s32 %0, %1, %2, q; }", I32, I32, I32, U32, name="pick_by_two",
        gives=lambda a, b, c: a if (a <= b) != (not c) else b,
    )  # fmt: skip


def _with_carries() -> Iterator[Operation]:
    """Each chain is one `asm`: nothing promises that a carry lasts from one to the next."""
    chains: dict[str, tuple[str, Compute]] = {
        "madc_hi": (
            "mad.lo.cc.u32 low, %1, %2, %3; madc.hi.u32 %0, %1, %2, %4;",
            lambda a, b, c, d: a * b + (d << 32 | c) >> 32,
        ),
        "mad_hi_carry_out": (
            "mad.hi.cc.s32 low, %1, %2, %3; addc.u32 %0, low, %4;",
            lambda a, b, c, d: (s := U32.wrap(I32.wrap(a) * I32.wrap(b) >> 32) + c) + (s >> 32) + d,
        ),
        "add_carry_out": (
            "add.cc.u32 low, %1, %2; addc.cc.u32 low, %3, %4; addc.u32 %0, 0, 0;",
            lambda a, b, c, d: c + d + (a + b >> 32) >> 32,
        ),
        "sub_borrow_out": (
            "sub.cc.u32 low, %1, %2; subc.cc.u32 low, %3, %4; subc.u32 %0, 0, 0;",
            lambda a, b, c, d: -(c < d + (a < b)),
        ),
    }
    for name, (code, gives) in chains.items():
        chain = ptx(f"{{ .reg .u32 low; {code} }}", U32, *[U32] * 4, gives=gives, name=name)
        yield replace(chain, feature="carries")
    wide: dict[str, Compute] = {
        "add": lambda a, b, c, d: c + d + (a + b >> 64),
        "sub": lambda a, b, c, d: c - d - (a < b),
    }
    for name, gives in wide.items():
        code = f"{{ .reg .u64 low; {name}.cc.u64 low, %1, %2; {name}c.u64 %0, %3, %4; }}"
        chain = ptx(code, U64, *[U64] * 4, gives=gives, name=f"{name}c_u64")
        yield replace(chain, feature="carries")


def _in_pairs() -> Iterator[Operation]:
    pairs: list[tuple[str, Scalar, Compute]] = [
        ("add.u16x2", U16, operator.add),
        ("min.s16x2", I16, min),
        ("max.u16x2", U16, max),
        ("max.relu.s16x2", I16, lambda a, b: max(a, b, 0)),
        ("min.relu.s32", I32, lambda a, b: max(min(a, b), 0)),
    ]
    for code, lane, gives in pairs:
        one = ptx(code, U32, U32, U32, gives=by_lane(lane, gives))
        yield replace(one, feature="pairs", first_arch=90)


def _of_bytes() -> Iterator[Operation]:
    """C++ reaches the parts of a word through a pointer or a union, and PTX by a field."""

    def of(name: str, t: Scalar, arity: int, body: str, code: str, gives: Compute) -> Operation:
        plain = call("unions", name, t, *[U32] * arity, gives=gives)
        parameters = ", ".join(f"unsigned {x}" for x in "wnv"[:arity])
        helper = f"inline __device__ {t.spelling} {name}({parameters}) {{ {body} }}"
        return replace(plain, helper=helper, instruction=code)

    def both(part: Scalar) -> Iterator[Operation]:
        t, count, bits = integer(32, part.kind == "signed"), 32 // part.bits, part.bits
        union = f"union {{ unsigned word; {part.spelling} part[{count}]; }} u = {{w}};"
        read = f"{union} return u.part[n % {count}];"
        read = f"return ((const {part.spelling} *)&w)[n % 4];" if part is U8 else read
        at = f"{{ .reg .u32 at; and.b32 at, %2, {count - 1}; mul.lo.u32 at, at, {bits};"
        code = f"{at} bfe.{letter(t)}32 %0, %1, at, {bits}; }}"
        yield of(f"part_{part.name}", t, 2, read, code, lambda w, n: lanes(w, part)[n % count])

        def put(w: int, n: int, v: int) -> int:
            mask = _mask(n % count * bits, bits)
            return w & ~mask | v << n % count * bits & mask

        if t is U32:
            body = f"{union} u.part[n % {count}] = v; return u.word;"
            code = f"{at} bfi.b32 %0, %3, %1, at, {bits}; }}"
            yield of(f"with_{part.name}", t, 3, body, code, put)

    for part in (U8, I8, U16, I16):
        yield from both(part)
