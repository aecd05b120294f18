"""Write a program as files of CUDA C++."""

from collections.abc import Iterator
from typing import cast

from conformance.hunt.language import tree, walks
from conformance.hunt.language.exchanges import COLLECTIVES
from conformance.hunt.language.printer import Printer, declarator, exchange_function
from conformance.hunt.language.signature import Row, Signature
from conformance.hunt.language.tree import Definition, Dispatch, Function, Global, Program
from conformance.hunt.language.types import Array, Struct

_COPIED = ("static", "inline", "template")
"""Such definitions stand in every module that uses them."""
_WEAK = "__attribute__((weak)) "


def write(program: Program, signature: Signature) -> dict[int, str]:
    """Write the C++ of each module that has something in it, by its number."""
    texts = (_Module(program, number, signature).text() for number in range(tree.MOST_MODULES))
    return {number: text for number, text in enumerate(texts) if text}


def _kernel(program: Program, signature: Signature, printer: Printer) -> Iterator[str]:
    def element(row: Row) -> str:
        return f"{row.parameter.name}[{f'{row.start} + ' if row.start else ''}{printer.thread}]"

    pointer = "{} *__restrict__ {}" if program.restrict else "{} *{}"
    forms = {
        "in": f"const {pointer}",
        "table": f"const {pointer}",
        "out": pointer,
        "uniform": "{} {}",
    }
    listed = (forms[one.role].format(one.type.spelling, one.name) for one in signature.parameters)
    yield f'extern "C" __global__ void entry({", ".join(listed)}) {{'
    outputs = iter(signature.outputs)
    for probe, loads in zip(program.probes, signature.loads, strict=True):
        for one, row in loads.items():
            yield f"  {one.type.spelling} {signature.names[one]} = {element(row)};"
        yield from printer.block(probe.body)
        for value in probe.observed:
            # Adding 0 turns -0 into +0, so either may come out.
            is_float = tree.scalar_type(value).kind == "float"
            text = f"{printer.operand(value)} + 0" if is_float else printer.whole(value)
            yield f"  {element(next(outputs))} = {text};"
    yield "}"


