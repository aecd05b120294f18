"""Every check and every rule fails when what it states is false."""

import shutil
import tomllib
from pathlib import Path

import pytest

from conformance import checks
from conformance.cases import selection
from conformance.checks.rules import broken_by, reported_errors, undefined_symbols
from conformance.checks.symbols import LeavesUndefined
from conformance.engine import matrix, runner, targets
from conformance.model.case import Step
from conformance.model.errors import UsageError
from conformance.model.observation import Observation
from conformance.suites import reader
from conformance.suites.toml_file import as_toml

HERE = Path(__file__).parent
FALSE_STATEMENTS = tomllib.loads((HERE / "checks-that-cannot-fail/suite.toml").read_text())["case"]
LINK = {"inputs": ["kernel.cu", "bump.cu", "sh.cu", "table.cu"]}
LTO = LINK | {"options": {"lto": True}}
REFUSED = {"inputs": "kernel.cu", "calls": ["create", "add", "complete"]}

# For each key: the link, something true of it, and something false.
STATEMENTS = {
    "defines": (LINK, "entry", ["entry", "absent"]),
    "omits": (LINK, "absent", ["absent", "bu*"]),
    "undefined": ({"inputs": "kernel.cu", "options": {"incremental": True}}, "bump", "entry"),
    "resolved": (LINK, True, False),
    "symbols": (LINK, {"table": {"size": 12}}, {"table": {"size": 8}}),
    "holds": (LINK, {"table": [1, 2]}, {"table": [1, 2, 3, 0]}),
    "elf_type": (LINK, "exec", "rel"),
    "target": (LINK, "sm_90", "sm_90a"),
    "has_sections": (LINK, ".nv.shared.k", ".nv.shared.absent"),
    "lacks_sections": (LINK, ".debug_info", ".nv.shared.*"),
    "ptx_has": (LTO, r"^\.visible \.entry k", r"\bcall\b"),
    "ptx_lacks": (LTO, r"\bcall\b", r"^\.visible"),
    "resources": (LINK, {"k": {"shared": ">= 1024"}}, {"k": {"registers": "< 2"}}),
    "same_as": (LINK, 1, {"step": 1, "function": "absent"}),
    "differs_from": (LTO, 1, {"step": 1, "function": "absent"}),
    "code": (REFUSED, "INTERNAL", "INVALID_INPUT"),
    "returns": (REFUSED, {"3": "an error"}, ["*", "an error", "*"]),
    "says": (LINK | {"options": {"verbose": True}}, {"info_log": "reg"}, {"error_log": "reg"}),
    "silent": (LINK | {"options": {"verbose": True}}, "stdout", "info_log"),
    "passes": (LTO, "-lto", "-g"),
    "facts": (LINK, {"handle_cleared": 1}, {"handle_cleared": 0}),
    "facts_at_most": (LINK, {"handle_cleared": 1}, {"peak_kib": 1}),
    "not": (LINK, {"defines": "absent"}, {"defines": ["absent", "entry"]}),
    "either": (
        LINK,
        [{"omits": "k"}, {"omits": "absent"}],
        [{"omits": "k"}, {"defines": "absent"}],
    ),
    "if_rejected": (REFUSED, {"code": "INTERNAL"}, {"code": "INVALID_INPUT"}),
}


@pytest.fixture
def run(tmp_path):
    shutil.copytree(HERE / "checks-that-cannot-fail", tmp_path, dirs_exist_ok=True)
    (tmp_path / "table.cu").write_text(
        "__device__ int table[3] = {1, 2, 3}; __global__ void t(int *p) { *p = table[*p]; }"
        "static __device__ int absent() { return 0; }"
    )

    def run_case(case, folder=tmp_path):
        (folder / "one.toml").write_text(as_toml({"case": [{"id": "a", **case}]}))
        choice = targets.Choice(toolkits=["13.5"])
        (cell,) = matrix.expand(reader.load(folder / "one.toml").cases, targets.expand(choice))
        return runner.run(cell).result

    return run_case


