"""junit.xml: the one writer, and what a run puts into it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from conformance.binaries.names import demangle_text
from conformance.model.result import Result
from conformance.model.text import one_line, printable
from conformance.runs.reach import Reach
from conformance.runs.run_folder import Run
from conformance.runs.tally import Tally, column_of, describe


class NoPass(NamedTuple):
    """Why a test did not pass."""

    tag: Literal["failure", "error", "skipped"]
    message: str
    detail: str = ""


class Test(NamedTuple):
    group: str
    name: str
    mark: NoPass | None = None
    seconds: float | None = None
    output: str = ""


def document(name: str, verdict: str, reach: Reach, tests: Iterable[Test]) -> Iterator[str]:
    listed = list(tests)
    tags = Counter(test.mark.tag for test in listed if test.mark)
    yield '<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n'
    yield (
        f'<testsuite name="{name}" tests="{len(listed)}" failures="{tags["failure"]}" '
        f'errors="{tags["error"]}" skipped="{tags["skipped"]}">\n'
    )
    for element in chain([_properties(verdict, reach)], map(_test_case, listed)):
        yield tostring(element, encoding="unicode") + "\n"
    yield "</testsuite>\n</testsuites>\n"


def render(run: Run, tally: Tally) -> Iterator[str]:
    """Surprises are failures. Known issues and unsupported cells are skipped."""
    status, verdict = tally.verdict(run.shortfall)
    of_the_run = {
        "the run is complete": run.shortfall,
        "what is required has run": tally.unmet_requirement(),
        "the hunt found nothing new": verdict if tally.of_a_hunt and status else None,
    }
    lacks = [
        Test("conformance", name, NoPass("error", why)) for name, why in of_the_run.items() if why
    ]
    return document("conformance", verdict, tally.reach, [*map(_test_of, run.results()), *lacks])


def _test_of(result: Result) -> Test:
    column, mark = column_of(result), None
    if column in ("surprise", "error"):
        lines = [demangle_text(result.reason), *(f"hint: {hint}" for hint in result.hints)]
        mark = NoPass(
            "failure" if column == "surprise" else "error", describe(result), "\n".join(lines)
        )
    elif column != "pass":
        mark = NoPass("skipped", f"{column}: {result.known_issue or result.reason}")
    values = f"values: {result.evidence}" if result.evidence else ""
    return Test(f"{result.backend}@{result.toolkit}", result.cell, mark, result.seconds, values)


def _properties(verdict: str, reach: Reach) -> Element:
    element = Element("properties")
    done, *gaps = reach.lines()
    for name, value in [("verdict", verdict), ("reach", done), *(("gap", gap) for gap in gaps)]:
        SubElement(element, "property", name=name, value=one_line(value, 1000))
    return element


def _test_case(test: Test) -> Element:
    element = Element("testcase", classname=printable(test.group), name=printable(test.name))
    if test.seconds is not None:
        element.set("time", f"{test.seconds:.6f}")
    if mark := test.mark:
        SubElement(element, mark.tag, message=one_line(mark.message)).text = printable(mark.detail)
    if test.output:
        SubElement(element, "system-out").text = test.output
    return element
