"""Drafted known issues explain the run that they were drafted from, and no more."""

from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.model.conditions import Conditions
from conformance.model.failure import Failure
from conformance.model.known import classify
from conformance.model.result import Outcome, Result, Status
from conformance.reporting.drafts import draft

RELEASES = st.sampled_from(["12.6.85", "12.9.86", "13.5.79"])
ARCHS, CACHES = st.sampled_from(["sm_80", "sm_90"]), st.sampled_from(["off", "cold"])
TARGETS = st.tuples(RELEASES, RELEASES, ARCHS, CACHES, st.booleans())


def result(target, passes):
    toolkit, producer, arch, cache, poison = target
    return Result(
        cell=str(target),
        case="case" if arch == "sm_90" else f"case/arch={arch}",
        backend="nvjitlink",
        toolkit=toolkit,
        toolkit_name=toolkit,
        producer=producer,
        arch=arch,
        conditions=Conditions(cache=cache, poison=poison),
        outcome=Outcome.PASS if passes else Outcome.FAIL,
        status=Status.EXPECTED if passes else Status.NEW,
        failures=() if passes else (Failure(check="defines", wanted="define entry"),),
        versions={"nvjitlink": toolkit, "producer": producer},
    )


@settings(derandomize=True, max_examples=200)
@given(st.dictionaries(TARGETS, st.booleans(), max_size=12))
def test_a_draft_leaves_no_surprise_in_its_own_run(cells):
    results = [result(*cell) for cell in cells.items()]
    issues = draft(results)
    for one in results:
        classify(one, issues)
        assert one.status == Status.EXPECTED


SUITE = """
[[case]]
id = "refusal"
inputs = ["calls.cu"]
[[case]]
id = "defines"
inputs = ["kernels.cu"]
expect = { defines = ["entry", "planned"] }
[[case]]
id = "stack"
inputs = ["stack.cu"]
expect = { resources.entry.stack = 0 }
"""


def test_a_draft_matches_its_own_failures_and_no_others(cli, tmp_path):
    def statuses(callee, kernels, length, *flags):
        start = 'extern "C" __global__ void'
        files = {
            "suite.toml": SUITE,
            "calls.cu": f"__device__ int {callee}(); {start} entry(int *o) {{ *o = {callee}(); }}",
            "kernels.cu": "".join(f"{start} {name}() {{}}" for name in kernels),
            "stack.cu": f"{start} entry(int *o) {{ volatile int a[{length}]; "
            f"for (int i = 0; i < {length}; i++) a[i] = o[i]; *o = a[o[1]]; }}",
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        run = ("run", "--suite", "suite.toml", "--toolkit", "12.9", "-n", 0, "--json")
        run += ("--backend", "nvjitlink")
        return {one["status"] for one in cli(*run, "--out", "out", "--overwrite", *flags).results}

    assert statuses("optional", ["entry"], 4) == {"new"}
    drafted = cli("draft-issues", "out").stdout.replace('reason = ""', 'reason = "Reviewed."')
    (tmp_path / "issues.toml").write_text(drafted)
    known = ("--known-issues", "issues.toml")
    assert statuses("optional", ["entry", "added"], 4, *known) == {"expected"}
    assert statuses("essential", ["unrelated"], 4096, *known) == {"changed"}
