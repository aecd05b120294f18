"""Finding one's way: the address, the filters and the keyboard."""

import re

import pytest
from upgrade.made_runs import result

from conformance.model.result import Status

expect = pytest.importorskip("playwright.sync_api").expect

RELEASES = ("12.8.93", "12.9.86", "13.0.88")
NO_LTO = "numba cannot express the option lto"


def cell(case, release, backend):
    known = {"toolkit": release, "backend": backend, "rule": f"The rule of {case[0]}."}
    if case == "crashes" and release != RELEASES[0]:
        return result(case, "crash", "SIGSEGV", status=Status.NEW, **known)
    if case.startswith("lto") and backend == "numba":
        return result(case, "unsupported", reason=NO_LTO, **known)
    return result(case, **known)


CASES = ("a&b=c #d+é", "crashes", "lto/one", "lto/two")
RESULTS = [cell(c, r, b) for b in ("nvjitlink", "numba") for r in RELEASES for c in CASES]


def seen(page):
    """All that the reader has chosen, as it is drawn."""
    page.wait_for_function(
        "document.querySelector('[aria-selected=true]').title"
        ".startsWith(document.querySelector('#cell h3')?.textContent)"
    )
    return page.evaluate(
        """() => [...document.querySelectorAll(
            '[aria-pressed=true], [aria-selected=true], [role=rowheader], #search, #rival')]
            .map(node => node.value || node.title || node.textContent)"""
    )


def test_every_choice_is_in_the_address_and_back_undoes_it(report):
    page = report(RESULTS)
    choices = [
        page.locator("#findings .finding").click,
        page.get_by_role("button", name="numba").click,
        page.locator("#chosen-finding").click,
        page.get_by_role("button", name="pass").click,
        lambda: page.locator("#search").press_sequentially("rule of"),
        page.get_by_role("gridcell", name=f"{CASES[0]}, 12.9.86").click,
        lambda: page.locator("#rival").select_option("13.0.88 (pass)"),
    ]
    views = [seen(page)]
    for choose in choices:
        choose()
        views.append(seen(page))
        assert views[-1] != views[-2]
    assert page.evaluate("location.hash") == (
        "#backend=numba&show=result:pass&q=rule+of&case=a%26b%3Dc+%23d%2B%C3%A9"
        "&on=12.9.86&with=13.0.88"
    )
    page.reload()
    assert seen(page) == views.pop()
    expect(page.locator("#cell h3")).to_be_in_viewport()
    for earlier in reversed(views):
        page.evaluate(
            "new Promise(done => { addEventListener('popstate', () => setTimeout(done, 30));"
            "history.back() })"
        )
        assert seen(page) == earlier


def test_an_address_from_another_report_says_what_is_missing(report):
    page = report(RESULTS, view="#case=gone&show=result:pass&finding=%3Cb%3E&q=%")
    expect(page.locator("#stale")).to_have_text(
        "This report has no finding “<b>” and no case “gone”."
    )
    page.locator("#search").fill("")
    expect(page.locator("#stale")).to_be_hidden()
    expect(page.get_by_role("rowheader")).to_have_count(4)


def test_causes_say_where_they_are_and_reasons_can_be_searched(report):
    page = report(RESULTS)
    names = page.get_by_role("rowheader")
    expect(page.locator("#findings .finding")).to_contain_text(
        "4 cells on nvjitlink, numba; 12.9.86 to 13.0.88"
    )
    expect(page.locator("#gaps .finding")).to_contain_text([f"{NO_LTO}6 cells on numba"])
    page.locator("#search").fill("sigsegv")
    expect(names).to_have_text(["crashes"])
    expect(page.locator("#gaps h2")).to_have_text("Unsupported: 0 of 1 reason")
    page.locator("#search").fill("cannot EXPRESS")
    expect(page.get_by_role("group", name="backend").get_by_role("button")).to_have_text(
        ["nvjitlink!0", "numba!2"]
    )
    page.locator("#gaps .finding").click()
    expect(names).to_have_text(["lto/one", "lto/two"])
    expect(page.locator("#cell")).to_contain_text(NO_LTO)


def test_the_focus_is_never_lost(report):
    known = [result(f"z{n}", "fail", "must", known_issue=f"Fault {n}.") for n in range(7)]
    page = report([*RESULTS, *known])

    def press(key, then_focused):
        page.keyboard.press(key)
        expect(page.locator(then_focused)).to_be_focused()

    page.get_by_role("button", name="Show more").focus()
    press("Enter", "#findings .finding >> nth=6")
    press("Enter", "#matrix")
    press("Shift+Tab", "#chosen-finding")
    press("Enter", "#matrix")
    press("Shift+Tab", "#filters button >> nth=-1")
    press("Shift+Tab", "#filters button >> nth=-2")
    press("Space", "#filters button[aria-pressed=true] >> nth=-1")
    press("/", "#search")
    press("Enter", "#matrix")
    press("End", "#matrix")
    press("ArrowLeft", "#matrix")
    expect(page.locator("#cell")).to_contain_text("--case lto/two --toolkit 12.8.93")
    page.wait_for_function("location.hash.includes('case=lto/two&on=12.8.93')")
    press("Enter", "#cell")
    press("Tab", "#rival")
    page.locator("#rival").select_option("nothing")
    expect(page.locator("#rival [selected]")).to_have_count(0)
    expect(page.locator("#rival")).to_be_focused()
    press("Tab", ".command button")
    page.keyboard.press("Enter")
    expect(page.locator(".command button")).to_have_text(re.compile("Copied|Selected"))
    press("Escape", "#matrix")


def test_on_a_phone_a_tap_brings_the_details_into_sight(report):
    page = report([result(f"case{n:02}") for n in range(40)])
    page.set_viewport_size({"width": 390, "height": 500})
    page.get_by_role("gridcell", name="case01").click()
    expect(page.locator("#cell h3")).to_have_text("case01")
    expect(page.locator("#cell h3")).to_be_in_viewport()
    page.locator("#back").click()
    expect(page.locator("#matrix")).to_be_focused()
