"""Keep each edit that leaves the symptom, until none does."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from conformance.hunt.language import oracle, tree, walks
from conformance.hunt.language.types import Node, Struct
from conformance.hunt.reduction import edits
from conformance.hunt.routes import Language, Route
from conformance.hunt.subject import Subject
from conformance.model.kinds import Kind

Pass = Callable[[Subject], Iterator[Subject]]


def _of_programs(edit: edits.Edit) -> Pass:
    def smaller(subject: Subject) -> Iterator[Subject]:
        limit = _size(subject.program)
        for program in map(walks.pruned, edit(subject.program)):
            if _is_well_formed(program) and _size(program) < limit:
                yield Subject(program, subject.route)

    return smaller


def _plainer_routes(subject: Subject) -> Iterator[Subject]:
    """Each is a step towards PTX in one link, so they come to an end."""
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
    """It is the shortest to read, and the slowest to try."""
    if subject.route.language != Language.CUDA:
        yield subject.by(replace(subject.route, language=Language.CUDA))


ISOLATE = [_of_programs(edits.fewer_probes)]
COARSE = [
    _of_programs(edits.fewer_observed),
    _plainer_routes,
    _one_module_without_lto,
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
LAST = [_of_programs(edits.fewer_threads), _as_cuda]


@dataclass
class Search:
    best: Subject
    fails: Callable[[Subject], bool]
    foresee: Callable[[Sequence[Subject]], None] = lambda subjects: None
    """Is told of the next few candidates, before `fails` is asked about the first."""
    ahead: int = 1
    _tried: set[int] = field(default_factory=set)

    def run(self, passes: Sequence[Pass], deadline: float = math.inf) -> bool:
        """Whether it got to the end before `deadline`, which is of `time.time`."""
        before = None
        while before is not self.best:
            before = self.best
            for one in passes:
                # After a success the pass goes on where it was, not from the top again.
                position: int | None = 0
                while position is not None:
                    position = self._advance(one, position, deadline)
        return time.time() < deadline

    def _advance(self, one: Pass, start: int, deadline: float) -> int | None:
        numbered = enumerate(islice(one(self.best), start, None), start)
        untried = (pair for pair in numbered if self._is_worth_trying(pair[1]))
        while time.time() < deadline and (window := list(islice(untried, self.ahead))):
            self.foresee([candidate for _, candidate in window])
            for position, candidate in window:
                self._tried.add(hash(candidate))
                if self.fails(candidate):
                    self.best = candidate
                    return position
        return None

    def _is_worth_trying(self, candidate: Subject) -> bool:
        if hash(candidate) in self._tried:
            return False
        try:
            return bool(candidate.sources)
        except oracle.Meaningless:
            self._tried.add(hash(candidate))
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
