import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as started:
        yield started.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens a folder's report.html. No page may raise an error or a dialog, or load anything."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(60_000)
    trouble = []

    def open_report(folder):
        address = (folder / "report.html").as_uri()
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == address or trouble.append(asked.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert not trouble
