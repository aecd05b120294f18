"""Turn each piece of `ptx_forms` into a kernel, and give it edge and random operands."""

import random
import re
from functools import cache

from conformance.model.launch import Argument, Launch

BLOCK = 64
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}

_KERNEL = """
.visible .entry {name}(.param .u64 given, .param .u64 got, .param .u64 nothing) {{
.reg .b16 %a16, %b16, %c16, %d16, %e16, %t16, %u16;
.reg .b32 %a32, %b32, %c32, %d32, %e32, %t32, %u32, %index;
.reg .b64 %a64, %b64, %c64, %d64, %e64, %t64, %u64, %global, %shared, %local, %zero;
.reg .pred %pa, %pb, %pc, %pd, %pe, %pt;
.shared .align 16 .b8 room[2048];
.local .align 16 .b8 frame[32];
mov.u32 %index, %ctaid.x; mov.u32 %u32, %tid.x; mov.u32 %t32, %ntid.x;
mov.u64 %shared, room; mad.wide.u32 %shared, %u32, 32, %shared; mov.u64 %local, frame;
ld.param.u64 %zero, [nothing];
{fetch}
ld.param.u64 %global, [got]; mad.wide.u32 %global, %index, 16, %global;
{narrow}
{code}
{store}
}}
"""
_OWN = """mad.lo.u32 %index, %index, %t32, %u32; ld.param.u64 %t64, [given];
mad.wide.u32 %t64, %index, 24, %t64;
ld.global.b64 %a64, [%t64]; ld.global.b64 %b64, [%t64+8]; ld.global.b64 %c64, [%t64+16];"""
# One set of operands for a whole block lets the assembler use the uniform registers.
_UNIFORM = """mov.u64 %t64, table; mad.wide.u32 %t64, %index, 24, %t64;
ld.const.b64 %a64, [%t64]; ld.const.b64 %b64, [%t64+8]; ld.const.b64 %c64, [%t64+16];"""
_NARROW = "".join(
    f"cvt.u32.u64 %{x}32, %{x}64; cvt.u16.u64 %{x}16, %{x}64; "
    f"and.b32 %t32, %{x}32, 1; setp.ne.u32 %p{x}, %t32, 0;\n"
    for x in "abc"
) + "".join(
    f"mov.b16 %{x}16, 0; mov.b32 %{x}32, 0; mov.b64 %{x}64, 0; mov.pred %p{x}, 0;\n" for x in "de"
)
_STORE = "".join(
    f"cvt.u64.u16 %t64, %{x}16; xor.b64 %{x}64, %{x}64, %t64; cvt.u64.u32 %t64, %{x}32; "
    f"xor.b64 %{x}64, %{x}64, %t64; selp.b64 %t64, 0x10000000000, 0, %p{x}; "
    f"xor.b64 %{x}64, %{x}64, %t64; st.global.b64 [%global+{at}], %{x}64;\n"
    for x, at in (("d", 0), ("e", 8))
)
_REGISTER = re.compile(r"(?<![.\w])([a-etu](?:16|32|64)|p[a-et]|global|shared|local|zero)\b")


def module(forms, arch, count, uniform=False):
    """PTX with a kernel for each form, named `form0` onwards."""
    kernels = [
        _KERNEL.format(
            name=f"form{number}",
            fetch=_UNIFORM if uniform else _OWN,
            narrow=_NARROW,
            code=_REGISTER.sub(r"%\1", form.code),
            store=_STORE,
        )
        for number, form in enumerate(forms)
    ]
    table = f".visible .const .align 8 .b64 table[{3 * count}];\n" * uniform
    return f".version 8.8\n.target {arch}\n.address_size 64\n{table}{''.join(kernels)}"


def launch(number, form, count, uniform=False):
    given = operands(form.operands, count)
    arguments = (
        Argument(dtype="u64", values=given),
        Argument(dtype="u64", count=2 * count),
        Argument(dtype="u64", values=(0,), scalar=True),
        *[Argument(dtype="u64", values=given, variable="table")] * uniform,
    )
    block = 1 if uniform else BLOCK
    return Launch(kernel=f"form{number}", arguments=arguments, grid=count // block, block=block)


@cache
def operands(kind, count):
    """Three for each thread. A longer list starts with the shorter one."""
    chance = random.Random(kind)
    draw = _integer if kind == "int" else lambda chance: _floats(chance, *FLOATS[kind])
    drawn = []
    for _ in range(count):
        a, b, c = draw(chance), draw(chance), draw(chance)
        if chance.random() < 0.15:  # ties and cancellations
            b = a ^ chance.choice((0, 0, 1, 1 << 15, 1 << 31, 1 << 63))
        drawn += a, b, c
    return tuple(drawn)


def _integer(chance):
    if chance.random() < 0.25:
        return chance.getrandbits(64) >> chance.choice((0, 0, 0, 20, 40, 58))
    width = chance.choice((8, 16, 32, 32, 64, 64))
    edges = (0, 1, 2, -1, -2, 31, 32, 33, 64, 1 << width - 1, (1 << width - 1) - 1)
    return sum(chance.choice(edges) % (1 << width) << at for at in range(0, 64, width))


def _floats(chance, exponent_bits, fraction_bits):
    width, top, full = (
        1 + exponent_bits + fraction_bits,
        (1 << exponent_bits) - 1,
        (1 << fraction_bits) - 1,
    )
    packed = 0
    for at in range(0, 64, width):
        near_one = top // 2 + chance.choice((-1, 0, 0, 1, chance.randint(-14, 14)))
        limit = min(top // 2 + chance.choice((7, 8, 15, 16, 23, 31, 32, 63, 64, 127)), top)
        tiny = max(top // 2 - chance.choice((14, 15, 24, 63, 126, 127, 149)), 0)
        exponent = chance.choice(
            (0, 0, 1, top - 1, top, limit, tiny, chance.randint(0, top), *[near_one] * 6)
        )
        random_bits = chance.getrandbits(fraction_bits)
        short = random_bits & -1 << chance.randrange(fraction_bits)
        fraction = chance.choice(
            (0, 0, 1, full, full // 2 + 1, short, short, random_bits, random_bits)
        )
        packed |= (chance.getrandbits(1) << width - 1 | exponent << fraction_bits | fraction) << at
    return packed
