"""Each refusal gets its cause, and the cure that the hint names makes the link work."""

import re
import resource
import signal
import subprocess
import sys
import warnings

import pytest

import conformance
from conformance import Input, LinkError, toolkits
from conformance.binaries import fixtures
from conformance.engine.advice import suspicions

FILL = "template <class T> __global__ void fill(T *v) { v[threadIdx.x] = T(3); }"
ROOT = """.version 8.0
.target sm_90
.address_size 64
.extern .func (.param .b32 r) __nv_cbrtf (.param .b32 a);
.visible .entry entry(.param .u64 p) {
  .reg .b64 %a; .reg .f32 %x;
  ld.param.u64 %a, [p];
  ld.f32 %x, [%a];
  { .param .b32 i; .param .b32 o;
    st.param.f32 [i], %x;
    call.uni (o), __nv_cbrtf, (i);
    ld.param.f32 %x, [o]; }
  st.f32 [%a], %x;
  ret;
}"""


def link(*inputs, options=None, **keywords):
    return conformance.link(inputs, options, **{"toolkit": "13.5", **keywords})


def hint(*inputs, **keywords):
    with pytest.raises(LinkError) as raised:
        link(*inputs, **keywords)
    return raised.value.hint


def caller(declaration, call="offset(*v)"):
    return Input(
        f'{declaration}; extern "C" __global__ void entry(int *v) {{ *v = {call}; }}', "k.cu"
    )


C, CPP = 'extern "C" __device__ int offset(int)', "__device__ int offset(int)"
TEMPLATE = "template <class T> __device__ T offset(T"
FOR_LONG = "template __device__ long offset(long);"


@pytest.mark.parametrize(
    ("declared", "defined", "words"),
    [
        (C, "__device__ int offset(int x) { return x; }", r'offset\(int\) with C\+\+ .*extern "C"'),
        (CPP, 'extern "C" __device__ int offset(int x) { return x; }', "offset with C linkage"),
        (CPP, "__device__ int offset(long x) { return x; }", r"offset\(long\), another overload"),
        (CPP, "namespace a { __device__ int offset(int x) { return x; } }", "a::offset.*namespace"),
        (f"{TEMPLATE})", f"{TEMPLATE} x) {{ return x; }} {FOR_LONG}", "instantiate"),
        (C, f"{TEMPLATE} x) {{ return x; }} {FOR_LONG}", 'extern "C" function offset that calls'),
        (C, f"struct S {{ {CPP}; }}; __device__ int S::offset(int x) {{ return x; }}", "calls it"),
        (C, "__global__ void offset(int *p) {}", "as a kernel"),
    ],
    ids=["c++", "c", "overload", "namespace", "template", "c for template", "member", "kernel"],
)  # fmt: skip
def test_an_undefined_symbol_is_matched_to_its_twin(declared, defined, words):
    assert re.search(f"but o.cu defines .*{words}", hint(caller(declared), Input(defined, "o.cu")))


def test_a_name_like_the_device_runtimes_is_not_taken_for_it():
    calls = caller("__device__ int cudaHelper(int)", "cudaHelper(*v)")
    assert hint(calls) == ""
    callee = Input('extern "C" __device__ int cudaHelper(int x) { return x; }', "o.cu")
    assert "with C linkage" in hint(calls, callee)


@pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
def test_an_inline_callee_is_not_blamed_on_a_flag_that_it_had():
    said = hint(caller(CPP), Input("inline __device__ int offset(int x) { return x; }", "o.cu"))
    assert "inline" in said and "-rdc" not in said


def test_no_hint_names_a_release_that_lacks_the_architecture():
    newer = b".version 8.8\n.target sm_90\n.address_size 64\n.entry k() { ret; }"
    assert hint(newer, toolkit="12.4").endswith("a CUDA that is no newer than the linker")
    assert "build it" not in hint(newer, toolkit="12.4", arch="120")


def test_a_twin_is_found_under_lto_too():
    callee = Input("__device__ int offset(int x) { return x; }", "o.cu")
    assert "defines offset(int)" in hint(caller(C), callee, options={"lto": True})


def test_ptx_without_relocatable_code_gets_the_hint_of_a_cubin(cli, sources):
    (sources / "suite.toml").write_text(
        "[[case]]\nid = 'a'\nmatrix = { as = ['ptx', 'cubin'] }\n"
        "inputs = ['kernel.cu', { file = 'func.cu', compile = { flags = ['-rdc=false'] } }]"
    )
    flags = ["-p", "conformance.plugin", "--conformance-toolkit=13.5", "suite.toml"]
    ran = subprocess.run([sys.executable, "-m", "pytest", *flags], cwd=sources, capture_output=True)
    assert ran.stdout.count(b"\nhint: func.cu was built without relocatable device code") == 2

    emptied = "// Cuda compilation tools, release 12.9\n.version 8.8\n.target sm_90\n"
    assert conformance.inspect(emptied.encode())[0].relocatable is False


@pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
def test_libdevice_is_explained_and_its_cure_links():
    assert "libdevice.10.bc" in hint(Input(ROOT, "root.ptx"))
    assert "inputs here" not in hint(Input(ROOT, "root.ptx"), toolkit="12.4")
    libdevice = toolkits.resolve(["13.5"])[0].file("libdevice.10.bc")
    assert "__nv_cbrtf" in link(Input(ROOT, "root.ptx"), libdevice).defined


def test_a_template_kernel_is_named_by_a_name_expression(cli, sources):
    (sources / "fill.cu").write_text(FILL)
    assert "--name-expression" in cli("link", "fill.cu", "--toolkit", "13.5").stdout
    (sources / "func.cu").write_text("// for fill<T>(v)\n__device__ int f(int fill) { return 1; }")
    linked = link(sources / "fill.cu", sources / "func.cu", name_expressions="fill<int>")
    assert (
        list(linked.resources) == ["_Z4fillIiEvPT_"]
        and linked.resources["_Z4fillIiEvPT_"].registers
    )

    (sources / "suite.toml").write_text(
        "[defaults]\ninputs = ['fill.cu']\ncompile.settings.name_expressions = ['fill<int>']\n"
        "[[case]]\nid = 'right'\n"
        "expect = { defines = ['fill<int>(int*)'], omits = ['fill<float>'] }\n"
        "[[case]]\nid = 'bare'\nexpect.defines = ['fill']\n"
    )
    where = ("--toolkit", "13.5", "--backend", "nvjitlink")
    right, bare = cli("run", "--suite", "suite.toml", *where, "--json").results
    assert (right["outcome"], bare["outcome"]) == ("pass", "fail")
    assert "it defines void fill<int>(int*)" in bare["reason"]


def test_a_link_that_meets_a_known_fault_says_so():
    reader = caller("extern __device__ int limit", "limit")
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(LinkError, match="undefined: limit"):
            link(reader, options={"lto": True})
        said = link(reader, options={"lto": True}, waive=["no_undefined"]).warnings
    assert any(re.match("known fault.*undefined variable.*No input defines limit", w) for w in said)
    library = fixtures.path("objects/bump-12.0.a")
    assert hint(library, toolkit="12.0").startswith("known fault")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"toolkit": "12.2", "options": {"no_cache": True}}, "no_cache came with nvJitLink 12.5"),
        ({"arch": "70"}, "has dropped sm_70"),
        ({"toolkit": "12.2", "arch": "120"}, "does not know sm_120"),
    ],
)
def test_a_refused_option_is_explained(keywords, words):
    ptx = ".version 7.0\n.target sm_50\n.address_size 64\n.entry k() { ret; }"
    assert words in hint(ptx.encode(), **keywords)


def test_a_slow_link_says_that_it_assembles_ptx(monkeypatch):
    monkeypatch.setattr(suspicions, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(suspicions, "_MUCH_PTX_BYTES", 0)
    kernel = fixtures.path("objects/kernel-12.0.cubin")
    with pytest.warns(conformance.LinkWarning, match="bump-ptx-12.0.o has no cubin for sm_90"):
        link(kernel, fixtures.path("objects/bump-ptx-12.0.o"))
    assert link(kernel, fixtures.path("objects/bump-12.0.o")).warnings == ()


def test_a_hint_for_a_range_is_given_once(cli, sources):
    newer = fixtures.path("objects/bump-12.9.ptx")
    ran = cli("link", "kernel.cu", newer, "--toolkit", "12.1,12.2", "-n", "2")
    assert ran.stdout.count("hint: ") == ran.stdout.count("no newer than the linker") == 1
    compiled, first, second, time = ran.stderr.splitlines()
    assert compiled == "Compiled first, to ptx by NVRTC of each toolkit: kernel.cu"
    assert "12.1.105 sm_90: rejected" in first and "12.2.140" in second
    assert time.startswith("2 links in ")


def test_an_output_that_cannot_be_written_leaves_the_old_file(cli, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    big = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .global .b8 t[200000] = {1};"
    (tmp_path / "big.ptx").write_text(big)
    (tmp_path / "out.cubin").write_text("old")
    ran = cli("link", "big.ptx", "--toolkit", "13.5", "-o", "out.cubin", preexec_fn=small_disk)
    assert ran.returncode == 2 and "cannot write" in ran.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["big.ptx", "out.cubin"]
    assert (tmp_path / "out.cubin").read_text() == "old"
