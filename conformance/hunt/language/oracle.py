"""What a program must compute, worked out without CUDA."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

from conformance.hunt.language import tree
from conformance.hunt.language.exchanges import COLLECTIVES, WARP
from conformance.hunt.language.tree import Block, Expr, Program
from conformance.hunt.language.types import U32, Array, Number, Scalar, Struct

MOST_ROUNDS = 100
"""Of one loop. The narrowest counter holds this and one more step."""
MOST_DEPTH = 8
"""Of calls, so that a launch's stack can be sized."""
_MOST_STATEMENTS = 400_000

# Structs are dicts and arrays are lists, so a place, and a pointer, is a container and a key.
Place = tuple[Any, Any]
_Code = Callable[["_Thread"], Any]


class Meaningless(Exception):
    """The tree reads what was never written, or does not end. Only reducing makes such trees."""


@dataclass
class Meaning:
    observed: list[list[Number]] = field(default_factory=list)
    """For each observed expression, its value in each thread."""
    needs_guard: set[int] = field(default_factory=set)
    """By `id`, the nodes whose plain spelling would be undefined in some thread."""
    samples: dict[int, dict[int, Number]] = field(default_factory=lambda: defaultdict(dict))
    """By `id`, the last value that each scalar expression had in each thread, if asked for."""


def evaluate(program: Program, sampling: bool = False) -> Meaning:
    meaning = Meaning()
    shared = _Shared({one.name: one for one in program.definitions}, meaning, sampling)
    try:
        threads = [_Thread(number, shared) for number in range(program.threads)]
        for one in program.definitions:
            if isinstance(one, tree.Global) and one.value:
                shared.constants[one.name] = threads[0].value(one.value)
        for probe in program.probes:
            for statement in probe.body:
                if isinstance(statement, tree.Exchange):
                    _exchange(statement, threads, program.block)
                elif any(thread.run((statement,)) for thread in threads):
                    raise Meaningless("a jump leaves the kernel")
            meaning.observed += [list(map(shared.code(one), threads)) for one in probe.observed]
    except LookupError as error:
        raise Meaningless(f"{error} has no value") from None
    return meaning


def _exchange(statement: tree.Exchange, threads: list["_Thread"], block: int) -> None:
    collective = COLLECTIVES[statement.collective]
    size = WARP if collective.feature == "warp" else block
    if block % size:
        raise Meaningless("a warp is not full")
    for start in range(0, len(threads), size):
        group = threads[start : start + size]
        values = [thread.value(statement.value) for thread in group]
        for place, thread in enumerate(group):
            selector = thread.value(statement.selector)
            thread.frame[statement.result.name] = collective.compute(values, place, selector)


