"""Lower a flat program to labels, jumps and single operations, as a front end does.

A flat program has scalars, local arrays, constant tables and direct calls. PTX and NVVM IR each
say how they spell the few things that it comes down to.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from conformance.hunt.language import tree, walks
from conformance.hunt.language.exchanges import COLLECTIVES
from conformance.hunt.language.signature import Parameter, Row, Signature
from conformance.hunt.language.tree import Block, Expr, Function, Global, Program
from conformance.hunt.language.types import (
    BOOL,
    U8,
    U32,
    Array,
    Number,
    Scalar,
    Type,
    promoted,
)


class Value(NamedTuple):
    text: str
    type: Scalar


class Storage(NamedTuple):
    """An array of scalars, by the address of its first."""

    base: str
    space: str
    """`global`, `const`, `local`, or `global.nc` for what nothing writes."""
    item: Scalar


def stored(of: Type) -> tuple[Scalar, int]:
    """The type of a variable's items in memory, and their number."""
    item, length = (of.item, of.length) if isinstance(of, Array) else (of, 1)
    return U8 if item is BOOL else cast(Scalar, item), length


def passed(of: Type) -> Scalar:
    """The type in which a call hands it over."""
    return promoted(cast(Scalar, of))


def initial_values(one: Global) -> list[Number]:
    return [node.value for node in walks.walk(one.value) if isinstance(node, tree.Literal)]


