"""Draw a whole program."""

import random
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from conformance.hunt.generation import habits
from conformance.hunt.generation.dice import Dice
from conformance.hunt.generation.draft import Draft
from conformance.hunt.generation.expressions import Scope, scalars_in
from conformance.hunt.generation.features import FEATURES, FIRST_ARCH, NOT_FLAT
from conformance.hunt.generation.idioms import beside_thread, op
from conformance.hunt.generation.statements import Body
from conformance.hunt.generation.tangles import Tangle
from conformance.hunt.language import exchanges, tree, walks
from conformance.hunt.language.tree import Expr, Literal, Statement, cast, scalar_type
from conformance.hunt.language.types import BOOL, I32, U32, U64, Array

REVISION = 3
"""Raise it when a seed starts to give another program, so that no hunt resumes across that."""

_NODES = 850
"""Probes are added up to this size. Past it, compilers slow down more than programs grow."""
_MOST_OBSERVED = 16
_CHANCES = {"int128": 0.2, "floats": 0.3, "simd": 0.3, "video": 0.25, "block": 0.3, "blocks": 0.15}
_CHANCES |= dict.fromkeys(FIRST_ARCH, 0.15)
_CHANCES |= dict.fromkeys(("narrow", "logic", "idioms", "calls", "structs"), 0.8)


def generate(
    seed: str,
    allowed: Set[str] = FEATURES.keys(),
    always: Set[str] = frozenset(),
    flat: bool = False,
) -> tree.Program:
    chance = random.Random(seed)
    drawn = [name for name in FEATURES if chance.random() < _CHANCES.get(name, 0.5)]
    features = [name for name in drawn if name in allowed and not (flat and name in NOT_FLAT)]
    used = {*features, *always}
    blocks = exchanges.MOST_BLOCKS if "blocks" in used else 1
    threads = exchanges.MOST_THREADS if used & {"block", "blocks"} else exchanges.WARP
    draft = Draft(modules=chance.choice((2, 2, 3, tree.MOST_MODULES)) if "modules" in used else 1)
    probes = [_roll_call(draft, Dice(seed, set()))]
    size = 0
    while size < _NODES:
        share = chance.choice((0.4, 0.7, 0.9))
        own = {name for name in features if chance.random() < share}
        defined = len(draft.definitions)
        probes.append(_probe(draft, Dice(f"{seed}/{len(probes)}", own | always, flat), threads))
        size += sum(1 for _ in walks.walk((probes[-1], *draft.definitions[defined:])))
    program = tree.Program(tuple(probes), tuple(draft.definitions), threads, blocks, flat)
    return walks.pruned(replace(program, restrict="restrict" in used))


def _roll_call(draft: Draft, dice: Dice) -> tree.Probe:
    """Reads a table from every module, so that no input can go missing unseen."""
    read: list[Expr] = []
    for module in range(draft.modules):
        of = Array(I32, 4)
        values = tuple(Literal(I32, I32.wrap(dice.getrandbits(32))) for _ in range(of.length))
        space: tree.Space = dice.choice(("device", "constant"))
        table = tree.Global(draft.name("g"), of, tree.Aggregate(of, values), space, module)
        draft.definitions.append(table)
        index = op("rem", tree.Thread(), Literal(U32, of.length))
        read.append(tree.Element(tree.Var(table.name, of), index))
    return tree.Probe((), tuple(read))


def _probe(draft: Draft, dice: Dice, threads: int) -> tree.Probe:
    scope = Scope(dice, threads=threads)
    if dice.uses("tangles", 0.6):
        return _observing(*Tangle(draft, scope).draw(), dice)
    given = [draft.var(dice.scalar_type()) for _ in range(dice.randint(2, 4))]
    body: list[Statement] = [tree.Declare(var, scope.given(scalar_type(var))) for var in given]
    for var in given:
        scope.add(var)
    if dice.uses("short"):
        return _observing(body, [scope.short() for _ in range(12)], dice)
    if drawn := [name for name in habits.FEATURES if dice.uses(name, 0.4)]:
        body += habits.Habits(draft, scope).draw(dice.choice(drawn))
    drawing = Body(draft, scope, room=2)
    for _ in range(dice.randint(0, 1 if drawn else 3)):
        body += drawing.statements(1)
        if collectives := _collectives(dice):
            body += drawing.divergence() if dice.chance(0.6) else []
            body.append(_exchange(draft, scope, dice.choice(collectives)))

    nodes = list(walks.walk(tuple(body)))
    changed = walks.references(tuple(n.place for n in nodes if isinstance(n, tree.Assign)))
    changed |= walks.references(tuple(n for n in nodes if isinstance(n, tree.Address)))
    places = [one for one in scope.writable if one not in given or walks.references(one) & changed]
    observed = [one for place in places for one in scalars_in(place)][-_MOST_OBSERVED:]
    observed += [scope.expression(dice.scalar_type()) for _ in range(1 if observed else 3)]
    return _observing(body, observed, dice)


def _observing(body: Sequence[Statement], values: Iterable[Expr], dice: Dice) -> tree.Probe:
    stored = (part for one in values for part in _storable(one))
    return tree.Probe(
        tuple(body), tuple(map(beside_thread, stored) if dice.uniformity == 1 else stored)
    )


def _storable(value: Expr) -> Iterator[Expr]:
    """Convert or split a value into the types that a launch's buffers can have."""
    t = scalar_type(value)
    if t.bits > 64:
        yield from (cast(U64, value), cast(U64, op("shr", value, Literal(U32, 64))))
    else:
        yield cast(I32, value) if t is BOOL else value


def _collectives(dice: Dice) -> list[exchanges.Collective]:
    wanted = [feature for feature in ("warp", "block") if dice.uses(feature, 0.2)]
    fitting = (one for one in exchanges.COLLECTIVES.values() if one.feature in wanted)
    return [one for one in fitting if one.instruction or not dice.flat]


def _exchange(draft: Draft, scope: Scope, collective: exchanges.Collective) -> Statement:
    dice = scope.dice
    value = scope.expression(collective.type, 1)
    selector = Literal(U32, dice.randrange(32)) if dice.chance(0.6) else scope.expression(U32, 0)
    module = draft.module(dice) if dice.uses("calls", 0.5) and not dice.flat else None
    result = draft.var(collective.type)
    scope.add(result)
    return tree.Exchange(result, collective.name, value, selector, module)
