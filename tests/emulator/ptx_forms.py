"""Small pieces of PTX that make the assembler use each form of each machine instruction.

A piece reads the operands `a`, `b` and `c`, each as 16, 32 or 64 bits (`a32`) or as a predicate
(`pa`). It writes `d` and perhaps `e` in the same way. PTX means the same on every architecture, so
what one GPU answered also tests the code for the others.
"""

from itertools import product
from typing import NamedTuple

ROUNDINGS = ("rn", "rz", "rm", "rp")
FLOAT_TESTS = ("eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan")  # fmt: skip
INTEGERS = ("s16", "u16", "s32", "u32", "s64", "u64")
BITS = {"f16": 16, "bf16": 16, "f16x2": 32, "bf16x2": 32, "s8": 32, "u8": 32, "s16x2": 32, "u16x2": 32}  # fmt: skip


class Form(NamedTuple):
    code: str
    operands: str = "int"
    """The kind of edge values that it gets: `int`, `f16`, `bf16`, `f32` or `f64`."""
    since: int = 75
    result: str = ""
    """The floating-point type of `d`, whose NaNs may have other bits on other architectures."""
    together: bool = False
    """Whether its threads work with each other, so that it cannot run one to a block."""


def bits(of):
    return BITS.get(of) or int(of[1:])


def plain(opcode, of, count, to=None, since=75):
    """`opcode` on the first `count` operands, which are of the type `of`."""
    to = to or of
    sources = ", ".join(f"{name}{bits(of)}" for name in "abc"[:count])
    kind = of.removesuffix("x2") if "f" in of else "int"
    return Form(f"{opcode} d{bits(to)}, {sources};", kind, since, to if "f" in to else "")


def integer_arithmetic():
    for of in INTEGERS:
        n = bits(of)
        for name in ("add", "sub", "mul.lo", "mul.hi", "min", "max"):
            yield plain(f"{name}.{of}", of, 2)
            yield Form(f"{name}.{of} d{n}, a{n}, -1234;")
        for name in ("mad.lo", "mad.hi", "sad"):
            yield plain(f"{name}.{of}", of, 3)
        for name in ("div", "rem"):
            yield Form(
                f"or.b{n} t{n}, b{n}, 2; and.b{n} t{n}, t{n}, -5; {name}.{of} d{n}, a{n}, t{n};"
            )
            yield Form(f"{name}.{of} d{n}, a{n}, 7;")
        for test in ("eq", "ne", "lt", "le", "gt", "ge"):
            yield Form(f"setp.{test}.{of} pd, a{n}, b{n};")
        for logic in ("and", "or", "xor"):
            yield Form(f"setp.lt.{logic}.{of} pd|pe, a{n}, b{n}, !pc;")
        for outer, inner in product(("min", "max"), ("min", "max", "add", "sub")):
            yield Form(f"{inner}.{of} t{n}, a{n}, b{n}; {outer}.{of} d{n}, t{n}, c{n};")
        for name, test in product(("min", "max"), ("le", "ge", "lt")):
            yield Form(f"{name}.{of} d{n}, a{n}, b{n}; setp.{test}.{of} pd, a{n}, b{n};")
        for amount in ("b32", "3", "37"):
            yield Form(f"shr.{of} d{n}, a{n}, {amount};")
        if n < 64:
            yield Form(f"mul.wide.{of} d{2 * n}, a{n}, b{n};")
            yield Form(f"mad.wide.{of} d{2 * n}, a{n}, b{n}, c{2 * n};")
    for n in (16, 32, 64):
        yield from (plain(f"{name}.s{n}", f"s{n}", 1) for name in ("abs", "neg"))
        yield Form(f"add.u{n} t{n}, a{n}, b{n}; add.u{n} d{n}, t{n}, c{n};")
        yield Form(f"sub.u{n} t{n}, a{n}, b{n}; sub.u{n} d{n}, t{n}, c{n};")
        yield Form(f"mul.lo.u{n} t{n}, a{n}, b{n}; sub.u{n} d{n}, c{n}, t{n};")
        yield Form(f"mul.lo.u{n} t{n}, a{n}, b{n}; sub.u{n} d{n}, t{n}, c{n};")
        yield Form(f"selp.b{n} d{n}, a{n}, b{n}, pc;")
        for name in ("add", "sub"):
            yield Form(f"shl.b{n} t{n}, a{n}, 5; {name}.u{n} d{n}, b{n}, t{n};")
            yield Form(f"shl.b{n} t{n}, a{n}, 5; {name}.u{n} d{n}, t{n}, b{n};")
            yield Form(f"shr.u{n} t{n}, a{n}, 5; {name}.u{n} d{n}, b{n}, t{n};")
            yield Form(f"shr.s{n} t{n}, a{n}, 5; {name}.u{n} d{n}, b{n}, t{n};")
    for of in ("s32", "u32"):
        yield Form(f"mul.wide.{of} t64, a32, 8; add.u64 d64, t64, b64;")
        yield Form(f"cvt.s64.{of} t64, a32; add.u64 d64, t64, b64;")
        yield Form(f"mul.wide.{of} t64, a32, b32; sub.u64 d64, c64, t64;")
        yield from (plain(f"mul24.{half}.{of}", of, 2) for half in ("lo", "hi"))
        yield from (plain(f"{name}.{of}.{other}", of, 3) for name in ("dp4a", "dp2a.lo", "dp2a.hi") for other in ("s32", "u32"))  # fmt: skip
    yield from (plain(f"{name}.sat.s32", "s32", 2) for name in ("add", "sub"))
    yield plain("mad.hi.sat.s32", "s32", 3)
    for n, name in product((32, 64), ("add", "sub")):
        yield Form(f"{name}.cc.u{n} t{n}, a{n}, b{n}; {name}c.cc.u{n} d{n}, b{n}, c{n}; {name}c.u{n} e{n}, 0, 0;")  # fmt: skip
    for of, first, second in product(("u32", "s32", "u64"), ("lo", "hi"), ("lo", "hi")):
        n = bits(of)
        yield Form(f"mad.{first}.cc.{of} t{n}, a{n}, b{n}, c{n}; madc.{second}.cc.{of} d{n}, a{n}, b{n}, t{n}; addc.u{n} e{n}, t{n}, 0;")  # fmt: skip
    yield Form(
        "add.cc.u32 t32, a32, c32; madc.lo.cc.u32 t32, a32, b32, c32; madc.hi.u32 d32, a32, b32, c32;"
    )
    yield Form("mul.hi.u64 t64, a64, b64; shr.u64 t64, t64, 32; cvt.u32.u64 d32, t64;")
    yield Form(
        "and.b64 t64, a64, 0xffffffff00000000; setp.ge.u64 pd, b64, t64; setp.le.u64 pe, t64, c64;"
    )


