"""The passes that make a failing program and its route smaller, from coarse to fine."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.engine.reduction import Pass, proposing
from conformance.hunt.language import oracle, tree, walks
from conformance.hunt.language.types import Node, Struct
from conformance.hunt.reduction import edits
from conformance.hunt.routes import Language, Route
from conformance.hunt.subject import Subject
from conformance.model.kinds import Kind


def _of_programs(edit: edits.Edit) -> Pass[Subject]:
    def smaller(subject: Subject) -> Iterator[Subject]:
        limit = _size(subject.program)
        for program in map(walks.pruned, edit(subject.program)):
            if _is_well_formed(program) and _size(program) < limit:
                yield Subject(program, subject.route)

    return proposing(smaller)


def _plainer_routes(subject: Subject) -> Iterator[Subject]:
    """Propose routes that are each a step nearer to one link of PTX."""
    modules = subject.sources.keys()
    route = subject.route.among(modules)
    plain = Route.plain(Kind.PTX, route.language)
    found = [plain, Route.plain(Kind.LTOIR, route.language)] if route.uses_lto else [plain]
    if route == plain.among(modules):
        return
    for name in ("settings", "cuts", "fatbins", "archived", "order"):
        found.append(replace(route, **{name: getattr(plain, name)}))
    if route.carried != Kind.LTOIR:
        native = [Kind.PTX if form == Kind.CUBIN else form for form in route.forms]
        found += [replace(route, forms=plain.forms), replace(route, forms=tuple(native))]
    distinct = dict.fromkeys(one.among(modules) for one in found)
    yield from (subject.by(one) for one in distinct if one != route)


def _one_module_without_lto(subject: Subject) -> Iterator[Subject]:
    """A fault may need LTO only because that inlines."""
    if subject.route.uses_lto:
        merged = walks.rewrite(
            subject.program, lambda n: replace(n, module=0) if getattr(n, "module", 0) else n
        )
        yield Subject(merged, Route.plain(Kind.PTX, subject.route.language))


def _as_cuda(subject: Subject) -> Iterator[Subject]:
    """Propose the program as C++, which is the shortest to read and the slowest to try."""
    if subject.route.language != Language.CUDA:
        yield subject.by(replace(subject.route, language=Language.CUDA))


ISOLATE = [_of_programs(edits.fewer_probes)]
COARSE = [
    _of_programs(edits.fewer_observed),
    proposing(_plainer_routes),
    proposing(_one_module_without_lto),
    _of_programs(edits.in_one_module),
    _of_programs(edits.no_dead_code),
    _of_programs(edits.fewer_statements),
]
FINE = [
    _of_programs(edits.simpler_expressions),
    _of_programs(edits.no_dead_code),
    _of_programs(edits.inlined),
    _of_programs(edits.plainer_definitions),
    *COARSE,
]
LAST = [_of_programs(edits.fewer_threads), proposing(_as_cuda)]


def has_a_meaning(candidate: Subject) -> bool:
    try:
        return bool(candidate.sources)
    except oracle.Meaningless:
        return False


def _is_well_formed(program: tree.Program) -> bool:
    """The oracle would miss a lost name in code that no thread runs."""
    declared = {one.name for one in program.definitions}
    for node in walks.walk(program):
        match node:
            case tree.Declare(var=var) | tree.Loop(counter=var):
                declared.add(var.name)
            case tree.Call(result=var) | tree.Exchange(result=var):
                declared.add(var.name)
            case tree.Function():
                declared.update(one.name for one in node.parameters)
    try:
        typed = all(node.type for node in walks.walk(program) if isinstance(node, tree.Member))
    except LookupError:
        return False
    return typed and walks.references(program) <= declared


def _size(program: tree.Program) -> int:
    return (
        program.threads
        + program.blocks
        + program.restrict
        + sum(map(_weight, walks.walk(program, types=True)))
    )


def _weight(node: Node) -> int:
    match node:
        case tree.Literal():
            return 1 if node.value in (0, 1) else 2
        case tree.Given():
            return 3 + node.uniform
    unusual = [name for name, plain in edits.PLAIN.get(type(node), {}).items()
               if getattr(node, name) != plain]  # fmt: skip
    in_another_module = "module" in unusual and getattr(node, "module", 0) != 0
    return 5 + len(unusual) + in_another_module + (isinstance(node, Struct) and node.packed)
