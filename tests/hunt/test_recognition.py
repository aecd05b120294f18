"""A failure counts as a known fault only when that is shown. A stated rule plays the toolkit."""

from dataclasses import replace

import pytest

from conformance.cases import faults
from conformance.engine.matrix import Cell
from conformance.engine.targets import Choice, expand
from conformance.hunt import ground, recipe, recognition, rewrites
from conformance.hunt.generation.idioms import op
from conformance.hunt.generation.programs import generate
from conformance.hunt.inquiry import Errand, Inquiry
from conformance.hunt.language import tree
from conformance.hunt.language.types import I8, I16, I32, U8, U32, U64, Array
from conformance.hunt.recipe import Recipe
from conformance.hunt.routes import Route
from conformance.hunt.subject import Subject
from conformance.hunt.symptoms import HuntSymptom
from conformance.model.kinds import Kind
from conformance.model.result import Outcome, Result
from conformance.model.versions import in_range
from conformance.runs.findings import Harm

PTX = Route.plain(Kind.PTX)


def observing(value, *body):
    return Subject(tree.Program((tree.Probe(body, (value,)),), (), 1), PTX)


def array(name, item):
    var = tree.Var(name, Array(item, 4))
    return tree.Declare(var, tree.Aggregate(var.type, (tree.Literal(item, 1),) * 4))


X = tree.Given(I32, (5,))
CLAMP = observing(
    tree.cast(I32, tree.Op("eq.i32", (tree.Op("max.i32", (tree.Op("min.i32", (X, X)), X)), X)))
)
A, B = array("a", U8), array("b", U64)
COPY = observing(
    tree.Element(A.var, tree.Literal(I32, 0)), A, B, tree.CopyBytes(A.var, B.var, 1, 3, 2)
)


def known(subject, release, shows):
    versions = faults.of_toolkit(release)
    named = {"cell": "", "case": "", "backend": "", "outcome": Outcome.FAIL, "arch": "sm_90"}
    result = Result(**named, toolkit=release, versions=versions)
    alike = recognition.lookalikes(
        HuntSymptom(Harm.WRONG_VALUE), "assembler", set(subject.traits()), result
    )
    asks = lambda one, other: shows(one, other or release)  # noqa: E731
    matches = (recognition.confirm(issue, subject, result, asks) for issue in alike)
    return next((match.issue.bug for match in matches if match), None)


@pytest.mark.parametrize(
    ("release", "wrong_on", "fault"),
    [
        ("12.9.86", "<=13.3", "clamp-then-compare"),
        ("12.9.86", ">=12.0", None),  # it outlives that fault
        ("13.5.79", ">=13.5", None),  # that release has no such fault
    ],
)
def test_a_fault_is_known_only_if_it_ends_where_that_fault_does(release, wrong_on, fault):
    assert known(CLAMP, release, lambda _, there: in_range(there, wrong_on)) == fault


@pytest.mark.parametrize("passed", [I8, U32])
def test_the_cure_for_a_byte_parameter_covers_the_low_byte_of_a_wider_one(passed):
    byte, one = tree.cast(I8, tree.Given(passed, (96,), uniform=True)), tree.Literal(I16, 1)
    sad = observing(op("sad_s16", one, one, tree.cast(I16, byte)))
    assert known(sad, "13.5.79", lambda tried, _: tried == sad) == "sad-s16-loses-sign"


def test_a_fault_that_still_lasts_is_known_only_if_its_cure_works():
    assert known(COPY, "13.5.79", lambda one, _: one == COPY) == "byte-in-upper-half"
    assert known(COPY, "13.5.79", lambda one, _: True) is None


def test_a_release_that_nobody_has_tried_may_have_a_new_fault_with_old_looks():
    assert known(COPY, "14.0.1", lambda one, _: one == COPY) == "byte-in-upper-half"
    assert known(COPY, "14.0.1", lambda one, there: one == COPY and there == "14.0.1") is None


def test_what_cannot_be_tried_is_not_known():
    assert known(CLAMP, "12.9.86", lambda *_: None) is None


def test_every_rewrite_leaves_a_program_that_has_a_meaning():
    names = {issue.rewrite for issue in faults.built_in()} - {""}
    features = {"structs", "packed", "aligned", "memcpy", "tables", "warp", "linkage", "narrow"}
    subject = Subject(generate("rewrites", always=features), PTX)
    changed = Subject(rewrites.of_program(subject.program, names), PTX)
    assert "packed" in subject.traits() and "packed" not in changed.traits()
    assert rewrites.of_route(changed, names).sources


