"""Every kind of page on a phone, a laptop and a wide screen, light and dark."""

import re
import subprocess
import sys

import pytest
from upgrade.made_runs import result, with_output

from conformance.binaries import fixtures
from conformance.model.result import Status

expect = pytest.importorskip("playwright.sync_api").expect

LONG_NAME = "symbols/" + "a-case-with-a-very-long-name/" * 4
RELEASES = [f"{12 + n // 18}.{n % 18 // 2}.{100 + n}" for n in range(33)]


def test_all_releases(report, audit):
    def cell(case, at, release):
        if at % 7 == 0:
            return result(case, "crash", "crashed", release, status=Status.NEW)
        if at % 5 == 0:
            return result(case, "fail", "must work", release, known_issue="It is known. " * 9)
        outcome = "unsupported" if at < 3 else "pass"
        return result(case, outcome, "", release, reason="needs a later release")

    cases = [LONG_NAME, "名前/" * 12, "short"]
    page = report([cell(case, *numbered) for case in cases for numbered in enumerate(RELEASES)])
    expect(page.locator("#cell h3")).to_be_visible()
    expect(page.locator(".head .slot")).to_have_text(RELEASES)
    audit(page)


def test_an_upgrade_with_long_labels(comparison, audit):
    pins = {"cuda-bindings": "12.9.11", "cuda-core": "1.3.1", "numba-cuda": "0.30.4"}
    (before, first), (after, second) = (
        with_output(f"ld.param.u64 %rd1, [{'long_name_' * 9}];\n{line}".encode(), "ptx")
        for line in ("add.s32 %r1, %r2, 1;", "sub.s32 %r1, %r2, 1;")
    )
    backends = ["nvjitlink", "cuda-bindings", "cuda-core", "numba", "cuda-bindings-culink"]

    def side(toolkit, step, *endings):
        return [
            result(case, *ending, toolkit, backend=backend, pins=pins, steps=[step])
            for backend in backends
            for case, ending in zip((LONG_NAME, "b", "c", "d"), endings, strict=True)
        ]

    good, bad, absent = ("pass", ""), ("fail", "must work"), ("unsupported", "")
    old = side("12.9.86", before, good, bad, absent, good)
    page = comparison(old, side("13.5.79", after, bad, good, bad, good), first | second)
    expect(page.locator(".diff")).to_be_visible()
    expect(page.locator(".head .slot")).to_have_text(["old 12.9.86", "new 13.5.79", "change"])
    audit(page)


def test_every_backend_on_one_release(report, audit):
    backends = ["nvjitlink", "cuda-bindings", "cuda-core", "numba", "cuda-bindings-culink"]
    page = report([result(LONG_NAME, backend=backend) for backend in backends])
    expect(page.locator("#cell h3")).to_be_visible()
    expect(page.locator(".head .slot")).to_have_text(backends)
    audit(page)


@pytest.fixture(scope="session")
def real_support(tmp_path_factory):
    out = tmp_path_factory.mktemp("support")
    files = map(fixtures.path, ("objects/bump-12.0.a", "ltoir/bump-12.9.ltoir"))
    flags = ["--toolkit", "12.0,12.1,12.9", "--out", out]
    subprocess.run([sys.executable, "-m", "conformance", "support", *files, *flags], check=True)
    return out


def test_the_releases_that_a_library_supports(real_support, opened, audit):
    page = opened(real_support, "#release=12.1&open=all+files")
    expect(page.locator(".bars").first).to_have_text("↯✕✓")
    expect(page.locator("summary", has_text="bump-12.0.a").locator(".bars")).to_have_text("↯✓")
    expect(page.locator("#answer")).to_contain_text(re.compile(r"12.1.105 refused: .*bump-12.9"))
    expect(page.locator(".line[open] dt")).to_contain_text(["links on", "12.0.140", "12.1.105"])
    expect(page.locator("#requirements pre")).to_have_text("nvidia-nvjitlink-cu12>=12.9.86")
    expect(page.locator("#wrong-code")).to_contain_text("max(max(a, -b), c)")
    audit(page)
