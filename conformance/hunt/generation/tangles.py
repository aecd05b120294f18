"""A few variables that single operations overwrite again and again, in branches and loops.

That is what an assembler sees of any kernel. It reasons there about the ranges of values, about
tests that imply others, and about loops that it can delete or branches that it can predicate.
"""

from dataclasses import dataclass

from conformance.hunt.generation.draft import Draft
from conformance.hunt.generation.expressions import Scope
from conformance.hunt.generation.idioms import op
from conformance.hunt.language import tree
from conformance.hunt.language.operations import COMPARISONS, Operation
from conformance.hunt.language.tree import Block, Expr, Literal, Statement, Var, cast, scalar_type
from conformance.hunt.language.types import I32, U32, Scalar, integer, promoted

_DEEPEST = 2
_MOST_ROUNDS = 20
"""The loops around one statement may go round so often, all together."""
_THEMES = (
    ("add", "sub", "neg", "mul", "mulhi", "umulhi", "funnelshift_l", "funnelshift_r", "shl"),
    ("and", "or", "xor", "not", "lop3_2d", "lop3_d0", "prmt_b32", "shl", "shr", "bfi_b32"),
    ("add", "sub", "neg", "abs", "min", "max", "or", "and", "shl", "shr", "mul"),
    ("add", "sub", "neg", "shl", "shr", "addc_u32", "subc_u32", "cnot_b32", "bfind_u32", "clz"),
)
"""Operations that an assembler merges into one instruction, or works out ranges for."""


