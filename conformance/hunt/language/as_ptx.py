"""Write a flat program as PTX, as Triton, XLA and LLVM's own back end do."""

import re
import struct
from collections.abc import Iterator, Sequence

from conformance.hunt.language import tree, walks
from conformance.hunt.language.intrinsics import in_full
from conformance.hunt.language.lowering import (
    Lowering,
    Storage,
    Value,
    initial_values,
    passed,
    stored,
)
from conformance.hunt.language.operations import COMPARISONS, Operation
from conformance.hunt.language.signature import Parameter
from conformance.hunt.language.tree import Function, Global
from conformance.hunt.language.types import BOOL, U8, U32, U64, Number, Scalar

_ROUNDINGS = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi", "rint": "rni"}
_REGISTERS = {
    "pred": "%p", "b16": "%rs", "b32": "%r", "b64": "%rd", "f32": "%f", "f64": "%fd",
}  # fmt: skip


def _typed(t: Scalar) -> str:
    return {"bool": "pred", "float": f"f{t.bits}"}.get(t.kind) or f"{t.kind[0]}{t.bits}"


def _held(t: Scalar) -> str:
    """The kind of register. A byte is kept in 16 bits, extended by its sign."""
    return f"b{max(t.bits, 16)}" if t.is_integer else _typed(t)


def _compared(t: Scalar) -> str:
    return f"{t.kind[0]}16" if t.bits == 8 else _typed(t)


def instruction_of(operation: Operation) -> str:
    """The PTX of an operation, with `%0` for its result and `%1` onwards for its operands."""
    family, t = operation.family, operation.operands[0]
    if operation.instruction:
        return operation.instruction
    if family in COMPARISONS:
        opcode = f"setp.{'neu' if (family, t.kind) == ('ne', 'float') else family}.{_typed(t)}"
    elif family in _ROUNDINGS:
        opcode = f"cvt.{_ROUNDINGS[family]}.{_typed(t)}.{_typed(t)}"
    elif family in ("and", "or", "xor", "not", "shl"):
        opcode = f"{family}.{_held(t)}"
    elif t.kind == "float":
        opcode = f"{family}{'.rn' * (family in ('add', 'sub', 'mul', 'fma'))}.{_typed(t)}"
    else:
        opcode = {"mul": f"mul.lo.{_typed(t)}", "neg": f"neg.s{t.bits}"}.get(family, "")
    return in_full(opcode or f"{family}.{_typed(t)}", len(operation.operands))