class _Module:
    def __init__(self, program: Program, number: int, signature: Signature) -> None:
        self.program = program
        self.number = number
        self.kernel = signature if number == 0 else None
        self.by_name = {one.name: one for one in program.definitions}
        thread = (
            f"(blockIdx.x * {program.block} + threadIdx.x)" if program.blocks > 1 else "threadIdx.x"
        )
        self.printer = Printer(signature.needs_guard, self.by_name, signature.names, thread)
        self.needed = self._needed()
        # Static names repeat from module to module, as in real programs.
        statics = [one.name for one in self.needed if _linkage(one) == "static"]
        self.printer.names = {name: f"local{n}" for n, name in enumerate(statics)} | {
            one.name: f"{one.name}<0>" for one in self.needed if _linkage(one) == "template"
        }

    def _defines(self, one: Definition) -> bool:
        return _linkage(one) in _COPIED or one.module == self.number

    def _has_rival_of(self, one: Definition) -> bool:
        return _linkage(one) == "overriding" and self.number == (one.module + 1) % tree.MOST_MODULES

    def _needed(self) -> list[Definition]:
        """What it defines or declares, in the program's order."""
        pending = walks.references(self.program.probes) if self.kernel else set()
        for one in self.program.definitions:
            if _linkage(one) not in _COPIED and (self._defines(one) or self._has_rival_of(one)):
                pending.add(one.name)
        reached: set[str] = set()
        while pending := (pending - reached) & self.by_name.keys():
            reached |= pending
            defined = (self.by_name[name] for name in pending)
            pending = walks.references(tuple(filter(self._defines, defined)))
        return [one for one in self.program.definitions if one.name in reached]

    def text(self) -> str:
        lines = list(self._exchanges())
        seen: set[str] = set()
        for one in self.needed:
            seen.add(one.name)
            if self._defines(one):  # only mutual recursion looks ahead
                ahead = sorted((walks.references(one) & self.by_name.keys()) - seen)
                lines += [f"{self._heading(cast(Function, self.by_name[n]))};" for n in ahead]
            lines += self._definition(one)
        if self.kernel:
            lines += _kernel(self.program, self.kernel, self.printer)
        return "".join(f"{line}\n" for line in (*self._structs(), *self.printer.helpers, *lines))

    def _structs(self) -> Iterator[str]:
        shown: list[object] = [self.program.probes] if self.kernel else []
        for one in self.needed:
            signed = self._first(one) if isinstance(one, Dispatch) else one
            if isinstance(signed, Function) and not (signed is one and self._defines(one)):
                shown += [signed.parameters, signed.result.type]
            else:
                shown.append(one)
        structs = [
            node for node in walks.walk(tuple(shown), types=True) if isinstance(node, Struct)
        ]
        # A walk meets each struct before those inside it.
        for struct in {one.name: one for one in reversed(structs)}.values():
            marks = "__attribute__((packed)) " * struct.packed
            marks += f"__attribute__((aligned({struct.alignment}))) " if struct.alignment else ""
            members = " ".join(
                f"{declarator(one.type, one.name)}{f' : {one.width}' if one.width else ''};"
                for one in struct.fields
            )
            yield f"struct {marks}{struct.name} {{ {members} }};"

    def _exchanges(self) -> Iterator[str]:
        found = (one for probe in self.program.probes for one in probe.body)
        exchanges = {exchange_function(s): s for s in found if isinstance(s, tree.Exchange)}
        for name, one in exchanges.items():
            collective = COLLECTIVES[one.collective]
            spelling = collective.type.spelling
            heading = f"__device__ {spelling} {name}({spelling} v, unsigned n)"
            if (one.module or 0) == self.number:
                yield f"{'inline ' * (one.module is None)}{heading} {{ {collective.body} }}"
            elif self.kernel:
                yield f"{heading};"

    def _definition(self, one: Definition) -> Iterator[str]:
        if isinstance(one, Global):
            yield self._global(one)
        elif isinstance(one, Dispatch):
            yield from self._classes(one) if one.through == "virtual" else [self._table(one)]
        elif self._defines(one):
            yield f"{_WEAK * (one.linkage == 'weak')}{self._heading(one)} {{"
            yield from self.printer.block((*one.body, tree.Jump("return", one.result)))
            yield "}"
        else:
            yield f"{self._heading(one)};"
            if self._has_rival_of(one):
                # Earlier releases of NVRTC ignore the attribute.
                yield "#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1304"
                yield from (f"{_WEAK}{self._heading(one)} {{ return {{}}; }}", "#endif")

    def _heading(self, function: Function) -> str:
        leads = {"static": "static ", "inline": "inline ", "template": "template <int> "}
        lead = leads.get(function.linkage, "") + "__device__ " + "__noinline__ " * function.noinline
        name = self.printer.name(function.name).removesuffix("<0>")
        return lead + _signature(function, name)

    def _global(self, one: Global) -> str:
        name = self.printer.name(one.name)
        space = f"__{one.space}__"
        declared = declarator(
            one.type if one.value else Array(one.type, self.program.threads), name
        )
        if not self._defines(one):
            return f"extern {space} {declared};"
        value = f" = {self.printer.initialiser(one.value)}" if one.value else ""
        return f"{'static ' * (one.linkage == 'static')}{space} {declared}{value};"

    def _first(self, dispatch: Dispatch) -> Function:
        return cast(Function, self.by_name[dispatch.functions[0]])

    def _table(self, one: Dispatch) -> str:
        table = _signature(self._first(one), f"(*{one.name}[{len(one.functions)}])")
        if not self._defines(one):
            return f"extern __{one.through}__ {table};"
        return (
            f"__{one.through}__ {table} = {{{', '.join(map(self.printer.name, one.functions))}}};"
        )

    def _classes(self, one: Dispatch) -> Iterator[str]:
        first = self._first(one)
        method = f"__device__ {_signature(first, 'run')} const"
        passed = ", ".join(parameter.name for parameter in first.parameters)
        yield f"struct {one.name} {{ virtual {method} = 0; }};"
        for number, function in enumerate(one.functions):
            derived = f"{one.name}_{number}"
            yield f"struct {derived} : {one.name} {{ {method} override; }};"
            if self._defines(one):
                heading = f"__device__ {_signature(first, f'{derived}::run')} const"
                yield f"{heading} {{ return {self.printer.name(function)}({passed}); }}"


def _linkage(one: Definition) -> str:
    return "extern" if isinstance(one, Dispatch) else one.linkage


def _signature(function: Function, name: str) -> str:
    parameters = ", ".join(declarator(one.type, one.name) for one in function.parameters)
    return declarator(function.result.type, f"{name}({parameters})")