@dataclass
class _Shared:
    """What all threads have in common. Each expression is turned into a closure once."""

    definitions: dict[str, tree.Definition]
    meaning: Meaning
    sampling: bool
    constants: dict[str, Any] = field(default_factory=dict)
    statements: int = 0
    _codes: dict[int, _Code] = field(default_factory=dict)

    def code(self, node: Expr) -> _Code:
        if (found := self._codes.get(id(node))) is None:
            found = self._value(node)
            if self.sampling and isinstance(node.type, Scalar):
                found = self._sampled(node, found)
            self._codes[id(node)] = found
        return found

    def _sampled(self, node: Expr, code: _Code) -> _Code:
        def sample(thread: _Thread) -> Any:
            value = self.meaning.samples[id(node)][thread.number] = code(thread)
            return value

        return sample

    def _value(self, node: Expr) -> _Code:
        match node:
            case tree.Literal(value=value) | tree.Given(values=(value,), uniform=True):
                return lambda thread: value
            case tree.Given(values=values):
                return lambda thread: values[thread.number]
            case tree.Thread():
                return lambda thread: thread.number
            case tree.Var(name, Scalar()) if name not in self.definitions:
                return lambda thread: thread.frame[name]
            case tree.Op():
                return self._operation(node)
            case tree.Cast():
                return self._conversion(node)
            case tree.Select():
                truth, then, otherwise = map(self.code, (node.condition, node.then, node.otherwise))
                return lambda thread: then(thread) if truth(thread) else otherwise(thread)
            case tree.Lookup(index, length):
                return lambda thread: node.entry(thread.index(node, index, length))
            case tree.Address(place=place):
                return lambda thread: thread.place(place)
            case tree.Aggregate():
                return lambda thread: thread.assemble(node)
        return lambda thread: thread.load(node)

    def _operation(self, node: tree.Op) -> _Code:
        compute, defined = node.operation.compute, node.operation.defined
        operands, guards, key = (
            list(map(self.code, node.operands)),
            self.meaning.needs_guard,
            id(node),
        )
        if len(operands) == 2 and not defined:
            left, right = operands
            return lambda thread: compute(left(thread), right(thread))

        def operate(thread: _Thread) -> Any:
            values = [operand(thread) for operand in operands]
            if defined and key not in guards and not defined(*values):
                guards.add(key)
            return compute(*values)

        return operate

    def _conversion(self, node: tree.Cast) -> _Code:
        operand, to, source = self.code(node.operand), node.type, tree.scalar_type(node.operand)
        if to.is_integer and source.kind != "float":
            least, mask = to.least, to.most - to.least
            if least <= source.least and source.most <= to.most:
                return operand
            return lambda thread: (operand(thread) - least & mask) + least

        def convert(thread: _Thread) -> Any:
            if not to.takes(value := operand(thread)):
                self.meaning.needs_guard.add(id(node))
            return to.convert(value)

        return convert


