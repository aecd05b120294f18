"""The emulator gives what an H200 answered. `record.py` says how to ask again."""

from functools import cache

import pytest
from emulator import behaviours, building, form_kernels, ptx_forms, record

from conformance import emulator
from conformance.emulator import machine
from conformance.emulator.image import load
from conformance.emulator.launch import seen, trial_of
from conformance.emulator.state import State
from conformance.model.launch import pack
from conformance.suites import launch_records

pytestmark = pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
# The assembler drops an absolute value before a saturating conversion in uniform registers.
MISCOMPILED = {
    ("sm_120", True): {f"vabsdiff{n}.u32.u32.u32.sat d32, a32, b32, c32;" for n in (2, 4)}
}


@cache
def replies():
    return {key: held[0] for key, held in launch_records.load(record.REPLIES).items()}


def is_approximate(form):
    return ".approx" in form.code or ".full" in form.code


def linked(forms, arch, uniform=False):
    source = form_kernels.module(forms, arch, record.OPERANDS, uniform)
    return building.cubin(source, arch, "forms.ptx")


@pytest.mark.parametrize(
    ("arch", "uniform"),
    [*((arch, False) for arch in building.ARCHS), ("sm_90", True), ("sm_120", True)],
)
def test_each_exact_form_gives_the_same_bits(arch, uniform):
    forms = [
        form
        for form in ptx_forms.forms().values()
        if form.since <= int(arch[3:])
        and not is_approximate(form)
        and not (uniform and form.together)
    ]
    image, differing = load(linked(forms, arch, uniform)), set()
    for number, form in enumerate(forms):
        launch = form_kernels.launch(number, form, record.OPERANDS, uniform)
        got = seen(machine.run(State(image, launch.kernel, [trial_of(image, launch)])), 0, launch)
        (wanted,) = replies()[record.key_of_form(form)].computed
        if got.contents[1:2] != [pack("u64", wanted.values)]:
            differing.add(f"{form.code} {got.ending}".strip())
    assert len(forms) > 1100
    assert differing == {code.strip() for code in MISCOMPILED.get((arch, uniform), ())}


def test_the_hardware_stays_within_the_margins_of_approximate_forms():
    forms = list(filter(is_approximate, ptx_forms.forms().values()))
    code, beyond, inexact = linked(forms, "sm_90"), [], 0
    for number, form in enumerate(forms):
        got = emulator.emulate(code, form_kernels.launch(number, form, record.OPERANDS)).computed[1]
        (wanted,) = replies()[record.key_of_form(form)].computed
        margins = got.margins or [0] * len(got.values)
        for ours, theirs, margin in zip(got.values, wanted.values, margins, strict=True):
            inexact += ours != theirs
            beyond += [(form.code, hex(ours), hex(theirs), margin)] * (abs(ours - theirs) > margin)
    assert inexact > 100
    assert not beyond


@pytest.mark.parametrize("arch", building.ARCHS)
def test_faults_and_services_end_as_on_the_gpu(arch):
    code = behaviours.faults_cubin(arch)
    for name in behaviours.FAULTS:
        got, wanted = emulator.emulate(code, behaviours.fault_launch(name)), replies()[name]
        assert (got.ending, got.printed) == (wanted.ending, wanted.printed), name
        assert got.unwritten == (name == "above_the_stack"), name
        assert got.unwritten or got.computed[:1] == wanted.computed, name


def test_branches_run_the_same_groups_in_the_same_order():
    code = behaviours.traces_cubin()
    in_another_order = [
        launch.kernel
        for launch in map(behaviours.trace_launch, range(behaviours.TRACES))
        if emulator.emulate(code, launch).computed
        != replies()[launch_records.key_of(code, launch)].computed
    ]
    assert in_another_order == ["trace12"]  # the fitted order is not the GPU's at one branch
