"""Smaller programs that are one edit away. The oracle says anew what each must compute."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from conformance.hunt.language import oracle, tree, walks
from conformance.hunt.language.tree import Block, Expr, Program, Statement
from conformance.hunt.language.types import Array, Field, Node, Scalar, Struct

T = TypeVar("T")
Edit = Callable[[Program], Iterable[Program]]

_DECLARING = (tree.Declare, tree.Call, tree.Exchange)
_PLACES = {
    tree.Declare: ["var"], tree.Call: ["result"], tree.Exchange: ["result"],
    tree.Loop: ["counter"], tree.Assign: ["place"], tree.Address: ["place"],
    tree.CopyBytes: ["source", "target"], tree.Function: ["parameters"],
}  # fmt: skip
"""The fields that name storage, where no other value can stand."""


def _anywhere(
    item: Any, propose: Callable[[Any], Iterable[Any]], own: bool = True
) -> Iterator[Any]:
    """`item` with one node or tuple in it replaced by a proposal, from the top down."""
    if own and isinstance(item, tuple | Node):
        yield from propose(item)
    if isinstance(item, tuple):
        for n, part in enumerate(item):
            yield from ((*item[:n], new, *item[n + 1 :]) for new in _anywhere(part, propose, own))
    elif isinstance(item, Node):
        for name in item.__match_args__:
            if name not in ("type", "values"):
                is_value = name not in _PLACES.get(type(item), ())
                for new in _anywhere(getattr(item, name), propose, is_value):
                    yield replace(item, **{name: new})  # type: ignore[type-var]


def _swapped(item: T, old: Node, new: Node) -> T:
    return walks.rewrite(
        item, lambda node: new if type(node) is type(old) and node == old else node
    )


def _shorter(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """Propose the items without each half, each quarter and so on, the later ones first."""
    size = len(items)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(items), size)):
            yield items[:start] + items[start + size :]


def _is_block(item: object) -> bool:
    return isinstance(item, tuple) and bool(item) and isinstance(item[0], Statement)


def _declared(statement: Statement) -> tree.Var | None:
    if isinstance(statement, tree.Call | tree.Exchange):
        return statement.result
    return statement.var if isinstance(statement, tree.Declare) else None


def fewer_probes(program: Program) -> Iterator[Program]:
    return (replace(program, probes=probes) for probes in _shorter(program.probes))


def fewer_observed(program: Program) -> Iterator[Program]:
    def propose(node: Any) -> Iterator[tree.Probe]:
        if isinstance(node, tree.Probe):
            yield from (replace(node, observed=kept) for kept in _shorter(node.observed))

    for probes in _anywhere(program.probes, propose):
        edited = replace(program, probes=probes)
        yield from dict.fromkeys((_without_dead_code(edited), edited))


def no_dead_code(program: Program) -> Iterator[Program]:
    yield _without_dead_code(program)


def _without_dead_code(program: Program) -> Program:
    """Drop the variables that are at most assigned to, and the statements left empty."""
    nodes = list(walks.walk(program))
    mentions = Counter(node.name for node in nodes if isinstance(node, tree.Var))
    statements = [node for node in nodes if isinstance(node, Statement)]
    pointers = {v.name for v in nodes if isinstance(v, tree.Var) and hasattr(v.type, "target")}
    written = {id(one): _declared(one) or _root(one) for one in statements}
    for one in statements:
        if (var := written[id(one)]) and (_declared(one) or var.name not in pointers):
            mentions.subtract(n.name for n in walks.walk(one) if n == var)

    def is_live(one: Statement) -> bool:
        if isinstance(one, tree.If | tree.Loop | tree.Switch):
            return any(isinstance(inner, Statement) for inner in list(walks.walk(one))[1:])
        var = _declared(one) or _root(one)
        return var is None or mentions[var.name] > 0

    def cleaned(node: Any) -> Any:
        blocks = {name: part for name, part in vars(node).items() if _is_block(part)}
        return replace(node, **{k: tuple(filter(is_live, v)) for k, v in blocks.items()})

    smaller = walks.pruned(walks.rewrite(program, cleaned))
    return program if smaller == program else _without_dead_code(smaller)


def _root(statement: Statement) -> tree.Var | None:
    """The variable that an assignment writes, or writes through."""
    if not isinstance(statement, tree.Assign):
        return None
    return next(node for node in walks.walk(statement.place) if isinstance(node, tree.Var))


def fewer_statements(program: Program) -> Iterator[Program]:
    """Drop or unwrap one. A variable that the kernel computed is given by the host instead."""
    samples = oracle.evaluate(program, sampling=True).samples
    used = {n.name: n for n in walks.walk(program) if isinstance(n, tree.Var) and id(n) in samples}
    in_kernel = {id(node) for node in walks.walk(program.probes)}

    def instead(one: Statement) -> Iterator[Block]:
        yield ()
        var = _declared(one)
        if var and var.name in used and id(one) in in_kernel and _can_be_given(var):
            yield (tree.Declare(var, _given(var, samples[id(used[var.name])], program.threads)),)
        elif var and not hasattr(var.type, "target"):
            yield (tree.Declare(var, _zero(var.type)),)
        yield from _unwrapped(one)

    def propose(block: Any) -> Iterator[Block]:
        for n in reversed(range(len(block))) if _is_block(block) else ():
            yield from ((*block[:n], *new, *block[n + 1 :]) for new in instead(block[n]))
            if isinstance(one := block[n], tree.Assign) and isinstance(one.place, tree.Var):
                earlier = tuple(other for other in block[:n] if _declared(other) != one.place)
                if len(earlier) < n and one.place not in walks.walk((*earlier, one.value)):
                    yield (*earlier, tree.Declare(one.place, one.value), *block[n + 1 :])

    return _anywhere(program, propose)


def _unwrapped(one: Statement) -> Iterator[Block]:
    match one:
        case tree.If():
            yield from (one.then, one.otherwise)
        # The oracle would miss a stray jump that no thread reaches.
        case tree.Loop() if not any(type(n) is tree.Jump and not n.value for n in walks.walk(one)):
            yield (tree.Declare(one.counter, _zero(one.counter.type)), *one.body)
        case tree.Switch():
            yield from (arm.body for arm in one.arms)
            yield from ((replace(one, arms=arms),) for arms in _shorter(one.arms))


def _zero(of: Any) -> Expr:
    if isinstance(of, Scalar):
        return tree.Literal(of, of.convert(0))
    inside = [one.type for one in of.fields] if isinstance(of, Struct) else [of.item] * of.length
    return tree.Aggregate(of, tuple(map(_zero, inside)))


def _can_be_given(node: Expr) -> bool:
    return isinstance(node.type, Scalar) and 1 < node.type.bits <= 64


def _given(node: Expr, samples: dict[int, Any], threads: int) -> tree.Given:
    first = next(iter(samples.values()))
    return tree.Given(tree.scalar_type(node), tuple(samples.get(n, first) for n in range(threads)))


def simpler_expressions(program: Program) -> Iterator[Program]:
    """Replace one by its value or by an operand: in all places where it stands, then in one."""
    samples = oracle.evaluate(program, sampling=True).samples
    in_kernel = {id(node) for node in walks.walk(program.probes)}

    def propose(node: Any) -> Iterator[Any]:
        if isinstance(node, tree.Probe) and len(node.observed) == 1:
            inner = filter(_can_be_given, _operands(node.observed[0]))
            yield from (replace(node, observed=(one,)) for one in inner)
        if not isinstance(node, Expr):
            return
        if isinstance(node, tree.Select):
            yield from (node.then, node.otherwise)
        if not isinstance(t := node.type, Scalar):
            return
        values = samples.get(id(node))
        if values and id(node) in in_kernel and _can_be_given(node):
            yield _given(node, values, program.threads)
        yield from (tree.cast(t, one) for one in _operands(node))
        if isinstance(node, tree.Literal):
            yield tree.Literal(t, t.convert(1))
        else:
            yield tree.Literal(
                t, Counter((values or {0: t.convert(0)}).values()).most_common()[0][0]
            )

    repeated = Counter(n for n in walks.walk(program) if isinstance(n, tree.Op | tree.Select))
    for node in (one for one, count in repeated.items() if count > 1):
        everywhere_in_kernel = node not in walks.walk(program.definitions)
        for new in propose(node):
            if everywhere_in_kernel or not isinstance(new, tree.Given):
                yield _swapped(program, node, new)
    yield from _anywhere(program, propose)


def _operands(node: Expr) -> list[Expr]:
    """The scalar operands of an expression, and theirs where they are only converted."""
    inner: Sequence[Expr] = ()
    match node:
        case tree.Op():
            inner = node.operands
        case tree.Cast():
            inner = (node.operand,)
        case tree.Lookup():
            inner = (node.index,)
        case tree.Select():
            inner = (node.condition, node.then, node.otherwise)
    deeper = (_operands(one) for one in inner if isinstance(one, tree.Cast) or inner[1:] == ())
    found = [*inner, *(one for listed in deeper for one in listed)]
    return [one for one in found if isinstance(one.type, Scalar) and type(one) is not tree.Literal]


def inlined(program: Program) -> Iterator[Program]:
    """Put a variable's value where it is read, or a function's body where the kernel calls it."""
    nodes = list(walks.walk(program))
    stored = [node.place for node in nodes if isinstance(node, tree.Assign | tree.Address)]
    by_name = {one.name: one for one in program.definitions}
    calls = Counter(node.callee for node in nodes if isinstance(node, tree.Call))
    in_kernel = {id(node) for node in walks.walk(program.probes)}
    for node in nodes:
        new: Block
        if isinstance(node, tree.Declare) and isinstance(node.var.type, Scalar):
            if node.var not in stored:
                yield _swapped(_spliced(program, node, ()), node.var, node.value)
        elif isinstance(node, tree.Call) and isinstance(to := by_name[node.callee], tree.Dispatch):
            for function in to.functions:
                yield _swapped(program, node, replace(node, callee=function, selector=None))
        elif isinstance(node, tree.Call) and id(node) in in_kernel and calls[node.callee] == 1:
            callee = by_name[node.callee]
            assert isinstance(callee, tree.Function)
            if not any(getattr(n, "keyword", "") == "return" for n in walks.walk(callee)):
                passed = map(tree.Declare, callee.parameters, node.arguments)
                new = (*passed, *callee.body, tree.Declare(node.result, callee.result))
                yield _spliced(program, node, new)


def _spliced(program: Program, old: Statement, new: Block) -> Program:
    def propose(block: Any) -> Iterator[Block]:
        if _is_block(block) and old in block:
            yield (*block[: block.index(old)], *new, *block[block.index(old) + 1 :])

    spliced: Program = next(_anywhere(program, propose))
    return spliced


PLAIN: dict[type, dict[str, object]] = {
    tree.Function: {"linkage": "extern", "module": 0, "noinline": False},
    tree.Global: {"linkage": "extern", "module": 0, "space": "device"},
    tree.Dispatch: {"module": 0, "through": "device"},
    tree.Exchange: {"module": None},
    tree.Loop: {"unroll": None, "step": 1},
    tree.Arm: {"falls_through": False},
    Struct: {"alignment": None},
    Field: {"width": None},
}
"""The value of each attribute that says least."""


def in_one_module(program: Program) -> Iterator[Program]:
    def moved(node: Any) -> Any:
        if isinstance(node, tree.Function) and node.module:  # it stays a call
            return replace(node, module=0, noinline=True)
        return replace(node, module=0) if getattr(node, "module", 0) else node

    yield walks.rewrite(program, moved)
    yield from (replace(program, blocks=1), replace(program, restrict=False))


def plainer_definitions(program: Program) -> Iterator[Program]:
    # All at once, since a struct inside a packed one must be packed too.
    yield walks.rewrite(program, lambda n: replace(n, packed=False) if type(n) is Struct else n)
    kinds = (*PLAIN, Array)
    for node in dict.fromkeys(n for n in walks.walk(program, types=True) if isinstance(n, kinds)):
        for name, value in PLAIN.get(type(node), {}).items():
            yield _swapped(program, node, replace(node, **{name: value}))  # type: ignore[type-var]
        if isinstance(node, tree.Function):
            yield from (_without_parameter(program, node, n) for n in range(len(node.parameters)))
        elif isinstance(node, tree.Dispatch):
            yield from (_swapped(program, node, replace(node, functions=kept))
                        for kept in _shorter(node.functions))  # fmt: skip
        elif isinstance(node, Struct) and len(node.fields) > 1:
            for n in range(len(node.fields)):
                yield _without_part(program, node, replace(node, fields=_drop(node.fields, n)), n)
        elif isinstance(node, Array) and (last := node.length - 1):
            yield _without_part(program, node, replace(node, length=last), last)


def _drop(items: tuple[T, ...], place: int) -> tuple[T, ...]:
    return items[:place] + items[place + 1 :]


def _without_parameter(program: Program, function: tree.Function, place: int) -> Program:
    """Drop a parameter, also from the functions that share a table with this one."""
    dispatches = (one for one in program.definitions if isinstance(one, tree.Dispatch))
    family = {function.name}
    for one in (one for one in dispatches if function.name in one.functions):
        family |= {one.name, *one.functions}

    def change(node: Any) -> Any:
        if isinstance(node, tree.Function) and node.name in family:
            return replace(node, parameters=_drop(node.parameters, place))
        if isinstance(node, tree.Call) and node.callee in family:
            return replace(node, arguments=_drop(node.arguments, place))
        return node

    return walks.rewrite(program, change)


def _without_part(program: Program, old: Struct | Array, new: Struct | Array, at: int) -> Program:
    count = len(old.fields) if isinstance(old, Struct) else old.length

    def change(node: Any) -> Any:
        if isinstance(node, tree.Aggregate) and node.type == new and len(node.items) == count:
            return replace(node, items=_drop(node.items, at))
        return new if type(node) is type(old) and node == old else node

    return walks.rewrite(program, change)


def fewer_threads(program: Program) -> Iterator[Program]:
    def only(kept: range) -> Program:
        def change(node: Any) -> Any:
            varies = isinstance(node, tree.Given) and not node.uniform
            return replace(node, values=node.values[kept.start : kept.stop]) if varies else node

        return replace(walks.rewrite(program, change), threads=len(kept), blocks=1)

    if program.threads > 4:  # a few right values beside a wrong one help a reader
        half = program.threads // 2
        yield from (only(range(half)), only(range(half, program.threads)))