class _Thread:
    def __init__(self, number: int, shared: _Shared) -> None:
        self.number = number
        self.shared = shared
        self.frame: dict[str, Any] = {}
        self.slots: dict[str, Any] = {}
        self.depth = 0
        self.returned: Any = None

    def value(self, node: Expr) -> Any:
        return self.shared.code(node)(self)

    def assemble(self, node: tree.Aggregate) -> Any:
        items = [self.value(item) for item in node.items]
        if isinstance(node.type, Struct):
            return {f.name: f.hold(item) for f, item in zip(node.type.fields, items, strict=True)}
        return items

    def load(self, node: Expr) -> Any:
        container, key = self.place(node)
        return _copied(container[key])

    def place(self, node: Expr) -> Place:
        if isinstance(node, tree.Var):
            for home in (self.frame, self.shared.constants):
                if node.name in home:
                    return home, node.name
            if node.name not in self.shared.definitions:
                raise KeyError(node.name)
            return self.slots, node.name
        if isinstance(node, tree.Deref):
            return cast(Place, self.value(node.pointer))
        assert isinstance(node, tree.Member | tree.Element)
        container, key = self.place(node.base)
        whole = container[key]
        if isinstance(node, tree.Member):
            return whole, node.name
        return whole, self.index(node, node.index, len(whole))

    def index(self, node: Expr, index: Expr, length: int) -> int:
        if not 0 <= (value := self.value(index)) < length:
            self.shared.meaning.needs_guard.add(id(node))
        return U32.wrap(value) % length

    def run(self, block: Block) -> str | None:
        """The keyword of the jump that ended it early."""
        self.shared.statements += len(block) + 1
        if self.shared.statements > _MOST_STATEMENTS:
            raise Meaningless("it runs too long")
        for statement in block:
            if jump := _EFFECTS[type(statement)](self, statement):
                return jump
        return None

    def _declare(self, node: tree.Declare) -> None:
        self.frame[node.var.name] = self.value(node.value)

    def _assign(self, node: tree.Assign) -> None:
        value = self.value(node.value)
        if isinstance(node.place, tree.Member):
            value = node.place.owner.field(node.place.name).hold(value)
        _store(*self.place(node.place), value)

    def _copy_bytes(self, node: tree.CopyBytes) -> None:
        source, target = (bytearray(self._bytes_of(var)) for var in (node.source, node.target))
        if node.size > min(len(source) - node.source_offset, len(target) - node.target_offset):
            raise Meaningless("a copy runs past its array")
        copied = source[node.source_offset :][: node.size]
        target[node.target_offset : node.target_offset + node.size] = copied
        item = _item_type(node.target)
        width = item.bits // 8
        words = (target[start : start + width] for start in range(0, len(target), width))
        _store(*self.place(node.target), [item.wrap(int.from_bytes(w, "little")) for w in words])

    def _bytes_of(self, array: tree.Var) -> bytes:
        item = _item_type(array)
        signed = item.kind == "signed"
        values = self.load(array)
        return b"".join(value.to_bytes(item.bits // 8, "little", signed=signed) for value in values)

    def _branch(self, node: tree.If) -> str | None:
        return self.run(node.then if self.value(node.condition) else node.otherwise)

    def _loop(self, node: tree.Loop) -> str | None:
        count = self.value(node.count)
        if count > MOST_ROUNDS:
            raise Meaningless("a loop runs too long")
        for counter in range(0, count, node.step) if node.step > 0 else range(count, 0, -1):
            self.frame[node.counter.name] = counter
            jump = self.run(node.body)
            if jump in ("break", "return"):
                return jump if jump == "return" else None
        return None

    def _switch(self, node: tree.Switch) -> str | None:
        labels = [arm.label for arm in node.arms]
        value = self.value(node.value)
        first = next((labels.index(one) for one in (value, None) if one in labels), len(labels))
        for arm in node.arms[first:]:
            jump = self.run(arm.body)
            if jump or not arm.falls_through:
                return None if jump == "break" else jump
        return None

    def _jump(self, node: tree.Jump) -> str:
        if node.value:
            self.returned = self.value(node.value)
        return node.keyword

    def _call(self, node: tree.Call) -> None:
        callee = self.shared.definitions[node.callee]
        if isinstance(callee, tree.Dispatch) and node.selector:
            chosen = callee.functions[self.value(node.selector) % len(callee.functions)]
            callee = self.shared.definitions[chosen]
        assert isinstance(callee, tree.Function)
        if self.depth == MOST_DEPTH:
            raise Meaningless("calls go too deep")
        caller = self.frame
        passed = zip(callee.parameters, node.arguments, strict=True)
        self.frame = {parameter.name: self.value(argument) for parameter, argument in passed}
        self.depth += 1
        jump = self.run(callee.body)
        if jump in ("break", "continue"):
            raise Meaningless(f"{jump} leaves a function")
        caller[node.result.name] = self.returned if jump else self.value(callee.result)
        self.frame = caller
        self.depth -= 1


def _item_type(array: tree.Var) -> Scalar:
    return cast(Scalar, cast(Array, array.type).item)


def _copied(value: Any) -> Any:
    if type(value) is dict:
        return {name: _copied(part) for name, part in value.items()}
    return [_copied(part) for part in value] if type(value) is list else value


def _store(container: Any, key: Any, value: Any) -> None:
    """Part by part, since pointers into the old value must see the new one."""
    is_new = type(container) is dict and key not in container
    if is_new or type(value) not in (dict, list):
        container[key] = value
        return
    for inner, part in value.items() if type(value) is dict else enumerate(value):
        _store(container[key], inner, part)


_EFFECTS: dict[type, Callable[[_Thread, Any], str | None]] = {
    tree.Declare: _Thread._declare,
    tree.Assign: _Thread._assign,
    tree.CopyBytes: _Thread._copy_bytes,
    tree.If: _Thread._branch,
    tree.Loop: _Thread._loop,
    tree.Switch: _Thread._switch,
    tree.Jump: _Thread._jump,
    tree.Call: _Thread._call,
}
