"""Which launcher answers, and what its answer may be called."""

from dataclasses import replace

import pytest

from conformance.engine import execution, runner
from conformance.runs.requirements import Requirements
from conformance.runs.tally import Tally
from conformance.suites import reader, writer

SEVEN = 'kernel = "entry", arguments = [{ expect = [7] }]'
UNWRITTEN = "__shared__ volatile float s[2]; *p = s[threadIdx.x];"


@pytest.mark.parametrize(
    ("gpu", "answer", "launches"),
    [
        ({"arch": "sm_80"}, [8], 0),
        ({"cuda": "12.9"}, "INVALID_IMAGE", 0),
        ({"cuda": "13.0"}, "INVALID_IMAGE", 1),
    ],
    ids=["architecture", "older major", "older minor"],
)
def test_a_gpu_that_cannot_run_the_code_is_passed_over(
    run_launch, scripted_gpu, gpu, answer, launches
):
    asked = scripted_gpu(lambda launch: answer, **gpu)
    finished = run_launch(SEVEN)
    result, read = finished.result, finished.artifacts.get
    assert (result.outcome, result.executed, len(asked)) == ("pass", False, launches)
    assert not list(execution.records_of(result, read))
    again = execution.execute(result, read, {}, {})
    assert (again.outcome, again.evidence) == ("pass", result.evidence)


def test_a_driver_that_is_new_enough_and_refuses_the_code_fails_it(run_launch, scripted_gpu):
    scripted_gpu(lambda launch: "INVALID_IMAGE", cuda="13.5")
    assert run_launch(SEVEN).result.outcome == "fail"


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr("conformance.worker.gpu._probe", lambda: "no driver")


def kernel(body, parameters="float *p"):
    return f'extern "C" __global__ void entry({parameters}) {{ {body} }}'


def test_an_emulated_value_can_fail_a_cell_and_is_never_called_launched(
    run_launch, no_gpu, scripted_gpu
):
    finished = run_launch(SEVEN.replace("7", "8"))
    result, read = finished.result, finished.artifacts.get
    assert (result.outcome, result.evidence, result.executed) == ("fail", "emulated", False)
    assert result.reason.endswith("is 7, not 8 (emulated for sm_90)")
    assert not list(execution.records_of(result, read))
    scripted_gpu(lambda launch: [8])
    assert execution.can_execute(result, read)
    again = execution.execute(result, read, {}, {})
    assert (again.outcome, again.evidence) == ("pass", "launched")


@pytest.mark.parametrize(("name", "status"), [("values", 0), ("gpu", 2)])
def test_emulation_meets_a_demand_for_values_but_not_for_a_gpu(run_launch, no_gpu, name, status):
    tally = Tally.of([run_launch(SEVEN).result], Requirements.parse([name]))
    assert tally.verdict()[0] == status
    assert "held against hardware for sm_90." in tally.reach.lines()[0]


@pytest.mark.parametrize(
    ("body", "keys", "outcome", "words"),
    [
        ("*p = __sinf(*p);", "expect = [0.8414709], tolerance = 1e-4", "pass", ""),
        ("*p = __sinf(*p);", "expect = [0.8414712]", "pass", "approximate instruction"),
        ("*p = __sinf(*p);", "expect = [0.85]", "fail", "not 0.85"),
        ("*p = tex1Dfetch<float>(1ull, 0);", "expect = [0]", "pass", "does not model"),
        ("while (*(volatile float *)p);", "expect = [0]", "pass", "budget"),
        (UNWRITTEN, "count = 1", "pass", "nothing wrote"),
        (UNWRITTEN, "expect = [0]", "fail", "nothing wrote"),
    ],
)
def test_what_the_emulator_cannot_settle_is_unchecked_with_the_reason(
    run_launch, no_gpu, body, keys, outcome, words
):
    launch = f'kernel = "entry", arguments = [{{ dtype = "f32", values = [1], {keys} }}]'
    result = run_launch(launch, kernel(body)).result
    assert result.outcome == outcome and words in result.reason + result.why_unchecked
    assert result.evidence == ("unchecked" if words and outcome == "pass" else "emulated")


def test_a_struct_can_point_at_buffers_of_half_types(run_launch, no_gpu, tmp_path):
    source = """#include <cuda_bf16.h>
    #include <cuda_fp16.h>
    struct Both { const __half *in; __nv_bfloat16 *out; };
    """ + kernel("*both.out = __float2bfloat16(2 * __half2float(*both.in));", "Both both")
    pointers = "[{ to = 2, offset = 2 }, { at = 8, to = 3 }]"
    arguments = (
        f'{{ dtype = "u64", values = [0, 0], scalar = true, pointers = {pointers} }}, '
        '{ dtype = "f16", values = [0, 0.1], indirect = true }, '
        '{ dtype = "bf16", expect = [0.2], indirect = true }'
    )
    result = run_launch(f'kernel = "entry", arguments = [{arguments}]', source).result
    assert (result.outcome, result.evidence) == ("pass", "emulated")
    (case,) = reader.load(tmp_path / "suite.toml").cases
    (again,) = reader.load(writer.write(case, tmp_path / "again")).cases
    assert again.steps[0].launches == case.steps[0].launches


def test_a_command_that_emulates_nothing_imports_no_numpy(cli, sources):
    (sources / "s.toml").write_text(
        '[[case]]\nid = "a"\ninputs = "kernel.cu"\nexpect.result = "any"'
    )
    flags = ("--suite=s.toml", "--toolkit=13.5", "--backend=nvjitlink")
    ran = cli("run", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ran.returncode == 0 and "typer" in ran.stderr and "numpy" not in ran.stderr


def test_each_output_of_a_link_that_varies_is_launched(run_launch, no_gpu, monkeypatch):
    other = run_launch(SEVEN, kernel("*p = 8;", "int *p"))
    wrong = other.artifacts[other.result.steps[0].artifacts["cubin"]]
    real = runner.run_job

    def racing(job):
        (seen,) = real(job)
        return [replace(seen, variants=[wrong])]

    monkeypatch.setattr(runner, "run_job", racing)
    finished = run_launch(SEVEN)
    assert "is 8, not 7" in finished.result.reason
    assert finished.artifacts[finished.result.steps[0].artifacts["cubin"]] == wrong
