"""Draw expressions over the variables in scope."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from conformance.hunt.generation.dice import Dice
from conformance.hunt.generation.idioms import Idioms, modified, op
from conformance.hunt.language import tree
from conformance.hunt.language.operations import COMPARISONS, Operation
from conformance.hunt.language.tree import Expr, Literal, cast
from conformance.hunt.language.types import (
    BOOL,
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

_INTRINSICS = (
    "bit-intrinsics",
    "product-intrinsics",
    "simd",
    "dpx",
    "ptx",
    "carries",
    "video",
    "pairs",
    "unions",
)
_ON_FLOATS = ("halves", "bfloat16", "saturation", "rounding")
_TAKES_A_DISTANCE = re.compile(r"sh[lri]\w|bf[ei]_|bmsk|szext")
_BY_FEATURE: dict[str, list[Operation]] = defaultdict(list)
for _operation in tree.OPERATIONS.values():
    _BY_FEATURE[_operation.feature].append(_operation)


def parts(place: Expr) -> Iterator[Expr]:
    """The place itself, and every member and element inside it."""
    yield place
    if isinstance(place.type, Struct):
        for member in place.type.fields:
            yield from parts(tree.Member(place, member.name))
    elif isinstance(place.type, Array):
        for index in range(place.type.length):
            yield from parts(tree.Element(place, Literal(I32, index)))


def scalars_in(place: Expr) -> list[Expr]:
    return [part for part in parts(place) if isinstance(part.type, Scalar)]


def has_address(place: Expr) -> bool:
    """Bit-fields have none, and a member of a packed struct may be misaligned."""
    if isinstance(place, tree.Member):
        is_plain = not place.owner.packed and not place.owner.field(place.name).width
        return is_plain and has_address(place.base)
    return has_address(place.base) if isinstance(place, tree.Element) else True


@dataclass
class Scope:
    dice: Dice
    readable: list[Expr] = field(default_factory=list)
    """Variables, and what pointer variables point at."""
    writable: list[Expr] = field(default_factory=list)
    threads: int = 0
    """The number of threads, in the kernel's own scope. Inputs reach no other."""
    modifying: float = 0.25
    """The chance that an operand is negated, narrowed or the like."""

    def inner(self) -> "Scope":
        return Scope(self.dice, [*self.readable], [*self.writable], self.threads)

    def given(self, of: Scalar) -> Expr:
        """A new input."""
        uniform = self.dice.chance(self.dice.uniformity)
        values = self.dice.column(of, 1 if uniform else self.threads)
        if of.bits <= 64:
            return tree.Given(of, values, uniform)
        low, high = (
            cast(of, tree.Given(U64, tuple(U64.wrap(int(v) >> shift) for v in values), uniform))
            for shift in (0, 64)
        )
        return op("or", op("shl", high, Literal(U32, 64)), low)

    def add(self, var: tree.Var, writable: bool = True) -> None:
        place: Expr = var
        if isinstance(var.type, Pointer):
            place, writable = tree.Deref(var), var.type.writable
        self.readable.append(place)
        self.writable += [place] * writable

    def expression(self, of: Type, depth: int | None = None) -> Expr:
        """Draw an expression of a scalar or a struct type, or an array's initialiser."""
        if isinstance(of, Scalar):
            return self._scalar(of, self.dice.randint(1, 4) if depth is None else depth, [])
        alike = [part for place in self.readable for part in parts(place) if part.type == of]
        if isinstance(of, Struct) and alike and self.dice.chance(0.6):
            if len(alike) > 1 and self.dice.uses("logic", 0.3):
                return tree.Select(self.condition(), *self.dice.sample(alike, 2))
            return self.dice.choice(alike)
        return aggregate(of, lambda item: self.expression(item, self.dice.choice((0, 0, 1))))

    def short(self) -> Expr:
        """Draw one or two operations, with much of what an assembler folds into them."""
        self.modifying = 0.45
        value = self._compound(self.dice.scalar_type(), int(self.dice.chance(0.35)), [])
        while tree.scalar_type(value).is_integer and self.dice.chance(0.45):
            value = modified(self.dice, value)
        return value

    def condition(self) -> Expr:
        return self.expression(BOOL, self.dice.randint(1, 2))

    def below(self, limit: int) -> Expr:
        """An unsigned value under `limit`."""
        value = cast(U32, self._variable(U32) if self.dice.chance(0.7) else self.expression(U32, 1))
        is_power = limit.bit_count() == 1
        return op("and" if is_power else "rem", value, Literal(U32, limit - is_power))

    def part(self, place: Expr, stop: float = 0.0) -> Expr:
        """A scalar inside a place, or with the chance `stop` a struct on the way to it."""
        while not isinstance(of := place.type, Scalar):
            if isinstance(of, Array):
                fixed = Literal(I32, self.dice.randrange(of.length))
                computed = self.dice.uses("arrays", 0.4)
                place = tree.Element(place, self._index(of.length) if computed else fixed)
            elif isinstance(of, Struct) and not self.dice.chance(stop):
                place = tree.Member(place, self.dice.choice(of.fields).name)
            else:
                break
        return place

    def _index(self, length: int) -> Expr:
        plain = [one for one in self.readable if isinstance(one.type, Scalar)]
        value = cast(U32, self.dice.choice(plain)) if plain else tree.Thread()
        return op("rem", value, Literal(U32, length))

    def _variable(self, preferred: Scalar) -> Expr:
        if not self.readable or self.dice.chance(0.02):
            return tree.Thread()
        # The newest variables most often, so that values flow on.
        drawn = [self.readable[~int(self.dice.expovariate(0.3)) % len(self.readable)] for _ in "ab"]
        return self.part(next((one for one in drawn if one.type == preferred), drawn[0]))

    def _scalar(self, of: Scalar, depth: int, made: list[Expr]) -> Expr:
        """`made` holds earlier parts of the same expression: folds often need one twice."""
        if made and self.dice.chance(0.12):
            return cast(of, self.dice.choice(made))
        if depth <= 0:
            return cast(of, self._variable(of))
        made.append(self._compound(of, depth - 1, made))
        return cast(of, made[-1])

    def _compound(self, of: Scalar, depth: int, made: list[Expr]) -> Expr:
        dice = self.dice

        def operand(wanted: Scalar, literal_chance: float = 0.0) -> Expr:
            if dice.chance(literal_chance):
                return Literal(wanted, dice.value(wanted))
            plain = self._scalar(wanted, depth - dice.chance(0.4), made)
            return (
                modified(dice, plain)
                if wanted.is_integer and dice.chance(self.modifying)
                else plain
            )

        t = promoted(dice.scalar_type() if of is BOOL or dice.chance(0.15) else of)
        if of is BOOL and dice.chance(0.85):
            if depth and dice.chance(0.3):
                family = dice.choice(("and", "or", "xor"))
                return op(family, operand(BOOL), operand(BOOL))
            return op(dice.choice(COMPARISONS), operand(t), operand(t, 0.5))

        kind = self._kind_of_operation(t)
        if kind == "idioms":
            return Idioms(dice, t, operand(t), operand(t, 0.3), operand(t, 0.3)).any()
        if kind == "logic":
            condition = self._scalar(BOOL, max(depth, 1), made)
            either = operand(t, 0.35), operand(t, 0.35)
            return condition if dice.chance(0.25) else tree.Select(condition, *either)
        chosen = self._of_kind(kind, t)
        operands = self.fitted(chosen, [operand(wanted, 0.35) for wanted in chosen.operands])
        if dice.chance(0.03):  # each operation has a folder of constants, with mistakes of its own
            operands = [Literal(wanted, dice.edge(wanted)) for wanted in chosen.operands]
        elif all(isinstance(one, Literal) for one in operands) and dice.chance(0.9):
            operands[0] = operand(chosen.operands[0])
        return tree.Op(chosen.name, tuple(operands))

    def operation(self, t: Scalar) -> Operation:
        """A single one, on that type unless it has types of its own."""
        while (kind := self._kind_of_operation(t)) in ("idioms", "logic"):
            pass
        return self._of_kind(kind, t)

    def fitted(self, chosen: Operation, operands: list[Expr]) -> list[Expr]:
        """Most often, replace an operand that is a distance or a selector by a fitting constant."""
        dice, last = self.dice, operands[-1]
        if chosen.feature == "shifts" and (dice.chance(0.5) or isinstance(last, Literal)):
            last = Literal(U32, dice.randrange(chosen.result.bits))
        elif chosen.family in ("byte_perm", "prmt_b32") and dice.chance(0.7):
            last = Literal(U32, dice.getrandbits(16))
        elif chosen.family.startswith("part_") and dice.chance(0.8):
            last = Literal(U32, dice.randrange(4))
        elif chosen.family.startswith("with_") and dice.chance(0.8):
            return [operands[0], Literal(U32, dice.randrange(4)), last]
        elif _TAKES_A_DISTANCE.search(chosen.family) and dice.chance(0.5):
            last = cast(chosen.operands[-1], Literal(U32, dice.randint(0, 33)))
        return [*operands[:-1], last]

    def _of_kind(self, kind: str, t: Scalar) -> Operation:
        if kind in _INTRINSICS or kind in _ON_FLOATS:
            fitting = [one for one in _BY_FEATURE[kind] if one.instruction or not self.dice.flat]
        else:
            fitting = [one for one in _BY_FEATURE[kind] if one.result is t]
        return self.dice.choice(fitting)

    def _kind_of_operation(self, t: Scalar) -> str:
        if t.kind == "float":
            narrowed = [name for name in _ON_FLOATS if self.dice.uses(name, 0.4)]
            return (
                "logic"
                if self.dice.uses("logic", 0.25)
                else self.dice.choice(narrowed or ["floats"])
            )
        weights = {"bitwise": 2.0, "shifts": 2.0, "logic": 2.0, "division": 0.5}
        if t.bits <= 64:
            weights |= {
                "extremes": 2.0,
                "idioms": 3.0,
                **dict.fromkeys(_INTRINSICS, 1.2),
                "ptx": 4.0,
            }
        offered = {name: weight for name, weight in weights.items() if name in self.dice.features}
        return self.dice.weighted({"arithmetic": 3.0, **offered})


def aggregate(of: Type, item: Callable[[Type], Expr]) -> Expr:
    assert isinstance(of, Struct | Array)
    inside = [one.type for one in of.fields] if isinstance(of, Struct) else [of.item] * of.length
    return tree.Aggregate(of, tuple(map(item, inside)))
