import fnmatch
from itertools import islice

import pytest

from conformance.cases import faults
from conformance.hunt import routes
from conformance.hunt.generation.features import FEATURES
from conformance.hunt.generation.programs import REVISION, generate
from conformance.hunt.language import tree
from conformance.hunt.subject import Subject
from conformance.model.digest import digest
from conformance.model.kinds import Kind
from conformance.runs.findings import Harm

PTX = routes.Route.plain(Kind.PTX)


def test_a_seed_gives_the_same_program_on_every_host():
    """If this has to change, so has `REVISION`."""
    sources = [Subject(generate(f"0.{number}"), PTX).sources for number in range(3)]
    assert (REVISION, digest(sources)[:12]) == (3, "bcd6a8e42d2c")


@pytest.fixture(scope="module")
def traits():
    programs = [generate(f"t.{n}") for n in range(50)]
    programs += [generate(f"v.{n}", always={"variables", "linkage", "calls"}) for n in range(10)]
    return {trait for program in programs for trait in Subject(program, PTX).program_traits()}


def test_sixty_programs_reach_every_seam(traits):
    seams = {"packed", "aligned", "bit-fields", "pointers", "tables", "virtuals", "recursion"}
    seams |= {"device", "constant", "shared", "managed", "addresses", "warp", "block"}
    seams |= {"static", "inline", "template", "weak", "overriding", "int128", "floats"}
    assert seams | {"loops", "switches", "memcpy", "uniform", "min", "div", "shl"} <= traits


def test_features_can_be_left_out_or_put_everywhere():
    program = generate(
        "f", FEATURES.keys() - {"structs", "loops", "modules", "linkage"}, always={"calls"}
    )
    traits = Subject(program, PTX).program_traits()
    assert "calls" in traits and not traits & {"structs", "loops"}
    assert list(Subject(program, PTX).sources) == [0]


def test_every_route_takes_every_module_once():
    sources = dict.fromkeys(range(tree.MOST_MODULES), "")
    seen = set()
    for route in islice(routes.draw("r", routes.ROUTE_FEATURES.keys(), list(routes.Language)), 900):
        route = route.among(sources)
        seen.update(route.traits)
        one_link, *chain = route.steps(sources, ())
        for steps in filter(None, ([one_link], chain)):
            given = [item for step in steps for item in step.inputs]
            names = [m.name for item in given for m in getattr(item.recipe, "members", [item])]
            assert sorted(name[6] for name in names if name.startswith("module")) == [*"0123"]
    assert seen == {*routes.ROUTE_FEATURES, *routes.SETTINGS} - {"options", "as-cuda"}


def test_every_mark_names_real_harms_and_traits(traits):
    real = {*traits, *routes.ROUTE_FEATURES, *routes.SETTINGS}
    real |= {"blocks", "lookups", "restrict"}
    real |= {operation.family for operation in tree.OPERATIONS.values()}
    for mark in (mark for issue in faults.built_in() for mark in issue.marks):
        assert set(mark.harms) <= set(Harm)
        names = (name for either in mark.traits for name in either.split("|"))
        assert [name for name in names if not fnmatch.filter(real, name)] == []
