"""A program while it is drawn: its names, types and definitions."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from conformance.hunt.generation.dice import Dice
from conformance.hunt.generation.expressions import aggregate, has_address, parts, scalars_in
from conformance.hunt.language import tree, walks
from conformance.hunt.language.tree import Expr, Var
from conformance.hunt.language.types import BOOL, Array, Field, Pointer, Scalar, Struct, Type

_MOST_SCALARS = 14
"""A struct gets no more fields once it holds so many scalars."""


@dataclass
class Draft:
    modules: int
    definitions: list[tree.Definition] = field(default_factory=list)
    """Each after those that it needs."""
    _counters: dict[str, "itertools.count[int]"] = field(
        default_factory=lambda: defaultdict(itertools.count)
    )

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._counters[prefix])}"

    def var(self, of: Type) -> Var:
        return Var(self.name("v"), of)

    def module(self, dice: Dice) -> int:
        """Draw a module for a definition, most often another than the kernel's."""
        return 0 if self.modules == 1 or dice.chance(0.15) else dice.randrange(1, self.modules)

    def value_type(self, dice: Dice) -> Type:
        """Draw a type that can be passed and assigned."""
        if dice.uses("structs", 0.45):
            return self._struct(dice, packed=dice.uses("packed", 0.4), nests=True)
        return BOOL if dice.uses("logic", 0.08) else dice.scalar_type()

    def stored_type(self, dice: Dice) -> Type:
        item = self.value_type(dice)
        longest = 8 if isinstance(item, Scalar) else 2
        return Array(item, dice.randint(2, longest)) if dice.uses("arrays", 0.35) else item

    def _struct(self, dice: Dice, packed: bool, nests: bool) -> Struct:
        """Within a packed struct all structs are packed, so that none is ever misaligned."""
        fields: list[Field] = []
        for number in range(dice.randint(1, 5)):
            of: Scalar | Struct | Array = BOOL if dice.chance(0.05) else dice.scalar_type()
            width = None
            if nests and dice.chance(0.15):
                of = self._struct(dice, packed or dice.uses("packed", 0.3), nests=False)
            elif dice.uses("bit-fields", 0.4):
                of = dice.integer_type(most_bits=64)
                width = dice.randint(1, of.bits - 1)
            if not width and dice.chance(0.25):
                longest = 2 if isinstance(of, Struct) else 5 if dice.chance(0.85) else 20
                of = Array(of, dice.randint(1, longest))
            fields.append(Field(f"m{number}", of, width))
            if len(scalars_in(Var("", Struct("", tuple(fields))))) >= _MOST_SCALARS:
                break
        aligned = (nests or not packed) and dice.uses("aligned", 0.3)
        alignment = dice.choice((2, 4, 8, 16, 16, 32, 64, 128)) if aligned else None
        return Struct(self.name("S"), tuple(fields), packed, alignment)

    def constant(self, dice: Dice, of: Type, linkage: tree.Linkage | None = None) -> Var:
        """A new variable that is only read."""

        def initial(inner: Type) -> Expr:
            if not isinstance(inner, Scalar):
                return aggregate(inner, initial)
            value = dice.value(inner)
            # Infinities and NaNs have no literal.
            return tree.Literal(inner, value if value - value == 0 else 1.0)

        spaces: dict[tree.Space, float] = {"device": 5, "constant": 4, "managed": 1}
        linkage = linkage or ("static" if dice.uses("linkage", 0.3) else "extern")
        return self._define(dice, of, initial(of), dice.weighted(spaces), linkage)

    def pointer_constant(self, dice: Dice) -> Var:
        """A new variable whose initialiser points into another."""
        target = self.constant(dice, self.stored_type(dice))
        if getattr(self.definitions[-1], "space", None) == "managed":
            return target  # its address is no constant expression
        place = dice.choice(list(filter(has_address, parts(target))))
        pointer = Pointer(place.type, writable=False)
        space: tree.Space = dice.choice(("device", "constant"))
        return self._define(dice, pointer, tree.Address(pointer, place), space, "extern")

    def slots(self, dice: Dice, of: Type) -> Var:
        """A new variable with a slot for each thread, which must be written first."""
        return self._define(dice, of, None, dice.choice(("device", "shared")), "extern")

    def _define(
        self, dice: Dice, of: Type, value: Expr | None, space: tree.Space, linkage: tree.Linkage
    ) -> Var:
        name = self.name("g")
        self.definitions.append(tree.Global(name, of, value, space, self.module(dice), linkage))
        return Var(name, of)

    def linkage(self, dice: Dice, code: object) -> tree.Linkage:
        """Draw a function's linkage. Inline copies must be alike, so they use nothing static."""
        if not dice.uses("linkage", 0.6):
            return "extern"
        statics = {d.name for d in self.definitions if getattr(d, "linkage", None) == "static"}
        allowed: list[tree.Linkage] = ["static", "weak", "overriding"]
        if not statics & walks.references(code):
            allowed += ["inline", "template"]
        return dice.choice(allowed)
