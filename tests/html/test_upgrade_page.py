"""The page of a comparison."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from browsing import in_chromium, legend, run_shown
from markdown_it import MarkdownIt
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

[[case]]
id = "mine/other"
inputs = "other.cu"
"""
OTHER = """
namespace a_namespace_with_a_very_long_name {
template <class T, class U> __global__ void idle(T *, U *) {}
template __global__ void idle(unsigned long long *, const volatile double *);
}
extern "C" __global__ void timed(int *p) { p[0] = clock() + max(max(p[1], -p[2]), p[3]); }
"""


def kernel_with(registers):
    cubin = bytearray((ROOT / "fixtures/objects/kernel-13.5.cubin").read_bytes())
    cubin[cubin.index(b"\x04\x2f\x08\x00") + 8] = registers  # EIATTR_REGCOUNT
    return bytes(cubin)


@in_chromium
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
    expect(page.locator("#matrix .square.failing")).to_have_text(
        ["↯ crash", "○ fail", "+ new failure", *["○ fail"] * 2]
    )
    expect(legend(page, "old")).to_have_text(["○fail 1", "✓pass 2", "·unsupported 1"])
    expect(legend(page, "new")).to_have_text(["↯crash 1", "○fail 2", "✓pass 1"])
    # The regressed cell is in another finding, and its PTX changed all the same.
    expect(legend(page, "output")).to_have_text(["¶PTX changed 2"])
    legend(page, "old").filter(has_text="pass").click()
    expect(page.get_by_role("rowheader")).to_have_text(["regressed", "same"])
    legend(page, "output").click()
    expect(page.get_by_role("rowheader")).to_have_text(["regressed"])


@in_chromium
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


@in_chromium
def test_a_case_that_only_the_old_run_has_is_shown_as_lost(comparison):
    page = comparison([result("a"), result("b")], [result("a", toolkit=NEW)])
    expect(page.get_by_role("gridcell")).to_have_text(
        ["✓ pass", "", "∅ coverage lost", "✓ pass", "✓ pass", ""]
    )
    expect(page.locator("#cell")).to_contain_text("not in the new run")


