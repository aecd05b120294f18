"""Shapes that optimisers look for and replace, which chance alone would seldom spell out."""

from collections.abc import Callable
from dataclasses import dataclass

from conformance.hunt.generation.dice import Dice
from conformance.hunt.language.operations import COMPARISONS
from conformance.hunt.language.tree import (
    OPERATIONS,
    Expr,
    Literal,
    Op,
    Select,
    Thread,
    cast,
    scalar_type,
)
from conformance.hunt.language.types import BOOL, U32, Scalar, integer, promoted


def op(family: str, first: Expr, *others: Expr) -> Expr:
    return Op(f"{family}.{scalar_type(first).name}", (first, *others))


def magnitude(value: Expr) -> Expr:
    """Chosen in the value's own width, which is what makes a 16-bit instruction of it."""
    t = scalar_type(value)
    whole = cast(promoted(t), value)
    return Select(op("lt", whole, Literal(promoted(t), 0)), cast(t, op("neg", whole)), value)


def beside_thread(value: Expr) -> Expr:
    """An assembler uses its uniform datapath only for what goes on into each thread's own work."""
    t = scalar_type(value)
    return cast(t, op("add", cast(promoted(t), value), cast(promoted(t), Thread())))


def modified(dice: Dice, value: Expr) -> Expr:
    """Change a value in a way that bounds it, or that folds into the instruction that reads it."""
    t = promoted(scalar_type(value))
    whole, bits = cast(t, value), dice.randrange(1, t.bits)
    truth = op(dice.choice(COMPARISONS), whole, Literal(t, dice.value(t)))
    ways = [
        *[op("neg", whole), cast(integer(dice.choice((8, 16)), dice.chance(0.5)), value)] * 3,
        *[op("not", whole), op(dice.choice(("shl", "shr")), whole, Literal(U32, bits))] * 2,
        *[op("abs", whole)] * (2 if f"abs.{t.name}" in OPERATIONS else 0),
        op(dice.choice(("and", "or")), whole, Literal(t, (1 << bits) - 1)),
        op("add", whole, Literal(t, t.wrap(dice.choice((1, -1))))),
        truth,
        Select(truth, Literal(t, dice.value(t)), Literal(t, dice.value(t))),
    ]
    return cast(scalar_type(value), dice.choice(ways))


