"""A launch record stands for the very same launch of the very same code, and for nothing else."""

import pytest
from launches.conftest import KERNELS

from conformance.engine import execution
from conformance.model.errors import UsageError
from conformance.suites import launch_records

SEVEN = 'kernel = "entry", arguments = [{ values = [1], expect = [7] }]'


@pytest.fixture
def record(run_launch, scripted_gpu, monkeypatch, tmp_path):
    def save(computed, **conditions):
        scripted_gpu(lambda launch: computed)
        finished = run_launch(SEVEN, **conditions)
        fresh = execution.records_of(finished.result, finished.artifacts.get)
        path = tmp_path / "suite.launches.jsonl"
        path.write_bytes(launch_records.encoded(path, fresh))
        monkeypatch.setattr("conformance.worker.gpu._probe", lambda: "no driver")
        return path

    return save


def test_a_record_gives_its_verdict_and_is_never_called_launched(record, run_launch):
    record([8])
    result = run_launch(SEVEN).result
    assert (result.outcome, result.evidence, result.executed) == ("fail", "recorded", False)
    assert result.reason.endswith("is 8, not 7 (recorded on sm_90)")
    assert run_launch(SEVEN.replace("[7]", "[8]")).result.outcome == "pass"


def test_a_launch_replaces_what_a_record_said(record, run_launch, scripted_gpu):
    record([8])
    finished = run_launch(SEVEN)
    scripted_gpu(lambda launch: [7])
    result = execution.execute(finished.result, finished.artifacts.get, {}, {})
    assert (result.outcome, result.evidence, result.failures) == ("pass", "launched", ())


@pytest.mark.parametrize(
    ("launch", "kernels"),
    [
        (SEVEN, KERNELS.replace("= 7", "= 9")),
        (SEVEN, KERNELS + "__device__ int data = 1;"),
        (SEVEN.replace("[1]", "[2]"), KERNELS),
        (SEVEN.replace("entry", "recurses"), KERNELS),
        (SEVEN.replace("{ values", '{ dtype = "u32", values'), KERNELS),
        (f"{SEVEN}, block = [1, 2]", KERNELS),
        (f"{SEVEN}, shared_bytes = 4", KERNELS),
    ],
    ids=["code", "data", "input", "kernel", "dtype", "block", "shared"],
)
def test_after_any_change_the_record_does_not_count(record, run_launch, launch, kernels):
    record([8])
    assert run_launch(launch, kernels).result.evidence == "emulated"


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:-20],
        lambda text: text.partition("\n")[2],
        lambda text: text.replace('"format": 1', '"format": 9'),
        lambda text: text.replace("i32:", "i64:"),
    ],
)
def test_damaged_records_are_refused_by_name(record, run_launch, damage):
    path = record([7])
    path.write_text(damage(path.read_text()))
    with pytest.raises(UsageError, match=r"launch records .*suite\.launches\.jsonl"):
        run_launch(SEVEN)


@pytest.mark.parametrize(
    "damaged", ["[]", '["i32:"]', '["u32:BwAAAA=="]'], ids=["no argument", "short", "dtype"]
)
def test_a_record_that_does_not_fit_its_launch_is_damage_and_no_verdict(
    record, run_launch, damaged
):
    path = record([7])
    header, line = path.read_text().splitlines()
    path.write_text(f"{header}\n\n" + line.replace('["i32:BwAAAA=="]', damaged))
    result = run_launch(SEVEN).result
    assert result.outcome == "error"
    assert "suite.launches.jsonl at line 3 are damaged" in result.reason


def test_a_line_that_is_cut_is_named(record, run_launch):
    path = record([7])
    path.write_text(path.read_text()[:-20])
    with pytest.raises(UsageError, match="at line 2: it is no whole record"):
        run_launch(SEVEN)


@pytest.mark.parametrize(
    ("recorded", "asked", "counts"),
    [(0.5, 0.5, True), (0.5, 120, False), (0.5, 60, False), (120, 120, True), (120, 60, False)],
)
def test_a_time_out_says_nothing_of_a_longer_wait(record, run_launch, recorded, asked, counts):
    record("timeout", timeout=recorded)
    result = run_launch(SEVEN, timeout=asked).result
    assert (result.evidence == "recorded", result.outcome == "fail") == (counts, counts)
