"""Visit or rebuild every node of a tree, and answer the questions that take such a walk."""

import typing
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from conformance.hunt.language.tree import Call, Dispatch, Given, Literal, Op, Program, Thread, Var
from conformance.hunt.language.types import Node, Scalar

T = TypeVar("T")


_LEAVES = {Literal, Given, Thread}
_WITH_TYPES = {kind: kind.__match_args__[::-1] for kind in Node.__subclasses__()}
_WITH_TYPES |= dict.fromkeys(_LEAVES, ())
_PARTS = {
    kind: tuple(n for n in names if n not in ("type", "name"))
    for kind, names in _WITH_TYPES.items()
}
"""For each kind of node, the fields that may hold others, the last first."""


def walk(item: object, types: bool = False) -> Iterator[Node]:
    """Every node in it, parents first. The parts of types are left out unless asked for."""
    pending: list[Any] = [item]
    parts = _WITH_TYPES if types else _PARTS
    while pending:
        kind = type(one := pending.pop())
        if kind in parts:
            yield one
            for name in parts[kind]:
                pending.append(getattr(one, name))
        elif kind is tuple:
            pending += one[::-1]


def rewrite(item: T, change: Callable[[Any], Any]) -> T:
    """Rebuilt from the leaves up, types included, with `change` applied to every node."""
    rebuilt: Any = item
    if (kind := type(rebuilt)) is tuple:
        rebuilt = tuple([rewrite(part, change) for part in rebuilt])
    elif kind in _LEAVES or (kind is Var and type(rebuilt.type) is Scalar):
        rebuilt = change(rebuilt)
    elif kind in _PARTS:
        rebuilt = change(kind(*[rewrite(getattr(item, n), change) for n in kind.__match_args__]))
    return typing.cast(T, rebuilt)


def references(item: object) -> set[str]:
    """The names of the variables, functions and dispatches that it mentions."""
    names: set[str] = set()
    for node in walk(item):
        if type(node) is Var:
            names.add(node.name)
        elif type(node) is Call:
            names.add(node.callee)
        elif type(node) is Dispatch:
            names.update(node.functions)
    return names


def pruned(program: Program) -> Program:
    """Drop the definitions that no probe reaches."""
    by_name = {one.name: one for one in program.definitions}
    reached: set[str] = set()
    pending = references(program.probes)
    while pending := (pending - reached) & by_name.keys():
        reached |= pending
        pending = references(tuple(by_name[name] for name in pending))
    return replace(program, definitions=tuple(d for d in program.definitions if d.name in reached))


def recurses(program: Program) -> bool:
    """A program recurses if a function calls one that is not defined before it."""
    later = {one.name for one in program.definitions}
    for one in program.definitions:
        if references(one) & later:
            return True
        later.remove(one.name)
    return False


def has_unknown_depth(program: Program) -> bool:
    return any(isinstance(one, Dispatch) for one in program.definitions) or recurses(program)


def first_arch(program: Program) -> int:
    """The oldest architecture that has all its operations, as in 90."""
    return max((n.operation.first_arch for n in walk(program) if isinstance(n, Op)), default=0)
