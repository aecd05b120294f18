"""summary.md, of a run or of a comparison, for a pull request or a CI job summary."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from conformance.model.screening import Values
from conformance.model.text import bold, code_span, counted
from conformance.runs.reach import Reach
from conformance.runs.run_folder import Run
from conformance.runs.tally import COLUMNS, Group, Tally

if TYPE_CHECKING:
    from conformance.compare.comparison import Comparison, Finding
    from conformance.reporting.kernel_words import KernelLine

# With every span at its longest, these keep all but a table of kernels under GitHub's 65,536
# characters for a comment.
_MOST_ROWS, _MOST_GAPS, _MOST_ITEMS, _MOST_EXAMPLES = 60, 10, 15, 3
_OPEN_KERNELS = 20


def of_run(run: Run, tally: Tally) -> str:
    gpu, driver = run.header.gpu, run.header.driver
    rows = [
        [*map(code_span, labels), *(f"{counts[name]:,}" for name in COLUMNS)]
        for labels, counts in tally.sorted_rows()
    ]
    idle = [f"- {code_span(name)}: {code_span(why)}" for name, why in tally.idle_backends().items()]
    return _document(
        "CUDA link conformance",
        tally.verdict(run.shortfall)[1],
        f"On {code_span(f'{gpu}, driver {driver}')}." if gpu else "Linked without a GPU.",
        *_reach(tally.reach),
        tally.about_kernels,
        _table(["backend", "toolkit", *COLUMNS], rows[:_MOST_ROWS], left=2),
        _rest(len(rows) - _MOST_ROWS, "row"),
        "### Surprises and errors" * bool(tally.groups),
        *_listed(list(map(_group, tally.groups.values())), "group"),
        "### Not run" * bool(idle),
        *_listed(idle, "backend"),
    )


def of_comparison(comparison: "Comparison") -> str:
    counts = {"compared": comparison.compared} | {str(k): n for k, n in comparison.counts.items()}
    grave = [_finding(one) for one in comparison.findings if one.change.needs_attention]
    others = [_finding(one) for one in comparison.findings if not one.change.needs_attention]
    heading = counted(len(others), "other finding" if grave else "finding")
    return _document(
        f"CUDA link upgrade: {code_span(comparison.title)}",
        comparison.verdict()[1],
        *(_kernels(comparison) if comparison.kernels else ()),
        _table(list(counts), [[f"{n:,}" for n in counts.values()]]) * bool(comparison.findings),
        *_listed(grave, "finding"),
        *_grown(comparison),
        *_folded(heading, *_listed(others, "finding")) * bool(others),
        *_reach(comparison.reach),
        "\n".join(f"- Note: {code_span(note)}" for note in comparison.notes),
    )


def _document(title: str, verdict: str, *paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, [f"## {title}", bold(verdict), *paragraphs])) + "\n"


def _reach(reach: Reach) -> list[str]:
    done, *gaps = reach.lines(_MOST_GAPS)
    return [done, "\n".join(f"- {code_span(gap, 400)}" for gap in gaps)]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 0) -> str:
    """The first `left` columns are text, and the others numbers."""
    rule = ["---" if at < left else "--:" for at in range(len(headings))]
    cells = ((cell.replace("|", "\\|") for cell in row) for row in (headings, rule, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _listed(items: Sequence[str], noun: str) -> list[str]:
    return ["\n".join(items[:_MOST_ITEMS]), _rest(len(items) - _MOST_ITEMS, noun)]


def _item(heading: str, below: Iterable[str]) -> str:
    return "\n  - ".join([f"- {heading}", *below])


def _rest(count: int, noun: str) -> str:
    return f"report.html has {counted(count, f'more {noun}')}." if count > 0 else ""


def _folded(title: str, *paragraphs: str) -> list[str]:
    return [f"<details><summary>{title}</summary>", *paragraphs, "</details>"]


def _group(group: Group) -> str:
    cases = ", ".join(map(code_span, list(group.cases)[:_MOST_EXAMPLES]))
    more = ", ..." * (len(group.cases) > _MOST_EXAMPLES)
    heading = f"{code_span(group.heading)} in {counted(group.cells, 'cell')}: {cases}{more}"
    return _item(heading, (f"Hint: {code_span(hint, 400)}" for hint in group.example.hints))


def _finding(finding: "Finding") -> str:
    cells = [
        f"{code_span(str(pair.row), 120)} on {code_span(pair.backend, 40)}"
        + f": {code_span(detail, 160)}" * bool(detail)
        for pair, detail in finding.cells[:_MOST_EXAMPLES]
    ]
    cells += [f"and {rest:,} more"] if (rest := len(finding.cells) - len(cells)) else []
    size = counted(len(finding.cells), "cell")
    return _item(f"**{finding.change}**, {size}: {code_span(finding.heading, 400)}", cells)


def _kernels(comparison: "Comparison") -> list[str | None]:
    """Every kernel has its row. Those that need no attention fold away if there are many."""
    from conformance.reporting import kernel_words

    lines = kernel_words.lines(comparison)
    grave = sum(line.values in (Values.DIFFERENT, Values.UNCHECKED) for line in lines)
    headings = ["values", "kernel", "case", "evidence", "ran", *kernel_words.HEADINGS]
    first, rest = lines[: max(grave, _OPEN_KERNELS)], lines[max(grave, _OPEN_KERNELS) :]
    witnesses = [
        [code_span(words, 300) for words in kernel_words.about_witness(line)]
        for line in lines
        if line.kernel.found.answer.witness
    ]
    folded = _folded(counted(len(rest), "more kernel"), _table(headings, map(_row, rest), left=4))
    return [
        kernel_words.counts_line(comparison),
        _table(headings, map(_row, first), left=4),
        *folded * bool(rest),
        kernel_words.ABOUT_THE_TABLE,
        *_listed([_item(own[0], own[1:]) for own in witnesses], "difference"),
    ]


def _row(line: "KernelLine") -> list[str]:
    is_grave = line.values in (Values.DIFFERENT, Values.UNCHECKED) and not line.is_cured
    answer = f"**{line.values}**" if is_grave else line.values + ", cured" * line.is_cured
    why = "".join(f": {code_span(remark)}" for remark in line.remarks[:1])
    figures = (f"**{text}**" if trend > 0 else text for text, trend in line.figures)
    names = code_span(line.name), code_span(str(line.pair.row))
    return [answer, *names, ", ".join(line.evidence) + why, line.ran, *figures]


def _grown(comparison: "Comparison") -> list[str]:
    changes = [(pair, one) for pair, output in comparison.outputs for one in output.resources[:1]]
    changes.sort(key=lambda change: change[1].rank)
    grown = [
        f"- {code_span(str(pair.row), 120)}: {code_span(str(one))}"
        for pair, one in changes[:_MOST_EXAMPLES]
        if one.new > one.old
    ]
    return ["Kernels that grew most:", "\n".join(grown)] * bool(grown)
