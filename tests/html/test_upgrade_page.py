"""The page of a comparison."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from upgrade.made_runs import result, with_output

expect = pytest.importorskip("playwright.sync_api").expect

OLD, NEW = "12.9.86", "13.5.79"
ROOT = Path(__file__).parents[2]
WITHOUT_A_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
SUITE = """
[[case]]
id = "mine/defined-twice"
inputs = ["kernel.cu", "bump.cu", "rival.cu"]
expect = { result = "rejected" }

[[case]]
id = "mine/lto"
inputs = ["kernel.cu", "bump.cu"]
options = { lto = true }

[[case]]
id = "mine/clamp"
inputs = "k.cu"
"""


def kernel_with(registers):
    cubin = bytearray((ROOT / "fixtures/objects/kernel-13.5.cubin").read_bytes())
    cubin[cubin.index(b"\x04\x2f\x08\x00") + 8] = registers  # EIATTR_REGCOUNT
    return bytes(cubin)


def legend(page, group):
    return page.get_by_role("group", name=group, exact=True).get_by_role("button")


def test_a_failing_cell_looks_failing_and_each_side_is_counted_alone(comparison):
    (before, first), (after, second) = with_output(b"ret;", "ptx"), with_output(b"exit;", "ptx")
    page = comparison(
        [
            result("gained", "unsupported", reason="too old"),
            result("other output", "fail", "must work", steps=[before]),
            result("regressed", steps=[before]),
            result("same"),
        ],
        [
            result("gained", "fail", "must work", NEW),
            result("other output", "fail", "must work", NEW, steps=[after]),
            result("regressed", "crash", "crashed", NEW, steps=[after]),
            result("same", toolkit=NEW),
        ],
        first | second,
    )
    expect(page.locator("#matrix .square.failing")).to_have_text(["↯ crash", *["○ fail"] * 3])
    expect(legend(page, "old")).to_have_text(["○fail 1", "✓pass 2", "·unsupported 1"])
    expect(legend(page, "new")).to_have_text(["↯crash 1", "○fail 2", "✓pass 1"])
    # The regressed cell is in another finding, and its PTX changed all the same.
    expect(legend(page, "output")).to_have_text(["¶PTX changed 2"])
    legend(page, "old").filter(has_text="pass").click()
    expect(page.get_by_role("rowheader")).to_have_text(["regressed", "same"])
    legend(page, "output").click()
    expect(page.get_by_role("rowheader")).to_have_text(["regressed"])


def test_a_change_reads_from_old_to_new_whichever_side_is_selected(comparison):
    sides, artifacts = [], {}
    for toolkit, registers, ptx in ((OLD, 24, b"ret;"), (NEW, 40, b"exit;")):
        step, first = with_output(kernel_with(registers), "cubin")
        text, second = with_output(ptx, "ptx")
        step.artifacts |= text.artifacts
        artifacts |= first | second
        sides.append([result(toolkit=toolkit, steps=[step])])
    page = comparison(*sides, artifacts)
    for side in ("new", "old"):
        expect(page.locator("#cell")).to_contain_text(f"{side} side")
        expect(page.locator(".ptx .diff th")).to_have_text([f"old {OLD}", f"new {NEW}"])
        expect(page.locator(".ptx .removed, .ptx .added")).to_have_text(["ret;", "exit;"])
        expect(page.locator("#cell dd .badge")).to_have_text("≠ output changed")
        expect(page.locator("#cell .resources .up")).to_have_text("24 → 40")
        page.locator("#matrix").press("ArrowLeft")


def test_a_case_that_only_the_old_run_has_is_shown_as_lost(comparison):
    page = comparison([result("a"), result("b")], [result("a", toolkit=NEW)])
    expect(page.get_by_role("gridcell")).to_have_text(
        ["✓ pass", "", "∅ coverage lost", "✓ pass", "✓ pass", ""]
    )
    expect(page.locator("#cell")).to_contain_text("not in the new run")


@pytest.fixture(scope="module")
def real_upgrade(tmp_path_factory):
    home = tmp_path_factory.mktemp("upgrade")
    (home / "suite.toml").write_text(SUITE)
    shutil.copytree(ROOT / "fixtures/sources", home, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/verdicts/clamp-then-compare/k.cu", home)
    command = "-m conformance upgrade 12.4 12.6 --suite suite.toml --out out"
    subprocess.run([sys.executable, *command.split()], cwd=home, env=WITHOUT_A_GPU, check=False)
    return home / "out"


def test_a_real_upgrade_can_be_read_with_the_keyboard(real_upgrade, opened):
    page = opened(real_upgrade)
    cell = page.locator("#cell")
    expect(page.locator("h1")).to_contain_text("Not safe: 1 cell regressed")
    expect(page.locator("#timings svg circle").first).to_be_visible()

    page.locator("#findings .finding").first.press("Enter")
    expect(page.locator("#shown")).to_have_text("1 of 3 cases")
    expect(cell).to_contain_text("Multiple definition of 'bump'")
    page.keyboard.press("ArrowLeft")
    expect(cell).to_contain_text("Result: rejected")
    page.evaluate("() => { navigator.clipboard.writeText = async text => window.copied = text }")
    cell.get_by_role("button", name="Copy").press("Enter")
    expect(cell.get_by_role("button", name="Copied")).to_be_visible()
    assert "--case mine/defined-twice --toolkit 12.4" in page.evaluate("copied")

    page.locator("#chosen-finding").press("Enter")
    page.keyboard.press("End")
    expect(cell.locator("h3")).to_have_text("mine/lto")
    expect(cell).to_contain_text("lto=true")
    expect(cell.locator("td[data-label=registers]")).to_be_visible()
    cell.locator("summary", has_text="PTX").press("Enter")
    expect(cell.locator("pre .code-directive", has_text=".entry")).to_be_visible()


def test_a_difference_is_shown_in_its_machine_code_and_the_reach_is_told(
    real_upgrade, opened, audit
):
    page = opened(real_upgrade, "#show=change:values+changed")
    expect(page.locator("#reach")).to_contain_text("3 compiled")
    expect(page.locator("#reach")).to_contain_text("held against hardware for sm_90")
    expect(page.locator("#cell h3")).to_have_text("mine/clamp")
    expect(page.locator("#cell .badge")).to_contain_text(["pass", "values changed"])
    expect(page.locator(".machine .added", has_text=re.compile("VIMNMX.*RELU.*P0"))).to_have_count(
        1
    )
    expect(page.locator(".machine .gap").first).to_contain_text("then in entry")
    audit(page)


def test_the_table_of_kernels_leads_with_a_difference_and_has_both_sides_resources(
    cli, opened, audit, tmp_path
):
    shutil.copy(ROOT / "tests/verdicts/values/audio-bias/k.cu", tmp_path)
    (tmp_path / "a.cu").write_text("__global__ void idle(int *p) {}")
    cli("upgrade", "12.2", "12.4", "a.cu", "k.cu", "--no-timing", "--out=up")
    page = opened(tmp_path / "up")
    rows = page.locator("#kernels tbody tr")
    expect(rows).to_contain_text([re.compile("debias.*different.*new side is wrong.*→"), "idle"])
    audit(page)
