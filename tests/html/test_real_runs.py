"""The pages of real runs: their counts are the terminal's, and their commands run."""

import re
import shutil
from pathlib import Path

import pytest
from browsing import in_chromium, legend, run_shown

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = in_chromium

ROOT = Path(__file__).parents[2]
WITHOUT_A_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def numbers(text):
    return [int(one.replace(",", "")) for one in re.findall(r"(?<![\w.])\d[\d,]*(?![\w.])", text)]


def test_every_backend_has_its_counts_and_they_all_add_up(cli, tmp_path, opened):
    ran = cli("report", ROOT / "reports/reference/cuda13.jsonl.xz", "--out", "out")
    page = opened(tmp_path / "out")
    in_terminal = {
        line.split()[0]: numbers(line) for line in ran.stdout.partition("\n\n")[0].splitlines()[1:]
    }
    rows = page.locator("#counts tbody tr")
    expect(rows).to_have_count(len(in_terminal) + 1)
    *by_backend, total = (row.split("\t") for row in rows.all_inner_texts())
    assert len(by_backend) == 8
    for backend, _, *counts in by_backend:
        passed, known, _, unsupported, *_ = in_terminal[backend]
        assert numbers(" ".join(counts)) == [
            known,
            passed,
            unsupported,
            known + passed + unsupported,
        ]

    known, passed, unsupported, _ = numbers(" ".join(total))
    assert numbers(page.locator("h1").inner_text()) == [passed, known, unsupported]
    assert numbers(" ".join(legend(page, "result").all_inner_texts())) == [
        known,
        passed,
        unsupported,
    ]
    assert sum(numbers(" ".join(legend(page, "grade").all_inner_texts()))) == known
    told = re.search(
        r"([\d,]+) cells did not run.*?([\d,]+) unsupported cells",
        " ".join(page.locator("#reach").inner_text().split()),
    )
    assert sum(numbers(" ".join(told.groups()))) == unsupported


def test_the_first_and_the_last_bad_release_stand_beside_the_last_good_one(
    cli, tmp_path, opened, audit
):
    case = "wrong-code/max-of-three-with-a-negation"
    flags = ["--toolkit=12.4,12.5,12.6,12.9,13.5", "--backend=nvjitlink", "-n", 0, "--out=out"]
    cli("run", "--case", case, *flags, env=WITHOUT_A_GPU)
    page = opened(tmp_path / "out")
    page.set_viewport_size({"width": 390, "height": 500})
    for short, whole in (("12.6", "12.6.85"), ("12.9", "12.9.86")):
        page.evaluate(f"scrollTo(0, 0); location.hash = 'case={case}&on={short}'")
        expect(page.locator(".machine th")).to_have_text(["12.5.82", whole])
        expect(page.locator(".machine .removed")).to_contain_text(["IADD3"])
        expect(page.locator("#cell h3")).to_be_in_viewport()
    expect(page.locator("#split")).not_to_have_class(re.compile("labelled"))
    expect(page.locator(".rows .square small")).to_have_text(["◐"] * 5)
    audit(page)
    (again,) = run_shown(cli, page.locator("#cell"), "-n", 0, "--json", env=WITHOUT_A_GPU).results
    assert (again["toolkit"], again["fault"]) == ("12.9.86", "max-of-three-loses-negation")

    page.evaluate(f"location.hash = 'case={case}&on=12.3'")
    expect(page.locator("#stale")).to_have_text("This report has no column “12.3”.")
    expect(page.locator("#stale")).to_be_in_viewport()


def test_launches_on_a_gpu_are_shown_as_such_with_their_values(cli, tmp_path, opened):
    shutil.copytree(ROOT / "tests/formats/v2", tmp_path, dirs_exist_ok=True)  # from an H200
    cli("report", "run")
    page = opened(tmp_path / "run", "#show=values:launched")
    expect(page.locator("header")).to_contain_text("launched on NVIDIA H200")
    expect(page.locator("#reach")).to_contain_text("2 launched0 recorded0 emulated")
    expect(legend(page, "values")).to_have_text(["●launched 2"])
    expect(page.locator(".rows .square small")).to_have_text(["●", "●"])
    launch = page.locator(".launch[data-failed]").first
    expect(launch).to_contain_text("launched on sm_90")
    expect(launch.locator("tbody tr").first.locator("td")).to_have_text(["[1]", "0", "1"])
    expect(page.locator("a.file")).to_have_count(0)  # it was stored without its cubins


def test_an_upgrade_of_built_in_cases_ranks_new_faults_and_finds_old_ones(cli, tmp_path, opened):
    cases = {
        "new": "wrong-code/weak-function-with-a-large-result",
        "on both sides": "symbols/duplicate/function/ptx",
        "fixed": "wrong-code/max-of-three-with-a-negation",
        "changed": "lto/inlines-across-modules",
    }
    chosen = [f"--case={case}" for case in cases.values()]
    cli("upgrade", "12.9", "13.5", *chosen, "--no-timing", "-n", 0, "--out=up", env=WITHOUT_A_GPU)
    page = opened(tmp_path / "up")
    first = page.locator("#findings .finding").first
    expect(first).to_contain_text(cases["new"])
    expect(first.locator(".badge")).to_have_text(["+ new failure", "≠ wrong code"])

    for query, found in (
        ("wrong acceptance", ["on both sides"]),
        ("error-printed-yet-linked", ["on both sides"]),
        ("Wrong code", ["new", "fixed"]),
    ):
        page.locator("#search").fill(query)
        expect(page.get_by_role("rowheader")).to_have_text([cases[name] for name in found])

    # The same runs, compared into a folder that lies elsewhere.
    cli("diff", "up/old", "up/new", "--out", "far/away")
    for folder in (tmp_path / "up", tmp_path / "far/away"):
        page = opened(folder, f"#case={cases['changed']}")
        expect(page.locator(".machine")).to_contain_text("run nvdisasm on")
        paths = page.locator("#cell a.file").all_text_contents()
        assert len(paths) > 2 and all((folder / path).is_file() for path in paths)
