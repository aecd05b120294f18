"""Files that a release has written or read must open, whole, in every later one.

Never edit a folder here. A new format gets a new folder.
"""

import json
from pathlib import Path

from conformance.cases import selection
from conformance.model.failure import Failure
from conformance.model.plain import to_plain
from conformance.runs import arrays, run_folder
from conformance.runs.migration import with_failures

V1 = Path(__file__).with_name("v1")
V2 = Path(__file__).with_name("v2")
V3 = Path(__file__).with_name("v3")


def holds(read, stored):
    """Everything stored is there; later fields may be too."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def read_whole(path):
    header, *results, _ = map(json.loads, path.read_text().splitlines())
    run = run_folder.read(path)
    assert run.shortfall is None and holds({"type": "header", **to_plain(run.header)}, header)
    assert holds([{"type": "result", **to_plain(result)} for result in run.results()], results)
    return run.results()


def test_a_run_of_format_1_loses_nothing():
    assert len(list(read_whole(V1 / "results.jsonl"))) == 6


def test_a_suite_and_known_issues_of_format_1_still_explain_that_run():
    suite = selection.gather([V1 / "suite.toml"], [V1 / "issues.toml"])
    assert [(case.id, case.steps[0].result) for case in suite.cases] == [
        ("works", "linked"),
        ("twice", "rejected"),
    ]
    (crash,) = [result for result in run_folder.read(V1).results() if result.outcome == "crash"]
    (issue,) = suite.known_issues
    assert issue.applies_to(crash) and issue.explains(crash.outcome, crash.signature)


def test_every_sentence_of_format_1_becomes_the_record_that_it_stood_for():
    steps = [step for case in selection.gather([]).cases for step in case.steps]
    failures = {Failure(check=c.key, wanted=str(c), step=2) for s in steps for c in s.checks} | {
        Failure(check="crash", step=2, where="Linker.link", code="SIGSEGV"),
        Failure(check="exit", step=2, code="status 1"),
        Failure(check="timeout", step=2, where="nvJitLinkComplete"),
        Failure(check="result", step=2, wanted="linked", code="INTERNAL"),
        Failure(check="result", step=2, wanted="rejected"),
        Failure(check="input", step=2),
        Failure(check="format", step=2, wanted="cubin"),
        Failure(check="architecture", step=2),
        Failure(check="launch", step=2, where="entry", code="success", wanted="ASSERT"),
        Failure(check="prints", step=2, where="entry", wanted="'a; b'"),
        Failure(check="values", step=2, where="entry"),
    }
    signature = "; ".join(f"step 2: {failure}" for failure in failures)
    assert {
        Failure(**one) for one in with_failures({"signature": signature})["failures"]
    } == failures


def test_a_run_of_format_2_loses_nothing():
    _, *records = map(json.loads, (V2 / "run/results.jsonl").read_text().splitlines())
    stored = {}
    for record in records:
        if record.pop("type") in ("result", "execution"):
            stored.setdefault(record["cell"], {}).update(record)
    run = run_folder.read(V2 / "run")
    assert run.shortfall is None
    assert holds([to_plain(result) for result in run.results()], list(stored.values()))
    wrong = next(result for result in run.results() if result.outcome == "fail")
    outputs, *_ = arrays.whole(wrong.launched[1].reply.computed, run.intact_artifact)
    assert len(outputs.values) == 300


def test_launch_records_of_format_1_are_still_found_by_their_suite(cli):
    targets = ("--toolkit", "12.4", "--toolkit", "12.9", "--backend", "nvjitlink")
    ran = cli(
        "run", "--suite", V2 / "suite.toml", *targets, "--json", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    clamps = [result for result in ran.results if result["case"] == "clamp"]
    assert (ran.returncode, [one["outcome"] for one in clamps]) == (0, ["pass", "fail"])
    assert [done["evidence"] for one in clamps for done in one["launched"]] == ["recorded"] * 4


def test_a_run_of_format_3_loses_nothing():
    launched, screened = read_whole(V3 / "results.jsonl")
    assert (launched.evidence, screened.screened[0].answer.values) == ("emulated", "different")
    template, host = read_whole(V3 / "sources.jsonl")
    assert template.steps[0].unnamed_templates == ["fill"] and "NVRTC" in host.compile_hint


def test_a_result_of_format_1_that_format_2_merged_still_opens(tmp_path):
    header, *results, footer = map(json.loads, (V1 / "results.jsonl").read_text().splitlines())
    merged = [with_failures(one) for one in results]
    for step in (step for one in merged for step in one["steps"]):
        step.update(compiled=None, prebuilt=None)
    lines = (json.dumps(one) + "\n" for one in (header | {"format": 2}, *merged, footer))
    (tmp_path / "results.jsonl").write_text("".join(lines))
    assert list(run_folder.read(tmp_path).results()) == list(run_folder.read(V1).results())
