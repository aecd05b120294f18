"""A verdict depends on what the linker did, and on nothing else."""

import pytest

from conformance.binaries import fixtures
from conformance.checks.calls import Code
from conformance.checks.logic import Either
from conformance.checks.symbols import Defines, Omits
from conformance.checks.verdict import judge
from conformance.model.case import Case, Step
from conformance.model.observation import Observation, StepResult


@pytest.fixture
def run_case(cli, sources):
    def run(case, *flags, env=None):
        (sources / "suite.toml").write_text(f'[[case]]\nid = "case"\n{case}\n')
        flags = ("--toolkit", "13.5", "--json", "--overwrite", *flags)
        (result,) = cli("run", "--suite", "suite.toml", *flags, env=env).results
        return result

    return run


@pytest.mark.parametrize("result", ["rejected", "any"])
@pytest.mark.parametrize(
    ("code", "outcome"), [("INVALID_INPUT", "pass"), ("INTERNAL", "fail")], ids=["held", "not"]
)
@pytest.mark.parametrize("order", [1, -1])
def test_an_alternative_without_its_output_leaves_it_to_the_other(result, code, outcome, order):
    either = Either(*[Defines("entry"), Code("INVALID_INPUT")][::order])
    case = Case(id="case", steps=(Step(inputs=(), result=result, checks=(either,)),))
    refusal = Observation(result=StepResult.REJECTED, code=code)
    assert judge(case, [refusal], [None]).outcome == outcome


@pytest.mark.parametrize(("result", "outcome"), [("rejected", "fail"), ("any", "pass")])
def test_alternatives_that_all_lack_their_output_count_as_one_such_check(result, outcome):
    either = Either(Defines("entry"), Omits("bump"))
    case = Case(id="case", steps=(Step(inputs=(), result=result, checks=(either,)),))
    assert judge(case, [Observation(result=StepResult.REJECTED)], [None]).outcome == outcome


def test_a_refusal_in_one_thread_does_not_hide_a_link_in_another(run_case, broken):
    result = run_case(
        'inputs = ["func.cu"]\noptions = { verbose = true }\nexpect = { result = "rejected" }',
        *("--backend", "RefusesInOneThread", "--threads", "3"),
        env=broken,
    )
    assert (result["outcome"], result["signature"]) == ("fail", "linked, but must be rejected")


@pytest.mark.parametrize("record_ptx", ["true", "false"])
def test_the_symbols_of_ltoir_output_are_judged_alike_in_every_attempt(run_case, record_ptx):
    result = run_case(
        f'inputs = ["kernel.cu", "func.cu"]\noutput = "ltoir"\nrecord_ptx = {record_ptx}\n'
        'options = { lto = true }\nexpect = { defines = ["entry"] }',
        *("--backend", "nvjitlink", "--repeat", "2"),
    )
    assert [attempt["outcome"] for attempt in result["attempts"]] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("expect", "outcome"), [("ptx_has = ['entry']", "unsupported"), ("defines = ['entry']", "pass")]
)
def test_ptx_that_a_backend_cannot_give_fails_no_check(run_case, broken, expect, outcome):
    result = run_case(
        f'inputs = ["kernel.cu", "func.cu"]\noptions = {{ lto = true }}\nexpect = {{ {expect} }}',
        *("--backend", "TurnsOutToLackPtx"),
        env=broken,
    )
    assert result["outcome"] == outcome


def test_an_nvcc_that_was_replaced_in_place_compiles_again(run_case, tmp_path):
    nvcc = tmp_path / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)

    def defined_with(version, fixture):
        made = fixtures.path(f"objects/{fixture}")
        nvcc.write_text(f'#!/bin/sh\n# nvcc, V{version}\nfor o; do :; done\ncp "{made}" "$o"\n')
        nvcc.chmod(0o755)
        result = run_case(
            'inputs = [{ file = "func.cu", compile = { as = "object" } }]\n'
            "options = { incremental = true }",
            *("--backend", "nvjitlink", "--producer", "cuda"),
        )
        return result["steps"][0]["defined"]

    assert defined_with("12.0.76", "bump-12.0.o") == ["bump"]
    assert defined_with("12.9.86", "kernel-12.9.o") == ["entry"]


def test_not_denies_each_symbol_of_a_list(run_case):
    result = run_case(
        'inputs = ["kernel.cu", "func.cu"]\nexpect.not.defines = ["__absent", "entry"]',
        *("--backend", "nvjitlink"),
    )
    assert result["signature"] == "must not define entry"


def test_the_record_names_the_architecture_that_a_raw_flag_chose(run_case):
    result = run_case(
        'inputs = [{ file = "func.cu", compile.arch = "sm_80" }]\n'
        'options = { arch = "", flags = ["-arch=sm_86"] }',
        *("--backend", "nvjitlink"),
    )
    assert (result["arch"], result["steps"][0]["cubin_arch"]) == ("sm_90", "sm_86")


def test_the_record_tells_a_backends_compiler_from_the_producers(run_case):
    result = run_case('inputs = ["func.cu"]', "--backend", "numba", "--producer", "13.0")
    versions = {name: library["version"] for name, library in result["libraries"].items()}
    assert (versions["nvrtc"], versions["producer-nvrtc"]) == ("13.5.79", "13.0.88")


def test_nvcc_compiles_again_when_its_variables_change(run_case, sources):
    (sources / "named.cu").write_text('extern "C" __global__ void NAME() {}')
    for name in ("first", "second"):
        result = run_case(
            'inputs = [{ file = "named.cu", compile.as = "object" }]',
            *("--backend", "nvjitlink"),
            env={"NVCC_APPEND_FLAGS": f"-DNAME={name}"},
        )
        assert result["steps"][0]["defined"] == [name]
