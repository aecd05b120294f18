"""What a program must compute, worked out without CUDA, for many threads at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from conformance.hunt.language import tree
from conformance.hunt.language.exchanges import COLLECTIVES, WARP
from conformance.hunt.language.tree import Block, Expr, Program
from conformance.hunt.language.types import U32, Array, Number, Scalar, Struct

MOST_ROUNDS = 100
"""No loop may count further. The narrowest counter holds this and one more step."""
MOST_DEPTH = 8
"""No calls may nest deeper, so that a launch's stack can be sized."""
_MOST_STATEMENTS = 400_000

T = TypeVar("T")
# Structs are dicts and arrays are lists, so a place, and a pointer, is a container and a key.
Place = tuple[Any, Any]


class Meaningless(Exception):
    """The tree reads what was never written, or does not end. Only reducing makes such trees."""


@dataclass
class Evaluation:
    observed: list[list[Number]] = field(default_factory=list)
    """For each observed expression, its value in each thread."""
    needs_guard: set[int] = field(default_factory=set)
    """By `id`, the nodes whose plain spelling would be undefined in some thread."""
    samples: dict[int, dict[int, Number]] = field(default_factory=lambda: defaultdict(dict))
    """By `id`, the last value that each scalar expression had in each thread, if asked for."""


@dataclass(eq=False)
class _Thread:
    number: int
    frame: dict[str, Any] = field(default_factory=dict)
    slots: dict[str, Any] = field(default_factory=dict)
    jump: str = ""
    """The keyword by which it is leaving a block."""
    returned: Any = None


_Threads = list[_Thread]


def evaluate(program: Program, sampling: bool = False) -> Evaluation:
    running = _Interpreter(program, sampling)
    threads = [_Thread(number) for number in range(program.threads)]
    try:
        for one in program.definitions:
            if isinstance(one, tree.Global) and one.value:
                (running.constants[one.name],) = running.values(one.value, threads[:1])
        for probe in program.probes:
            running.run(probe.body, threads)
            if any(thread.jump for thread in threads):
                raise Meaningless("a jump leaves the kernel")
            running.found.observed += [running.values(one, threads) for one in probe.observed]
    except LookupError as error:
        raise Meaningless(f"{error} has no value") from None
    return running.found


