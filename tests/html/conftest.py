"""One browser of each engine, with one tab, serves every test: starting them is the main cost."""

import json
import os
import shutil
from pathlib import Path

import pytest
from browsing import IS_DARK
from upgrade.made_runs import write_run

from conformance.compare.diff import compare, join
from conformance.reporting.diff import folder
from conformance.reporting.reports import write_reports

AUDIT = Path(__file__).with_name("audit.js").read_text()
SCREENS = {390: 844, 1280: 800, 1920: 1080}


@pytest.fixture(scope="session")
def playwright():
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=20_000)
    with api.sync_playwright() as started:
        yield started


def _program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"there is no {names[0]} on PATH")


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def tab(request, playwright):
    """Chromium's system is light and Firefox's is dark. `tab.trouble` gathers what went wrong."""
    if request.param == "chromium":
        browser = playwright.chromium.launch(executable_path=_program("chromium"))
    else:
        browser = playwright.firefox.launch(
            channel="moz-firefox",  # a stock Firefox, through WebDriver BiDi
            executable_path=_program("firefox-esr", "firefox"),
            firefox_user_prefs={"layout.css.prefers-color-scheme.content-override": 0},
        )
    page = browser.new_page(color_scheme="null")
    page.set_default_timeout(60_000)
    page.engine, page.trouble = request.param, []
    page.on("pageerror", lambda error: page.trouble.append(error))
    page.on("dialog", lambda dialog: (page.trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: "://" in asked.url[:8] and note_request(page, asked.url))
    yield page
    browser.close()


def note_request(page, address):
    if not address.partition("#")[0].endswith(".html"):
        page.trouble.append(address)


@pytest.fixture
def opened(tab):
    """Opens a folder's report.html. No page may raise an error or a dialog, or load anything."""

    def open_report(place, view=""):
        tab.set_viewport_size({"width": 1280, "height": 900})
        address = (place if place.is_file() else place / "report.html").as_uri()
        if tab.url.partition("#")[0] == address:
            tab.goto("about:blank")
        tab.goto(address + view)
        return tab

    tab.trouble.clear()
    yield open_report
    assert not tab.trouble


@pytest.fixture
def report(tmp_path, opened):
    def make(results, artifacts=None, view=""):
        write_reports(write_run(tmp_path / "run", results, artifacts))
        return opened(tmp_path / "run", view)

    return make


@pytest.fixture
def comparison(tmp_path, opened):
    def make(old, new, artifacts=None):
        runs = (
            write_run(tmp_path / "old", old, artifacts),
            write_run(tmp_path / "new", new, artifacts),
        )
        folder.write_reports(compare(join(*runs)), tmp_path / "diff")
        return opened(tmp_path / "diff")

    return make


@pytest.fixture
def audit(request):
    """With CONFORMANCE_SCREENSHOTS set to a folder, each screen is photographed too."""

    def on_every_screen(page):
        assert page.evaluate(IS_DARK) == (page.engine == "firefox"), "it must follow the system"
        complaints = {}
        for width, height in SCREENS.items():
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            for _ in range(2):
                page.evaluate("document.getElementById('theme').click()")
                screen = f"{width}-{'dark' if page.evaluate(IS_DARK) else 'light'}"
                complaints[screen] = page.evaluate(AUDIT)
                if folder := os.environ.get("CONFORMANCE_SCREENSHOTS"):
                    name = f"{request.node.originalname}-{page.engine}-{screen}.png"
                    page.screenshot(path=Path(folder, name), full_page=True)
        assert len(complaints) == 6
        assert not any(complaints.values()), json.dumps(complaints)[:2000]

    return on_every_screen