def packed_integers():
    for name in ("min", "max"):
        for of in ("relu.s32", "s16x2", "u16x2", "relu.s16x2"):
            adds = of.removeprefix("relu.")
            yield Form(f"{name}.{of} d32, a32, b32;", since=90)
            yield Form(f"{name}.{of} t32, a32, b32; {name}.{of} d32, t32, c32;", since=90)
            yield Form(f"add.{adds} t32, a32, b32; {name}.{of} d32, t32, c32;", since=90)
        yield Form(f"{name}.relu.s32 d32, a32, b32; setp.eq.s32 pd, d32, a32;", since=90)
        for of in ("s16", "u16"):
            yield Form(
                f"{name}.{of}x2 d32, a32, b32; mov.b32 {{t16, u16}}, d32; mov.b32 {{b16, c16}}, a32; setp.eq.{of} pd, t16, b16; setp.eq.{of} pe, u16, c16;",
                since=90,
            )
    yield Form("shr.u32 t32, c32, 16; cvt.pack.sat.u8.s32.b32 d32, a32, b32, t32;")
    yield Form("add.s16x2 d32, a32, b32;", since=90)
    for name, of, lanes in product(("vabsdiff", "vadd", "vsub", "vmin"), ("s32", "u32"), "24"):
        yield Form(f"{name}{lanes}.{of}.{of}.{of} d32, a32, b32, c32;")
        yield Form(f"{name}{lanes}.{of}.{of}.{of}.add d32, a32, b32, c32;")
        yield Form(f"{name}{lanes}.{of}.{of}.{of}.sat d32, a32, b32, c32;")
    yield from (Form(f"cvt.pack.sat.{to}.s32.b32 d32, a32, b32, c32;") for to in ("u8", "s8"))
    yield from (Form(f"cvt.pack.sat.{to}.s32 d32, a32, b32;") for to in ("u16", "s16"))