class _Interpreter:
    """Each method takes the threads that reach a node. A result has an item for each of them."""

    def __init__(self, program: Program, sampling: bool) -> None:
        self.program, self.sampling, self.found = program, sampling, Evaluation()
        self.definitions = {one.name: one for one in program.definitions}
        self.constants: dict[str, Any] = {}
        self._statements = self._depth = 0

    def values(self, node: Expr, threads: _Threads) -> list[Any]:
        values = _VALUES[type(node)](self, node, threads)
        if self.sampling and isinstance(node.type, Scalar):
            numbers = (thread.number for thread in threads)
            self.found.samples[id(node)].update(zip(numbers, values, strict=True))
        return values

    def _given(self, node: tree.Given, threads: _Threads) -> list[Any]:
        values = node.values
        return [*values] * len(threads) if node.uniform else [values[t.number] for t in threads]

    def _variable(self, node: tree.Var, threads: _Threads) -> list[Any]:
        if type(node.type) is not Scalar or (name := node.name) in self.definitions:
            return self._load(node, threads)
        return [thread.frame[name] for thread in threads]

    def _operation(self, node: tree.Op, threads: _Threads) -> list[Any]:
        operation, operands = node.operation, [self.values(one, threads) for one in node.operands]
        if operation.defined and not all(map(operation.defined, *operands)):
            self.found.needs_guard.add(id(node))
        return list(map(operation.compute, *operands))

    def _conversion(self, node: tree.Cast, threads: _Threads) -> list[Any]:
        values, to = self.values(node.operand, threads), node.type
        if to.is_integer and tree.scalar_type(node.operand).kind != "float":
            least, mask = to.least, to.most - to.least
            return [(value - least & mask) + least for value in values]
        if not all(map(to.takes, values)):
            self.found.needs_guard.add(id(node))
        return list(map(to.convert, values))

    def _choice(self, node: tree.Select, threads: _Threads) -> list[Any]:
        truths = self.values(node.condition, threads)
        sides = {
            truth: iter(self.values(node.then if truth else node.otherwise, some))
            for truth, some in _grouped(threads, truths)
        }
        return [next(sides[truth]) for truth in truths]

    def _lookup(self, node: tree.Lookup, threads: _Threads) -> list[Any]:
        return list(map(node.entry, self._indices(node, node.length, threads)))

    def _aggregate(self, node: tree.Aggregate, threads: _Threads) -> list[Any]:
        rows = zip(*(self.values(item, threads) for item in node.items), strict=True)
        if not isinstance(node.type, Struct):
            return list(map(list, rows))
        fields = node.type.fields
        return [{f.name: f.hold(x) for f, x in zip(fields, row, strict=True)} for row in rows]

    def _load(self, node: Expr, threads: _Threads) -> list[Any]:
        return [_copied(container[key]) for container, key in self.places(node, threads)]

    def places(self, node: Expr, threads: _Threads) -> list[Place]:
        if isinstance(node, tree.Var):
            name = node.name
            if name in self.constants:
                return [(self.constants, name)] * len(threads)
            if name in self.definitions:
                return [(thread.slots, name) for thread in threads]
            if not all(name in thread.frame for thread in threads):
                raise KeyError(name)
            return [(thread.frame, name) for thread in threads]
        if isinstance(node, tree.Deref):
            return self.values(node.pointer, threads)
        assert isinstance(node, tree.Member | tree.Element)
        wholes = [container[key] for container, key in self.places(node.base, threads)]
        if isinstance(node, tree.Member):
            return [(whole, node.name) for whole in wholes]
        return list(zip(wholes, self._indices(node, len(wholes[0]), threads), strict=True))

    def _indices(
        self, node: tree.Element | tree.Lookup, length: int, threads: _Threads
    ) -> list[int]:
        indices = self.values(node.index, threads)
        if min(indices) >= 0 and max(indices) < length:
            return indices
        self.found.needs_guard.add(id(node))
        return [U32.wrap(index) % length for index in indices]

    def run(self, block: Block, threads: _Threads) -> None:
        """A thread that jumps skips the rest, until a loop, a switch or a call stops it."""
        self._statements += (len(block) + 1) * len(threads)
        if self._statements > _MOST_STATEMENTS:
            raise Meaningless("it runs too long")
        for statement in block:
            if threads := [thread for thread in threads if not thread.jump]:
                _EFFECTS[type(statement)](self, statement, threads)

    def _declare(self, node: tree.Declare, threads: _Threads) -> None:
        _define(node.var, threads, self.values(node.value, threads))

    def _assign(self, node: tree.Assign, threads: _Threads) -> None:
        values = self.values(node.value, threads)
        if isinstance(node.place, tree.Member):
            values = list(map(node.place.owner.field(node.place.name).hold, values))
        for place, value in zip(self.places(node.place, threads), values, strict=True):
            _store(*place, value)

    def _copy_bytes(self, node: tree.CopyBytes, threads: _Threads) -> None:
        item, start, size = _item_type(node.target), node.target_offset, node.size
        width = item.bits // 8
        sources, targets = (self._bytes_of(var, threads) for var in (node.source, node.target))
        if size > min(len(sources[0]) - node.source_offset, len(targets[0]) - start):
            raise Meaningless("a copy runs past its array")
        places = self.places(node.target, threads)
        for source, old, place in zip(sources, targets, places, strict=True):
            new = old[:start] + source[node.source_offset :][:size] + old[start + size :]
            words = (new[at : at + width] for at in range(0, len(new), width))
            _store(*place, [item.wrap(int.from_bytes(word, "little")) for word in words])

    def _bytes_of(self, array: tree.Var, threads: _Threads) -> list[bytes]:
        item = _item_type(array)
        width, signed = item.bits // 8, item.kind == "signed"
        return [
            b"".join(value.to_bytes(width, "little", signed=signed) for value in values)
            for values in self._load(array, threads)
        ]

    def _branch(self, node: tree.If, threads: _Threads) -> None:
        for truth, some in _grouped(threads, self.values(node.condition, threads)):
            self.run(node.then if truth else node.otherwise, some)

    def _loop(self, node: tree.Loop, threads: _Threads) -> None:
        counts = self.values(node.count, threads)
        if max(counts) > MOST_ROUNDS:
            raise Meaningless("a loop runs too long")
        ranges = (range(0, n, node.step) if node.step > 0 else range(n, 0, -1) for n in counts)
        left = dict(zip(threads, ranges, strict=True))
        while left := {thread: own for thread, own in left.items() if own and not thread.jump}:
            _define(node.counter, left, (own[0] for own in left.values()))
            self.run(node.body, list(left))
            _land(left, "continue")
            left = {thread: own[1:] for thread, own in left.items()}
        _land(threads, "break")

    def _switch(self, node: tree.Switch, threads: _Threads) -> None:
        places = {arm.label: at for at, arm in enumerate(node.arms)}
        default = places.get(None, len(node.arms))
        firsts = (places.get(value, default) for value in self.values(node.value, threads))
        for first, some in _grouped(threads, firsts):
            for arm in node.arms[first:]:
                self.run(arm.body, some)
                if not arm.falls_through:
                    break
        _land(threads, "break")

    def _jump(self, node: tree.Jump, threads: _Threads) -> None:
        values = self.values(node.value, threads) if node.value else [None] * len(threads)
        for thread, value in zip(threads, values, strict=True):
            thread.jump, thread.returned = node.keyword, value

    def _call(self, node: tree.Call, threads: _Threads) -> None:
        callee, names = self.definitions[node.callee], [node.callee] * len(threads)
        if isinstance(callee, tree.Dispatch) and node.selector:
            table = callee.functions
            names = [table[n % len(table)] for n in self.values(node.selector, threads)]
        for name, some in _grouped(threads, names):
            function = cast(tree.Function, self.definitions[name])
            _define(node.result, some, self._results(function, node.arguments, some))

    def _results(
        self, function: tree.Function, arguments: Iterable[Expr], threads: _Threads
    ) -> list[Any]:
        if self._depth == MOST_DEPTH:
            raise Meaningless("calls go too deep")
        passed = [self.values(one, threads) for one in arguments]
        callers = [thread.frame for thread in threads]
        for thread in threads:
            thread.frame = {}
        for parameter, values in zip(function.parameters, passed, strict=True):
            _define(parameter, threads, values)
        self._depth += 1
        self.run((*function.body, tree.Jump("return", function.result)), threads)
        self._depth -= 1
        for thread, frame in zip(threads, callers, strict=True):
            if thread.jump != "return":
                raise Meaningless(f"{thread.jump} leaves a function")
            thread.frame, thread.jump = frame, ""
        return [thread.returned for thread in threads]

    def _exchange(self, node: tree.Exchange, threads: _Threads) -> None:
        collective = COLLECTIVES[node.collective]
        size = WARP if collective.feature == "warp" else self.program.block
        if self.program.block % size or len(threads) < self.program.threads:
            raise Meaningless("a warp is not full")
        for start in range(0, len(threads), size):
            group = threads[start : start + size]
            values, selectors = self.values(node.value, group), self.values(node.selector, group)
            results = (collective.compute(values, *pair) for pair in enumerate(selectors))
            _define(node.result, group, results)


