"""A program on a route: as a case, and what it is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from conformance.cases.dsl import LANGUAGE, Area
from conformance.checks.code import SameAs
from conformance.checks.symbols import Defines, Holds
from conformance.hunt.language import modules, tree, walks
from conformance.hunt.language.as_nvvm import AsNvvm
from conformance.hunt.language.as_ptx import AsPtx
from conformance.hunt.language.exchanges import COLLECTIVES
from conformance.hunt.language.operations import COMPARISONS
from conformance.hunt.language.signature import Parameter, Signature
from conformance.hunt.language.types import Array, Field, Node, Pointer, Scalar, Struct
from conformance.hunt.routes import SETTINGS, Language, Route
from conformance.model.case import Case
from conformance.model.check import Check
from conformance.model.kinds import Kind
from conformance.model.launch import DTYPES, Argument, Launch

_RULE = "A program computes what its source says, by whatever route it is linked."
_STACK_BYTES = 8 << 10
_WRITERS = {Language.CUDA: modules.write, Language.PTX: AsPtx.write, Language.NVVM: AsNvvm.write}


@dataclass(frozen=True)
class Subject:
    program: tree.Program
    route: Route

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.program)

    @cached_property
    def sources(self) -> dict[int, str]:
        """The text of each module, by its number."""
        return _WRITERS[self.route.language](self.program, self.signature)

    def by(self, route: Route) -> "Subject":
        """The same program on another route, without working out its values again."""
        other = Subject(self.program, route.among(self.sources))
        vars(other)["signature"] = self.signature
        if route.language == self.route.language:
            vars(other)["sources"] = self.sources
        return other

    def case(self, name: str, drawn_by: Sequence[str] = ()) -> Case:
        """`drawn_by` holds the arguments of the command that draws this program again."""
        sources = self.sources
        route = self.route.among(sources.keys())
        wide = any("__int128" in text for text in sources.values())
        # Without warnings, which generated code earns by the hundred.
        *earlier, last = route.steps(sources, ("-w", "--device-int128")[: 1 + wide])
        launch = Launch(
            arguments=tuple(map(_argument, self.signature.parameters)),
            grid=self.program.blocks,
            block=self.program.block,
            stack_bytes=_STACK_BYTES if walks.has_unknown_depth(self.program) else None,
        )
        last = last.expect(Defines("entry"), *self._initial_values(route), launch)
        # Where a link in the chain ends LTO early, the code may differ.
        if earlier and (not route.uses_lto or route.carried == Kind.LTOIR):
            last = last.observe(SameAs(0))
        # The first releases whose wheels have nvcc and nvFatbin.
        since = "13.0" if route.archived else "12.4" if route.fatbins else "12.0"
        needs = {"producer": f">={since}"}
        for first in filter(None, (SETTINGS[one].since for one in route.settings)):
            needs["nvjitlink"] = f">={first}"
        if route.cuts and route.uses_lto:
            needs["nvjitlink"] = ">=13.4"  # before it, known faults stop every such chain
        area = Area("hunt")
        source = " ".join(["conformance", *drawn_by]) if drawn_by else LANGUAGE
        area(name, source, _RULE, *earlier, last, needs=needs, record_ptx=False)
        return replace(area.cases[0], drawn_by=tuple(drawn_by))

    def _initial_values(self, route: Route) -> Iterator[Check]:
        """Check the variables that the host may look up, which a link therefore has to keep."""
        if "kernels-used" in route.settings or route.language == Language.NVVM:
            return
        for one in self.program.definitions:
            if isinstance(one, tree.Global) and one.value and one.linkage == "extern":
                item = one.type.item if isinstance(one.type, Array) else one.type
                if isinstance(item, Scalar) and item.name in DTYPES:
                    values = [n.value for n in walks.walk(one.value) if isinstance(n, tree.Literal)]
                    yield Holds(one.name, tuple(values), item.name)

    def traits(self) -> list[str]:
        """Name what it is made of. Two reduced programs of one cause most often agree in this."""
        return sorted({*self.program_traits(), *self.route_traits()})

    def program_traits(self) -> set[str]:
        found = {trait for node in walks.walk(self.program, types=True) for trait in _traits(node)}
        found |= {*["blocks"] * (self.program.blocks > 1), *["restrict"] * self.program.restrict}
        return found | {"recursion"} if walks.recurses(self.program) else found

    def route_traits(self) -> list[str]:
        return self.route.among(self.sources).traits


def _argument(one: Parameter) -> Argument:
    argument = Argument(dtype=one.type.name, scalar=one.role == "uniform")
    if one.role == "out":
        return replace(argument, expect=tuple(one.values))
    return replace(argument, values=tuple(one.values))


_NAMED = {
    tree.Select: "select", tree.CopyBytes: "memcpy", tree.If: "branches", tree.Loop: "loops",
    tree.Switch: "switches", tree.Call: "calls", Array: "arrays", Pointer: "pointers",
    Struct: "structs", tree.Lookup: "lookups",
}  # fmt: skip


def _traits(node: Node) -> Iterator[str]:
    if type(node) in _NAMED:
        yield _NAMED[type(node)]
    match node:
        case tree.Op():
            family = node.operation.family
            yield "compare" if family in COMPARISONS else family
        case tree.Given(uniform=True):
            yield "uniform"
        case tree.Exchange():
            yield COLLECTIVES[node.collective].feature
        case tree.Dispatch():
            yield from ["virtuals"] if node.through == "virtual" else ["tables", node.through]
        case tree.Global():
            yield from (node.space, *["addresses"] * isinstance(node.type, Pointer))
        case Struct():
            yield from ["packed"] * node.packed + ["aligned"] * bool(node.alignment)
        case Field() if node.width:
            yield "bit-fields"
    if (linkage := getattr(node, "linkage", "extern")) != "extern":
        yield linkage
    if isinstance(t := getattr(node, "type", None), Scalar) and t.kind != "bool":
        sizes = {8: "narrow", 16: "narrow", 64: "wide", 128: "int128"}
        yield from ["floats"] if t.kind == "float" else filter(None, [sizes.get(t.bits)])