@dataclass
class Idioms:
    """Each gives an expression of `x`, `y` and `z`, in a type of its own choice."""

    dice: Dice
    t: Scalar
    """An integer of 32 or 64 bits, and the type of the three."""
    x: Expr
    y: Expr
    z: Expr

    def any(self) -> Expr:
        made: Callable[[Idioms], Expr] = self.dice.choice(_ALL)
        return made(self)

    def _number(self, value: int) -> Expr:
        return Literal(self.t, self.t.wrap(value))

    def _shift(self, family: str, value: Expr, by: int) -> Expr:
        return op(family, value, Literal(U32, by))

    def _compare(self, a: Expr, b: Expr) -> Expr:
        return op(self.dice.choice(COMPARISONS), a, b)

    def _extreme(self, family: str, a: Expr, b: Expr) -> Expr:
        if scalar_type(a).bits <= 64 and self.dice.chance(0.7):
            return op(family, a, b)
        return Select(op("lt" if family == "min" else "gt", a, b), a, b)

    def between(self, value: Expr, low: Expr, high: Expr) -> Expr:
        if self.dice.chance(0.5):
            return self._extreme("max", self._extreme("min", value, high), low)
        return self._extreme("min", self._extreme("max", value, low), high)

    def _narrower(self) -> Scalar:
        bits = self.dice.choice([n for n in (8, 16, 32) if n < self.t.bits])
        return integer(bits, self.dice.chance(0.5))

    def _unsigned(self, value: Expr) -> Expr:
        return cast(integer(self.t.bits, signed=False), value)

    def clamp(self) -> Expr:
        low = self._number(0) if self.dice.chance(0.5) else self.z
        clamped = self.between(self.x, low, self.y)
        if self.dice.chance(0.6):
            return clamped
        return self._compare(clamped, self.dice.choice((self.x, self.y, low)))

    def saturate(self) -> Expr:
        to = self._narrower()
        low = self._number(to.least if self.t.kind == "signed" else 0)
        return cast(to, self.between(self.x, low, self._number(to.most)))

    def extreme_of_three(self) -> Expr:
        inner, outer = self.dice.choice(("min", "max", "add", "sub")), ("min", "max")
        return self._extreme(self.dice.choice(outer), op(inner, self.x, self.y), self.z)

    def compare_with_operand(self) -> Expr:
        family = self.dice.choice(("min", "max", "add", "sub", "and", "or", "xor", "mul"))
        against = self.dice.choice((self.x, self.y, self._number(0)))
        return self._compare(op(family, self.x, self.y), against)

    def saturating_sum(self) -> Expr:
        a, b = self._unsigned(self.x), self._unsigned(self.y)
        t = scalar_type(a)
        if self.dice.chance(0.5):
            return Select(op("gt", a, b), op("sub", a, b), Literal(t, 0))
        return Select(op("lt", op("add", a, b), a), Literal(t, t.most), op("add", a, b))

    def carry(self) -> Expr:
        a, b = self._unsigned(self.x), self._unsigned(self.y)
        family = self.dice.choice(("add", "sub"))
        carried = op("lt", op("add", a, b), a) if family == "add" else op("lt", a, b)
        return op(family, self.z, cast(self.t, carried))

    def distance(self) -> Expr:
        x, y = self.x, self.y
        return op("add", Select(op("gt", x, y), op("sub", x, y), op("sub", y, x)), self.z)

    def magnitude(self) -> Expr:
        if self.dice.chance(0.3):  # as LLVM writes it
            return self._extreme(self.dice.choice(("min", "max")), self.x, op("neg", self.x))
        return Select(self._compare(self.x, self._number(0)), op("neg", self.x), self.x)

    def sign(self) -> Expr:
        above, below = (cast(self.t, op(family, self.x, self.y)) for family in ("gt", "lt"))
        return op("sub", above, below)

    def in_range(self) -> Expr:
        both = self._compare(self.x, self.y), self._compare(self.x, self.z)
        return Op(f"{self.dice.choice(('and', 'or', 'xor'))}.{BOOL.name}", both)

    def masked_by_truth(self) -> Expr:
        mask = op("neg", cast(self.t, self._compare(self.x, self.y)))
        return op(self.dice.choice(("and", "or", "xor", "add")), mask, self.z)

    def blend(self) -> Expr:
        return op("or", op("and", self.x, self.z), op("and", self.y, op("not", self.z)))

    def funnel(self) -> Expr:
        high = self._unsigned(self.x)
        low = high if self.dice.chance(0.6) else self._unsigned(self.y)
        by = self.dice.randrange(1, self.t.bits)
        if self.dice.chance(0.5):
            return op("or", self._shift("shl", high, by), self._shift("shr", low, self.t.bits - by))
        n, mask = cast(U32, self.z), Literal(U32, self.t.bits - 1)
        left, right = op("and", n, mask), op("and", op("neg", n), mask)
        return op("or", op("shl", high, left), op("shr", low, right))

    def extract(self) -> Expr:
        at = self.dice.randrange(0, self.t.bits, self.dice.choice((1, 8)))
        shifted = self._shift("shr", self.x, at)
        if self.dice.chance(0.5):
            return cast(self._narrower(), shifted)
        return op("and", shifted, self._number((1 << self.dice.randint(1, 24)) - 1))

    def extend(self) -> Expr:
        up, down = (self.dice.randrange(1, self.t.bits) for _ in range(2))
        raised = cast(self.t, self._shift("shl", self._unsigned(self.x), up))
        return self._shift("shr", raised, up if self.dice.chance(0.5) else down)

    def insert(self) -> Expr:
        at, width = self.dice.randrange(0, self.t.bits, 4), self.dice.choice((1, 4, 8, 8, 16))
        mask = (1 << width) - 1 << at
        field = op("and", self._shift("shl", self.y, at), self._number(mask))
        return op("or", op("and", self.x, self._number(~mask)), field)

    def join(self) -> Expr:
        half = integer(self.t.bits // 2, signed=False)
        low, high = (cast(self.t, cast(half, part)) for part in (self.x, self.y))
        return op(self.dice.choice(("or", "add")), low, self._shift("shl", high, half.bits))

    def widened(self) -> Expr:
        """Exact in twice the bits: high products, averages and carries."""
        doubles = self.t.bits == 32 or self.dice.uses("int128")
        wide = integer(self.t.bits * 2, self.t.kind == "signed") if doubles else self.t
        x, y, z = (cast(wide, part) for part in (self.x, self.y, self.z))
        exact = op(self.dice.choice(("mul", "mul", "add", "sub")), x, y)
        exact = op(self.dice.choice(("add", "sub")), z, exact) if self.dice.chance(0.4) else exact
        return self._shift("shr", exact, self.dice.choice((1, wide.bits // 2, wide.bits // 2 + 3)))

    def narrowed(self) -> Expr:
        to = self._narrower()
        x, y = (cast(promoted(to), cast(to, part)) for part in (self.x, self.y))
        families = ("add", "sub", "mul", "div", "rem", "min", "max", *COMPARISONS)
        return cast(to, op(self.dice.choice(families), x, y))

    def by_a_constant(self) -> Expr:
        power = 1 << self.dice.randrange(1, self.t.bits)
        divisor = self.dice.choice((3, 5, 7, 10, 255, 641, -3, -7, power, power - 1, -power))
        return op(self.dice.choice(("div", "rem", "mul")), self.x, self._number(divisor))

    def narrow_magnitude(self) -> Expr:
        to = self._narrower()
        signed = integer(to.bits, signed=True)
        x, y = (cast(to, magnitude(cast(signed, v))) for v in (self.x, self.y))
        return x if self.dice.chance(0.4) else self._compare(cast(self.t, x), cast(self.t, y))

    def floored(self) -> Expr:
        """The remainder with the divisor's sign, as Python and NumPy have it."""
        rest, zero = op("rem", self.x, self.y), self._number(0)
        differs = op("and", op("ne", rest, zero), op("lt", op("xor", rest, self.y), zero))
        return Select(differs, op("add", rest, self.y), rest)

    def scaled_sum(self) -> Expr:
        by = self.dice.randrange(1, self.t.bits)
        scaled = self._shift(self.dice.choice(("shl", "shr")), self.x, by)
        return op(self.dice.choice(("add", "sub")), *self.dice.sample((scaled, self.y), 2))


_ALL = [
    method
    for name, method in vars(Idioms).items()
    if callable(method) and not name.startswith("_") and name not in ("any", "between")
]