def _grouped(threads: _Threads, keys: Iterable[T]) -> Iterable[tuple[T, _Threads]]:
    groups: dict[T, _Threads] = defaultdict(list)
    for thread, key in zip(threads, keys, strict=True):
        groups[key].append(thread)
    return groups.items()


def _define(var: tree.Var, threads: Iterable[_Thread], values: Iterable[Any]) -> None:
    for thread, value in zip(threads, values, strict=True):
        thread.frame[var.name] = value


def _land(threads: Iterable[_Thread], keyword: str) -> None:
    for thread in threads:
        if thread.jump == keyword:
            thread.jump = ""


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


_VALUES: dict[type, Callable[[_Interpreter, Any, _Threads], list[Any]]] = {
    tree.Literal: lambda _, node, threads: [node.value] * len(threads),
    tree.Thread: lambda _, node, threads: [thread.number for thread in threads],
    tree.Address: lambda running, node, threads: running.places(node.place, threads),
    tree.Given: _Interpreter._given,
    tree.Var: _Interpreter._variable,
    tree.Op: _Interpreter._operation,
    tree.Cast: _Interpreter._conversion,
    tree.Select: _Interpreter._choice,
    tree.Lookup: _Interpreter._lookup,
    tree.Aggregate: _Interpreter._aggregate,
    **dict.fromkeys((tree.Member, tree.Element, tree.Deref), _Interpreter._load),
}
_EFFECTS: dict[type, Callable[[_Interpreter, Any, _Threads], None]] = {
    tree.Declare: _Interpreter._declare,
    tree.Assign: _Interpreter._assign,
    tree.CopyBytes: _Interpreter._copy_bytes,
    tree.If: _Interpreter._branch,
    tree.Loop: _Interpreter._loop,
    tree.Switch: _Interpreter._switch,
    tree.Jump: _Interpreter._jump,
    tree.Call: _Interpreter._call,
    tree.Exchange: _Interpreter._exchange,
}
