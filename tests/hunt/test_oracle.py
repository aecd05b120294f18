"""The oracle against g++, whose sanitizers end a program at any undefined behaviour."""

import os
from dataclasses import replace

import pytest

from conformance.engine import runner
from conformance.engine.matrix import Cell
from conformance.engine.targets import Choice, expand
from conformance.hunt.generation.dice import Dice
from conformance.hunt.generation.features import FEATURES
from conformance.hunt.generation.programs import generate
from conformance.hunt.language import oracle, tree
from conformance.hunt.language.exchanges import COLLECTIVES
from conformance.hunt.language.types import BOOL, FLOATS, I32, INTEGERS, U32, U64
from conformance.hunt.routes import Language, Route
from conformance.hunt.subject import Subject
from conformance.model.kinds import Kind

PTX = Route.plain(Kind.PTX)
PROGRAMS = int(os.environ.get("CONFORMANCE_TEST_PROGRAMS", 3))


@pytest.mark.parametrize("number", range(PROGRAMS))
def test_a_generated_program_is_defined_and_computes_what_the_oracle_says(on_the_host, number):
    assert on_the_host(generate(f"oracle.{number}", flat=number % 3 == 2)) == (0, "")


@pytest.mark.parametrize("language", [Language.PTX, Language.NVVM])
def test_a_program_computes_the_same_in_each_language(language):
    """Unoptimised, which keeps the assembler's own faults out of it."""
    (target,) = expand(Choice(toolkits=["13.5.79"]))
    allowed = FEATURES.keys() - {"video", "recursion"}
    for number in range(PROGRAMS):
        always = {"loops", "switches", "calls", "memcpy", "variables"}
        program = generate(f"language.{number}", allowed, always, flat=True)
        route = replace(Route.plain(Kind.PTX, language), settings=("ptxas-O0",))
        result = runner.run(Cell(Subject(program, route).case("a"), target)).result
        assert (result.outcome, result.has_values) == ("pass", True), result.reason


def test_every_operation_conversion_and_exchange(on_the_host):
    dice, threads = Dice("2", FEATURES.keys()), 64
    stock = {}

    def given(t, which=0):
        if t is BOOL or t.bits > 64:
            low = tree.cast(t, given(U64, which))
            if t is BOOL:
                return low
            high = tree.Op(f"mul.{t.name}", (low, tree.cast(t, given(U64, which + 1))))
            return tree.Select(given(BOOL, which + 2), high, low)
        values = tuple(dice.value(t) for _ in range(threads))
        return stock.setdefault((t, which), tree.Given(t, values))

    def stored(value):
        if value.type.bits > 64:
            high = tree.Op(f"shr.{value.type.name}", (value, tree.Literal(U32, 64)))
            return [tree.cast(U64, value), tree.cast(U64, high)]
        return [tree.cast(I32, value) if value.type is BOOL else value]

    values = [
        tree.Op(name, tuple(given(t, n) for n, t in enumerate(one.operands)))
        for name, one in tree.OPERATIONS.items()
    ]
    values += [tree.Cast(to, given(t)) for t in FLOATS for to in (*INTEGERS, *FLOATS, BOOL)]
    values += [tree.Cast(to, given(t)) for t in INTEGERS for to in FLOATS]
    exchanges = [
        tree.Exchange(tree.Var(f"v_{name}", one.type), name, given(one.type), given(U32, 1))
        for name, one in COLLECTIVES.items()
    ]
    values += [one.result for one in exchanges]
    probe = tree.Probe(tuple(exchanges), tuple(part for one in values for part in stored(one)))
    assert on_the_host(tree.Program((probe,), (), threads)) == (0, "")


def test_an_operator_is_guarded_only_where_it_would_be_undefined(on_the_host):
    def sum_of(*values):
        total = tree.Op("add.i32", (tree.Given(I32, values), tree.Literal(I32, 1)))
        return tree.Program((tree.Probe((), (total,)),), (), len(values))

    assert "unsigned" not in Subject(sum_of(5, I32.most - 1), PTX).sources[0]
    assert on_the_host(sum_of(5, I32.most)) == (0, "")
    status, said = on_the_host(sum_of(5, I32.most), lambda text: text.replace("(unsigned)", ""))
    assert status and "signed integer overflow" in said


def test_the_sum_in_a_dpx_intrinsic_is_guarded_where_it_overflows():
    def source(value):
        given = tree.Given(I32, (value,))
        biggest = tree.Op("viaddmax_s32.i32", (given, given, given))
        return Subject(tree.Program((tree.Probe((), (biggest,)),), (), 1), PTX).sources[0]

    assert "__viaddmax_s32" in source(5) and "__viaddmax_s32" not in source(I32.most)


@pytest.mark.parametrize(
    "body",
    [
        (tree.Declare(tree.Var("a", I32), tree.Var("never_declared", I32)),),
        (tree.Declare(tree.Var("a", I32), tree.Var("slots", I32)),),
        (tree.Loop(tree.Var("i", I32), tree.Literal(I32, 10**9), ()),),
        (tree.Jump("break"),),
    ],
)
def test_a_tree_without_a_meaning_is_refused(body):
    program = tree.Program((tree.Probe(body, ()),), (tree.Global("slots", I32, None),), 1)
    with pytest.raises(oracle.Meaningless):
        oracle.evaluate(program)
