"""What the harness makes of a launch that goes wrong."""

import json

import pytest

from conformance.engine import execution
from conformance.model.errors import HarnessError
from conformance.runs import arrays
from conformance.runs.run_writer import record_of

SEVEN = 'kernel = "entry", arguments = [{ expect = [7] }]'
RECURSES = SEVEN.replace("entry", "recurses")


def needing(stack):
    return lambda launch: [7] if (launch.stack_bytes or 1024) >= stack else "ILLEGAL_ADDRESS"


@pytest.mark.parametrize(
    ("launch", "answer", "outcome", "words"),
    [
        (SEVEN, lambda launch: [7], "pass", ""),
        (SEVEN, lambda launch: [8], "fail", "argument 1[0] is 8, not 7"),
        (SEVEN, lambda launch: "timeout", "fail", "ends with a time-out"),
        (SEVEN, lambda launch: HarnessError("OUT_OF_MEMORY"), "error", "OUT_OF_MEMORY"),
        # Without recursion the linker sizes the stack, and more would hide its fault.
        (SEVEN, needing(2048), "fail", "ends with ILLEGAL_ADDRESS"),
        (RECURSES, needing(100_000), "pass", ""),
        (RECURSES, needing(10**6), "error", "is recursive"),
        (RECURSES, lambda launch: [8], "fail", "is 8, not 7"),
        (f"{RECURSES}, stack_bytes = 2048", needing(5000), "error", "32,768 are enough"),
        (f"{RECURSES}, stack_bytes = 2048", needing(10**6), "fail", "ILLEGAL_ADDRESS"),
    ],
)
def test_only_the_code_s_own_trouble_fails(
    run_launch, scripted_gpu, launch, answer, outcome, words
):
    scripted_gpu(answer)
    result = run_launch(launch).result
    assert (result.outcome, result.executed) == (outcome, outcome != "error")
    assert words in result.reason


def test_a_launch_that_met_an_error_can_be_tried_again(run_launch, scripted_gpu):
    scripted_gpu(lambda launch: HarnessError("OUT_OF_MEMORY"))
    finished = run_launch(SEVEN)
    scripted_gpu(lambda launch: [7])
    assert execution.can_execute(finished.result, finished.artifacts.get)
    assert execution.execute(finished.result, finished.artifacts.get, {}, {}).outcome == "pass"


@pytest.mark.parametrize(("extra", "seconds"), [("", 5), (", seconds = 30", 30)])
def test_a_kernel_that_never_ends_is_waited_for_once(run_launch, scripted_gpu, extra, seconds):
    asked = scripted_gpu(lambda launch: "timeout")
    run_launch(SEVEN + extra)
    assert [limit for _, limit in asked] == [seconds]


def test_a_value_that_is_wrong_only_the_second_time_fails_and_is_not_recorded(
    run_launch, scripted_gpu
):
    answers = iter([[7], [8]])
    scripted_gpu(lambda launch: next(answers))
    finished = run_launch(SEVEN)
    assert finished.result.outcome == "fail"
    assert not list(execution.records_of(finished.result, finished.artifacts.get))


def test_large_arrays_stay_out_of_the_results(run_launch, scripted_gpu):
    scripted_gpu(lambda launch: [value + 1 for value in launch.arguments[0].values])
    finished = run_launch('kernel = "entry", arguments = [{ seed = 1, count = 100000 }]')
    result, read = finished.result, finished.artifacts.get
    assert len(json.dumps(record_of("result", result))) < 5000
    assert set(result.artifact_names()) == finished.artifacts.keys()
    (given,) = arrays.whole(result.steps[0].launches[0].arguments, read)
    (computed,) = arrays.whole(result.launched[0].reply.computed, read)
    assert computed.values == tuple(value + 1 for value in given.values)
