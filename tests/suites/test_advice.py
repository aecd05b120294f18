"""Hints for refusals and warnings for suspect successes, against what real linkers answer."""

import re

import pytest


def fixture(name):
    folder = next((kind for kind in ("ltoir", "fatbin") if name.endswith(kind)), "objects")
    return f"{{ fixture = '{folder}/{name}' }}"


KERNEL, LTO = "'kernel.ptx'", "options.lto = true"
PARENT = (
    "{ text = '__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }', "
    "name = 'parent.cu' }"
)
FOR_90A = "{ fatbin = ['func.cu'], compile.arch = '90a' }"


@pytest.fixture
def link(load, run):
    def first_step(toolkit, inputs, extra=""):
        toml = f"record_ptx = false\n[[case]]\nid = 'a'\ninputs = [{', '.join(inputs)}]\n{extra}"
        (result,) = run(load(toml), toolkit)
        assert result.steps, result.reason
        return result.steps[0]

    return first_step


@pytest.mark.parametrize(
    ("name", "toolkit"),
    [
        ("bump-13.5.ptx", "12.9"),
        ("bump-13.5.ltoir", "12.0"),
        ("bump-13.5.ltoir", "12.9"),
        ("bump-ptx-13.5.fatbin", "12.9"),
        ("bump-13.5.cubin", "12.2"),
        ("bump-13.5.a", "12.2"),
        ("bump-lto-13.5.o", "12.9"),
    ],
)
def test_an_input_newer_than_the_linker(name, toolkit, link):
    step = link(toolkit, [KERNEL, fixture(name)], LTO if "lto" in name else "")
    assert step.hint.startswith(f"{name} is newer than this linker: it needs CUDA 13.")


@pytest.mark.parametrize("toolkit", ["12.2", "12.9", "13.5"])
@pytest.mark.parametrize(
    ("inputs", "extra", "cause"),
    [
        ([KERNEL, fixture("bump-12.0.ltoir")], "", "bump-12.0.ltoir holds only LTO-IR"),
        ([KERNEL, fixture("bump-lto-12.0.a")], "", "bump-lto-12.0.a holds only LTO-IR"),
        ([KERNEL, "'bump.cubin'"], LTO, "no input holds LTO-IR"),
        (["'kernel.cu'", "'bump.cubin'"], LTO + "\noutput = 'ptx'", "bump.cubin has none"),
        ([KERNEL, fixture("bump-sm80-12.0.fatbin")], "", "code for sm_80 and none for sm_90"),
        (["'kernel.cu'", "'bump.cubin'"], "arch = 80", "code for sm_90 and none for sm_80"),
        ([KERNEL, f"{{ archive = [{fixture('bump-nordc-12.0.o')}] }}"], "", "with -rdc=true"),
        ([PARENT], "", "add libcudadevrt.a"),
    ],
    ids=["no-lto", "no-lto-archive", "no-ltoir", "ptx", "fatbin", "cubin", "no-rdc", "devrt"],
)
def test_known_causes(inputs, extra, cause, toolkit, link):
    step = link(toolkit, inputs, extra)
    assert step.result == "rejected"
    assert cause in step.hint


def test_an_entry_for_one_chip_does_not_serve_its_plain_architecture(link):
    assert "code for sm_90a and none for sm_90" in link("13.5", ["'kernel.cu'", FOR_90A], LTO).hint


@pytest.mark.parametrize(
    ("inputs", "extra"),
    [
        ([KERNEL], ""),
        ([KERNEL, fixture("leaf-12.0.o"), fixture("host-only-12.0.o")], ""),
        ([fixture("broken-12.0.o"), fixture("bump-both-12.0.fatbin")], ""),
        ([KERNEL, fixture("bump-12.0.ltoir")], "options.flags = ['-nonsense']"),
        (["{ hex = 'ed434e7f', kind = 'ltoir' }"], LTO),
    ],
)
def test_no_hint_is_made_up(inputs, extra, link):
    step = link("13.5", inputs, extra)
    assert (step.result, step.hint) == ("rejected", "")


@pytest.mark.parametrize(
    ("inputs", "extra", "warning"),
    [
        (["'kernel.cu'", "'func.cu'", "'func2.cu'"], "", "printed an error: .*Multiple definition"),
        (["'func.cu'"], "", "the output has no kernel"),
        (["'kernel.cu'", "'func.cu'"], LTO + "\noptions.kernels_used = 'entyr'", "names entyr"),
        ([fixture("spare-12.0.o"), fixture("bump-nordc-12.0.o")], "", "the linker ignores it"),
    ],
)
def test_a_suspect_success_is_warned_of(inputs, extra, warning, link):
    step = link("12.9", inputs, extra)
    assert step.result == "linked"
    assert re.search(warning, "\n".join(step.warnings))


@pytest.mark.parametrize(
    ("inputs", "extra"),
    [
        ([KERNEL, "'bump.cubin'"], ""),
        (["'bump.cubin'"], "options.incremental = true"),
        (["'kernel.cu'", "'func.cu'"], LTO + "\noptions.kernels_used = 'ent*'"),
    ],
)
def test_a_sound_link_gets_no_warning(inputs, extra, link):
    step = link("13.5", inputs, extra)
    assert (step.result, step.warnings) == ("linked", [])