@pytest.fixture(scope="session")
def real_upgrade(tmp_path_factory):
    home = tmp_path_factory.mktemp("upgrade")
    (home / "suite.toml").write_text(SUITE)
    shutil.copytree(ROOT / "fixtures/sources", home, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/verdicts/clamp-then-compare/k.cu", home)
    (home / "other.cu").write_text(OTHER)
    command = "-m conformance upgrade 12.4 12.6 --suite suite.toml --out out"
    subprocess.run([sys.executable, *command.split()], cwd=home, env=WITHOUT_A_GPU, check=False)
    return home / "out"


def test_a_real_upgrade_can_be_read_with_the_keyboard(real_upgrade, opened):
    page = opened(real_upgrade)
    cell = page.locator("#cell")
    expect(page.locator("h1")).to_contain_text("Not safe: 1 cell regressed")
    expect(page.locator("#timings svg circle").first).to_be_visible()

    page.locator("#findings .finding").first.press("Enter")
    expect(page.locator("#shown")).to_have_text("1 of 4 cases")
    expect(cell).to_contain_text("Multiple definition of 'bump'")
    page.keyboard.press("ArrowLeft")
    expect(cell).to_contain_text("Result: rejected")
    page.evaluate("() => { navigator.clipboard.writeText = async text => window.copied = text }")
    cell.get_by_role("button", name="Copy").press("Enter")
    expect(cell.get_by_role("button", name="Copied")).to_be_visible()
    assert "--case mine/defined-twice --toolkit 12.4" in page.evaluate("copied")

    page.locator("#chosen-finding").press("Enter")
    page.locator("#search").fill("mine/lto")
    page.locator("#search").press("Enter")
    expect(cell.locator("h3")).to_have_text("mine/lto")
    expect(cell).to_contain_text("lto=true")
    expect(cell.locator("td[data-label=registers]")).to_be_visible()
    cell.locator("summary", has_text="PTX").press("Enter")
    expect(cell.locator("pre .code-directive", has_text=".entry")).to_be_visible()


@in_chromium
def test_a_difference_is_shown_in_its_machine_code_and_the_reach_is_told(real_upgrade, opened):
    page = opened(real_upgrade, "#show=change:values+changed")
    expect(page.locator("#reach")).to_contain_text("4 compiled")
    expect(page.locator("#reach")).to_contain_text("held against hardware for sm_90")
    expect(page.locator("#cell h3")).to_have_text("mine/clamp")
    expect(page.locator("#cell .badge")).to_contain_text(["pass", "screened", "values changed"])
    expect(page.locator(".machine .added", has_text=re.compile("VIMNMX.*RELU.*P0"))).to_have_count(
        1
    )
    expect(page.locator(".machine .gap").first).to_contain_text("then in entry")
    screened = re.search(r"(\d+) screened", page.locator("#reach").inner_text())[1]
    expect(legend(page, "new values")).to_contain_text([f"◇screened {screened}", "◌unchecked"])


def test_the_page_opens_on_the_kernels_and_a_difference_opens_to_its_instruction(
    real_upgrade, opened, audit
):
    page = opened(real_upgrade)
    lines = page.locator("#kernels summary")
    expect(page.locator("main > section:visible").first).to_have_id("kernels")
    expect(lines.first).to_contain_text(re.compile(r"different.*mine/clamp.*screened\d+%"))
    expect(lines.nth(2)).to_contain_text(re.compile("uncheckedtimed .*CLOCK"))
    for heading in ("compile ms", "link ms"):
        time = lines.first.locator(f"[data-label='{heading}']")
        expect(time).to_have_text(re.compile(r"^[\d.,]+ → [\d.,]+$"))

    page.keyboard.press("/")
    page.keyboard.type("clamp")
    page.keyboard.press("Enter")
    expect(lines).to_be_focused()
    page.keyboard.press("Enter")
    page.reload()
    witness = page.locator("#kernels [open]")
    expect(witness).to_contain_text(re.compile("The new side is wrong.*clamp-then-compare fits"))
    expect(witness.locator(".both th")).to_have_text(["", "old 12.4.127", "new 12.6.85"])
    expect(witness.locator("mark")).to_contain_text(["ISETP", "VIMNMX.RELU"])
    source = (real_upgrade.parent / "k.cu").read_text().splitlines()
    number, line = next(one for one in enumerate(source, 1) if "max(min(" in one[1])
    expect(witness.locator(".wrong .origin")).to_have_text(f"k.cu:{number} {line}")
    audit(page)


@in_chromium
def test_a_witness_has_the_values_of_the_record_and_commands_that_run(real_upgrade, opened, cli):
    page = opened(real_upgrade, "#kernel=mine/clamp:entry")
    witness = page.locator("#kernels [open]")
    place, old, new = witness.locator(".both tbody tr").first.inner_text().split("\t")
    assert f'"{place} is {new}, not {old}"' in (real_upgrade / "comparison.jsonl").read_text()

    there = {"cwd": real_upgrade.parent, "env": {"CUDA_VISIBLE_DEVICES": ""}}
    assert "Confirmed by emulation" in run_shown(cli, witness, starting="repro", **there).stdout
    assert "GPU" in run_shown(cli, witness, starting="execute", **there).stderr


@in_chromium
def test_the_summary_has_the_same_table(real_upgrade, opened):
    page = opened(real_upgrade)
    expect(page.locator("#kernels summary code").last).to_have_text("idle<…>")
    on_page = page.locator("#kernels summary").evaluate_all(
        "all => all.map(one => [...one.querySelectorAll('.named code, .figure')]"
        ".map(part => part.textContent))"
    )
    counts = page.locator("#answers .muted").all_inner_texts()
    assert sum(map(int, counts)) == len(on_page)
    page.goto("about:blank")  # a report's timers would outlive its elements
    page.set_content(MarkdownIt().enable("table").render((real_upgrade / "summary.md").read_text()))
    rows = page.locator("table").first.locator("tbody tr").all_inner_texts()
    assert [[cells[1], *cells[4:]] for row in rows for cells in [row.split("\t")]] == on_page
