"""Findings of real hunts that a fault's record has to explain, each in its reduced form."""

import pytest

from conformance.engine.targets import Choice, expand
from conformance.hunt import recipe
from conformance.hunt.generation.idioms import op
from conformance.hunt.inquiry import Errand, Inquiry
from conformance.hunt.language import tree
from conformance.hunt.language.tree import Given, Literal, Op
from conformance.hunt.language.types import F32, I32, I64, U32

WORD = Given(U32, (1, 2, 3, 2**31))
V = tree.Var("v", I32)
PROBES = {
    "byte-in-upper-half": (
        (),
        Op("part_i16.u32", (op("and", WORD, Literal(U32, 0xFFFF)), Literal(U32, 1))),
    ),
    "uniform-negation-loses-borrow": (
        (),
        op("shr", op("sub", Literal(I64, 0), Given(I64, (1,), uniform=True)), Literal(U32, 57)),
    ),
    "uniform-saturation-loses-abs": (
        (),
        op("add", op("vabsdiff2_sat_u32", Literal(U32, 1), Literal(U32, 115)), WORD),
    ),
    "negation-moved-across-comparison": (
        (tree.Declare(V, tree.cast(I32, op("neg", WORD))),),
        tree.cast(I32, op("cvt_sat_s16_s32", V)),
    ),
    "magnitude-of-nan-assumed-ordered": (
        (),
        tree.cast(I32, op("ge", op("abs", Given(F32, (1.0, float("nan")) * 2)), Literal(F32, 0.0))),
    ),
}


@pytest.mark.parametrize("fault", PROBES)
def test_a_known_fault_is_shown_by_its_cure(monkeypatch, fault):
    body, value = PROBES[fault]
    program = tree.Program((tree.Probe(body, (value,)),), (), 4)
    monkeypatch.setattr(recipe, "generate", lambda *_: program)
    meeting = recipe.Recipe(routes=1, without=("as-ptx", "as-nvvm"), meet=("all",))
    arch = "sm_120" if fault.startswith("uniform") else "sm_90"
    errand = Errand(0, expand(Choice(toolkits=["13.5.79"], archs=[arch])), {})
    (report,) = Inquiry(recipe=meeting, errands=[errand]).run()
    (finding,) = (lead.finding for lead in report.leads)
    assert finding.fault == fault and finding.shown_by[0].startswith("cured by")
