"""The page of a hunt."""

import pytest
from upgrade.made_runs import HOSTILE, result, write_run

from conformance.model.result import Status
from conformance.reporting.reports import write_reports
from conformance.runs import findings
from conformance.runs.findings import Harm, HuntFinding

expect = pytest.importorskip("playwright.sync_api").expect

PROGRAM = "__global__ void entry(int *out) { *out = 1 < 2; } // <img src=x onerror=alert(1)>"


def hunted(number, *ending):
    status = Status.NEW if ending else Status.EXPECTED
    source = f"conformance hunt --seed 0 --first {number} --programs 1"
    return result(f"hunt/0.{number}/1-ptx", *ending, source=source, status=status)


@pytest.fixture
def hunt(tmp_path, opened):
    def make(results, *found):
        run = write_run(tmp_path / "run", results)
        for finding in found:
            finding.folder(run.folder).mkdir(parents=True)
            (finding.folder(run.folder) / "module0.cu").write_text(PROGRAM)
            findings.write(finding, run.folder)
        write_reports(run)
        return opened(run.folder)

    return make


def test_each_finding_opens_to_its_program_and_leads_to_its_cells(hunt, audit):
    cells = [hunted(0), hunted(1, "crash", "crashed"), hunted(2)]
    target = {"toolkit": "12.9.86", "backend": "nvjitlink", "lines": 1, "reduced": True}
    page = hunt(
        cells,
        HuntFinding(name="a", harm=Harm.CRASH, fault="f", reason=HOSTILE, cells=[cells[1].cell]),
        HuntFinding(
            name="b", harm=Harm.SUSPECT, seen="They differ.", cells=[cells[2].cell], **target
        ),
        HuntFinding(name="left-by-another-run", harm=Harm.HANG, cells=["gone"]),
    )
    expect(page.locator("h1")).to_contain_text("1 new finding and 1 known fault in 3 programs")
    expect(page.locator("header")).to_contain_text("No value was checked")
    expect(page.locator(".hunted summary .badge")).to_have_text(["? suspect", "○ known fault"])
    expect(page.get_by_role("gridcell")).to_have_text(["? suspect", "↯ known crash", "✓ pass"])
    expect(page.locator(".hunted[open] .program pre")).to_have_text(PROGRAM)
    expect(page.locator(".hunted[open] .command")).to_contain_text("b/suite.toml --toolkit 12.9.86")
    audit(page)
    page.locator(".hunted[open] a").click()
    expect(page.get_by_role("rowheader")).to_have_text([cells[2].case])
    assert page.evaluate("location.hash") == "#finding=b"


def test_a_failure_that_no_finding_explains_yet_is_not_called_nothing_new(hunt):
    page = hunt([hunted(0), hunted(1, "fail", "entry computes wrong values")])
    expect(page.locator("h1")).to_contain_text("1 surprise in 2 cells")
    expect(page.locator("#findings")).to_contain_text("entry computes wrong values")
