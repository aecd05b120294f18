"""What the page of a run holds."""

import random
import shutil

import pytest
from browsing import in_chromium
from upgrade.made_runs import HOSTILE, result, with_output, write_run

from conformance.cases import faults
from conformance.compare.diff import compare, join
from conformance.model.result import Status, StepRecord
from conformance.reporting.diff import folder
from conformance.reporting.page import blocks, run_page
from conformance.reporting.reports import write_reports
from conformance.runs.tally import Tally
from conformance.runs.whole_file import write_whole

expect = pytest.importorskip("playwright.sync_api").expect


@in_chromium
def test_people_read_cxx_names(report):
    page = report([result(steps=[StepRecord(defined=["_ZN2ns4fillIiEEvPT_"])])])
    expect(page.locator("#cell")).to_contain_text("void ns::fill<int>(int*)")


@in_chromium
def test_releases_are_plotted_in_order(report):
    times = {"13.0.88": 0.03, "12.10.1": 0.02, "12.9.86": 0.01}
    page = report([result(toolkit=t, steps=[StepRecord(seconds=s)]) for t, s in times.items()])
    plot = page.locator("#trends svg")
    expect(plot).to_have_attribute("aria-label", "12.9.86: 10; 12.10.1: 20; 13.0.88: 30")


def test_the_side_by_side_diff_marks_the_lines_that_changed_and_no_others(report):
    chance = random.Random(0)
    lines = [f"mov.u32 %r{number}, {number};" for number in range(200)]
    removed = sorted(chance.sample(range(200), 15))
    edited = [line for number, line in enumerate(lines) if number not in removed]
    for place in (0, 50, 51, 188):
        edited.insert(place, "neg.s32 %r999, 0;")
    (old, first), (new, second) = (
        with_output("\n".join(x).encode(), "ptx") for x in (lines, edited)
    )
    page = report([result(steps=[old]), result(toolkit="13.5.79", steps=[new])], first | second)
    expect(page.locator(".diff .added")).to_have_text(["neg.s32 %r1, 0;"] * 4)
    expect(page.locator(".diff .removed .code-number")).to_have_text([str(n) for n in removed])
    page.locator("#rival").select_option("nothing")
    expect(page.locator(".diff")).to_have_count(0)


def test_hostile_text_stays_text(tmp_path, opened):
    step, artifacts = with_output(b"<img src=x onerror=alert(1)>\xff\x1b", "ptx")
    step.stderr, step.error_log, step.inputs = HOSTILE, HOSTILE * 50, [HOSTILE]
    broken = result(HOSTILE, "fail", HOSTILE, HOSTILE, rule=HOSTILE, steps=[step], notes=[HOSTILE])
    broken.status = Status.NEW
    old = write_run(tmp_path / "old", [result(HOSTILE)])
    new = write_run(tmp_path / "new", [broken], artifacts)
    write_reports(new)
    folder.write_reports(compare(join(old, new)), tmp_path / "diff")
    for name in ("new", "diff"):
        page = opened(tmp_path / name)
        expect(page.locator("#cell h3")).to_contain_text("</script><!--<img src=x")
        expect(page.locator("#cell h3")).to_contain_text(r"\x1b[31m\x00\u202e\udcff")
        page.locator("summary", has_text="PTX").click()
        expect(page.locator("details pre")).to_contain_text(
            "<img src=x onerror=alert(1)>\ufffd\\x1b"
        )
        expect(page.locator("img")).to_have_count(0)


@in_chromium
def test_the_page_says_what_it_leaves_out(tmp_path, opened, monkeypatch):
    monkeypatch.setattr(blocks, "BUDGET", 30_000)
    logs = {"a": "a" * 50_000, "b": "b" * 50_000, "c": "a" * 50_000}
    step, artifacts = with_output(b"ret;", "ptx")
    results = [result(case, steps=[StepRecord(stderr=log), step]) for case, log in logs.items()]
    run = write_run(tmp_path / "run", results, artifacts)
    shutil.rmtree(tmp_path / "run/artifacts")
    write_reports(run)
    page = opened(tmp_path / "run")
    expect(page.locator("#notes li")).to_contain_text(
        ["leaves out 1 text", "Artifacts are missing"]
    )
    for said in ("30,000 characters are left out", "only in the run folder", "are left out"):
        expect(page.locator("#cell")).to_contain_text(said)
        page.locator("#matrix").press("ArrowDown")


@pytest.fixture(scope="session")
def large_run(tmp_path_factory):
    home = tmp_path_factory.mktemp("large")
    toolkits = [f"13.{minor}.0" for minor in range(33)]
    results = [result(f"case{n:03}", toolkit=t, steps=[]) for t in toolkits for n in range(900)]
    run = write_run(home, [])
    run.held = results
    write_whole(home / "report.html", run_page.render(run, Tally.of(results[:1])))
    return home


def test_thirty_thousand_results_make_few_elements_and_all_can_be_reached(large_run, opened):
    page = opened(large_run)
    page.locator("#matrix").press("End")
    expect(page.locator("#cell .command")).to_contain_text("--case case899 --toolkit 13.32.0")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    assert page.locator("body *").count() < 2000
    page.locator("#search").fill("case123")
    expect(page.locator("#shown")).to_have_text("1 of 900 cases")


@in_chromium
def test_known_faults_are_ordered_by_grade_and_cite_their_promise(report):
    gravest, mildest = faults.listed()[0], faults.listed()[-1]
    cells = [
        result(case, "fail", "must work", known_issue=f.reason, fault=f.name, grade=f.grade)
        for case, f in (("a", mildest), ("b", mildest), ("c", gravest))
    ]
    page = report(cells)
    expect(page.locator("#findings .finding")).to_contain_text(["wrong code", "hazard of misuse"])
    expect(page.locator("#cell")).to_contain_text(gravest.promise)
    page.get_by_role("button", name="hazard of misuse").click()
    expect(page.get_by_role("rowheader")).to_have_text(["a", "b"])
