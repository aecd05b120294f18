"""What the tests of the pages share."""

import shlex

import pytest

in_chromium = pytest.mark.parametrize("tab", ["chromium"], indirect=True, scope="session")
"""For a test of what a page says, which a second browser would only repeat."""
IS_DARK = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128"


def run_shown(cli, within, *more, starting="", **options):
    """Really run the first command that this part of a page shows."""
    shown = within.locator(".command pre", has_text=f"conformance {starting}").first.text_content()
    return cli(*shlex.split(shown)[1:], *more, **options)


def legend(page, group):
    return page.get_by_role("group", name=group, exact=True).get_by_role("button")
