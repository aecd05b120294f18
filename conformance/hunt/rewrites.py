"""The changes to a program that cure known faults. A fault's record names its own.

A hunt makes them beforehand, to steer around those faults, and afterwards, to see whether a
failure is one of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from conformance.hunt.language import tree, walks
from conformance.hunt.language.lowering import stored
from conformance.hunt.language.types import (
    BOOL,
    I8,
    I64,
    U32,
    U64,
    Array,
    Scalar,
    Struct,
    Type,
    promoted,
)
from conformance.hunt.routes import Route
from conformance.hunt.subject import Subject
from conformance.model.kinds import Kind
from conformance.model.signs import is_named

_Change = Callable[[Any], Any]


def of_program(program: tree.Program, names: Iterable[str]) -> tree.Program:
    """Besides those of `_OF_NODES`, a name may be a list of these, with `; ` between them:

    - `hide a|b in c|d` hides those values from the optimiser where these operations read them;
    - `drop a|b` leaves out operations that are wrong by themselves.
    """
    hide = _Hider(program).hiding
    of_nodes: list[_Change] = []
    of_operations: dict[str, list[_Change]] = defaultdict(list)
    for name in (part for both in names for part in both.split("; ")):
        verb, _, rest = name.partition(" ")
        if verb in ("hide", "drop"):
            inner, _, outer = rest.rpartition(" in ")
            for operation in _operations(outer):
                of_operations[operation].append(partial(hide, inner) if inner else _dropped)
        elif name not in _OF_ROUTES:
            of_nodes.append(_OF_NODES[name](program))

    def change(node: Any) -> Any:
        if (kind := type(node)) in (tree.Var, tree.Literal):
            return node
        for one in of_operations[node.name] if kind is tree.Op else of_nodes:
            if type(node := one(node)) is not kind:
                break
        return node

    is_any = of_nodes or of_operations
    return walks.pruned(walks.rewrite(program, change)) if is_any else program


def of_route(subject: Subject, names: Iterable[str]) -> Subject:
    for name in _OF_ROUTES.keys() & names:
        subject = subject.by(_OF_ROUTES[name](subject.route, subject.program))
    return subject


def cured(subject: Subject, name: str) -> Subject:
    return of_route(Subject(of_program(subject.program, [name]), subject.route), [name])


def _hidden(value: tree.Expr) -> tree.Expr:
    t = tree.scalar_type(value)
    if t.kind == "float":
        zero = tree.Cast(t, _hidden(tree.Literal(U32, 0)))
        return tree.Op(f"add.{t.name}", (value, zero))
    return tree.cast(t, tree.Op(f"hidden.{promoted(t).name}", (tree.cast(promoted(t), value),)))


@cache
def _operations(patterns: str) -> set[str]:
    """The operations that the patterns name, by their family or in whole, as in `neg.i64`."""
    named = tree.OPERATIONS.items()
    return {
        name for name, one in named if is_named(name, patterns) or is_named(one.family, patterns)
    }


def _is_among(node: tree.Expr, patterns: str) -> bool:
    """A pattern may also be a kind of node, or `narrow`. A float counts only by its whole name."""
    listed, t = patterns.split("|"), tree.scalar_type(node)
    if type(node) is not tree.Op:
        is_narrow = type(node) is not tree.Cast and t.bits < 32
        return t.is_integer and bool(
            {type(node).__name__.lower(), "narrow" * is_narrow} & {*listed}
        )
    if not t.is_integer:
        return node.name in listed
    family, operands = node.operation.family, node.operands
    negates = family == "sub" and operands[0] == tree.Literal(t, 0)
    negates |= family == "mul" and tree.Literal(t, t.wrap(-1)) in operands
    is_narrow = t.bits < 32 and "narrow" in listed
    return node.name in _operations(patterns) or is_narrow or (negates and "neg" in listed)


class _Hider:
    def __init__(self, program: tree.Program) -> None:
        self._values: dict[tree.Expr, list[tree.Expr]] = defaultdict(list)
        for node in walks.walk(program):
            if type(node) is tree.Declare and type(node.var.type) is Scalar:
                self._values[node.var].append(node.value)
            elif type(node) is tree.Assign and type(node.place) is tree.Var:
                self._values[node.place].append(node.value)

    def hiding(self, patterns: str, node: tree.Op) -> tree.Op:
        return tree.Op(node.name, tuple(self._hide(one, patterns) for one in node.operands))

    def _hide(self, value: tree.Expr, patterns: str) -> tree.Expr:
        if type(value) is tree.Cast:
            return replace(value, operand=self._hide(value.operand, patterns))
        is_number = value.type is not BOOL
        return _hidden(value) if is_number and self._may_be(value, patterns, set()) else value

    def _may_be(self, value: tree.Expr, patterns: str, seen: set[str]) -> bool:
        """An optimiser sees through conversions and variables, so this does too."""
        if type(value) is tree.Cast:
            return self._may_be(value.operand, patterns, seen)
        if _is_among(value, patterns):
            return True
        if type(value) is not tree.Var or value.name in seen:
            return False
        seen.add(value.name)
        return any(self._may_be(one, patterns, seen) for one in self._values[value])


def _dropped(node: tree.Op) -> tree.Expr:
    return tree.cast(node.type, node.operands[0])


def _setting(kind: Any, when: Callable[[Any], object], **plain: object) -> _Change:
    return lambda node: replace(node, **plain) if type(node) is kind and when(node) else node


def _natural_alignment(of: Type) -> int:
    if isinstance(of, Struct):
        return max(max(_natural_alignment(one.type), of.alignment or 1) for one in of.fields)
    if isinstance(of, Array):
        return _natural_alignment(of.item)
    return max(of.bits // 8, 1) if isinstance(of, Scalar) else 8


def _hidden_byte_parameters(program: tree.Program) -> _Change:
    def change(node: Any) -> Any:
        # The low byte of a wider parameter is loaded as a byte too.
        source = node.operand if type(node) is tree.Cast else node
        if type(source) is tree.Given and source.uniform and node.type is I8:
            return _hidden(node)
        if type(node) is tree.Function:
            first = (tree.Assign(one, _hidden(one)) for one in node.parameters if one.type is I8)
            return replace(node, body=(*first, *node.body))
        return node

    return change


def _widening_by_steps(node: Any) -> Any:
    widens = type(node) is tree.Cast and (node.type, node.operand.type) == (I64, U32)
    return tree.Cast(I64, tree.Cast(U64, node.operand)) if widens else node


def _hidden_before_unsigned_floats(node: Any) -> Any:
    to_float = type(node) is tree.Cast and node.type.kind == "float"
    was_signed = (
        to_float and type(node.operand) is tree.Cast and node.operand.type.kind == "unsigned"
    )
    return replace(node, operand=_hidden(node.operand)) if was_signed else node


def _first_address(node: Any) -> Any:
    either = (node.then, node.otherwise) if type(node) is tree.Select else (None,)
    are_plain = all(type(one) is tree.Address and type(one.place) is tree.Var for one in either)
    return node.then if are_plain else node


def _hidden_members_in_recursion(program: tree.Program) -> _Change:
    def hide(node: Any) -> Any:
        is_read = type(node) is tree.Cast and type(node.operand) in (tree.Member, tree.Element)
        is_whole = is_read and node.operand.type.is_integer
        return replace(node, operand=_hidden(node.operand)) if is_whole else node

    def change(node: Any) -> Any:
        return walks.rewrite(node, hide) if type(node) is tree.Function else node

    return change if walks.recurses(program) else lambda node: node


def _direct_calls_with_structs(program: tree.Program) -> _Change:
    first = {d.name: d.functions[0] for d in program.definitions if isinstance(d, tree.Dispatch)}

    def change(node: Any) -> Any:
        is_indirect = type(node) is tree.Call and node.callee in first
        if is_indirect and any(type(v.type) is Struct for v in (node.result, *node.arguments)):
            return replace(node, callee=first[node.callee], selector=None)
        return node

    return change


def _no_exchanges_beside_divergent_calls(program: tree.Program) -> _Change:
    def change(node: Any) -> Any:
        is_one = type(node) is tree.Exchange
        return tree.Declare(node.result, node.value) if is_one else node

    return change if walks.has_unknown_depth(program) else lambda node: node


def _whole_copies(program: tree.Program) -> _Change:
    def change(node: Any) -> Any:
        if type(node) is not tree.CopyBytes:
            return node
        width = max(stored(one.type)[0].bits for one in (node.source, node.target)) // 8
        names = ("source_offset", "target_offset", "size")
        return replace(node, **{name: getattr(node, name) // width * width for name in names})

    return change


def _no_least_inputs(bits: tuple[int, ...], beside: str) -> _Change:
    """The code stays as it is, so other faults of the same operations still show."""

    def raised(node: Any) -> Any:
        if type(node) is not tree.Given or not node.type.is_integer:
            return node
        new = (v + any(v % 2**n == 2 ** (n - 1) for n in bits) for v in node.values)
        return replace(node, values=tuple(new))

    def change(node: Any) -> Any:
        inside = walks.walk(node) if type(node) is tree.Probe else ()
        is_near = any(type(one) is tree.Op and one.name in _operations(beside) for one in inside)
        return walks.rewrite(node, raised) if is_near else node

    return change


_OF_NODES: dict[str, Callable[[tree.Program], _Change]] = {
    "no packed structs": lambda _: _setting(Struct, lambda one: one.packed, packed=False),
    "natural alignment": lambda _: _setting(
        Struct,
        lambda one: one.alignment and one.alignment < _natural_alignment(one),
        alignment=None,
    ),
    "no least ints beside abs": lambda _: _no_least_inputs((32, 64), "abs|abs_s64"),
    "no least shorts beside negations": lambda _: _no_least_inputs((8, 16), "neg|abs*|???_s16"),
    "no weak rivals": lambda _: _setting(
        tree.Function, lambda one: one.linkage == "overriding", linkage="extern"
    ),
    "no choice between addresses of variables": lambda _: _first_address,
    "widen as unsigned": lambda _: _widening_by_steps,
    "hidden members in recursion": _hidden_members_in_recursion,
    "hidden before unsigned floats": lambda _: _hidden_before_unsigned_floats,
    "hidden byte parameters": _hidden_byte_parameters,
    "direct calls with structs": _direct_calls_with_structs,
    "no exchanges beside divergent calls": _no_exchanges_beside_divergent_calls,
    "copies of whole items": _whole_copies,
}


def _has_constants(program: tree.Program) -> bool:
    return any(
        "constant" in (vars(d).get("space"), vars(d).get("through")) for d in program.definitions
    )


def _unmixed(route: Route) -> Route:
    is_mixed = "mixed" in route.traits
    return replace(route, forms=Route.plain(Kind.LTOIR).forms) if is_mixed else route


_OF_ROUTES: dict[str, Callable[[Route, tree.Program], Route]] = {
    "no chains with constants": lambda route, program: (
        replace(route, cuts=frozenset()) if _has_constants(program) else route
    ),
    "keep unused constants": lambda route, program: (
        replace(route, settings=())
        if "kernels-used" in route.settings and _has_constants(program)
        else route
    ),
    "no mixed links": lambda route, program: _unmixed(route),
    "no mixed links with tables": lambda route, program: (
        _unmixed(route) if any(type(d) is tree.Dispatch for d in program.definitions) else route
    ),
}
