"""Small programs that some release gets wrong. They are for sm_90, unless that has no such fault.

Most were found and reduced by `conformance hunt`. Their odd details are what it takes.
"""

import re
from collections.abc import Callable, Sequence

from conformance.cases.dsl import cpp, link, ptx
from conformance.model.case import Step
from conformance.model.kinds import Kind
from conformance.model.launch import Argument, Launch, Number

ASSEMBLED_BY_THE_LINKER = (Kind.PTX, Kind.LTOIR)
"""A cubin's machine code is the compiler's own."""
ENTRY = 'extern "C" __global__ void entry'
MATH_API = "the CUDA Math API"


def program(*modules: str) -> Step:
    """A link of these sources, each as PTX."""
    flags = ["--device-int128"] if "__int128" in modules[0] else []
    return link(*(ptx(cpp(f"module{n}", text), *flags) for n, text in enumerate(modules)))


def gives(
    function: Callable[..., int], *columns: Sequence[int], dtype: str = "i32", result: str = ""
) -> Launch:
    """`entry(out, a, b, ...)` stores `function` of its thread's value from each column."""
    expected = Argument(dtype=result or dtype, expect=tuple(map(function, *columns)))
    given = (Argument(dtype=dtype, values=tuple(column)) for column in columns)
    return Launch(arguments=(expected, *given), block=len(columns[0]))


def stores(*expected: int, dtype: str = "i32") -> Launch:
    """`entry(out)`, in one thread."""
    return Launch(arguments=(Argument(dtype=dtype, expect=expected),))


def wrapped(value: int, bits: int = 32) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


_SPELLINGS = {
    "i8": "signed char", "u8": "unsigned char", "i16": "short", "u16": "unsigned short",
    "i32": "int", "u32": "unsigned", "i64": "long long", "u64": "unsigned long long",
    "f32": "float", "f64": "double",
}  # fmt: skip
_CONSTRAINTS = {"16": "h", "32": "r", "64": "l"}
_SCRATCH = {"p": "pred", "h": "b16", "t": "b32", "n": "b32", "w": "b64"}
"""The registers that `in_ptx` declares for code that uses them."""
Given = tuple[str, Sequence[Number] | Number]
"""A dtype, with a value for each thread, or with one that is passed by value."""


def sets_y(
    code: str, function: Callable[..., Number], y: str = "i32", before: str = "", **given: Given
) -> Step:
    """A kernel in which `code` sets `y` from the given variables, to `function` of them."""
    columns = {name: one for name, (_, one) in given.items() if isinstance(one, Sequence)}
    threads = max(map(len, columns.values()), default=1)
    parameters, loads, arguments = [f"{_SPELLINGS[y]} *out"], [], []
    for name, (dtype, value) in given.items():
        spelling, is_loaded = _SPELLINGS[dtype], name in columns
        parameters.append(f"const {spelling} *all_{name}" if is_loaded else f"{spelling} {name}")
        loads += [f"{spelling} {name} = all_{name}[threadIdx.x];"] * is_loaded
        values = tuple(value) if isinstance(value, Sequence) else (value,)
        arguments.append(Argument(dtype=dtype, values=values, scalar=not is_loaded))
    rows = (
        [one.values[n % len(one.values)] for one in arguments if one.values] for n in range(threads)
    )
    expected = Argument(dtype=y, expect=tuple(function(*row) for row in rows))
    body = "\n  ".join([*loads, f"{_SPELLINGS[y]} y;", *code.splitlines(), "out[threadIdx.x] = y;"])
    text = f"{before}{ENTRY}({', '.join(parameters)}) {{\n  {body}\n}}\n"
    return program(text).expect(Launch(arguments=(expected, *arguments), block=threads))


def in_ptx(code: str, function: Callable[..., Number], y: str = "i32", **given: Given) -> Step:
    """Like `sets_y`, for PTX in which `%0` is `y` and the given variables follow from `%1`."""

    def bound(name: str, dtype: str, mode: str = "") -> str:
        return f'"{mode}{_CONSTRAINTS[dtype[1:]]}"({name})'

    used = (f".reg .{t} {name};" for name, t in _SCRATCH.items() if re.search(rf" {name},", code))
    text = '"\n    " '.join(filter(None, [" ".join(used), *code.splitlines()]))
    operands = ", ".join(bound(name, dtype) for name, (dtype, _) in given.items())
    statement = f'asm("{{ {text} }}"\n    : {bound("y", y, "=")} : {operands});'
    return sets_y(statement, function, y, "", **given)
