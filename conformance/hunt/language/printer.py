"""Write expressions and statements as CUDA C++."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from conformance.hunt.language import tree
from conformance.hunt.language.tree import Block, Expr
from conformance.hunt.language.types import Array, Number, Pointer, Scalar, Struct, Type

_SUFFIXES = {"i32": "", "u32": "u", "i64": "ll", "u64": "ull"}


def declarator(of: Type, name: str = "", const: bool = False) -> str:
    """Write a declaration such as `const int (*name)[4]`, or with no name the type alone."""
    if isinstance(of, Array):
        return declarator(of.item, f"{name}[{of.length}]", const)
    if isinstance(of, Pointer):
        inner = f"*{'const ' * const}{name}"
        inner = f"({inner})" if isinstance(of.target, Array) else inner
        return declarator(of.target, inner, not of.writable)
    base = of.name if isinstance(of, Struct) else of.spelling
    return f"{'const ' * const}{base} {name}".strip()


def literal(of: Scalar, value: Number) -> str:
    """Write a literal of exactly that type, which is safe beside any operator."""
    if of.kind == "bool":
        return "true" if value else "false"
    if isinstance(value, float):
        if not math.isfinite(value):
            bits = 0x7FC00000 if math.isnan(value) else 0x7F800000 | (value < 0) << 31
            return f"({of.spelling})__uint_as_float({bits:#x}u)"
        text = f"{value!r}{'f' * (of.bits == 32)}"
    elif of.bits == 128:
        high, low = divmod(value % 2**128, 2**64)
        text = f"({of.spelling})((unsigned __int128){high:#x}ull << 64 | {low:#x}ull)"
        return f"({of.spelling}){value}" if abs(value) < 2**31 else text
    elif of.bits < 32:
        return f"({of.spelling}){value}"
    elif value == of.least < 0:
        return f"({value + 1}{_SUFFIXES[of.name]} - 1)"
    else:
        text = f"{value:{'#x' if value > 9999 else 'd'}}{_SUFFIXES[of.name]}"
    return f"({text})" if text.startswith("-") else text


def exchange_function(node: tree.Exchange) -> str:
    return node.collective if node.module is None else f"{node.collective}_in_{node.module}"


@dataclass
class Printer:
    """Writes the code of one module, and notes the helper functions that it calls."""

    needs_guard: set[int]
    definitions: Mapping[str, tree.Definition]
    inputs: Mapping[tree.Given, str]
    thread: str
    """The thread's number in the grid."""
    names: dict[str, str] = field(default_factory=dict)
    """The definitions that go by another name in this module."""
    helpers: dict[str, None] = field(default_factory=dict)

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def whole(self, node: Expr) -> str:
        """Write an expression for a place where it needs no brackets around it."""
        text = self.operand(node)
        depth = 0
        for position, character in enumerate(text, 1):
            depth += (character == "(") - (character == ")")
            if depth == 0:
                return text[1:-1] if position == len(text) > 1 else text
        return text

    def initialiser(self, node: Expr) -> str:
        if isinstance(node, tree.Aggregate):
            return f"{{{', '.join(map(self.initialiser, node.items))}}}"
        return self.whole(node)

    def operand(self, node: Expr) -> str:
        guarded = id(node) in self.needs_guard
        match node:
            case tree.Literal():
                return literal(node.type, node.value)
            case tree.Given():
                return self.inputs[node]
            case tree.Thread():
                return self.thread
            case tree.Lookup():
                return f"table[{self._index(node, node.index, node.length)}]"
            case tree.Member() if node.owner.field(node.name).width:
                # A narrow unsigned bit-field would be promoted to int.
                return f"({declarator(node.type)}){self._place(node)}"
            case tree.Address():
                return f"({declarator(node.type)})&{self._place(node.place)}"
            case tree.Op():
                return self._operation(node, guarded)
            case tree.Cast() if guarded:
                return self._guarded_cast(node)
            case tree.Cast():
                return f"({node.type.spelling}){self.operand(node.operand)}"
            case tree.Select():
                parts = map(self.operand, (node.condition, node.then, node.otherwise))
                return "({} ? {} : {})".format(*parts)
            case tree.Aggregate():
                return f"{declarator(node.type)}{self.initialiser(node)}"
        return self._place(node)

    def _place(self, node: Expr) -> str:
        if isinstance(node, tree.Member):
            return f"{self._place(node.base)}.{node.name}"
        if isinstance(node, tree.Element):
            return f"{self._place(node.base)}[{self._index(node, node.index, node.owner.length)}]"
        if isinstance(node, tree.Deref):
            return f"(*{self.operand(node.pointer)})"
        assert isinstance(node, tree.Var)
        defined = self.definitions.get(node.name)
        has_slots = isinstance(defined, tree.Global) and defined.value is None
        return self.name(node.name) + f"[{self.thread}]" * has_slots

    def _index(self, node: Expr, index: Expr, length: int) -> str:
        if id(node) in self.needs_guard:
            return f"(unsigned){self.operand(index)} % {length}"
        return self.whole(index)

    def _operation(self, node: tree.Op, guarded: bool) -> str:
        operation = node.operation
        if operation.helper and (guarded or not operation.defined):
            self.helpers[operation.helper] = None
        spelling = operation.guarded if guarded else operation.spelling
        spell = self.operand if spelling.startswith("(") else self.whole
        return spelling.format(*map(spell, node.operands))

    def _guarded_cast(self, node: tree.Cast) -> str:
        to, source = node.type, tree.scalar_type(node.operand)
        name = f"{source.name}_to_{to.name}"
        # Where `least - 1` cannot be told from `least`, nothing lies between the two.
        exact = to.bits < (24 if source.bits == 32 else 53) or not to.least
        above = f"> {to.least - 1}.0" if exact else f">= {to.least}.0"
        self.helpers[
            f"inline __device__ {to.spelling} {name}({source.spelling} a) "
            f"{{ return a {above} && a < {to.most + 1}.0 ? ({to.spelling})a : 0; }}"
        ] = None
        return f"{name}({self.whole(node.operand)})"

    def block(self, block: Block) -> list[str]:
        """Write the lines of a block, indented by one level."""
        return [f"  {line}" for statement in block for line in self._statement(statement)]

    def _statement(self, node: tree.Statement) -> Iterator[str]:
        match node:
            case tree.Declare(var):
                yield f"{declarator(var.type, var.name)} = {self.initialiser(node.value)};"
            case tree.Assign():
                yield f"{self._place(node.place)} = {self.whole(node.value)};"
            case tree.CopyBytes():
                target = f"(char *){self._place(node.target)} + {node.target_offset}"
                source = f"(const char *){self._place(node.source)} + {node.source_offset}"
                yield f"memcpy({target}, {source}, {node.size});"
            case tree.If():
                yield from (f"if ({self.whole(node.condition)}) {{", *self.block(node.then))
                yield from ("} else {", *self.block(node.otherwise)) if node.otherwise else ()
                yield "}"
            case tree.Loop():
                yield from self._loop(node)
            case tree.Switch():
                yield from self._switch(node)
            case tree.Jump():
                yield f"return {self.whole(node.value)};" if node.value else f"{node.keyword};"
            case tree.Call():
                yield from self._call(node)
            case tree.Exchange():
                yield self._result(
                    node.result, exchange_function(node), (node.value, node.selector)
                )

    def _loop(self, node: tree.Loop) -> Iterator[str]:
        i, count = node.counter.name, self.whole(node.count)
        up = f"0, {i}_end = {count}; {i} < {i}_end; {i} += {node.step}"
        header = up if node.step > 0 else f"{count}; {i} > 0; {i}--"
        if node.unroll:
            yield f"#pragma unroll {node.unroll}"
        yield f"for ({declarator(node.counter.type, i)} = {header}) {{"
        yield from (*self.block(node.body), "}")

    def _switch(self, node: tree.Switch) -> Iterator[str]:
        yield f"switch ({self.whole(node.value)}) {{"
        for arm in node.arms:
            label = None if arm.label is None else literal(tree.scalar_type(node.value), arm.label)
            yield f"case {label}: {{" if label else "default: {"
            yield from (*self.block(arm.body), "}" if arm.falls_through else "} break;")
        yield "}"

    def _call(self, node: tree.Call) -> Iterator[str]:
        callee, function = self.definitions[node.callee], self.name(node.callee)
        if isinstance(callee, tree.Dispatch) and node.selector:
            count = len(callee.functions)
            chosen = f"[{self.operand(node.selector)} % {count}]"
            function += chosen
            if callee.through == "virtual":
                objects = [f"{node.result.name}_{number}" for number in range(count)]
                yield " ".join(f"{callee.name}_{n} {name};" for n, name in enumerate(objects))
                addresses = ", ".join(f"&{name}" for name in objects)
                yield f"const {callee.name} *{node.result.name}_of[] = {{{addresses}}};"
                function = f"{node.result.name}_of{chosen}->run"
        yield self._result(node.result, function, node.arguments)

    def _result(self, result: tree.Var, function: str, arguments: Sequence[Expr]) -> str:
        passed = ", ".join(map(self.whole, arguments))
        return f"{declarator(result.type, result.name)} = {function}({passed});"
