"""What front ends built on LLVM get wrong has its cause named, by the real libraries' answers."""

import random
from pathlib import Path

import pytest

import conformance
from conformance import Input
from conformance.engine import matrix, targets
from conformance.engine.staging import Stage
from conformance.model.errors import ConformanceError
from conformance.suites import reader

pytestmark = pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64"
    "-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)
MODULE = f"""target datalayout = "{LAYOUT}"
target triple = "nvptx64-nvidia-cuda"
declare float @llvm.sin.f32(float)
declare i32 @llvm.smax.i32(i32, i32)
define void @k(i32* %o, float* %p) {{
  ret void
}}
!nvvmir.version = !{{!1}}
!1 = !{{i32 2, i32 0}}
"""
SINE = "%a = call float @llvm.sin.f32(float 1.5)\n%b = load float, float* %p\n"
SINE += "%c = call float @llvm.sin.f32(float %b)\nstore float %c, float* %p\nret"
MAXIMUM = "%a = call i32 @llvm.smax.i32(i32 1, i32 2)\nstore i32 %a, i32* %o\nret"


def refusal(*inputs, options=None, **keywords):
    with pytest.raises(ConformanceError) as raised:
        conformance.link(inputs, options, **{"toolkit": "13.5", **keywords})
    return str(raised.value)


def ptx(target="sm_90", version="8.0", body="", top=""):
    head = f".version {version}\n.target {target}\n.address_size 64\n{top}\n"
    return f"{head}.visible .entry k() {{ .reg .b32 r; {body} ret; }}".encode()


@pytest.mark.parametrize("toolkit", ["12.4", "13.5"])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("i32* %o", "ptr %o", "opaque pointers (`ptr`) from sm_100 on"),
        ("i32* %o", "i32* noundef %o", "takes `noundef` there from sm_100 on"),
        ("ret", "%a = fneg float 1.0\nret", "takes `fneg`"),
        ("ret", "%a = atomicrmw add i32* %o, i32 1 monotonic, align 4\nret", "takes `align`"),
        ("ret", "%a = load atomic i32, i32* %o seq_cst, align 4\nret", "takes `load atomic`"),
        ("ret", SINE, "call libdevice's __nv_sinf"),
        ("ret", MAXIMUM, "does not know the intrinsic llvm.smax.i32"),
        ("!nvvmir.version = !{!1}", "", "is missing, or is not 2.0"),
        ("i32 0}", "i32 0, i32 0, i32 0}", "debug version, 3."),
        (LAYOUT, "", f'target datalayout = "{LAYOUT}"'),
        ("nvptx64-nvidia-cuda", "", 'target triple = "nvptx64-nvidia-cuda"'),
        ("define", "@a.b = global i32 0\ndefine", "no dot in a name, as in a.b"),
    ],
    ids=range(12),
)
def test_a_refused_module_is_explained(old, new, words, toolkit):
    assert words in refusal(Input(MODULE.replace(old, new), "k.ll"), toolkit=toolkit)


def test_opaque_pointers_are_taken_where_the_hint_says_and_a_typo_gets_no_hint():
    opaque = Input(MODULE.replace("i32* %o, float* %p", "ptr %o"), "k.ll")
    assert conformance.link([opaque], toolkit="12.8", arch="100").cubin
    assert "hint" not in refusal(Input(MODULE.replace("ret", "rett"), "k.ll"))


def test_newer_bitcode_is_explained():
    bitcode = Path(__file__).with_name("newer.bc").read_bytes()  # one small function, by LLVM 22
    assert "this is bitcode of LLVM" in refusal(Input(bitcode, "k.bc"))
    assert "-gen-lto" in refusal(Input(bitcode, "k.ltoir"), options={"lto": True})


@pytest.mark.parametrize(
    ("module", "words"),
    [
        (ptx(version="6.0"), "states .version 6.0, which is from before sm_90"),
        (ptx("sm_70", "6.0", "activemask.b32 r;"), "add the feature +ptx62"),
        (ptx("sm_70", body="redux.sync.add.s32 r, r, -1;"), "compiled for sm_80 or later"),
        (ptx(body="shfl.idx.b32 r, r, 0, 31;"), "must be shfl.sync"),
        (ptx(body="wgmma.fence.sync.aligned;"), "such as sm_90a"),
        (ptx("sm_90, debug"), "take that word out"),
    ],
    ids=range(6),
)
def test_refused_ptx_is_explained(module, words):
    assert words in refusal(module)


def test_the_flag_that_the_linker_advises_is_spelled_as_it_takes_it():
    dice = random.Random(1)

    def function(name):
        sums = (f"fma.rn.f64 x, x, x, 0d3F{dice.getrandbits(56):014X};\n" for _ in range(2800))
        head = f".visible .func (.param .f64 r) {name}(.param .f64 a)"
        body = f".reg .f64 x; ld.param.f64 x, [a]; {''.join(sums)} st.param.f64 [r], x; ret;"
        return f".version 8.0\n.target sm_75\n.address_size 64\n{head} {{ {body} }}".encode()

    declared = "".join(f".extern .func (.param .f64 r) {n}(.param .f64 a);\n" for n in "fgh")
    calls = ".param .f64 a, o;" + "".join(f"call (o), {name}, (a);" for name in "fgh")
    inputs = [ptx("sm_75", body=calls, top=declared), *map(function, "fgh")]
    flag = "-Xptxas=--disable-optimizer-constants"
    assert flag in refusal(*inputs, toolkit="12.9", arch="75")
    assert conformance.link(inputs, {"flags": [flag]}, toolkit="12.9", arch="75").cubin
    assert "as one word: -Xptxas=" in refusal(ptx(), options={"flags": ["-Xptxas", "-v"]})
    assert "as one word: -Xptxas=-v" in refusal(ptx(), options={"flags": ["-Xptxas -v"]})


@pytest.mark.parametrize("lto", [False, True])
def test_a_fatbin_of_ptx_and_lto_ir_is_as_new_as_its_ptx_says(sources, lto):
    """Its LTO-IR alone could be from 12.8, which refuses it."""
    (sources / "suite.toml").write_text(
        "[[case]]\nid = 'a'\ninputs = [{ fatbin = ["
        "{ file = 'func.cu', compile.as = 'ptx' }, { file = 'func.cu', compile.as = 'ltoir' }] }]"
    )
    cases = reader.load(sources / "suite.toml").cases
    (cell,) = matrix.expand(cases, targets.expand(targets.Choice(toolkits=["12.9"])))
    fatbin = Stage(cell).job().steps[0].request.inputs[0].data
    assert "needs CUDA 12.9 at least" in refusal(fatbin, options={"lto": lto}, toolkit="12.8")