def bit_work():
    for n in (16, 32, 64):
        yield from (plain(f"{name}.b{n}", f"b{n}", 2) for name in ("and", "or", "xor"))
        yield from (plain(f"{name}.b{n}", f"b{n}", 1) for name in ("not", "cnot"))
        yield from (Form(f"shl.b{n} d{n}, a{n}, {amount};") for amount in ("b32", "3", "37"))
        yield Form(f"and.b{n} d{n}, a{n}, b{n}; setp.ne.b{n} pd, d{n}, 0;")
        yield Form(f"and.b{n} t{n}, a{n}, b{n}; setp.eq.and.b{n} pd, t{n}, 0, pc;")
    in_range = "and.b32 t32, b32, 255; and.b32 u32, c32, 255;"
    for n in (32, 64):
        yield from (Form(f"{name}.b{n} d32, a{n};") for name in ("popc", "clz"))
        yield plain(f"brev.b{n}", f"b{n}", 1)
        yield Form(f"{in_range} bfi.b{n} d{n}, a{n}, c{n}, t32, u32;")
        for sign in "su":
            yield Form(f"{in_range} bfe.{sign}{n} d{n}, a{n}, t32, u32;")
            yield Form(f"bfe.{sign}{n} d{n}, a{n}, 5, 11;")
            yield from (Form(f"bfind{how}.{sign}{n} d32, a{n};") for how in ("", ".shiftamt"))
    for how in ("wrap", "clamp"):
        yield from (plain(f"shf.{way}.{how}.b32", "b32", 3) for way in "lr")
        yield from (plain(f"{name}.{how}.{of}", "b32", 2) for name, of in (("bmsk", "b32"), ("szext", "s32"), ("szext", "u32")))  # fmt: skip
    yield from (Form(f"lop3.b32 d32, a32, b32, c32, {table};") for table in (0x1B, 0x96, 0xE8, 0xCA, 0x01))  # fmt: skip
    yield from (plain(f"prmt.b32{how}", "b32", 3) for how in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"))  # fmt: skip
    yield Form("prmt.b32 d32, a32, b32, 0x9c41;")
    yield Form("xor.pred pt, pa, pb; and.pred pd, pt, pc; or.pred pe, pt, pc;")
    yield Form("setp.lt.s32 pt, a32, 0; setp.lt.s32 pd, b32, 0; xor.pred pe, pt, pd;")
    yield Form(" ".join(f"and.b32 t32, a32, {256 << n}; setp.ne.u32 pt, t32, 0; @pt mad.lo.u32 d32, d32, b32, c32;" for n in range(7)))  # fmt: skip
    for to, of in product(("s8", "u8", *INTEGERS), ("s8", "u8", *INTEGERS)):
        if to != of and int(to[1:]) <= int(of[1:]):
            yield plain(f"cvt.sat.{to}.{of}", of, 1, to)


def float_arithmetic():
    for of, extras in (("f32", ("", ".ftz", ".sat")), ("f64", ("",))):
        n = bits(of)
        for rounding, extra in product(ROUNDINGS, extras):
            for name, count in (("add", 2), ("sub", 2), ("mul", 2), ("fma", 3)):
                yield plain(f"{name}.{rounding}{extra}.{of}", of, count)
            for name, count in (("div", 2), ("rcp", 1), ("sqrt", 1)) * (extra != ".sat"):
                yield plain(f"{name}.{rounding}{extra}.{of}", of, count)
        for extra in extras[:2]:
            for name, count in (("abs", 1), ("neg", 1), ("min", 2), ("max", 2)):
                yield plain(f"{name}{extra}.{of}", of, count)
            for test in FLOAT_TESTS:
                yield Form(f"setp.{test}{extra}.{of} pd, a{n}, b{n};", of)
            yield Form(f"setp.lt.xor{extra}.{of} pd|pe, a{n}, b{n}, pc;", of)
            yield Form(f"set.gtu{extra}.f32.{of} d32, a{n}, b{n};", of)
        yield plain(f"copysign.{of}", of, 2)
        for code in (
            f"abs.{of} t{n}, a{n}; neg.{of} u{n}, c{n}; fma.rn.{of} d{n}, t{n}, b{n}, u{n};",
            f"abs.{of} t{n}, a{n}; neg.{of} t{n}, t{n}; selp.{of} d{n}, t{n}, b{n}, pc;",
            f"mul.rn.{of} t{n}, a{n}, b{n}; neg.{of} t{n}, t{n}; fma.rn.{of} d{n}, a{n}, b{n}, t{n};",
            f"fma.rn.{of} d{n}, a{n}, 0.3, b{n};",
            f"max.{of} t{n}, a{n}, b{n}; max.{of} d{n}, t{n}, c{n};",
        ):
            yield Form(code, of, result=of)
        yield from (Form(f"testp.{what}.{of} pd, a{n};", of) for what in ("finite", "normal", "subnormal"))  # fmt: skip
    for factor, extra in product((0.125, 0.5, 4.0), ("", ".ftz")):
        yield Form(f"mul{extra}.f32 t32, a32, {factor}; mul{extra}.f32 d32, t32, b32;", "f32", result="f32")  # fmt: skip
    yield Form("selp.f32 t32, a32, 0fFFC00123, pc; add.f32 e32, t32, b32; mov.b32 d32, t32;", "f32")
    yield from (plain(f"{name}.NaN.f32", "f32", 2, since=80) for name in ("min", "max"))
    yield plain("min.xorsign.abs.f32", "f32", 2, since=86)


def half_arithmetic():
    for of in ("f16", "f16x2", "bf16", "bf16x2"):
        n, kind = bits(of), of.removesuffix("x2")
        since, extras = (75, ("", ".ftz", ".sat")) if kind == "f16" else (90, ("",))
        for extra, (name, count) in product(extras, (("add", 2), ("sub", 2), ("mul", 2), ("fma", 3))):  # fmt: skip
            yield plain(f"{name}.rn{extra}.{of}", of, count, since=since)
        yield plain(f"fma.rn.relu.{of}", of, 3, since=80)
        yield from (plain(f"{name}.{of}", of, 1, since=since) for name in ("neg", "abs"))
        for name, how in product(("min", "max"), ("", ".NaN", ".xorsign.abs", *extras[1:2])):
            yield plain(f"{name}{how}.{of}", of, 2, since=86 if "xor" in how else 80)
        for test in FLOAT_TESTS:
            yield Form(f"setp.{test}.{of} {'pd|pe' if n == 32 else 'pd'}, a{n}, b{n};", kind, since)
        yield Form(f"set.lt.{of}.{of} d{n}, a{n}, b{n};", kind, since)
        yield Form(f"set.geu.and.u32.{of} d32, a{n}, b{n}, pc;", kind, since)
        yield Form(f"mov.b{n} t{n}, {0x3C01C200 >> 32 - n}; fma.rn.{of} d{n}, a{n}, t{n}, b{n};", kind, since, of)  # fmt: skip
    yield Form("mov.b32 {t16, u16}, a32; add.f16 d16, u16, b16;", "f16", result="f16")


def conversions():
    for of in ("f16", "bf16", "f32", "f64"):
        since = 90 if of == "bf16" else 75
        for integer, rounding in product(INTEGERS + ("s8", "u8") * (of != "bf16"), ROUNDINGS):
            yield plain(f"cvt.{rounding}i.{integer}.{of}", of, 1, integer, since)
            if bits(integer) >= bits(of) or rounding == "rn":
                yield plain(f"cvt.{rounding}.{of}.{integer}", integer, 1, of, since)
        yield from (plain(f"cvt.{rounding}i.{of}.{of}", of, 1, since=since) for rounding in ROUNDINGS)  # fmt: skip
    for to, of in (("f16", "f32"), ("f16", "f64"), ("f32", "f64"), ("bf16", "f32"), ("bf16", "f64")):  # fmt: skip
        since = 90 if to == "bf16" else 75
        yield from (plain(f"cvt.{rounding}.{to}.{of}", of, 1, to, since) for rounding in ROUNDINGS)
        yield plain(f"cvt.{of}.{to}", to, 1, of, since)
    yield from (plain(f"cvt.{how}", of, 1, to) for how, of, to in (
        ("rpi.ftz.s32.f32", "f32", "s32"), ("rmi.ftz.f32.f32", "f32", "f32"), ("sat.f32.f32", "f32", "f32"),
        ("ftz.f64.f32", "f32", "f64"), ("rn.ftz.f32.f64", "f64", "f32"), ("rp.ftz.f16.f32", "f32", "f16"),
    ))  # fmt: skip
    for to, how in product(("f16x2", "bf16x2"), ("rn", "rz", "rn.relu", "rn.satfinite")):
        yield plain(f"cvt.{how}.{to}.f32", "f32", 2, to, 80)
    yield from (Form(f"shr.u32 t32, a32, {n}; cvt.rn.f32.{of} d32, t32;") for n, of in ((8, "u8"), (24, "s8"), (16, "s16")))  # fmt: skip
    for of, value in product(("s64", "u64"), ("0xffbf800000000000", "0x500000000", "5", "-5")):
        yield Form(f"mov.b64 t64, {value}; cvt.rm.f32.{of} d32, t64;")


def approximations():
    for name in ("rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "cos"):
        yield from (plain(f"{name}.approx{extra}.f32", "f32", 1) for extra in ("", ".ftz"))
    yield from (plain(f"div.{how}.f32", "f32", 2) for how in ("approx", "full"))
    yield from (plain(f"{name}.approx.ftz.f64", "f64", 1) for name in ("rcp", "rsqrt"))
    yield from (plain(f"tanh.approx.{of}", of, 1) for of in ("f32", "f16", "f16x2"))
    yield from (plain(f"ex2.approx.{of}", of, 1) for of in ("f16", "f16x2"))
    yield from (plain(f"{name}.bf16", "bf16", 1, since=90) for name in ("tanh.approx", "ex2.approx.ftz"))  # fmt: skip


def memory():
    """`global`, `shared` and `local` each address 32 bytes of the thread's own."""
    for space in ("global", "shared", "local"):
        for how, at in ((f".{space}", space), ("", "t64")):
            generic = f"cvta.{space}.u64 t64, {space}; xor.b64 t64, t64, zero;" * (not how)
            filled = f"{generic} st{how}.v2.b64 [{at}], {{a64, b64}}; add.u64 u64, {at}, zero;"
            for of in ("u8", "s8", "u16", "s16", "u32"):
                yield Form(f"{filled} ld{how}.{of} d32, [u64+4];")
                yield Form(f"{filled} st{how}.{of} [u64+4], c32; ld{how}.b64 d64, [{at}];")
            yield Form(f"{filled} ld{how}.v2.b64 {{d64, e64}}, [u64];")
        yield Form(f"cvta.{space}.u64 t64, {space}; xor.b64 t64, t64, zero; isspacep.shared pd, t64; isspacep.local pe, t64; isspacep.global pt, t64; selp.b32 d32, 2, 4, pt;")  # fmt: skip
    atomics = [f"{name}.b{n}" for name in ("and", "or", "xor", "exch", "cas") for n in (32, 64)]
    atomics += [f"{name}.{of}" for name in ("min", "max") for of in INTEGERS[2:]]
    atomics += ["inc.u32", "dec.u32", "cas.b16", "add.u32", "add.u64", "add.f32", "add.f64"]
    atomics += ["add.noftz.f16", "add.noftz.f16x2", "add.noftz.bf16x2"]
    for atomic, (space, how) in product(atomics, (("global", ".global"), ("shared", ".shared"), ("global", ""), ("shared", ""))):  # fmt: skip
        of = atomic.rpartition(".")[2]
        n, like = bits(of), plain("", of, 1, since=90 if "bf" in of else 75)
        at = f"mov.b64 t64, {space};" if how else f"cvta.{space}.u64 t64, {space};"
        start, end = f"{at} xor.b64 t64, t64, zero; st{how}.b64 [t64], a64;", f"ld.volatile{how}.b{n} d{n}, [t64];"  # fmt: skip
        given = f"b{n}, c{n}" if "cas" in atomic else f"b{n}"
        yield like._replace(code=f"{start} atom{how}.{atomic} e{n}, [t64], {given}; {end}")
        if how == ".global" and "cas" not in atomic and "exch" not in atomic:
            yield like._replace(code=f"{start} red{how}.{atomic} [t64], {given}; {end}")
    for size, read in ((4, ""), (8, ""), (16, ""), (16, ", 8"), (16, ", t32"), (8, ", pc")):
        yield Form(f"st.global.v2.b64 [global], {{a64, b64}}; st.shared.v2.b64 [shared], {{c64, c64}}; and.b32 t32, c32, 15; cp.async.ca.shared.global [shared], [global], {size}{read}; cp.async.wait_all; ld.shared.v2.b64 {{d64, e64}}, [shared];", since=80)  # fmt: skip


def warp_work():
    halves = "vote.sync.ballot.b32 u32, pc, -1; @!pc not.b32 u32, u32;"
    for how, bounds in product(("idx", "up", "down", "bfly"), ("31", "0x1807", "0", "t32")):
        yield f"and.b32 t32, c32, 0x1f1f; shfl.sync.{how}.b32 d32|pd, a32, b32, {bounds}, -1;", 75
    for start, mask in (("", "-1"), (halves, "u32")):
        yield from ((f"{start} vote.sync.{how}.pred pd, pa, {mask};", 75) for how in ("all", "any", "uni"))  # fmt: skip
        yield f"{start} vote.sync.ballot.b32 d32, !pa, {mask};", 75
        for n in (32, 64):
            yield f"{start} match.any.sync.b{n} d32, a{n}, {mask};", 75
            yield f"{start} match.all.sync.b{n} d32|pd, a{n}, {mask};", 75
        for how in ("add.s32", "min.s32", "max.u32", "and.b32", "or.b32", "xor.b32"):
            yield f"{start} redux.sync.{how} d32, a32, {mask};", 80
    yield from ((f"mov.u32 d32, %{name};", 75) for name in ("laneid", "lanemask_eq", "lanemask_lt", "lanemask_le", "lanemask_gt", "lanemask_ge", "dynamic_smem_size", "nctaid.x", "ntid.y"))  # fmt: skip
    for mask in ("-1", "u32"):  # the two sides of a branch meet in one exchange
        yield (
            f"mov.b32 u32, -1; cvt.u32.u64 t32, zero; xor.b32 u32, u32, t32; @pc bra OTHER; shfl.sync.bfly.b32 d32, a32, 1, 31, {mask}; st.volatile.shared.b32 [shared], d32; bra DONE; OTHER: shfl.sync.bfly.b32 e32, b32, 1, 31, {mask}; st.volatile.shared.b32 [shared+4], e32; DONE:",
            75,
        )
    yield (
        "mov.u32 t32, %tid.x; setp.lt.u32 pt, t32, 32; @pt bra WAIT; st.shared.b32 [shared], a32; bar.arrive 1, 64; bra DONE; WAIT: bar.sync 1, 64; ld.shared.b32 d32, [shared+1024]; DONE:",
        75,
    )
    yield (
        "and.b32 t32, a32, 3; WAYS: .branchtargets W0, W1, W2, W3; brx.idx t32, WAYS; W0: mul.lo.u32 d32, b32, 3; bra DONE; W1: popc.b32 d32, b32; bra DONE; W2: st.volatile.shared.b32 [shared], b32; bra DONE; W3: clz.b32 d32, c32; DONE:",
        75,
    )
    yield (
        "and.b32 t32, a32, 7; setp.eq.u32 pt, t32, 9; or.b32 t32, b32, 1; vote.sync.ballot.b32 u32, pt, -1; vote.sync.all.pred pd, !pt, -1; vote.sync.uni.pred pe, pt, -1; match.all.sync.b32 d32|pt, u32, -1; redux.sync.and.b32 e32, t32, -1;",
        80,
    )
    yield "bar.red.popc.u32 d32, 0, pa;", 75
    yield from ((f"bar.red.{how}.pred pd, 1, !pa;", 75) for how in ("and", "or"))
    yield "st.shared.b32 [shared], a32; barrier.sync 2, 64; ld.shared.b32 d32, [room+1024];", 75
    yield "st.shared.b32 [shared], 0; bar.sync 0; and.b32 t32, a32, 32; mov.u32 u32, room; add.u32 u32, u32, t32; red.shared.add.u32 [u32], 1; bar.sync 0; ld.shared.b32 d32, [shared];", 75  # fmt: skip
    yield "st.shared.b32 [shared], 0; bar.sync 0; red.shared.add.u32 [room], a32; bar.sync 0; ld.shared.b32 d32, [room];", 75  # fmt: skip
    for count, (how, into) in product(("", ".trans"), (("x1", "{d32}"), ("x2", "{d32, e32}"))):
        yield f"st.shared.v2.b64 [shared], {{a64, b64}}; bar.sync 0; ldmatrix.sync.aligned.m8n8.{how}{count}.shared.b16 {into}, [shared];", 75  # fmt: skip
        yield f"st.shared.v2.b64 [shared], {{c64, c64}}; bar.sync 0; stmatrix.sync.aligned.m8n8.{how}{count}.shared.b16 [shared], {into.replace('d', 'a').replace('e', 'b')}; bar.sync 0; ld.shared.v2.b64 {{d64, e64}}, [shared];", 90  # fmt: skip
    yield "elect.sync d32|pd, -1;", 90


def forms():
    """By their code, which is their name in the stored replies."""
    makers = (integer_arithmetic, packed_integers, bit_work, float_arithmetic, half_arithmetic)
    found = [form for make in (*makers, conversions, approximations, memory) for form in make()]
    found += [Form(code, since=since, together=True) for code, since in warp_work()]
    return {form.code: form for form in found}
