"""Draw statements, and the functions and variables in other modules that they use."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from conformance.hunt.generation.draft import Draft
from conformance.hunt.generation.expressions import Scope, has_address, parts, scalars_in
from conformance.hunt.generation.idioms import op
from conformance.hunt.language import tree
from conformance.hunt.language.tree import Block, Expr, Literal, Statement, Var, cast
from conformance.hunt.language.types import (
    I32,
    U32,
    U64,
    Array,
    Pointer,
    Scalar,
    Struct,
    Type,
    promoted,
)

_WEIGHTS = {
    "branches": 2.0, "loops": 2.0, "switches": 1.0, "memcpy": 0.7, "pointers": 1.0,
    "variables": 1.5, "addresses": 0.7, "calls": 3.0, "tables": 0.6, "virtuals": 0.5,
    "recursion": 0.5,
}  # fmt: skip
_NESTING = ("branches", "loops", "switches", "calls", "tables", "virtuals", "recursion")


@dataclass
class Body:
    """Draws the statements of one block."""

    draft: Draft
    scope: Scope
    room: int
    """How many more blocks or calls may nest inside it."""
    returns: Type | None = None
    in_loop: bool = False

    def __post_init__(self) -> None:
        self.dice = self.scope.dice

    def statements(self, count: int, assigning: float = 1.0) -> Block:
        weights = {
            name: weight
            for name, weight in _WEIGHTS.items()
            if name in self.dice.features and (self.room or name not in _NESTING)
        }
        weights |= {"declare": 3.0, "assign": assigning}
        makers: dict[str, Callable[[], list[Statement]]] = {
            name: getattr(self, f"_{name}") for name in weights
        }
        return tuple(one for _ in range(count) for one in makers[self.dice.weighted(weights)]())

    def _nested(self, *visible: Var, in_loop: bool | None = None) -> Block:
        scope = self.scope.inner()
        for var in visible:
            scope.add(var, writable=False)
        looping = self.in_loop if in_loop is None else in_loop
        inner = Body(self.draft, scope, self.room - 1, self.returns, looping)
        # It ends by changing something outside, or it would be dead code.
        block = inner.statements(self.dice.choice((0, 0, 1, 2)), assigning=6.0)
        return (*block, *inner._assign(self.scope.writable))

    def _declare(self, of: Type | None = None) -> list[Statement]:
        var = self.draft.var(of or self.draft.stored_type(self.dice))
        declared = tree.Declare(var, self.scope.expression(var.type))
        self.scope.add(var)
        return [declared]

    def _assign(self, among: list[Expr] | None = None) -> list[Statement]:
        if not (among := among or self.scope.writable):
            return self._declare()
        place = self.scope.part(self.dice.choice(among[-4:]), stop=0.2)
        value = self.scope.expression(place.type)
        if isinstance(t := place.type, Scalar) and t.is_integer and self.dice.chance(0.5):
            family = self.dice.choice(("add", "add", "sub", "xor", "mul"))
            value = cast(t, op(family, cast(promoted(t), place), cast(promoted(t), value)))
        return [tree.Assign(place, value)]

    def _branches(self) -> list[Statement]:
        condition, then = self.scope.condition(), self._nested()
        if self.in_loop and self.dice.chance(0.4):
            then += (tree.Jump(self.dice.choice(("break", "continue"))),)
        elif self.returns and self.dice.chance(0.3):
            then += (tree.Jump("return", self.scope.expression(self.returns)),)
        return [tree.If(condition, then, self._nested() if self.dice.chance(0.5) else ())]

    def _loops(self) -> list[Statement]:
        dice = self.dice
        t = dice.choice((I32, dice.integer_type(most_bits=64)))
        limit = dice.choice((3, 4, 8, 12)) if self.room > 1 else 4
        count = Literal(U32, limit) if dice.chance(0.4) else self.scope.below(limit)
        counter = Var(self.draft.name("i"), t)
        body = self._nested(counter, in_loop=True)
        step, unroll = dice.choice((1, 1, 1, 2, 3, -1)), dice.choice((None, None, 1, 1, 2, 4))
        return [tree.Loop(counter, cast(t, count), body, step, unroll)]

    def _switches(self) -> list[Statement]:
        dice = self.dice
        t = promoted(dice.integer_type(most_bits=64))
        labels: list[int | None]
        if dice.chance(0.6):
            first, value = dice.choice((0, 0, 1, -3)), cast(t, self.scope.below(8))
            value = op("add", value, Literal(t, t.wrap(first))) if first else value
            labels = [t.wrap(first + n) for n in sorted(dice.sample(range(8), dice.randint(2, 6)))]
        else:
            value = self.scope.expression(t, dice.randint(0, 1))
            labels = list(dict.fromkeys(int(dice.value(t)) for _ in range(dice.randint(2, 5))))
        if dice.chance(0.7):
            labels.insert(dice.randint(0, len(labels)), None)
        flat = replace(self, room=1)
        arms = (tree.Arm(label, flat._nested(), dice.chance(0.2)) for label in labels)
        return [tree.Switch(value, tuple(arms))]

    def _memcpy(self) -> list[Statement]:
        dice = self.dice
        items = [dice.integer_type(most_bits=64) for _ in range(2)]
        sizes = [item.bits // 8 * dice.randint(2, 6) for item in items]
        made: list[Statement] = []
        arrays = []
        for item, size in zip(items, sizes, strict=True):
            made += self._declare(Array(item, size * 8 // item.bits))
            arrays.append(self.scope.readable[-1])
        count = dice.randint(1, min(sizes))
        source, target = arrays
        assert isinstance(source, Var) and isinstance(target, Var)
        source_offset, target_offset = (dice.randint(0, size - count) for size in sizes)
        return [*made, tree.CopyBytes(target, source, target_offset, source_offset, count)]

    def _pointer(self) -> Expr | None:
        """Pointers are only passed down and never changed, so none outlives its target."""
        writable = self.dice.chance(0.6)
        roots = self.scope.writable if writable else self.scope.readable
        places = [part for root in roots for part in parts(root) if has_address(part)]
        if not places:
            return None
        first = self.dice.choice([self.dice.choice(roots), self.dice.choice(places)])
        pointer = Pointer(first.type, writable)
        second = self.dice.choice([place for place in places if place.type == first.type])
        one, other = tree.Address(pointer, first), tree.Address(pointer, second)
        return one if one == other else tree.Select(self.scope.condition(), one, other)

    def _pointers(self) -> list[Statement]:
        if not (pointer := self._pointer()):
            return []
        var = self.draft.var(pointer.type)
        self.scope.add(var)
        return [tree.Declare(var, pointer), *self._assign()]

    def _variables(self) -> list[Statement]:
        of = self.draft.stored_type(self.dice)
        if isinstance(of, Array) or self.dice.flat or self.dice.chance(0.5):
            self.scope.add(self.draft.constant(self.dice, of), writable=False)
            return self._declare(self.dice.scalar_type())
        var = self.draft.slots(self.dice, of)
        first = tree.Assign(var, self.scope.expression(of))
        self.scope.add(var)
        return [first]

    def _addresses(self) -> list[Statement]:
        self.scope.add(self.draft.pointer_constant(self.dice), writable=False)
        return self._declare(self.dice.scalar_type())

    def _arguments(self) -> tuple[Expr, ...]:
        count = self.dice.randint(1, 4) if self.dice.chance(0.9) else self.dice.randint(8, 14)
        return tuple(
            (self.dice.uses("pointers", 0.25) and self._pointer())
            or self.scope.expression(self.draft.value_type(self.dice), self.dice.randint(0, 1))
            for _ in range(count)
        )

    def _call(
        self, callee: str, result: Type, arguments: tuple[Expr, ...], selector: Expr | None = None
    ) -> list[Statement]:
        var = self.draft.var(result)
        self.scope.add(var)
        return [tree.Call(var, callee, arguments, selector)]

    def _calls(self) -> list[Statement]:
        arguments, result = self._arguments(), self.draft.value_type(self.dice)
        function = self._function(arguments, result)
        made = self._call(function, result, arguments)
        if self.dice.chance(0.25):  # a second caller changes what LTO may assume
            again = (
                one if isinstance(one.type, Pointer) else self.scope.expression(one.type, 1)
                for one in arguments
            )
            made += self._call(function, result, tuple(again))
        return made

    def _tables(self, through: str = "") -> list[Statement]:
        arguments, result = self._arguments()[:3], self.draft.value_type(self.dice)
        brief = replace(self, room=1)
        functions = tuple(
            brief._function(arguments, result) for _ in range(self.dice.randint(2, 3))
        )
        dispatch = tree.Dispatch(
            self.draft.name("Base" if through else "table"),
            functions,
            "virtual" if through else self.dice.choice(("device", "constant")),
            self.draft.module(self.dice),
        )
        self.draft.definitions.append(dispatch)
        return self._call(dispatch.name, result, arguments, self.scope.expression(U32, 0))

    def _virtuals(self) -> list[Statement]:
        return self._tables("virtual")

    def divergence(self) -> list[Statement]:
        """Draw code after which threads that took different ways must meet again."""
        ways = [name for name in _NESTING if name in self.dice.features]
        made: list[Statement] = getattr(self, f"_{self.dice.choice(ways)}")() if ways else []
        return made

    def _recursion(self) -> list[Statement]:
        arguments = (self.scope.below(4), *self._arguments()[:3])
        result = self.draft.value_type(self.dice)
        cycle = [self.draft.name("f") for _ in range(self.dice.randint(1, 2))]
        for name, following in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
            replace(self, room=1)._function(arguments, result, name, following)
        return self._call(cycle[0], result, arguments)

    def _function(
        self, arguments: tuple[Expr, ...], result: Type, name: str = "", recurses_to: str = ""
    ) -> str:
        """Define one that takes these. If it recurses, its first parameter counts down."""
        dice, draft = self.dice, self.draft
        parameters = tuple(draft.var(one.type) for one in arguments)
        scope = Scope(dice)
        globals_ = {one.name for one in draft.definitions}
        for place in self.scope.readable:
            if isinstance(place, Var) and place.name in globals_:
                scope.add(place, writable=place in self.scope.writable)
        for parameter in parameters:
            scope.add(parameter, writable=not (recurses_to and parameter is parameters[0]))
        received = scope.readable[-len(parameters) :]
        inner = Body(draft, scope, self.room - 1, result)
        body = inner._recurse(recurses_to, parameters, result) if recurses_to else ()
        received += scope.readable[-1:] if recurses_to else []
        body += inner.statements(dice.randint(0, 2), assigning=3.0)
        if dice.chance(0.7):
            digest = draft.var(U64 if dice.uses("wide") else U32)
            body += (tree.Declare(digest, _digest(tree.scalar_type(digest), received)),)
            scope.readable += [digest] * 5
        value = scope.expression(result)
        function = tree.Function(
            name or draft.name("f"),
            parameters,
            body,
            value,
            draft.module(dice),
            "extern" if recurses_to else draft.linkage(dice, (body, value)),
            noinline=dice.chance(0.4),
        )
        draft.definitions.append(function)
        return function.name

    def _recurse(self, callee: str, parameters: tuple[Var, ...], result: Type) -> Block:
        left, *others = parameters
        ending = tree.Jump("return", self.scope.expression(result, 1))
        passed = (
            one if isinstance(one.type, Pointer | Struct) else self.scope.expression(one.type, 1)
            for one in others
        )
        deeper = self._call(callee, result, (op("sub", left, Literal(U32, 1)), *passed))
        return (tree.If(op("eq", left, Literal(U32, 0)), (ending,)), *deeper)


def _digest(t: Scalar, places: list[Expr]) -> Expr:
    """Depends on every scalar in them, so that any field that arrives wrong shows."""
    total, *others = (cast(t, _as_integer(one)) for place in places for one in scalars_in(place))
    for one in others[:40]:
        total = op("add", op("mul", total, Literal(t, 31)), one)
    return total


def _as_integer(value: Expr) -> Expr:
    return cast(I32, value) if tree.scalar_type(value).kind == "float" else value
