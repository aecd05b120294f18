"""What real kernels do in several statements: unpack words, look values up, and pick the best."""

from collections.abc import Callable
from dataclasses import dataclass

from conformance.hunt.generation.draft import Draft
from conformance.hunt.generation.expressions import Scope
from conformance.hunt.generation.idioms import Idioms, magnitude, modified, op
from conformance.hunt.language import tree
from conformance.hunt.language.exchanges import WARP
from conformance.hunt.language.tree import Expr, Literal, Statement, Var, cast, scalar_type
from conformance.hunt.language.types import I32, U32, Scalar, integer, promoted

FEATURES = ("unpacking", "lookups", "reductions")


@dataclass
class Habits:
    """Each gives statements for the top of a probe, where all threads run."""

    draft: Draft
    scope: Scope

    def __post_init__(self) -> None:
        self.dice = self.scope.dice
        self._made: list[Statement] = []

    def draw(self, feature: str) -> list[Statement]:
        getattr(self, f"_{feature}")()
        return self._made

    def _declare(self, value: Expr, observed: bool = True) -> Var:
        var = self.draft.var(value.type)
        self._made.append(tree.Declare(var, value))
        self.scope.add(var, writable=observed)
        return var

    def _given(self, of: Scalar) -> Var:
        return self._declare(self.scope.given(of), observed=False)

    def _lookups(self) -> None:
        for _ in range(self.dice.randint(1, 3)):
            t = self.dice.choice((I32, I32, promoted(self.dice.integer_type(most_bits=64))))
            source = self._given(t) if self.dice.chance(0.5) else self.scope.expression(t, 1)
            # An index is often an offset, a distance, or counted from the other end.
            other = self.scope.expression(t, 0)
            ways = [
                source,
                modified(self.dice, source),
                op("sub", other, source),
                op("neg", source),
            ]
            ways += [op("abs", one) for one in ways[:3:2] if t.kind == "signed"]
            source = self.dice.choice(ways)
            length = self.dice.choice((3, 8, 8, 16, 100, 256))
            self._declare(tree.Lookup(self._bounded(source, length), length))

    def _bounded(self, value: Expr, length: int) -> Expr:
        """Brought into a table, in one of the ways that front ends have for it."""
        t = scalar_type(value)
        zero, last = Literal(t, 0), Literal(t, length - 1)
        given = tree.Given(t, (length - 1,), uniform=True)
        top = given if self.dice.chance(0.3) else last
        inside = tree.Op("and.bool", (op("ge", value, zero), op("le", value, top)))
        wrapped = tree.Select(op("lt", value, zero), op("add", value, Literal(t, length)), value)
        clamp = Idioms(self.dice, t, value, top, zero).between
        ways = [
            *[clamp(value, zero, top)] * 3,
            clamp(wrapped, zero, top),
            tree.Select(inside, value, zero),
            op("and", value, Literal(t, (1 << length.bit_length() - 1) - 1)),
        ]
        return self.dice.choice(ways)

    def _unpacking(self) -> None:
        """Every part of a word gets the same treatment, as in an unrolled loop."""
        dice, word, extra = self.dice, self._word(), self._given(self.dice.integer_type(32))
        bits = dice.choice((8, 8, 8, 16, 4))
        part = integer(max(bits, 8), signed=bits > 4 and dice.chance(0.25))
        whole = integer(32, part.kind == "signed")
        takers: list[Callable[[int], Expr]] = [
            lambda n: cast(whole, cast(part, op("shr", word, Literal(U32, n * bits)))),
            lambda n: op("and", op("shr", word, Literal(U32, n * bits)), Literal(U32, 2**bits - 1)),
        ][bits == 4 :]
        if bits > 4 and "unions" in dice.features:
            takers += [lambda n: tree.Op(f"part_{part.name}.u32", (word, Literal(U32, n)))] * 2
        take, family = dice.choice(takers), dice.choice(("or", "or", "add", "xor", "mul", "sub"))
        by_flag, looks_up = dice.chance(0.6), bits < 16 and dice.uses("lookups", 0.6)
        for n in range(min(32 // bits, 4)):
            flag = op("and", op("shr", cast(U32, extra), Literal(U32, n)), Literal(U32, 1))
            other = op("shl", flag, Literal(U32, bits)) if by_flag else cast(U32, extra)
            value = op(family, cast(U32, take(n)), other)
            self._declare(tree.Lookup(value, 2 << bits) if looks_up else value)

    def _word(self) -> Var:
        """Draw a word, often joined from narrow loads that an optimiser then takes apart again."""
        part = integer(self.dice.choice((8, 16, 16, 32)), signed=False)
        word, *others = (cast(U32, self._given(part)) for _ in range(32 // part.bits))
        for n, one in enumerate(others, 1):
            word = op("or", word, op("shl", one, Literal(U32, n * part.bits)))
        return self._declare(word, observed=False)

    def _reductions(self) -> None:
        """The best value by some key, with its place. Ties go to the lower place."""
        dice = self.dice
        dice.ties = dice.chance(0.8)
        t = dice.choice((dice.integer_type(most_bits=64), integer(dice.choice((8, 16, 16)), True)))
        key, first = self._key(t), self._given(t)
        by_shuffles = t.bits <= 32 and dice.uses("warp", 0.7)
        place = cast(I32, tree.Thread())
        ends = dice.sample(("lt", "gt"), dice.choice((1, 2, 2)))
        bests = [(end, self._declare(first), self._declare(place)) for end in ends]
        for step in range(dice.randint(1, 3)):
            merges: list[Statement] = []
            for end, best, best_at in bests:
                rival = self._shuffled(best, 1 << step) if by_shuffles else self._given(t)
                at = self._shuffled(best_at, 1 << step) if by_shuffles else self._given(I32)
                tied = op("not", op(end, key(best), key(rival)))
                wins = op(
                    "or", op(end, key(rival), key(best)), op("and", tied, op("lt", at, best_at))
                )
                merges.append(tree.If(wins, (tree.Assign(best, rival), tree.Assign(best_at, at))))
            has_a_rival = op("lt", place, Literal(I32, WARP - (1 << step)))
            self._made += [tree.If(has_a_rival, tuple(merges))] if dice.chance(0.7) else merges

    def _key(self, t: Scalar) -> Callable[[Expr], Expr]:
        wide, to = promoted(t), integer(t.bits, signed=self.dice.chance(0.25))
        keys: list[Callable[[Expr], Expr]] = [
            *[magnitude] * 3,
            lambda x: op("neg", cast(wide, x)),
            lambda x: op("not", cast(wide, x)),
            lambda x: x,
        ]
        key = self.dice.choice(keys)
        return lambda x: cast(promoted(to), cast(to, key(x)))

    def _shuffled(self, var: Var, by: int) -> Var:
        result = self.draft.var(I32)
        self._made.append(tree.Exchange(result, "shfl_down_i32", cast(I32, var), Literal(U32, by)))
        return self._declare(cast(scalar_type(var), result), observed=False)
