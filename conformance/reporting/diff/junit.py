"""What a comparison puts into junit.xml: a cell fails if it makes the upgrade unsafe."""

from collections.abc import Iterator

from conformance.compare.comparison import Comparison
from conformance.model.text import one_line
from conformance.reporting.junit import NoPass, Test, document


def render(comparison: Comparison) -> Iterator[str]:
    return document("upgrade", comparison.verdict()[1], comparison.reach, _tests(comparison))


def _tests(comparison: Comparison) -> Iterator[Test]:
    unjudged = NoPass("skipped", "not judged in both runs")
    marks = {pair: unjudged for pair in comparison.pairs if not pair.judged_twice}
    for finding in reversed(comparison.findings):  # so that the gravest has the last word
        status, message = finding.change.exit_status, f"{finding.change}: {finding.heading}"
        for pair, detail in finding.cells if status else ():
            marks[pair] = NoPass("failure" if status == 1 else "error", message, detail)
    for pair in comparison.pairs:
        old, new = pair.cells
        yield Test(pair.backend, new or old, marks.get(pair))
    # What the verdict does not cover must show in a viewer that hides properties, too.
    lacks = [NoPass("error", doubt) for doubt in comparison.doubts]
    lacks += [NoPass("skipped", words) for words in comparison.reach.shortfalls().values()]
    yield from (Test("reach", one_line(lack.message), lack) for lack in lacks)
