"""Write a flat program as NVVM IR, with a stack slot for each variable, as numba does."""

import re
import struct
from collections.abc import Iterator, Sequence

from conformance.cases.nvvm_ir import whole_module
from conformance.hunt.language import tree
from conformance.hunt.language.as_ptx import instruction_of
from conformance.hunt.language.instructions import constraint
from conformance.hunt.language.lowering import (
    Lowering,
    Storage,
    Value,
    initial_values,
    passed,
    stored,
)
from conformance.hunt.language.operations import COMPARISONS
from conformance.hunt.language.signature import Parameter, Signature
from conformance.hunt.language.tree import Function, Global, Program
from conformance.hunt.language.types import BOOL, I64, U32, Number, Scalar

_SPACES = {"global": " addrspace(1)", "const": " addrspace(4)"}
_PLAIN = ("add", "sub", "mul", "and", "or", "xor", "shl")


def _ir(t: Scalar) -> str:
    return {"f32": "float", "f64": "double"}.get(t.name, f"i{t.bits}")


def _typed(value: Value) -> str:
    return f"{_ir(value.type)} {value.text}"


def _pointer(memory: Storage) -> str:
    return f"{_ir(memory.item)}{_SPACES.get(memory.space, '')}* {memory.base}"


class AsNvvm(Lowering):
    _opening: list[str]
    _variables: set[str]

    def __init__(self, program: Program, signature: Signature, module: int) -> None:
        super().__init__(program, signature, module)
        self._declared: dict[str, None] = {}

    @classmethod
    def write(cls, program: Program, signature: Signature) -> dict[int, str]:
        return {n: whole_module(body) for n, body in super().write(program, signature).items()}

    def heading(self, needed: Sequence[tree.Definition]) -> Iterator[str]:
        yield from self._declared
        for one in needed:
            is_own = one.module == self.module
            if isinstance(one, Function) and not is_own:
                yield f"declare {self._prototype(one)}"
            elif isinstance(one, Global):
                item, length = stored(one.type)
                values = ", ".join(_typed(self.constant(item, v)) for v in initial_values(one))
                declared = f"{_SPACES[self._space(one)]} global [{length} x {_ir(item)}]"
                rest = f"{declared} [{values}]" if is_own else f" external{declared}"
                yield f"@{one.name} ={rest}"

    def _space(self, one: Global) -> str:
        return "const" if one.space == "constant" else "global"

    def _prototype(self, function: Function) -> str:
        listed = ", ".join(f"{_ir(passed(v.type))} %given.{v.name}" for v in function.parameters)
        return f"{_ir(passed(function.result.type))} @{function.name}({listed})"

    def _open(self, heading: str) -> None:
        self.lines, self._opening, self._variables = [], [f"define {heading} {{", "start:"], set()

    def open_kernel(self, parameters: Sequence[Parameter]) -> list[Value | Storage]:
        types = [_ir(one.type) + "*" * (one.role != "uniform") for one in parameters]
        kernel = f"void ({', '.join(types)})* @entry"
        self._declared[
            f'!nvvm.annotations = !{{!0}}\n!0 = !{{{kernel}, !"kernel", i32 1}}\n'
            f"@llvm.used = appending global [1 x i8*] [i8* bitcast ({kernel} to i8*)], "
            'section "llvm.metadata"'
        ] = None
        marked = (t.replace("*", "* noalias") if self.program.restrict else t for t in types)
        listed = (f"{t} %{one.name}" for t, one in zip(marked, parameters, strict=True))
        self._open(f"void @entry({', '.join(listed)})")
        return [
            Value(f"%{one.name}", one.type)
            if one.role == "uniform"
            else Storage(f"%{one.name}", "generic", one.type)
            for one in parameters
        ]

    def open_function(self, function: Function) -> list[Value]:
        self._open(self._prototype(function) + " noinline" * function.noinline)
        return [Value(f"%given.{one.name}", passed(one.type)) for one in function.parameters]

    def close(self) -> str:
        return "\n".join([*self._opening, *self.lines, "  unreachable", "}"])

    def _make(self, t: Scalar, code: str) -> Value:
        name = self.fresh("%t")
        self.lines.append(f"  {name} = {code}")
        return Value(name, t)

    def _intrinsic(self, name: str, result: Scalar, *operands: Value) -> Value:
        types = ", ".join(_ir(one.type) for one in operands)
        self._declared[f"declare {_ir(result)} @llvm.{name}({types})"] = None
        return self.call(f"llvm.{name}", result, operands)

    def constant(self, of: Scalar, value: Number) -> Value:
        if of.kind == "float":
            return Value(f"0x{struct.pack('>d', value).hex().upper()}", of)
        return Value(str(value), of)

    def special(self, register: str) -> Value:
        return self._intrinsic(f"nvvm.read.ptx.sreg.{register}", U32)

    def operate(self, name: str, operands: Sequence[Value], exact: bool = False) -> Value:
        operation = tree.OPERATIONS[name]
        family, (first, *others) = operation.family, operands
        t, sign = first.type, first.type.kind[0]
        if family in COMPARISONS:
            integral = family if family in ("eq", "ne") else sign + family
            test = (
                f"fcmp {'u' if family == 'ne' else 'o'}{family}"
                if sign == "f"
                else f"icmp {integral}"
            )
            return self._make(BOOL, f"{test} {_typed(first)}, {others[0].text}")
        if family in ("popc", "brev"):
            return self._intrinsic(
                f"{'ctpop' if family == 'popc' else 'bitreverse'}.i32", operation.result, first
            )
        # LLVM may fuse its own sums and products of floats.
        if operation.instruction or sign == "f":
            return self._asm("", instruction_of(operation), operation.result, operands)
        zero = self.constant(t, 0)
        match family:
            case "not":
                return self._make(t, f"xor {_typed(first)}, -1")
            case "neg":
                return self.operate(f"sub.{t.name}", (zero, first), exact)
            case "abs":
                negated = self.operate(f"neg.{t.name}", operands, exact)
                return self.select(self.operate(f"lt.{t.name}", (first, zero)), negated, first)
            case "min" | "max":
                test = "lt" if family == "min" else "gt"
                return self.select(self.operate(f"{test}.{t.name}", operands), first, others[0])
        second = others[0] if _ir(others[0].type) == _ir(t) else self.convert(t, others[0])
        opcode = {"shr": "ashr" if sign == "s" else "lshr"}.get(family, sign + family)
        opcode = family if family in _PLAIN else opcode
        flag = " nsw" * (exact and sign == "s" and family in ("add", "sub", "mul"))
        return self._make(t, f"{opcode}{flag} {_typed(first)}, {second.text}")

    def instruction(self, code: str, result: Scalar, operands: Sequence[Value]) -> Value:
        return self._asm(" convergent", code, result, operands)

    def _asm(self, attribute: str, code: str, result: Scalar, operands: Sequence[Value]) -> Value:
        letters = ",".join([f"={constraint(result)}", *(constraint(one.type) for one in operands)])
        text, listed = re.sub(r"%(?=\d)", "$", code), ", ".join(map(_typed, operands))
        effect = " sideeffect" * bool(attribute)
        return self._make(
            result, f'call {_ir(result)} asm{effect} "{text}", "{letters}"({listed}){attribute}'
        )

    def convert(self, to: Scalar, value: Value) -> Value:
        source = value.type
        if to is BOOL:
            test = "fcmp une" if source.kind == "float" else "icmp ne"
            return self._make(BOOL, f"{test} {_typed(value)}, {self.constant(source, 0).text}")
        if _ir(to) == _ir(source):
            return Value(value.text, to)
        is_wider, is_signed = to.bits > source.bits, source.kind == "signed"
        if source.kind == to.kind == "float":
            opcode = "fpext" if is_wider else "fptrunc"
        elif source.kind == "float":
            opcode = f"fpto{to.kind[0]}i"
        elif to.kind == "float":
            opcode = "sitofp" if is_signed else "uitofp"
        else:
            opcode = ("sext" if is_signed else "zext") if is_wider else "trunc"
        return self._make(to, f"{opcode} {_typed(value)} to {_ir(to)}")

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self._make(
            then.type, f"select {', '.join(map(_typed, (condition, then, otherwise)))}"
        )

    def get(self, name: str, of: Scalar) -> Value:
        return self._make(of, f"load {_ir(of)}, {_ir(of)}* %{name}")

    def put(self, name: str, value: Value, only_if: Value | None = None) -> None:
        if name not in self._variables:
            self._variables.add(name)
            self._opening.append(f"  %{name} = alloca {_ir(value.type)}")
        if only_if:
            value = self.select(only_if, value, self.get(name, value.type))
        self.lines.append(f"  store {_typed(value)}, {_ir(value.type)}* %{name}")

    def local(self, name: str, item: Scalar, length: int) -> Storage:
        self._opening.append(f"  %{name} = alloca [{length} x {_ir(item)}]")
        return self._first_of(f"%{name}", "local", item, length)

    def address(self, one: Global) -> Storage:
        return self._first_of(f"@{one.name}", self._space(one), *stored(one.type))

    def _first_of(self, array: str, space: str, item: Scalar, length: int) -> Storage:
        star = f"{_SPACES.get(space, '')}*"
        code = f"bitcast [{length} x {_ir(item)}]{star} {array} to {_ir(item)}{star}"
        return Storage(self._make(item, code).text, space, item)

    def indexed(self, memory: Storage, index: Value) -> Storage:
        index = index._replace(type=I64) if index.text.isdecimal() else self.convert(I64, index)
        code = f"getelementptr inbounds {_ir(memory.item)}, {_pointer(memory)}, {_typed(index)}"
        return memory._replace(base=self._make(memory.item, code).text)

    def load(self, memory: Storage, index: Value) -> Value:
        at = _pointer(self.indexed(memory, index))
        return self._make(memory.item, f"load {_ir(memory.item)}, {at}")

    def store(self, memory: Storage, index: Value, value: Value) -> None:
        self.lines.append(f"  store {_typed(value)}, {_pointer(self.indexed(memory, index))}")

    def copy(self, target: Storage, source: Storage, node: tree.CopyBytes) -> None:
        def byte(memory: Storage, offset: int) -> str:
            first = self._make(I64, f"bitcast {_ir(memory.item)}* {memory.base} to i8*").text
            return self._make(I64, f"getelementptr i8, i8* {first}, i64 {offset}").text

        name = "void @llvm.memcpy.p0i8.p0i8.i64"
        self._declared[f"declare {name}(i8*, i8*, i64, i1)"] = None
        to, start = byte(target, node.target_offset), byte(source, node.source_offset)
        self.lines.append(f"  call {name}(i8* {to}, i8* {start}, i64 {node.size}, i1 false)")

    def _end_block(self, code: str, following: str = "") -> None:
        self.lines += [f"  {code}", f"{following or self.fresh('unreached')}:"]

    def label(self, name: str) -> None:
        self._end_block(f"br label %{name}", name)

    def jump(self, label: str) -> None:
        self._end_block(f"br label %{label}")

    def branch(self, condition: Value, label: str) -> None:
        following = self.fresh("else")
        self._end_block(f"br {_typed(condition)}, label %{label}, label %{following}", following)

    def switch(self, value: Value, cases: dict[int, str], default: str) -> None:
        listed = " ".join(f"{_ir(value.type)} {one}, label %{to}" for one, to in cases.items())
        self._end_block(f"switch {_typed(value)}, label %{default} [{listed}]")

    def call(self, name: str, result: Scalar, arguments: Sequence[Value]) -> Value:
        return self._make(
            result, f"call {_ir(result)} @{name}({', '.join(map(_typed, arguments))})"
        )

    def leave(self, value: Value | None) -> None:
        self._end_block(f"ret {_typed(value) if value else 'void'}")
