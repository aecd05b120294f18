import subprocess
import sys
import warnings

import pytest

import conformance
from conformance import ConformanceError, Input, LinkError, LinkWarning, Options
from conformance.binaries import fixtures

LTO = Options(lto=True)


def link(inputs, options=None, **keywords):
    return conformance.link(inputs, options, **{"toolkit": "13.5", **keywords})


@pytest.fixture
def kernel(sources):
    return sources / "kernel.cu"


def test_sources_become_ltoir_under_lto_and_ptx_otherwise(kernel, sources):
    plain, optimised = (link([kernel, sources / "func.cu"], options) for options in (None, LTO))
    assert (plain.defined, plain.ptx) == (("bump", "entry"), None)
    assert optimised.defined == ("entry",) and ".entry entry" in optimised.ptx
    assert optimised.cubin.startswith(b"\x7fELF") and optimised.toolkit.startswith("13.5")


def test_the_kind_comes_from_the_content(kernel):
    data = fixtures.path("fatbin/bump-12.0.fatbin").read_bytes()
    for callee in (data, Input(data, "misleading.ptx")):
        assert "bump" in link([kernel, callee]).defined


def test_nvvm_ir_is_an_input(kernel):
    from conformance.cases.nvvm_ir import IR_BUMP

    assert link([kernel, Input(IR_BUMP.recipe.data, "bump.ll")], LTO).defined == ("entry",)


@pytest.mark.parametrize("output", ["cubin", "ptx"])
@pytest.mark.parametrize(
    "name", ["fatbin/bump-12.0.fatbin", "objects/bump-12.0.o", "objects/bump-12.0.a"]
)
def test_post_lto_ptx_leaves_out_what_holds_no_ltoir(kernel, name, output):
    path = fixtures.path(name)
    with pytest.warns(LinkWarning, match=f"{path.name} holds no LTO-IR"):
        linked = link([kernel, path], LTO, output=output, workarounds=False)
    assert ".extern .func" in linked.ptx


@pytest.mark.parametrize(
    "name", ["fatbin/bump-lto-12.0.fatbin", "objects/bump-lto-12.0.o", "objects/bump-lto-12.0.a"]
)
def test_post_lto_ptx_keeps_containers_of_ltoir(kernel, name):
    with warnings.catch_warnings(action="error"):
        linked = link([kernel, fixtures.path(name).read_bytes()], LTO, output="ptx")
    assert "bump" not in linked.ptx


def test_compiler_messages_name_the_file(kernel):
    sloppy = Input('extern "C" __device__ int bump(int x) { int idle; return x; }', "sloppy.cu")
    for _ in ("compiled", "from the cache"):
        with pytest.warns(LinkWarning, match=r"sloppy\.cu.*idle") as caught:
            link([kernel, sloppy])
        assert len(caught) == 1
    with pytest.raises(ConformanceError, match=r"(?s)faulty\.cu.*nonsense"):
        link([Input("__global__ void f() { nonsense; }", "faulty.cu")])


def test_a_refusal_is_an_exception_with_its_facts(kernel):
    with pytest.raises(LinkError, match="Undefined reference to 'bump'") as raised:
        link([kernel])
    assert (raised.value.result, raised.value.call) == ("rejected", "nvJitLinkComplete")


@pytest.mark.parametrize(
    "options",
    [{"lto": True, "kernels_used": ["entry"]}, {"flags": ["-lto", "-kernels-used=entry"]}],
)
def test_a_workaround_avoids_a_crash_and_says_so(kernel, sources, options):
    arguments = ([kernel, sources / "func.cu"], options)
    with pytest.raises(LinkError) as raised:
        link(*arguments, toolkit="12.1", backend="nvjitlink", workarounds=False)
    assert raised.value.code == "SIGSEGV"
    with pytest.warns(LinkWarning, match="workaround: left out kernels_used"):
        assert link(*arguments, toolkit="12.1", backend="nvjitlink").defined == ("entry",)


@pytest.mark.parametrize(
    ("toolkit", "callee", "incremental", "added"),
    [
        ("13.5", "ltoir/bump-12.0.ltoir", True, True),
        ("13.5", "objects/bump-12.0.ptx", None, True),
        ("13.5", "ltoir/bump-12.0.ltoir", None, False),
        ("12.9", "objects/bump-12.0.ptx", None, False),
    ],
)
@pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
def test_no_cache_is_added_where_the_cache_crashes(kernel, toolkit, callee, incremental, added):
    linked = link(
        [kernel, fixtures.path(callee)], Options(lto=True, incremental=incremental), toolkit=toolkit
    )
    assert any("added -no-cache" in warning for warning in linked.warnings) is added


def test_one_link_takes_one_toolkit(kernel):
    with pytest.raises(ConformanceError, match="a link takes one"):
        link([kernel], toolkit="12.0..12.2")


@pytest.mark.parametrize("wrong", [{"toolkit": 12.9}, {"timeout": None}, {"options": ["-lto"]}])
def test_an_argument_of_the_wrong_type_is_named(kernel, wrong):
    with pytest.raises(ConformanceError, match=f"{next(iter(wrong))} takes"):
        link([kernel], **wrong)


def test_forks_of_a_process_that_has_linked_can_link(sources):
    script = """
import multiprocessing, conformance
def link(_):
    return conformance.link(["kernel.cu", "func.cu"], toolkit="13.5").defined
link(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(set(pool.map(link, range(6))), link(0))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=sources, timeout=60)
    assert printed == b"{('bump', 'entry')} ('bump', 'entry')\n"


def test_the_default_backend_links_on_a_release_without_plain_names(kernel, sources):
    assert link([kernel, sources / "func.cu"], toolkit="12.2").toolkit == "12.2.140"


def test_a_rule_can_be_waived(kernel, sources):
    twice = [kernel, sources / "func.cu", sources / "func2.cu"]
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(LinkError, match="Multiple definition"):
            link(twice)
        assert "bump" in link(twice, waive="no_error").defined


def test_every_public_name_loads_and_toolkits_can_be_listed():
    assert all(getattr(conformance, name) for name in conformance.__all__)
    assert conformance.releases("12.0..12.1") == ["12.0.140", "12.1.105"]