class Lowering(ABC):
    """Writes one module."""

    def __init__(self, program: Program, signature: Signature, module: int) -> None:
        self.program, self.signature, self.module = program, signature, module
        self.lines: list[str] = []
        self._numbers = itertools.count(1)
        self._inputs: dict[tree.Given, Value] = {}
        self._memories: dict[str, Storage] = {}
        self._exits: list[dict[str, str]] = []
        self._globals = {one.name: one for one in program.definitions if isinstance(one, Global)}

    @classmethod
    def write(cls, program: Program, signature: Signature) -> dict[int, str]:
        numbers = sorted({0, *(one.module for one in program.definitions)})
        return {number: cls(program, signature, number)._text() for number in numbers}

    @abstractmethod
    def heading(self, needed: Sequence[tree.Definition]) -> Iterator[str]:
        """All that comes before the functions: variables, and declarations."""

    @abstractmethod
    def open_kernel(self, parameters: Sequence[Parameter]) -> list[Value | Storage]: ...
    @abstractmethod
    def open_function(self, function: Function) -> list[Value]: ...
    @abstractmethod
    def close(self) -> str:
        """The text of the function that is open."""

    @abstractmethod
    def constant(self, of: Scalar, value: Number) -> Value: ...
    @abstractmethod
    def special(self, register: str) -> Value: ...
    @abstractmethod
    def operate(self, name: str, operands: Sequence[Value], exact: bool = False) -> Value:
        """`exact` says that a signed result does not overflow."""

    @abstractmethod
    def instruction(self, code: str, result: Scalar, operands: Sequence[Value]) -> Value: ...
    @abstractmethod
    def convert(self, to: Scalar, value: Value) -> Value: ...
    @abstractmethod
    def select(self, condition: Value, then: Value, otherwise: Value) -> Value: ...
    @abstractmethod
    def get(self, name: str, of: Scalar) -> Value: ...
    @abstractmethod
    def put(self, name: str, value: Value, only_if: Value | None = None) -> None: ...
    @abstractmethod
    def local(self, name: str, item: Scalar, length: int) -> Storage: ...
    @abstractmethod
    def address(self, one: Global) -> Storage: ...
    @abstractmethod
    def indexed(self, memory: Storage, index: Value) -> Storage:
        """The rest of the array, from that item on."""

    @abstractmethod
    def load(self, memory: Storage, index: Value) -> Value: ...
    @abstractmethod
    def store(self, memory: Storage, index: Value, value: Value) -> None: ...
    @abstractmethod
    def copy(self, target: Storage, source: Storage, node: tree.CopyBytes) -> None: ...
    @abstractmethod
    def label(self, name: str) -> None: ...
    @abstractmethod
    def jump(self, label: str) -> None: ...
    @abstractmethod
    def branch(self, condition: Value, label: str) -> None:
        """Go on with the next line unless it holds."""

    @abstractmethod
    def switch(self, value: Value, cases: dict[int, str], default: str) -> None: ...
    @abstractmethod
    def call(self, name: str, result: Scalar, arguments: Sequence[Value]) -> Value: ...
    @abstractmethod
    def leave(self, value: Value | None) -> None: ...

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def _text(self) -> str:
        own = [one for one in self.program.definitions if one.module == self.module]
        names = walks.references((*own, *(() if self.module else self.program.probes)))
        needed = [one for one in self.program.definitions if one in own or one.name in names]
        texts = [self._function(one) for one in own if isinstance(one, Function)]
        texts += [] if self.module else [self._kernel()]
        return "\n".join([*self.heading(needed), *texts]) + "\n"

    def _function(self, function: Function) -> str:
        for var, value in zip(function.parameters, self.open_function(function), strict=True):
            self.put(var.name, self._as(tree.scalar_type(var), value))
        self._block((*function.body, tree.Jump("return", function.result)))
        return self.close()

    def _kernel(self) -> str:
        signature = self.signature
        names = (one.name for one in signature.parameters)
        given = dict(zip(names, self.open_kernel(signature.parameters), strict=True))
        self._memories |= {name: one for name, one in given.items() if isinstance(one, Storage)}
        self._inputs = {
            one: cast(Value, given[name]) for one, name in signature.names.items() if one.uniform
        }
        thread, outputs = self._value(tree.Thread()), iter(signature.outputs)

        buffers = (one.name for one in signature.parameters if one.role in ("in", "out"))
        own = {name: self.indexed(self._memories[name], thread) for name in buffers}

        def place(row: Row) -> tuple[Storage, Value]:
            return own[row.parameter.name], self.constant(U32, row.start)

        for probe, loads in zip(self.program.probes, signature.loads, strict=True):
            for one, row in loads.items():
                self._inputs[one] = self.load(*place(row))
            self._block(probe.body)
            for observed, row in zip(probe.observed, outputs, strict=False):
                value = self._value(observed)
                if value.type.kind == "float":  # adding 0 turns -0 into +0
                    value = self._op("add", value, 0.0)
                self.store(*place(row), value)
        self.leave(None)
        return self.close()

    def _op(self, family: str, first: Value, *others: Value | Number, exact: bool = False) -> Value:
        rest = (one if isinstance(one, Value) else self.constant(first.type, one) for one in others)
        return self.operate(f"{family}.{first.type.name}", (first, *rest), exact)

    def _as(self, to: Scalar, value: Value) -> Value:
        return value if value.type == to else self.convert(to, value)

    def _value(self, node: Expr) -> Value:
        match node:
            case tree.Literal():
                return self.constant(node.type, node.value)
            case tree.Given():
                return self._inputs[node]
            case tree.Thread() if self.program.blocks > 1:
                first = self._op("mul", self.special("ctaid.x"), self.program.block)
                return self._op("add", first, self.special("tid.x"))
            case tree.Thread():
                return self.special("tid.x")
            case tree.Var(name, Scalar() as of) if name not in self._globals:
                return self.get(name, of)
            case tree.Op():
                return self._operation(node)
            case tree.Cast():
                return self._cast(node)
            case tree.Select():
                return self._choice(node)
        return self._as(tree.scalar_type(node), self.load(*self._place(node)))

    def _place(self, node: Expr) -> tuple[Storage, Value]:
        if isinstance(node, tree.Var):
            is_global = node.name in self._globals
            whole = (
                self.address(self._globals[node.name]) if is_global else self._memories[node.name]
            )
            return whole, self.constant(U32, 0)
        if isinstance(node, tree.Lookup):
            memory, length = self._memories["table"], node.length
        else:
            assert isinstance(node, tree.Element)
            memory, length = self._place(node.base)[0], node.owner.length
        index = self._value(node.index)
        if id(node) in self.signature.needs_guard:
            return memory, self._op("rem", self._as(U32, index), length)
        return memory, self._as(promoted(index.type), index)

    def _operation(self, node: tree.Op) -> Value:
        operation, guarded = node.operation, id(node) in self.signature.needs_guard
        first, *others = operands = [self._value(one) for one in node.operands]
        if guarded and operation.feature == "shifts":
            operands[1] = self._op("and", others[0], first.type.bits - 1)
        elif guarded and operation.feature == "division":
            refused = self._op("eq", others[0], 0)
            if least := first.type.least:
                overflows = self._op(
                    "and", self._op("eq", first, least), self._op("eq", others[0], -1)
                )
                refused = self._op("or", refused, overflows)
            operands[1] = self.select(refused, self.constant(first.type, 1), others[0])
            return self.select(refused, first, self.operate(node.name, operands))
        return self.operate(node.name, operands, exact=not guarded)

    def _cast(self, node: tree.Cast) -> Value:
        value, to = self._value(node.operand), node.type
        if id(node) in self.signature.needs_guard:
            whole = self._op("trunc", value)
            fits = self._op(
                "and", self._op("ge", whole, to.least), self._op("lt", whole, to.most + 1)
            )
            value = self.select(fits, value, self.constant(value.type, 0))
        return self._as(to, value)

    def _choice(self, node: tree.Select) -> Value:
        condition = self._value(node.condition)
        if _is_harmless((node.then, node.otherwise)):
            return self.select(condition, self._value(node.then), self._value(node.otherwise))
        chosen = tree.Var(self.fresh("chosen"), node.type)
        then, otherwise = (tree.Assign(chosen, one) for one in (node.then, node.otherwise))
        self._branches(condition, (then,), (otherwise,))
        return self._value(chosen)

    def _block(self, block: Block) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, node: tree.Statement) -> None:
        match node:
            case tree.Declare(tree.Var(name, Array() as of), tree.Aggregate(items=items)):
                memory = self._memories[name] = self.local(name, *stored(of))
                for at, item in enumerate(items):
                    value = self._as(memory.item, self._value(item))
                    self.store(memory, self.constant(U32, at), value)
            case tree.Declare(tree.Var(name)) | tree.Assign(tree.Var(name)):
                self.put(name, self._value(node.value))
            case tree.Assign():
                value, (memory, index) = self._value(node.value), self._place(node.place)
                self.store(memory, index, self._as(memory.item, value))
            case tree.CopyBytes():
                self.copy(self._memories[node.target.name], self._memories[node.source.name], node)
            case tree.If(condition, (tree.Assign(tree.Var(name), new),), ()) if _is_harmless(new):
                self.put(name, self._value(new), only_if=self._value(condition))
            case tree.If():
                self._branches(self._value(node.condition), node.then, node.otherwise)
            case tree.Loop():
                self._loop(node)
            case tree.Switch():
                self._switch(node)
            case tree.Jump("return", given) if given:
                self.leave(self._as(passed(given.type), self._value(given)))
            case tree.Jump(keyword):
                self.jump(next(exits[keyword] for exits in self._exits[::-1] if keyword in exits))
            case tree.Call(var):
                arguments = [self._as(passed(one.type), self._value(one)) for one in node.arguments]
                result = self.call(node.callee, passed(var.type), arguments)
                self.put(var.name, self._as(tree.scalar_type(var), result))
            case tree.Exchange(var):
                one = COLLECTIVES[node.collective]
                operands = self._value(node.value), self._value(node.selector)
                self.put(var.name, self.instruction(one.instruction, one.type, operands))

    def _branches(self, condition: Value, then: Block, otherwise: Block) -> None:
        taken, end = self.fresh("then"), self.fresh("end")
        self.branch(condition, taken)
        self._block(otherwise)
        self.jump(end)
        self.label(taken)
        self._block(then)
        self.label(end)

    def _loop(self, node: tree.Loop) -> None:
        """A loop that counts up has its test at the bottom, and one that counts down at the top."""
        name, of = node.counter.name, tree.scalar_type(node.counter)
        whole, is_up = promoted(of), node.step > 0
        count = self._value(node.count)
        top, step, end = map(self.fresh, ("loop", "step", "end"))

        def skip_if_none(left: Value) -> None:
            test = "le" if whole.kind == "signed" else "eq"
            self.branch(self._op(test, self._as(whole, left), 0), end)

        self.put(name, self.constant(of, 0) if is_up else count)
        if is_up:
            skip_if_none(count)
        self.label(top)
        if not is_up:
            skip_if_none(self.get(name, of))
        self._exits.append({"break": end, "continue": step})
        self._block(node.body)
        self._exits.pop()
        self.label(step)
        by = whole.wrap(node.step)
        following = self._op("add", self._as(whole, self.get(name, of)), by, exact=True)
        self.put(name, self._as(of, following))
        if is_up:
            self.branch(self._op("lt", following, self._as(whole, count)), top)
        else:
            self.jump(top)
        self.label(end)

    def _switch(self, node: tree.Switch) -> None:
        end = self.fresh("end")
        labels = {arm.label: self.fresh("case") for arm in node.arms}
        cases = {value: label for value, label in labels.items() if value is not None}
        self.switch(self._value(node.value), cases, labels.get(None, end))
        self._exits.append({"break": end})
        for arm in node.arms:
            self.label(labels[arm.label])
            self._block(arm.body)
            if not arm.falls_through:
                self.jump(end)
        self._exits.pop()
        self.label(end)


def _is_harmless(code: object) -> bool:
    """Whether it may be evaluated by threads in which the oracle did not, and so set no guards."""
    return not any(
        isinstance(node, tree.Element | tree.Lookup)
        or (isinstance(node, tree.Op) and node.operation.feature == "division")
        for node in walks.walk(code)
    )
