"""summary.md for a comparison: short enough for a pull request comment or a CI job summary."""

from conformance.compare.comparison import Comparison, Finding
from conformance.model.text import bold, code_span, counted
from conformance.reporting import kernel_words
from conformance.reporting.summary import reach_lines

# With every span at its longest, these keep the text under GitHub's 65,536 characters.
_MOST_GRAVE = 15
_MOST_OTHERS = 20
_MOST_CELLS = 3


def render(comparison: Comparison) -> str:
    lines = [f"## CUDA link upgrade: {code_span(comparison.title)}", ""]
    lines += [bold(comparison.verdict()[1]), "", *reach_lines(comparison.reach), ""]
    if counts := comparison.counts:
        lines += [f"| compared | {' | '.join(counts)} |", f"|{'--:|' * (len(counts) + 1)}"]
        lines += [
            f"| {' | '.join(f'{n:,}' for n in (comparison.compared, *counts.values()))} |",
            "",
        ]
    if grave := [finding for finding in comparison.findings if finding.change.exit_status]:
        lines += [*_listed(grave, _MOST_GRAVE), ""]
    if kernels := kernel_words.counts_line(comparison):
        lines += [kernels, ""]
    for pair, kernel in kernel_words.differing(comparison)[:_MOST_CELLS]:
        first, *rest = (code_span(one, 300) for one in kernel_words.about_witness(pair, kernel))
        lines += [f"- {first}", *(f"  - {one}" for one in rest), ""]
    if grown := _grown(comparison):
        lines += ["Kernels that grew most:", "", *grown, ""]
    if others := [finding for finding in comparison.findings if not finding.change.exit_status]:
        heading = counted(len(others), "other finding" if grave else "finding")
        lines += [f"<details><summary>{heading}</summary>", ""]
        lines += [*_listed(others, _MOST_OTHERS), "", "</details>", ""]
    lines += [f"- Note: {code_span(note)}" for note in comparison.notes]
    return "\n".join(lines).rstrip() + "\n"


def _grown(comparison: Comparison) -> list[str]:
    changes = [(pair, one) for pair, output in comparison.outputs for one in output.resources[:1]]
    changes.sort(key=lambda change: change[1].rank)
    return [
        f"- {code_span(str(pair.row), 120)}: {code_span(str(one))}"
        for pair, one in changes[:_MOST_CELLS]
        if one.new > one.old
    ]


def _listed(findings: list[Finding], most: int) -> list[str]:
    lines = []
    for finding in findings[:most]:
        size = counted(len(finding.cells), "cell")
        lines.append(f"- **{finding.change}**, {size}: {code_span(finding.heading)}")
        for pair, detail in finding.cells[:_MOST_CELLS]:
            name = f"{code_span(str(pair.row), 120)} on {code_span(pair.backend, 40)}"
            lines.append(f"  - {name}: {code_span(detail, 160)}" if detail else f"  - {name}")
        if len(finding.cells) > _MOST_CELLS:
            lines.append(f"  - and {len(finding.cells) - _MOST_CELLS:,} more")
    if len(findings) > most:
        lines += ["", f"report.html has {counted(len(findings) - most, 'more finding')}."]
    return lines
