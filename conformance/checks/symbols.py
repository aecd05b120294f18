"""Checks on the symbols of a cubin, or of PTX output."""

from collections.abc import Sequence
from dataclasses import dataclass

from conformance.checks.outputs import cubin_of, module_of, named
from conformance.model.case import Check
from conformance.model.launch import Number, pack
from conformance.model.observation import Observation


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:12]) or "nothing"
    return shown if len(names) <= 12 else f"{shown} and {len(names) - 12} more"


class _OfNames(Check):
    def __init__(self, *names: str) -> None:
        self.names = names

    def _all_among(self, names: Sequence[str]) -> bool:
        return all(named(pattern, names) for pattern in self.names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.names}"


class Defines(_OfNames):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        defined = module_of(step).defined
        return None if self._all_among(defined) else f"it defines {_listed(defined)}"

    def __str__(self) -> str:
        return f"define {_listed(self.names)}"


class Omits(_OfNames):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        module = module_of(step)
        kept = [
            name for one in self.names for name in named(one, module.defined + module.undefined)
        ]
        return f"it has {_listed(kept)}" if kept else None

    def __str__(self) -> str:
        return f"omit {_listed(self.names)}"


class LeavesUndefined(_OfNames):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        undefined = module_of(step).undefined
        return None if self._all_among(undefined) else f"undefined: {_listed(undefined)}"

    def __str__(self) -> str:
        return f"leave {_listed(self.names)} undefined"


@dataclass(frozen=True)
class Resolved(Check):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        undefined = module_of(step).undefined
        return f"undefined: {_listed(undefined)}" if undefined else None

    def __str__(self) -> str:
        return "resolve every symbol"


@dataclass(frozen=True)
class SymbolIs(Check):
    name: str
    attribute: str
    """`kind`, `binding`, `size` or `space`."""
    value: str | int

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        symbols = [symbol for symbol in module_of(step).symbols if symbol.name == self.name]
        found = [getattr(symbol, self.attribute) for symbol in symbols if symbol.defined]
        return None if found == [self.value] else f"found {found or 'no definition'}"

    def __str__(self) -> str:
        return f"give {self.name} the {self.attribute} {self.value}"


@dataclass(frozen=True)
class Holds(Check):
    """A variable's initial value."""

    variable: str
    values: tuple[Number, ...]
    dtype: str = "i32"

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        if self.variable not in cubin_of(step).defined:
            return "it is not defined"
        found = cubin_of(step).initial_value(self.variable)
        return (
            None if found == pack(self.dtype, self.values) else f"its bytes are {found[:64].hex()}"
        )

    def __str__(self) -> str:
        return f"initialise {self.variable} to {_listed([str(value) for value in self.values])}"