@dataclass
class Tangle:
    draft: Draft
    scope: Scope

    def __post_init__(self) -> None:
        dice = self.dice = self.scope.dice
        other = dice.scalar_type() if dice.chance(0.4) else I32
        types = [I32, U32, other if other.bits <= 64 else U32]
        self._variables = [self.draft.var(dice.choice(types)) for _ in range(dice.randint(2, 4))]
        self._constancy = dice.choice((0.3, 0.6, 0.9))
        self._nesting = dice.choice((0.0, 0.3, 0.5))
        self._favourite = dice.choice((0, 0, 1, -1, dice.value(I32)))
        self._compared: list[tuple[Expr, Expr]] = []
        # Few operations, so that the same ones meet each other often.
        theme = dice.choice(_THEMES)
        self._operations = [
            self._operation(promoted(dice.choice(types)), theme) for _ in range(dice.randint(3, 7))
        ]

    def draw(self) -> tuple[Block, list[Expr]]:
        """Draw the statements of a tangle, and the values to observe after them."""
        declared = [tree.Declare(var, self._first(scalar_type(var))) for var in self._variables]
        body = self._block(self.dice.randint(3, 7), 0, _MOST_ROUNDS, [])
        # A value with one use is merged into that use more readily than one that is stored too.
        observed: list[Expr] = [var for var in self._variables[:-1] if self.dice.chance(0.7)]
        observed += [self._value([]) for _ in range(2)]
        return (*declared, *body), [*observed, self._condition([])]

    def _operation(self, t: Scalar, theme: tuple[str, ...]) -> Operation:
        fitting = [
            one
            for family in theme
            for signed in (True, False)
            if (one := tree.OPERATIONS.get(f"{family}.{integer(t.bits, signed).name}"))
            and one.feature in (*self.dice.features, "arithmetic")
        ]
        is_themed = t.is_integer and fitting and self.dice.chance(0.7)
        return self.dice.choice(fitting) if is_themed else self.scope.operation(t)

    def _first(self, t: Scalar) -> Expr:
        if self.dice.chance(0.2):
            return self._literal(t)
        if t.is_integer and self.dice.chance(0.12):
            return cast(t, self._late_constant(promoted(t)))
        is_thread = self.dice.uniformity < 1 and self.dice.chance(0.25)
        return cast(t, tree.Thread()) if is_thread else self.scope.given(t)

    def _late_constant(self, t: Scalar) -> Expr:
        """Early passes take it for a variable, so late ones have to fold its uses."""
        by = self.dice.randrange(1, t.bits)
        raised = op("shl", self.scope.given(t), Literal(U32, by))
        zero = op("shl", raised, Literal(U32, t.bits - by))
        return zero if self.dice.chance(0.5) else op("or", zero, self._literal(t))

    def _literal(self, t: Scalar) -> Expr:
        if self.dice.chance(0.15):
            return Literal(t, t.convert(self._favourite))
        if t.is_integer and self.dice.chance(0.2):
            return Literal(t, t.wrap(self.dice.getrandbits(t.bits)))
        is_small = self.dice.chance(0.5)
        return Literal(t, t.convert(self.dice.randint(0, 32)) if is_small else self.dice.edge(t))

    def _read(self, t: Scalar, counters: list[Var], literal_chance: float = 0.0) -> Expr:
        if self.dice.chance(literal_chance):
            return self._literal(t)
        # What was written last is read most, so that values flow on.
        among = [*self._variables, *self._variables[-1:] * 3, *counters]
        return cast(t, self.dice.choice(among))

    def _condition(self, counters: list[Var]) -> Expr:
        """Draw a comparison, often of the last one's values in another order or signedness."""
        dice = self.dice
        t = promoted(scalar_type(self._variables[-1]))
        if self._compared and dice.chance(0.4):
            pair = self._compared[-1]
            t = scalar_type(pair[0])
        else:
            pair = self._read(t, counters), self._read(t, [], self._constancy)
            self._compared += [] if counters else [pair]
        t = integer(t.bits, dice.chance(0.5)) if t.is_integer else t
        return op(dice.choice(COMPARISONS), *(cast(t, one) for one in dice.sample(pair, 2)))

    def _value(self, counters: list[Var]) -> Expr:
        dice, t = self.dice, scalar_type(self._variables[-1])
        if dice.chance(0.12):
            either = (self._read(t, counters, self._constancy) for _ in range(2))
            return tree.Select(self._condition(counters), *either)
        if dice.chance(0.06):
            return self._read(t, counters, 0.5)
        chosen = dice.choice(self._operations)
        flowing = dice.randrange(len(chosen.operands)) if dice.chance(0.3) else 0
        operands = [
            self._read(wanted, counters, 0.03 if n == flowing else self._constancy)
            for n, wanted in enumerate(chosen.operands)
        ]
        return tree.Op(chosen.name, tuple(self.scope.fitted(chosen, operands)))

    def _assignment(self, counters: list[Var]) -> Statement:
        value = self._value(counters)
        var = self.dice.choice([*self._variables, self._variables[-1]])
        t = scalar_type(var)
        if counters and t.is_integer and self.dice.chance(0.3):
            value = op("add", cast(promoted(t), var), cast(promoted(t), value))
        self._variables.remove(var)
        self._variables.append(var)
        return tree.Assign(var, cast(t, value))

    def _block(self, count: int, depth: int, rounds: int, counters: list[Var]) -> Block:
        dice = self.dice
        made: list[Statement] = []
        for _ in range(count):
            nests = depth < _DEEPEST and dice.chance(self._nesting)
            if nests and rounds > 1 and dice.uses("loops", 0.4):
                made.append(self._loop(depth + 1, rounds, counters))
            elif nests and dice.uses("branches"):
                condition = self._condition(counters)
                sizes = dice.choice((1, 1, 2)), dice.choice((0, 1, 1, 2))
                arms = (self._block(size, depth + 1, rounds, counters) for size in sizes)
                made.append(tree.If(condition, *arms))
            else:
                made.append(self._assignment(counters))
        return tuple(made)

    def _loop(self, depth: int, rounds: int, counters: list[Var]) -> Statement:
        """Draw a loop. Even an empty one changes what the assembler knows of the next."""
        dice = self.dice
        most = dice.randint(1, rounds if dice.chance(0.2) else min(rounds, 4))
        counter = Var(self.draft.name("i"), dice.choice((I32, U32, U32)))
        limit: Expr = Literal(U32, most)
        limit = op("and", self._read(U32, counters), limit) if dice.chance(0.25) else limit
        body = self._block(dice.randint(0, 3), depth, rounds // most, [*counters, counter])
        if dice.chance(0.15):
            leave = tree.Jump(dice.choice(("break", "continue")))
            body = (*body[:1], tree.If(self._condition([counter]), (leave,)), *body[1:])
        return tree.Loop(counter, cast(scalar_type(counter), limit), body, dice.choice((1, -1)))
