"""Which launcher answers, and what its answer may be called."""

import pytest

from conformance.engine import execution

SEVEN = 'kernel = "entry", arguments = [{ expect = [7] }]'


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