@pytest.mark.parametrize("key", checks.KEYS)
def test_a_check_holds_for_the_truth_and_fails_for_a_falsehood(run, key):
    link, true, false = STATEMENTS[key]
    result = {"result": "rejected"} if link is REFUSED else {}
    steps = [link | {"expect": result | {key: value}} for value in (true, false)]
    failures = run({"step": [LINK, *steps]}).failures
    assert [(one.step, one.check) for one in failures] == [(3, "not" if key == "resolved" else key)]


@pytest.mark.parametrize("case", FALSE_STATEMENTS, ids=lambda case: case["id"])
def test_a_false_statement_fails_or_is_refused(run, case):
    try:
        assert run(case).outcome == "fail"
    except UsageError as refusal:
        assert case["id"] in ("double-quoted-regex", "omits-comma"), refusal


@pytest.mark.parametrize(
    "expect",
    [
        {"omits": "bump entry"},
        {"omits": " bump"},
        {"omits": "entr.*"},
        {"resources": {"entry": {}}},
        {"lacks_sections": ".text.entry, .text.bump"},
        {"not": {"defines": "bump;entry"}},
        {"says": {"stderr": "error|"}},
        {"ptx_has": "x*"},
        {"resources": {"entry": {"stack": ">= 0"}}},
    ],
)
def test_what_could_not_fail_is_refused(run, expect):
    with pytest.raises(UsageError):
        run(LINK | {"expect": expect})


def test_a_link_that_reports_an_error_fails_unless_the_rule_is_waived(run, tmp_path):
    folder = shutil.copytree(HERE / "error-printed-yet-linked", tmp_path / "mismatch")
    link = {"inputs": ["caller.cu", "twice.cu"]}
    (failure,) = run(link, folder).failures
    assert failure.check == "no_error" and "Prototype doesn't match" in failure.seen
    assert run(link | {"waive": "no_error"}, folder).outcome == "pass"


def test_a_final_cubin_may_leave_undefined_only_what_the_driver_supplies():
    # nvJitLink hands out such a cubin after a failed link; the driver's linker calls it a success.
    (case,) = [c for c in selection.gather([]).cases if c.id.endswith("after-failed-complete")]
    (cell,) = matrix.expand([case], targets.expand(targets.Choice(toolkits=["13.5"])))
    (cubin,) = runner.run(cell).artifacts.values()
    seen, step = Observation(outputs={"cubin": cubin}), Step(inputs=())
    assert [(f.check, f.seen) for f in broken_by(step, seen)] == [
        ("no_undefined", "undefined: bump")
    ]
    assert not broken_by(step.expect(LeavesUndefined("bump")), seen)
    assert not list(undefined_symbols(["vprintf", "malloc", "__assertfail", "cudaGraphLaunch"]))


@pytest.mark.parametrize(
    ("line", "is_error"),
    [
        ("error   : Multiple definition of 'f'", True),
        ("@E@error   : Size doesn't match", True),
        ("ptxas application ptx input, line 5; fatal   : Unresolved", True),
        ("ERROR 4 in nvvmAddNVVMContainerToProgram", True),
        ("warning : Stack size for entry function 'error' cannot be determined", False),
        ("info    : Function properties for 'error':", False),
        ("error.cu(3): warning #177-D: never referenced", False),
    ],
)
def test_only_a_diagnostic_of_error_counts_as_one(line, is_error):
    assert bool(list(reported_errors(Observation(stderr=f"first\n{line}")))) == is_error


def test_what_the_linker_leaves_open_or_makes_up_fails(run):
    source = """namespace lib {
    extern __device__ int far;
    template <class T> __device__ __noinline__ T deep(T n) { return n ? deep(n / 2) ^ deep(n - 1) : far; }
    }
    extern "C" __global__ void k(unsigned *p) { *p = lib::deep(*p); }"""  # noqa: E501
    link = {"inputs": {"text": source, "name": "k.cu"}}
    (failure,) = run(link | {"options": {"lto": True}, "expect": {"resolved": True}}).failures
    assert (failure.check, failure.seen) == ("no_undefined", "undefined: lib::far")
    link["inputs"]["text"] = source.replace("extern __device__", "__device__")
    false = [
        {"resources": {"k": {"stack": 0}}},
        {"omits": "lib::*"},
        {"omits": "lib::deep<unsigned>"},
    ]
    assert len(run(link | {"expect": false}).failures) == 3
