"""Try all the small parts of a failing program in one link, which most often ends the search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from conformance.hunt.generation.idioms import beside_thread
from conformance.hunt.language import oracle, tree, walks
from conformance.hunt.language.tree import Expr, Program
from conformance.hunt.language.types import BOOL, I32, Number, Scalar

_MOST = 80
_COMPUTED = (tree.Op, tree.Cast, tree.Select)


def of(program: Program, depths: tuple[int, ...]) -> Program:
    """Each expression, cut off below so many operations, is a probe. The smallest come first.

    What was cut off is given by the host instead, with the values that it had.
    """
    nodes = list(walks.walk(program))
    assigned = walks.references(tuple(n.place for n in nodes if isinstance(n, tree.Assign)))
    declared = (n for n in nodes if isinstance(n, tree.Declare) and n.var.name not in assigned)
    samples = oracle.evaluate(program, sampling=True).samples
    cutter = _Cutter(samples, {one.var.name: one.value for one in declared}, program.threads)
    computed = [one for one in nodes if isinstance(one, _COMPUTED) and id(one) in samples]
    roots = [one for one in computed if tree.scalar_type(one).bits <= 64]
    cut = dict.fromkeys(cutter.cut(root, depth) for depth in depths for root in roots)
    whole = sorted(filter(None, cut), key=lambda one: sum(1 for _ in walks.walk(one)))
    apart = (_turned(one, by) for by, one in enumerate(whole[-_MOST:]))
    probes = (tree.Probe((), (_observable(one),)) for one in apart)
    return replace(program, probes=tuple(probes), definitions=(), blocks=1)


@dataclass
class _Cutter:
    samples: Mapping[int, Mapping[int, Number]]
    values: Mapping[str, Expr]
    """The values of the variables that never change."""
    threads: int

    def cut(self, node: Expr, depth: int) -> Expr | None:
        """`None` if a part that has to be cut off cannot be given."""
        if isinstance(node, tree.Var) and isinstance(node.type, Scalar):
            node = self.values.get(node.name, node)
        if isinstance(node, tree.Literal | tree.Given):
            return node
        is_givable = 1 < tree.scalar_type(node).bits <= 64
        if not isinstance(node, _COMPUTED) or (depth <= 0 and is_givable):
            return self._given(node) if is_givable else None
        if isinstance(node, tree.Cast):
            inner = self.cut(node.operand, depth)
            return inner and replace(node, operand=inner)
        old = (
            node.operands
            if isinstance(node, tree.Op)
            else (node.condition, node.then, node.otherwise)
        )
        parts = [part for one in old if (part := self.cut(one, depth - 1))]
        if len(parts) < len(old):
            return None
        return (
            replace(node, operands=tuple(parts))
            if isinstance(node, tree.Op)
            else tree.Select(*parts)
        )

    def _given(self, node: Expr) -> tree.Given | None:
        if not (had := self.samples.get(id(node))):
            return None
        first, t = next(iter(had.values())), tree.scalar_type(node)
        if len(set(had.values())) == 1:
            return tree.Given(t, (first,), uniform=True)
        return tree.Given(t, tuple(had.get(n, first) for n in range(self.threads)))


def _observable(fragment: Expr) -> Expr:
    value = tree.cast(I32, fragment) if fragment.type is BOOL else fragment
    uniform = [one.uniform for one in walks.walk(value) if isinstance(one, tree.Given)]
    return beside_thread(value) if uniform and all(uniform) else value


def _turned(fragment: Expr, by: int) -> Expr:
    """Move a fragment's inputs round the threads, so that no two fragments share their work."""

    def change(node: object) -> object:
        if isinstance(node, tree.Given) and (at := by % len(node.values)):
            return replace(node, values=node.values[at:] + node.values[:at])
        return node

    return walks.rewrite(fragment, change)
