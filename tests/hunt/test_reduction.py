"""Reducing, blaming and recognising, with a stated rule in place of a faulty linker."""

import random
from dataclasses import replace

import pytest

from conformance.engine.reduction import Reduction
from conformance.hunt.blame import blame
from conformance.hunt.generation.programs import generate
from conformance.hunt.language import tree, walks
from conformance.hunt.language.types import I32
from conformance.hunt.ranges import in_words
from conformance.hunt.reduction import passes
from conformance.hunt.routes import Route
from conformance.hunt.subject import Subject
from conformance.hunt.symptoms import symptom_of
from conformance.model.failure import Failure
from conformance.model.kinds import Kind
from conformance.model.observation import Account, StepResult
from conformance.model.result import Outcome, Result, StepRecord
from conformance.runs.findings import Harm

PTX, LTO = Route.plain(Kind.PTX), Route.plain(Kind.LTOIR)
TANGLED = Route(
    (Kind.LTOIR, Kind.CUBIN) * 2, (3, 1, 0, 2), fatbins=frozenset({1}), settings=("lineinfo",)
)


def reduced(subject, fails):
    reducing = Reduction(subject, fails, is_valid=passes.has_a_meaning)
    for some in (passes.ISOLATE, passes.COARSE, passes.FINE, passes.LAST):
        assert reducing.run(some)
    return reducing.best


@pytest.mark.parametrize("seed", range(3))
def test_little_is_left_but_what_the_symptom_needs(on_the_host, seed):
    program = generate(f"reduce.{seed}")
    probe = sorted(program.probes, key=lambda one: len(one.body))[-2]
    alone = Subject(walks.pruned(replace(program, probes=(probe,))), PTX)
    needed = set(random.Random(seed).sample(sorted(alone.program_traits()), 3))
    best = reduced(Subject(program, TANGLED), lambda one: needed <= one.program_traits())
    assert needed <= best.program_traits() and best.route_traits() == []
    assert sum(text.count("\n") for text in best.sources.values()) < 25
    assert on_the_host(best.program) == (0, "")


def test_the_values_that_a_symptom_needs_are_kept():
    x = tree.Given(I32, tuple(range(32)))
    noise = tree.Op("xor.i32", (x, tree.Op("mul.i32", (x, tree.Literal(I32, 3)))))
    value = tree.Op("add.i32", (tree.Op("abs.i32", (noise,)), x))

    def takes_the_magnitude_of_74(subject):
        probes = tuple(
            tree.Probe((), node.operands)
            for node in walks.walk(subject.program)
            if isinstance(node, tree.Op) and node.name == "abs.i32"
        )
        given = Subject(replace(subject.program, probes=probes), PTX).signature.parameters
        return any(74 in one.values for one in given if one.role == "out")

    program = tree.Program((tree.Probe((), (value,)),), (), 32)
    assert 27 ^ 27 * 3 == 74
    best = reduced(Subject(program, PTX), takes_the_magnitude_of_74)
    assert best.traits() == ["abs"] and best.program.threads == 4


def test_reducing_stops_at_its_deadline():
    reducing = Reduction(whole := Subject(generate("late"), PTX), lambda subject: True)
    assert not reducing.run(passes.ISOLATE, deadline=0) and reducing.best is whole


@pytest.mark.parametrize(
    ("route", "fails", "stage"),
    [
        (PTX, lambda route: not route.settings, "assembler"),
        (LTO, lambda route: route.uses_lto, "LTO"),
        (PTX, lambda route: "debug" not in route.settings, "compiler"),
        (replace(PTX, fatbins=frozenset({0})), lambda route: bool(route.fatbins), "linker"),
        (PTX, lambda route: True, "undecided"),
    ],
)
def test_the_stage_whose_change_cures_is_blamed(route, fails, stage):
    program = tree.Program((tree.Probe((), (tree.Literal(I32, 1),)),), (), 1)
    subject = Subject(program, route)
    found, crossings = blame(subject, Harm.WRONG_VALUE, True, lambda one: fails(one.route))
    assert found == stage and all(crossings.values()) == (stage == "undecided")


def result(version="13.5.79", **fields):
    versions = {"nvjitlink": version, "producer": version}
    named = {"cell": "", "case": "", "backend": "", "toolkit": version, "outcome": Outcome.FAIL}
    return Result(**named | fields, versions=versions)


def test_refusals_that_differ_in_names_alone_have_one_symptom():
    def refused(message):
        failure = Failure(check="result", wanted="linked", code="INTERNAL", seen=repr(message))
        return symptom_of(result(failures=(failure,)))

    undefined = refused("error   : Undefined reference to '_Z2f1v' in 'module0.ptx'\nERROR 9: x")
    assert undefined == refused("error   : Undefined reference to 'g7' in 'module2.cubin'")
    assert undefined != refused("error   : Multiple definition of 'g7' in 'module2.cubin'")


@pytest.mark.parametrize(
    ("ending", "harm"),
    [(StepResult.CRASHED, Harm.CRASH), (StepResult.TIMEOUT, Harm.HANG), ("rejected", Harm.REFUSAL)],
)
def test_a_compiler_that_dies_has_not_refused(ending, harm):
    said = f"({Account(result=ending, call='nvrtcCompileProgram').describe()}):\n"
    failures = (Failure(check="compiles", code="" if harm == Harm.REFUSAL else ending, seen=said),)
    assert symptom_of(result(outcome=Outcome.ERROR, failures=failures)).harm == harm


def test_a_kernel_may_fault_in_one_trial_and_miscompute_in_the_next():
    wrong, faults, refused = (
        symptom_of(result(failures=(Failure(check=check),)))
        for check in ("values", "launch", "result")
    )
    assert wrong.is_like(faults) and not wrong.is_like(refused) and not wrong.is_like(None)


def test_a_suspect_yields_to_a_launch():
    differing = result(outcome=Outcome.PASS, steps=[StepRecord(observed={"same code": False})])
    assert symptom_of(differing).harm == Harm.SUSPECT
    assert symptom_of(replace(differing, executed=True)) is None


def test_a_range_is_put_in_words():
    releases = {"13.0.88": None, "12.10.1": True, "12.4.127": False, "12.5.40": True}
    assert in_words(releases) == "not on 12.4.127; on 12.5.40-12.10.1; not known on 13.0.88"
