"""Expected and computed values, and how they are known."""

import pytest
from browsing import in_chromium
from upgrade.made_runs import result, with_output

from conformance.model.launch import Argument, Evidence, Launch, Launched, Reply
from conformance.runs import arrays

expect = pytest.importorskip("playwright.sync_api").expect


def launched(case, argument, got, evidence=Evidence.LAUNCHED, **fields):
    """A cell whose kernel left `got` in its one argument, and its artifacts."""
    step, artifacts = with_output(b"code", "cubin")
    step.launches = [Launch(kernel="_Z4fillPi", arguments=arrays.stowed([argument], artifacts))]
    computed = arrays.stowed([Argument(dtype=argument.dtype, values=got)], artifacts)
    replies = [Launched(1, 1, evidence, Reply(gpu="sm_90", computed=computed))] if got else []
    executed = bool(got) and evidence == Evidence.LAUNCHED
    return result(case, steps=[step], launched=replies, executed=executed, **fields), artifacts


def test_wrong_values_stand_beside_the_right_ones_with_their_source(report, audit):
    right = tuple(2**63 + n for n in range(1000))
    wrong = (*right[:700], 2**63 + 701, *right[701:])
    cells, stores = zip(
        launched("a", Argument(dtype="u64", expect=right), wrong),
        launched("b", Argument(dtype="f32", expect=(0.0, 0.1)), (-0.0, 0.1), Evidence.RECORDED),
        launched("c", Argument(expect=(1,)), None),
        strict=True,
    )
    page = report(cells, stores[0] | stores[1])
    values = page.locator(".launch")
    legend = page.get_by_role("group", name="values").get_by_role("button")
    expect(legend).to_have_text(["●launched 1", "◐recorded 1", "◌unchecked 1"])
    expect(values).to_contain_text("Kernel fill(int*)valueslaunched on sm_90")
    expect(values.locator("summary")).to_have_text("argument 1: u64[1000], 1 of 1,000 wrong")
    expect(values.locator("td")).to_have_text(["[700]", str(right[700]), str(wrong[700])])
    audit(page)
    legend.nth(1).click()
    expect(values).to_contain_text("not launched in this run")
    expect(values.locator("td")).to_have_text(["[0]", "0", "-0"])
    legend.nth(1).click()
    page.locator("#matrix").press("End")
    expect(values).to_contain_text("not launched, so no value was checked")


@in_chromium
def test_values_that_nothing_foretells_are_compared_between_releases(comparison):
    old, artifacts = launched("a", Argument(count=3), (1, 2, 3))
    new, _ = launched("a", Argument(count=3), (1, 5, 3), toolkit="13.5.79")
    page = comparison([old], [new], artifacts)
    expect(page.locator(".launch summary")).to_contain_text("1 of 3 differ")
    expect(page.locator(".launch :is(th, td)")).to_have_text(
        ["element", "old 12.9.86", "new 13.5.79", "[1]", "2", "5"]
    )