class AsPtx(Lowering):
    _opening: list[str]
    _variables: dict[str, str]
    _counts: dict[str, int]

    def heading(self, needed: Sequence[tree.Definition]) -> Iterator[str]:
        target = max(75, walks.first_arch(self.program))
        yield f".version 8.0\n.target sm_{target}\n.address_size 64"
        for one in needed:
            is_own = one.module == self.module
            linkage = ".visible" if is_own else ".extern"
            if isinstance(one, Function):
                yield f"{linkage} {self._prototype(one)};"
            elif isinstance(one, Global):
                item, length = stored(one.type)
                values = ", ".join(self.constant(item, v).text for v in initial_values(one))
                declared = f"{linkage} .{self._space(one)} .{_typed(item)} {one.name}[{length}]"
                yield f"{declared} = {{{values}}};" if is_own else f"{declared};"

    def _space(self, one: Global) -> str:
        return "const" if one.space == "constant" else "global"

    def _prototype(self, function: Function) -> str:
        listed = (f".param .{_held(passed(one.type))} {one.name}" for one in function.parameters)
        result = f".param .{_held(passed(function.result.type))} result"
        return f".func ({result}) {function.name}({', '.join(listed)})"

    def _open(self, heading: str) -> None:
        self.lines, self._opening, self._variables, self._counts = [], [heading, "{"], {}, {}

    def open_kernel(self, parameters: Sequence[Parameter]) -> list[Value | Storage]:
        types = [one.type if one.role == "uniform" else U64 for one in parameters]
        listed = (f".param .{_typed(t)} {p.name}" for t, p in zip(types, parameters, strict=True))
        self._open(f".visible .entry entry({', '.join(listed)})")
        given: list[Value | Storage] = []
        for t, one in zip(types, parameters, strict=True):
            value = self._make(t, f"ld.param.{_typed(t)}", f"[{one.name}]")
            if one.role == "uniform":
                given.append(value)
            else:
                base = self._make(U64, "cvta.to.global.u64", value.text).text
                given.append(
                    Storage(
                        base,
                        "global.nc" if self.program.restrict and one.role != "out" else "global",
                        one.type,
                    )
                )
        return given

    def open_function(self, function: Function) -> list[Value]:
        self._open(f".visible {self._prototype(function)}")
        named = ((passed(one.type), one.name) for one in function.parameters)
        return [self._make(t, f"ld.param.{_held(t)}", f"[{name}]") for t, name in named]

    def close(self) -> str:
        counts = self._counts.items()
        registers = (f"  .reg .{kind} {_REGISTERS[kind]}<{count}>;" for kind, count in counts)
        return "\n".join([*self._opening, *registers, *self.lines, "}"])

    def _register(self, t: Scalar) -> Value:
        kind = _held(t)
        self._counts[kind] = self._counts.get(kind, 0) + 1
        return Value(f"{_REGISTERS[kind]}{self._counts[kind] - 1}", t)

    def _make(self, t: Scalar, opcode: str, *operands: str) -> Value:
        result = self._register(t)
        self.lines.append(f"  {opcode} {', '.join((result.text, *operands))};")
        return result

    def _in_a_register(self, value: Value) -> Value:
        is_one = value.text.startswith("%")
        return value if is_one else self._make(value.type, f"mov.{_held(value.type)}", value.text)

    def constant(self, of: Scalar, value: Number) -> Value:
        if of.kind == "float":
            letter = "f" if of.bits == 32 else "d"
            return Value(f"0{letter}{struct.pack(f'>{letter}', value).hex().upper()}", of)
        if of is BOOL:
            return self._make(BOOL, "setp.ne.u32", str(value), "0")
        return Value(f"{value}" if -(2**63) < value < 2**63 else f"{int(value) % 2**64:#x}", of)

    def special(self, register: str) -> Value:
        return self._make(U32, "mov.u32", f"%{register}")

    def operate(self, name: str, operands: Sequence[Value], exact: bool = False) -> Value:
        operation = tree.OPERATIONS[name]
        if operation.instruction:
            return self.instruction(operation.instruction, operation.result, operands)
        opcode = instruction_of(operation).partition(" ")[0]
        first = self._in_a_register(operands[0])
        return self._make(operation.result, opcode, first.text, *(v.text for v in operands[1:]))

    def instruction(self, code: str, result: Scalar, operands: Sequence[Value]) -> Value:
        values = [self._register(result), *map(self._in_a_register, operands)]
        self.lines.append("  " + re.sub(r"%(\d)", lambda found: values[int(found[1])].text, code))
        return values[0]

    def convert(self, to: Scalar, value: Value) -> Value:
        source, text = value.type, self._in_a_register(value).text
        if to is BOOL:
            test = "neu" if source.kind == "float" else "ne"
            zero = self.constant(source, 0).text
            return self._make(BOOL, f"setp.{test}.{_compared(source)}", text, zero)
        if source is BOOL:
            return self.select(value, self.constant(to, 1), self.constant(to, 0))
        if to.is_integer and source.is_integer and to.bits == source.bits > 8:
            return Value(text, to)
        if to.kind == "float":
            rounding = "" if source.kind == "float" and source.bits < to.bits else ".rn"
        else:
            rounding = ".rzi" if source.kind == "float" else ""
        return self._make(to, f"cvt{rounding}.{_typed(to)}.{_typed(source)}", text)

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        if then.type is BOOL:
            either = (self.convert(U32, one) for one in (then, otherwise))
            return self.convert(BOOL, self.select(condition, *either))
        return self._make(
            then.type, f"selp.{_held(then.type)}", then.text, otherwise.text, condition.text
        )

    def get(self, name: str, of: Scalar) -> Value:
        return self._make(of, f"mov.{_held(of)}", self._variables[name])

    def put(self, name: str, value: Value, only_if: Value | None = None) -> None:
        if name not in self._variables:
            self._variables[name] = self._register(value.type).text
        guard = f"@{only_if.text} " if only_if else ""
        self.lines.append(
            f"  {guard}mov.{_held(value.type)} {self._variables[name]}, {value.text};"
        )

    def local(self, name: str, item: Scalar, length: int) -> Storage:
        self._opening.append(f"  .local .{_typed(item)} {name}[{length}];")
        return Storage(self._make(U64, "mov.u64", name).text, "local", item)

    def address(self, one: Global) -> Storage:
        base = self._make(U64, "mov.u64", one.name).text
        return Storage(base, self._space(one), stored(one.type)[0])

    def indexed(self, memory: Storage, index: Value) -> Storage:
        multiply = "mul.wide" if index.type.bits == 32 else "mul.lo"
        size = str(memory.item.bits // 8)
        offset = self._make(U64, f"{multiply}.{_typed(index.type)}", index.text, size)
        return memory._replace(base=self._make(U64, "add.s64", memory.base, offset.text).text)

    def _at(self, memory: Storage, index: Value) -> str:
        if not index.text.isdecimal():
            return f"[{self.indexed(memory, index).base}]"
        offset = int(index.text) * memory.item.bits // 8
        return f"[{memory.base}+{offset}]" if offset else f"[{memory.base}]"

    def load(self, memory: Storage, index: Value) -> Value:
        opcode = f"ld.{memory.space}.{_typed(memory.item)}"
        return self._make(memory.item, opcode, self._at(memory, index))

    def store(self, memory: Storage, index: Value, value: Value) -> None:
        at, text = self._at(memory, index), self._in_a_register(value).text
        self.lines.append(f"  st.{memory.space}.{_typed(memory.item)} {at}, {text};")

    def copy(self, target: Storage, source: Storage, node: tree.CopyBytes) -> None:
        for at in range(node.size):
            byte = self.load(source._replace(item=U8), self.constant(U32, node.source_offset + at))
            self.store(target._replace(item=U8), self.constant(U32, node.target_offset + at), byte)

    def label(self, name: str) -> None:
        self.lines.append(f"{name}:")

    def jump(self, label: str) -> None:
        self.lines.append(f"  bra {label};")

    def branch(self, condition: Value, label: str) -> None:
        self.lines.append(f"  @{condition.text} bra {label};")

    def switch(self, value: Value, cases: dict[int, str], default: str) -> None:
        for wanted, label in cases.items():
            operands = value, self.constant(value.type, wanted)
            self.branch(self.operate(f"eq.{value.type.name}", operands), label)
        self.jump(default)

    def call(self, name: str, result: Scalar, arguments: Sequence[Value]) -> Value:
        self.lines.append(f"  {{ .param .{_held(result)} back;")
        for n, one in enumerate(arguments):
            kind = _held(one.type)
            self.lines.append(f"  .param .{kind} arg{n}; st.param.{kind} [arg{n}], {one.text};")
        listed = ", ".join(f"arg{n}" for n in range(len(arguments)))
        self.lines.append(f"  call (back), {name}, ({listed});")
        value = self._make(result, f"ld.param.{_held(result)}", "[back]")
        self.lines.append("  }")
        return value

    def leave(self, value: Value | None) -> None:
        if value:
            self.lines.append(f"  st.param.{_held(value.type)} [result], {value.text};")
        self.lines.append("  ret;")
