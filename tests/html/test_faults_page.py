"""`conformance faults`, and its page."""

from collections import Counter
from pathlib import Path

import pytest
from browsing import IS_DARK, in_chromium, run_shown
from upgrade.made_runs import HOSTILE

from conformance.cases.faults import listed
from conformance.model.grade import Grade
from conformance.model.known import KnownIssue
from conformance.model.result import Outcome
from conformance.reporting.page import faults_page, lone_page

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def published(opened):
    """Opens the page in docs/, which another test keeps fresh."""
    return lambda view="": opened(Path(__file__).parents[2] / "docs/faults.html", view)


def issue(name, grade, versions, **fields):
    fields.setdefault("reason", f"The reason of {name}.")
    return KnownIssue(
        fault=name, grade=grade, versions=versions, cases=("a",), outcome=Outcome.FAIL, **fields
    )


def test_a_release_can_be_looked_up_and_the_answer_sent(tmp_path, opened):
    references = ("https://example.com/promise", "javascript:alert(1)")
    issues = [
        issue("early", Grade.CRASH, {"nvjitlink": "12.0"}, reason=HOSTILE),
        issue("late", Grade.WRONG_CODE, {"producer": ">=12.6"}, references=references),
        issue("wrapped", Grade.MISUSE, {"cuda-core": "<1"}),
    ]
    releases = ["12.0.140", "12.6.20", "12.6.85", "99.0.1"]
    lone_page.write(tmp_path, faults_page.render(listed(issues), releases))
    page = opened(tmp_path)
    assert page.locator(".bars").evaluate_all("all => all.map(one => one.ariaLabel)") == [
        "wrong code: 12.6.20 to 12.6.85; not tried yet, and presumed to have it: 99.0.1",
        "crash: 12.0.140",
    ]
    expect(page.locator(".line .title").nth(1)).to_contain_text("</script><!--<img src=x")

    page.locator("#release").select_option("12.6.20")
    page.locator(".line summary").first.press("Enter")
    expect(page.locator(".line summary").first).to_be_focused()
    page.reload()
    expect(page.locator("#answer")).to_have_text("12.6.20 has 1 known fault: 1 wrong code.")
    expect(page.locator(".line")).to_contain_text(["of late", "cuda-core <1"])
    expect(page.locator(".line[open] a")).to_have_text([references[0], "#open=late"])
    page.locator("#search").fill("wrapped")
    expect(page.locator(".line")).to_have_count(1)

    for asked, answer in (
        ("release=12.6", "12.6.85 has"),
        ("release=99", "presumed"),
        ("release=11", "no release “11”"),
        ("arch=sm_1", "no architecture “sm_1”"),
        ("open=gone", "no fault “gone”"),
        ("release=12.6&arch=sm_120", "12.6.85 does not compile for sm_120"),
    ):
        page.evaluate(f"location.hash = '{asked}'")
        expect(page.locator("#answer")).to_contain_text(answer)


@in_chromium
def test_a_fault_is_told_as_the_chosen_release_has_it_and_its_command_shows_that(published, cli):
    page = published("#open=lto-drops-function-of-native-table")
    line = page.locator(".line[open]")
    expect(line.locator("summary")).to_contain_text("never ends")
    page.locator("#release").select_option("12.6.85")
    expect(line.locator("summary")).to_contain_text("the link then fails for want of it")
    expect(line.locator("xpath=preceding-sibling::h2[1]")).to_contain_text("wrong refusal")
    (seen,) = run_shown(cli, line, "--json").results
    assert (seen["toolkit"], seen["grade"]) == ("12.6.85", "wrong refusal")


@in_chromium
def test_a_fault_opens_to_its_program_its_instruction_and_its_evidence(published, cli, audit):
    page = published("#open=clamp-then-compare")  # its record names its cases by patterns
    line = page.locator(".line[open]")
    expect(line.locator(".source")).to_be_in_viewport()
    expect(line.locator(".source")).to_contain_text("__global__ void entry")
    expect(line.locator(".instruction code")).to_contain_text("VIMNMX.RELU")
    expect(line).to_contain_text("confirmed on a GPU")
    assert line.locator(".archs").get_attribute("aria-label").startswith("sm_90: confirmed on a")
    (seen,) = run_shown(cli, line, "--json").results
    assert (seen["outcome"], seen["fault"]) == ("fail", "clamp-then-compare")

    page.evaluate("location.hash = 'arch=sm_120&open=uniform-negation-loses-borrow'")
    expect(line).to_contain_text("No GPU has confirmed it")
    expect(line).to_be_in_viewport()
    expect(page.locator("#answer")).to_contain_text("not ruled out for sm_120")
    page.locator("#arch").select_option("sm_90")
    expect(line).to_have_count(0)
    page.evaluate("location.hash = 'release=12.9&q=negation&open=max-of-three-loses-negation'")
    expect(line).to_contain_text("promise")
    audit(page)


@in_chromium
@pytest.mark.parametrize("release", ["12.0.140", "12.6.85", "13.5.79"])
def test_every_count_on_the_screen_is_the_terminal_s(published, release):
    page = published(f"#release={release}")
    there = faults_page.as_in([release], listed())
    counts = Counter(fault.grade for fault in there)
    expect(page.locator("#answer")).to_have_text(faults_page.verdict(listed(), [release]))
    whole = page.locator("h1").inner_text().split()[0]
    expect(page.locator("#shown")).to_have_text(f"{len(there)} of {whole} faults")
    expect(page.locator(".bars")).to_have_count(len(there))
    expect(page.locator("#filters button .muted")).to_have_text(list(map(str, counts.values())))
    headings = page.locator("#map h2 > span").all_inner_texts()
    assert list(map(int, headings[:-1])) == list(counts.values())


def test_the_theme_outlasts_a_reload(published):
    page = published()
    before = page.evaluate(IS_DARK)
    for is_dark in (not before, before):
        page.locator("#theme").click()
        page.reload()
        page.locator(".line").first.wait_for()
        assert page.evaluate(IS_DARK) == is_dark


def test_the_command_lists_what_a_release_has(cli, tmp_path):
    def names(ran):
        return {record["name"] for record in ran.records if record["type"] == "fault"}

    first = cli("faults", "--toolkit", "12.0", "--out", "page", "--json")
    assert first.returncode == 0
    assert "object-code-freed-early" in names(first)
    assert first.records[-1]["verdict"].startswith(f"12.0.140 has {len(names(first))} known")
    assert "--overwrite" in cli("faults", "--out", "page").stderr
    second = cli("faults", "--toolkit", "12.1,13.5", "--out", "page", "--overwrite", "--json")
    assert "object-code-freed-early" not in names(second)
    assert second.records[-1]["verdict"] in (tmp_path / "page/report.html").read_text()


def test_a_page_of_another_kind_is_never_replaced(cli, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert cli("faults", "--out", ".", "--overwrite").returncode == 2
    assert (tmp_path / "report.html").read_text() == "mine"
