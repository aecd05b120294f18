"""Checks on the symbols of a cubin, or of PTX output."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Any, get_args

from conformance.binaries.symbols import Binding, Space, SymbolKind
from conformance.checks.logic import Not
from conformance.checks.outputs import (
    NoOutput,
    cubin_of,
    demangled,
    listed,
    module_of,
    named,
    possibly_named,
    the_one_named,
)
from conformance.model import tables
from conformance.model.check import Check, OfNames, Place
from conformance.model.launch import Number, pack, read_dtype, require_fit
from conformance.model.observation import Observation


def _unmatched(patterns: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(pattern for pattern in patterns if not named(pattern, names))


def _meanings(name: str, step: Observation) -> list[str]:
    with suppress(NoOutput):
        module = module_of(step)
        return possibly_named(name, module.defined + module.undefined) or [name]
    return [name]


class _OfPresent(OfNames):
    """A check that needs each of its symbols to be in the output."""

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return self.names if negated else ()

    def as_denied(self, step: Observation) -> Iterable[Check]:
        return starmap(type(self), product(*(_meanings(name, step) for name in self.names)))


class Defines(_OfPresent, key="defines"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return f"it defines {demangled(module_of(step).defined)}" if self.culprits(step) else None

    def culprits(self, step: Observation) -> tuple[str, ...]:
        return _unmatched(self.names, module_of(step).defined)

    def __str__(self) -> str:
        return f"define {listed(self.names)}"


class Omits(OfNames, key="omits"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return f"it has {demangled(kept)}" if (kept := self.culprits(step)) else None

    def culprits(self, step: Observation) -> tuple[str, ...]:
        present = module_of(step).defined + module_of(step).undefined
        return tuple(name for one in self.names for name in possibly_named(one, present))

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return () if negated else self.names

    def __str__(self) -> str:
        return f"omit {listed(self.names)}"


class LeavesUndefined(_OfPresent, key="undefined"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return f"undefined: {demangled(module_of(step).undefined)}" if self.culprits(step) else None

    def culprits(self, step: Observation) -> tuple[str, ...]:
        return _unmatched(self.names, module_of(step).undefined)

    def __str__(self) -> str:
        return f"leave {listed(self.names)} undefined"


@dataclass(frozen=True)
class Resolved(Check, key="resolved"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        undefined = module_of(step).undefined
        return f"undefined: {demangled(undefined)}" if undefined else None

    def culprits(self, step: Observation) -> tuple[str, ...]:
        return tuple(module_of(step).undefined)

    def __str__(self) -> str:
        return "resolve every symbol"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        yield cls() if tables.boolean(value) else Not(cls())

    def written(self) -> Any:
        return True


@dataclass(frozen=True)
class SymbolIs(Check, key="symbols"):
    name: str
    attribute: str
    """`kind`, `binding`, `size` or `space`."""
    value: str | int

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        name = the_one_named(self.name, module_of(step).defined)
        symbols = [symbol for symbol in module_of(step).symbols if symbol.name == name]
        found = [getattr(symbol, self.attribute) for symbol in symbols if symbol.defined]
        return None if found == [self.value] else f"found {found or 'no definition'}"

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return [self.name] * negated

    def as_denied(self, step: Observation) -> Iterable[Check]:
        return [replace(self, name=one) for one in _meanings(self.name, step)]

    def __str__(self) -> str:
        return f"give {self.name} the {self.attribute} {self.value}"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        attributes = tables.fields(
            kind=tables.one_of("kind", get_args(SymbolKind)),
            binding=tables.one_of("binding", get_args(Binding)),
            space=tables.one_of("space", get_args(Space)),
            size=tables.whole(0),
        )
        for name, wanted in tables.by_name(attributes)(value).items():
            yield from (cls(name, *attribute) for attribute in wanted.items())

    def written(self) -> Any:
        return {self.name: {self.attribute: self.value}}


@dataclass(frozen=True)
class Holds(Check, key="holds"):
    """The first elements of a variable's initial value."""

    variable: str
    values: tuple[Number, ...]
    dtype: str = "i32"

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        variable = the_one_named(self.variable, cubin_of(step).defined)
        if variable not in cubin_of(step).defined:
            return "it is not defined"
        found = cubin_of(step).initial_value(variable)
        holds = found.startswith(pack(self.dtype, self.values))
        return None if holds else f"its bytes are {found[:64].hex()}"

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return [self.variable] * negated

    def as_denied(self, step: Observation) -> Iterable[Check]:
        return [replace(self, variable=one) for one in _meanings(self.variable, step)]

    def __str__(self) -> str:
        return f"initialise {self.variable} to {listed([str(value) for value in self.values])}"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        def contents(item: Any) -> tuple[Any, str]:
            table = item if isinstance(item, dict) else {"values": item}
            given = tables.Table(table, ("values", "dtype"))
            values = given.require("values", tables.some(tables.number))
            dtype = given.get("dtype", read_dtype, "i32")
            require_fit(dtype, values)
            return values, dtype

        return [cls(name, *held) for name, held in tables.by_name(contents)(value).items()]

    def written(self) -> Any:
        return {self.variable: {"values": self.values, "dtype": self.dtype}}
