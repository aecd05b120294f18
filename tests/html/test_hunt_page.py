"""The page of a hunt.

`hunt/` is a real one, without its artifacts, from
`conformance hunt --toolkit 12.9.86 --arch 90 --meet all --seed 3 --first 3 --programs 2`,
with one route.
"""

import shutil
from pathlib import Path

import pytest
from browsing import in_chromium, run_shown
from upgrade.made_runs import HOSTILE, result, write_run

from conformance.model.result import Status
from conformance.reporting.reports import write_reports
from conformance.runs import findings, run_folder
from conformance.runs.findings import Harm, HuntFinding

expect = pytest.importorskip("playwright.sync_api").expect

PROGRAM = "__global__ void entry(int *out) { *out = 1 < 2; } // <img src=x onerror=alert(1)>"
SUITE = '[[case]]\nid = "a"\ninputs = "module0.cu"\noptions = { lto = true }\n'


@in_chromium
def test_a_real_finding_has_its_flags_and_commands_that_run(tmp_path, opened, cli):
    write_reports(
        run_folder.read(shutil.copytree(Path(__file__).with_name("hunt"), tmp_path / "h"))
    )
    page = opened(tmp_path / "h")
    page.set_viewport_size({"width": 390, "height": 600})
    page.evaluate("location.hash = 'finding=video-sum-does-not-saturate'")
    finding = page.locator("#hunted [open]")
    expect(finding.locator(".source")).to_be_in_viewport()
    expect(finding.locator(".source")).to_contain_text("vadd.u32.u32.u32.sat")
    expect(finding).to_contain_text("NVRTC-w module0.cu → module0.ptxlink-arch=sm_90 module0.ptx")
    expect(finding).to_contain_text("◍ emulatedarchitecturesm_90")

    exported = run_shown(cli, finding, starting="repro", env={"CUDA_VISIBLE_DEVICES": ""})
    assert exported.returncode == 0 and "Confirmed by emulation" in exported.stdout
    assert "1 known fault" in run_shown(cli, finding, starting="faults").stdout
    expect(finding.locator(".command")).to_have_count(2)  # `run` would call it a surprise


def hunted(number, *ending):
    status = Status.NEW if ending else Status.EXPECTED
    drawn_by = ("hunt", "--first", str(number), "--programs", "1")
    return result(f"hunt/0.{number}/1-ptx", *ending, drawn_by=drawn_by, status=status)


@pytest.fixture
def hunt(tmp_path, opened):
    def make(results, *found):
        run = write_run(tmp_path / "run", results)
        for finding in found:
            finding.folder(run.folder).mkdir(parents=True)
            (finding.folder(run.folder) / "module0.cu").write_text(PROGRAM)
            if finding.reduced:
                (finding.folder(run.folder) / "suite.toml").write_text(SUITE)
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
        HuntFinding(name="b", harm=Harm.SUSPECT, seen="Unlike.", cells=[cells[2].cell], **target),
        HuntFinding(name="left-by-another-run", harm=Harm.HANG, cells=["gone"]),
    )
    is_open = page.locator("#hunted [open]")
    expect(page.locator("h1")).to_contain_text("1 new finding and 1 known fault in 3 programs")
    expect(page.locator("header")).to_contain_text("No value was checked")
    expect(page.locator("#hunted summary .badge")).to_have_text(["? suspect", "○ known fault"])
    expect(page.get_by_role("gridcell")).to_have_text(["? suspect", "↯ known issue", "✓ pass"])
    expect(is_open.locator(".source pre")).to_have_text(PROGRAM)
    expect(is_open).to_contain_text("-arch=sm_90 -lto")
    expect(is_open.locator(".command").last).to_contain_text("b/suite.toml --toolkit 12.9.86")
    audit(page)
    is_open.locator("a").click()
    expect(page.get_by_role("rowheader")).to_have_text([cells[2].case])
    expect(page.locator("#cell h3")).to_be_in_viewport()

    page.locator("#hunted-a").press("Enter")
    expect(is_open).to_contain_text("Its program cannot be read")
    assert page.evaluate("location.hash") == "#finding=a"
    page.keyboard.press("Enter")
    expect(is_open).to_have_count(0)


@in_chromium
def test_a_failure_that_no_finding_explains_yet_is_not_called_nothing_new(hunt):
    page = hunt([hunted(0), hunted(1, "fail", "entry computes wrong values")])
    expect(page.locator("h1")).to_contain_text("1 surprise in 2 cells")
    expect(page.locator("#findings")).to_contain_text("entry computes wrong values")


@in_chromium
def test_a_command_in_the_header_is_set_as_code(hunt):
    idle = hunted(1, "unsupported")
    idle.reason = "run `pip install <numba>`"
    page = hunt([hunted(0), idle])
    expect(page.locator("header code")).to_have_text("pip install <numba>")
    assert "`" not in page.locator("header").inner_text() + page.title()
