"""Programs as trees. Expressions have no side effects, and every name is unique in its program."""

import typing
from dataclasses import dataclass

from conformance.hunt.language.float_instructions import all_on_floats
from conformance.hunt.language.instructions import all_instructions
from conformance.hunt.language.intrinsics import all_intrinsics
from conformance.hunt.language.operations import Operation, all_operators
from conformance.hunt.language.types import (
    I32,
    U32,
    Array,
    Node,
    Number,
    Pointer,
    Scalar,
    Struct,
    Type,
)
from conformance.hunt.language.video import all_video

_FAMILIES = (all_operators, all_intrinsics, all_instructions, all_on_floats, all_video)
OPERATIONS = {one.name: one for family in _FAMILIES for one in family()}
MOST_MODULES = 4


@dataclass(frozen=True)
class Literal(Node):
    type: Scalar
    value: Number


@dataclass(frozen=True)
class Given(Node):
    """What the host passes to the kernel, so that no compiler knows it."""

    type: Scalar
    values: tuple[Number, ...]
    """A value for each thread, or just one if it is `uniform`."""
    uniform: bool = False
    """Passed by value, which lets the assembler keep it in a uniform register."""


@dataclass(frozen=True)
class Thread(Node):
    """The thread's number in the whole grid."""

    type: Scalar = U32


@dataclass(frozen=True)
class Var(Node):
    name: str
    type: Type


@dataclass(frozen=True)
class Member(Node):
    base: "Expr"
    name: str

    @property
    def owner(self) -> Struct:
        return typing.cast(Struct, self.base.type)

    @property
    def type(self) -> Type:
        return self.owner.field(self.name).type


@dataclass(frozen=True)
class Element(Node):
    """An index outside the array is taken modulo its length."""

    base: "Expr"
    index: "Expr"

    @property
    def owner(self) -> Array:
        return typing.cast(Array, self.base.type)

    @property
    def type(self) -> Type:
        return self.owner.item


@dataclass(frozen=True)
class Lookup(Node):
    """An entry of a table that the host passes. An index past `length` is taken modulo it."""

    index: "Expr"
    length: int
    type: Scalar = I32

    @staticmethod
    def entry(index: int) -> int:
        return 1000 + 7 * index


@dataclass(frozen=True)
class Deref(Node):
    pointer: "Expr"

    @property
    def type(self) -> Type:
        return typing.cast(Pointer, self.pointer.type).target


@dataclass(frozen=True)
class Address(Node):
    type: Pointer
    place: "Expr"


@dataclass(frozen=True)
class Op(Node):
    name: str
    operands: tuple["Expr", ...]

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.name]

    @property
    def type(self) -> Scalar:
        return self.operation.result


@dataclass(frozen=True)
class Cast(Node):
    type: Scalar
    operand: "Expr"


@dataclass(frozen=True)
class Select(Node):
    condition: "Expr"
    then: "Expr"
    otherwise: "Expr"

    @property
    def type(self) -> Type:
        return self.then.type


@dataclass(frozen=True)
class Aggregate(Node):
    type: Struct | Array
    items: tuple["Expr", ...]


Expr = (
    Literal | Given | Thread | Var | Member | Element | Deref | Address | Op | Cast | Select
    | Aggregate | Lookup
)  # fmt: skip


@dataclass(frozen=True)
class Declare(Node):
    var: Var
    value: Expr


@dataclass(frozen=True)
class Assign(Node):
    place: Expr
    value: Expr


@dataclass(frozen=True)
class CopyBytes(Node):
    """`memcpy` between two arrays of integers."""

    target: Var
    source: Var
    target_offset: int
    source_offset: int
    size: int


@dataclass(frozen=True)
class If(Node):
    condition: Expr
    then: "Block"
    otherwise: "Block" = ()


@dataclass(frozen=True)
class Loop(Node):
    """Counts from 0 up to `count`, which is evaluated once, or from `count` down to 0."""

    counter: Var
    count: Expr
    body: "Block"
    step: int = 1
    unroll: int | None = None


@dataclass(frozen=True)
class Arm(Node):
    label: int | None
    """`None` for the default."""
    body: "Block"
    falls_through: bool = False


@dataclass(frozen=True)
class Switch(Node):
    value: Expr
    arms: tuple[Arm, ...]


@dataclass(frozen=True)
class Jump(Node):
    keyword: typing.Literal["break", "continue", "return"]
    value: Expr | None = None


@dataclass(frozen=True)
class Call(Node):
    """Declares `result`. With a `selector`, the callee is a `Dispatch`."""

    result: Var
    callee: str
    arguments: tuple[Expr, ...]
    selector: Expr | None = None


@dataclass(frozen=True)
class Exchange(Node):
    """Declares `result`. It stands directly in a probe, where all threads reach it."""

    result: Var
    collective: str
    value: Expr
    selector: Expr
    module: int | None = None
    """The module that defines its function, unless that is inline."""


Statement = Declare | Assign | CopyBytes | If | Loop | Switch | Jump | Call | Exchange
Block = tuple[Statement, ...]

Linkage = typing.Literal["extern", "static", "inline", "template", "weak", "overriding"]
"""`overriding` is a strong definition with a weak rival in another module."""
Space = typing.Literal["device", "constant", "shared", "managed"]


@dataclass(frozen=True)
class Function(Node):
    name: str
    parameters: tuple[Var, ...]
    body: Block
    result: Expr
    module: int = 0
    linkage: Linkage = "extern"
    noinline: bool = False


@dataclass(frozen=True)
class Global(Node):
    """Read-only if it has a `value`. If not, it is an array in which each thread has a slot."""

    name: str
    type: Type
    value: Expr | None
    space: Space = "device"
    module: int = 0
    linkage: Linkage = "extern"


@dataclass(frozen=True)
class Dispatch(Node):
    """Functions of one signature, called through a table in a memory space, or virtually."""

    name: str
    functions: tuple[str, ...]
    through: typing.Literal["device", "constant", "virtual"]
    module: int = 0


Definition = Function | Global | Dispatch


@dataclass(frozen=True)
class Probe(Node):
    """A part of the kernel that depends on no other, and the values that it reports."""

    body: Block
    observed: tuple[Expr, ...]


@dataclass(frozen=True)
class Program(Node):
    """The kernel is in module 0."""

    probes: tuple[Probe, ...]
    definitions: tuple[Definition, ...]
    threads: int
    """The number of threads in all blocks together."""
    blocks: int = 1
    flat: bool = False
    """Whether it keeps to what can be written as PTX or NVVM IR too."""
    restrict: bool = False
    """Whether the kernel says that its buffers lie apart, which lets it load them as read-only."""

    @property
    def block(self) -> int:
        return self.threads // self.blocks


def cast(to: Scalar, operand: Expr) -> Expr:
    if isinstance(operand, Literal):
        return Literal(to, to.convert(operand.value))
    return operand if operand.type == to else Cast(to, operand)


def scalar_type(expression: Expr) -> Scalar:
    return typing.cast(Scalar, expression.type)