def test_hiding_a_value_leaves_it_as_it_was():
    subject = observing(tree.Op("max.i32", (tree.Op("neg.i32", (X,)), tree.Literal(I32, -9))))
    cured = rewrites.cured(subject, "hide neg in min|max")
    assert "threadIdx.z" in cured.sources[0]
    assert cured.signature.parameters == subject.signature.parameters


def test_a_value_is_hidden_behind_a_variable_and_in_another_spelling():
    var, zero = tree.Var("v", I32), tree.Literal(I32, 0)
    before = tree.Declare(var, X), tree.Assign(var, op("sub", zero, var))
    subject = observing(op("max", var, X), *before)
    assert "threadIdx.z" in rewrites.cured(subject, "hide neg in min|max").sources[0]
    assert rewrites.cured(subject, "hide not in min|max") == subject


def test_steering_by_inputs_leaves_the_code_as_it_is():
    subject = observing(op("abs", tree.Given(I32, (I32.least,))))
    cured = rewrites.cured(subject, "no least ints beside abs")
    assert cured.traits() == ["abs"] and cured.signature.parameters[0].values == [I32.most]


def test_an_option_value_is_drawn_only_for_the_releases_that_take_it():
    subject = CLAMP.by(replace(Route.plain(Kind.LTOIR), settings=("Ofc-min",)))
    targets = expand(Choice(toolkits=["12.6.77", "13.5.79"]))
    assert [bool(Cell(subject.case("a"), one).gap()) for one in targets] == [True, False]


def test_a_hunt_steers_around_the_faults_of_its_release_unless_told_to_meet_them():
    packing = Recipe(routes=1, focus=("packed", "structs"))
    targets = expand(Choice(toolkits=["13.5.79"]))

    def packs(**changes):
        drawn = (one for n in range(4) for _, one in replace(packing, **changes).cells(n, targets))
        return any("packed" in subject.traits() for subject in drawn)

    assert (packs(), packs(meet=("all",)), packs(meet=("packed-result",))) == (False, True, True)


def test_what_is_left_open_is_covered_by_turns():
    def covered(**choice):
        (row,) = ground.of(Choice(**choice))
        return {one.toolkit.version for one in row}, {one.arch for one in row}

    patches, archs = covered(toolkits=["12.6"])
    assert {"12.6.77", "12.6.85"} <= patches and archs == {f"sm_{n}" for n in (75, 80, 86, 89, 90)}
    assert "sm_120" in covered(toolkits=["13.2.78"])[1]
    assert covered(toolkits=["13.2.78"], archs=["sm_80"]) == ({"13.2.78"}, {"sm_80"})


def test_a_real_miscompile_among_other_code_is_reduced_and_shown_to_be_its_fault(monkeypatch):
    distance = op("abs", op("xor", tree.Given(I32, tuple(range(-16, 16))), tree.Literal(I32, 1)))
    index = op("max", op("min", distance, tree.Literal(I32, 7)), tree.Literal(I32, 0))
    other = generate("other", {"bitwise", "loops"}, flat=True)
    program = replace(other, probes=(*other.probes, tree.Probe((), (tree.Lookup(index, 8),))))
    monkeypatch.setattr(recipe, "generate", lambda *_: program)
    errand = Errand(0, expand(Choice(toolkits=["12.6.77"])), {})
    only_ptx = Recipe(routes=1, without=("as-cuda", "as-nvvm"))
    (report,) = Inquiry(recipe=only_ptx, errands=[errand]).run()
    ((finding, result),) = [(one.finding, report.finished[0].result) for one in report.leads]
    assert (finding.fault, result.status) == ("abs-index-clamped", "expected")
    assert finding.shown_by == ["right on 12.6.85", "right on 12.4.127"]
    assert finding.reduced and finding.lines <= 4 and set(finding.traits) == {"abs", "min", "max"}


def test_every_fault_that_a_hunt_may_meet_can_be_shown():
    for fault in faults.listed():
        everywhere = all(faults.named(fault.name, faults.of_toolkit(r)) for r in ("12.0", "13.5"))
        marked = [issue for issue in fault.issues if issue.marks]
        assert not everywhere or all(issue.rewrite for issue in marked), fault.name
