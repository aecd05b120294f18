"""A check that something is absent must be able to fail."""

import pytest

from conformance.binaries import fixtures
from conformance.engine import matrix, runner, targets
from conformance.suites import reader
from conformance.suites.toml_file import as_toml

SOURCE = """
#define PASTED(name) __global__ void name##_test(int *p) { *p = 2; }
PASTED(made)
namespace lib { namespace detail {
__device__ int table[2] = {0, 1};
__device__ __noinline__ int debug_dump(int x) { return table[x]; }
} }
template <class T> __global__ void fill(T *p) { *p = 0; }
static __device__ int dropped(int x) { return x; }  // and entyr is only in a comment
__global__ void selftest(int *p) { *p = 1; }
extern "C" __global__ void entry(int *p) { *p = lib::detail::debug_dump(*p); }
"""


@pytest.fixture
def outcome(tmp_path):
    def run(expect, **more):
        case = {"id": "a", "inputs": [{"text": SOURCE, "name": "k.cu"}], "expect": expect} | more
        (tmp_path / "suite.toml").write_text(as_toml({"case": [case]}))
        cases = reader.load(tmp_path / "suite.toml").cases
        (cell,) = matrix.expand(cases, targets.expand(targets.Choice(toolkits=["12.9"])))
        result = runner.run(cell).result
        return f"{result.outcome}: {result.reason}"

    return run


@pytest.mark.parametrize(
    "expect",
    [
        {"omits": "selftest"},
        {"omits": "debug_dump"},
        {"omits": "debug_*"},
        {"omits": "detail::debug_dump(int)"},
        {"omits": "made_test"},
        {"not": {"defines": "selftest"}},
        {"not": {"either": [{"defines": "selftest"}, {"defines": "dropped"}]}},
        {"not": {"holds": {"table": [0]}}},
        {"not": {"symbols": {"table": {"size": 8}}}},
        {"not": {"has_sections": ".text.selftest"}},
        {"lacks_sections": ".text.selftest"},
    ],
    ids=str,
)
def test_a_denial_covers_the_c_plus_plus_names_that_it_may_mean(outcome, expect):
    assert outcome(expect).startswith("fail")


@pytest.mark.parametrize(
    ("expect", "why"),
    [
        ({"omits": "entyr"}, "no input has 'entyr'; did you mean 'entry'"),
        ({"omits": "lob::detail::debug_dump"}, "no input has 'lob'"),
        ({"omits": "fill<flaot>"}, "no input has 'flaot'"),
        ({"omits": "dbg_*"}, "no input has 'dbg_*'"),
        ({"omits": "selftest(int)"}, "the inputs have only selftest(int*)"),
        ({"not": {"holds": {"tabel": [0]}}}, "did you mean 'table'"),
        ({"not": {"undefined": "entyr"}}, "no input has"),
        ({"either": [{"omits": "entyr"}, {"target": "sm_80"}]}, "no input has"),
        ({"lacks_sections": "debug_line"}, "did you mean '.debug_line'"),
        ({"lacks_sections": ".text.entyr"}, "no input has"),
    ],
    ids=str,
)
def test_a_denial_of_what_no_input_has_is_refused(outcome, expect, why):
    said = outcome(expect)
    assert said.startswith("error") and why in said


def test_true_denials_still_pass(outcome):
    absent = ["dropped", "fill<float>", "vprintf", "__cuda_sm20_*", "made_test", "selftest(int*)"]
    sections = [".debug_l*", ".rela.debug_info", ".nv.shared.*", ".text.dropped"]
    expect = {"omits": absent, "lacks_sections": sections}
    assert outcome(expect, options={"lto": True, "kernels_used": ["entry"]}) == "pass: "


def test_ready_made_lto_ir_may_hold_any_name(outcome):
    inputs = [str(fixtures.path(f"ltoir/{name}-12.0.ltoir")) for name in ("kernel", "bump")]
    assert outcome({"omits": "bump"}, inputs=inputs, options={"lto": True}) == "pass: "
