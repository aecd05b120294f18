"""summary.md: short enough for a pull request comment or a CI job summary."""

from conformance.model.text import bold, code_span, counted
from conformance.runs.reach import Reach
from conformance.runs.run_folder import Run
from conformance.runs.tally import COLUMNS, Tally

_MOST_ROWS = 60
_MOST_GROUPS = 20
_MOST_CASES = 3
_MOST_GAPS = 10


def render(run: Run, tally: Tally) -> str:
    lines = ["## CUDA link conformance", "", bold(tally.verdict(run.shortfall)[1]), ""]
    gpu, driver = run.header.gpu, run.header.driver
    lines += [f"On {code_span(f'{gpu}, driver {driver}')}." if gpu else "Linked without a GPU.", ""]

    lines += [*reach_lines(tally.reach), ""]
    lines += [tally.about_kernels, ""] if tally.about_kernels else []

    lines += [f"| backend | toolkit | {' | '.join(COLUMNS)} |", f"|---|---|{'--:|' * len(COLUMNS)}"]
    rows = tally.sorted_rows()
    for labels, counts in rows[:_MOST_ROWS]:
        cells = [code_span(label).replace("|", "\\|") for label in labels]
        lines.append(f"| {' | '.join([*cells, *(str(counts[name]) for name in COLUMNS)])} |")
    lines += _rest(len(rows) - _MOST_ROWS, "row")

    if tally.groups:
        lines += ["", "### Surprises and errors", ""]
    for group in list(tally.groups.values())[:_MOST_GROUPS]:
        cases = ", ".join(code_span(case) for case in list(group.cases)[:_MOST_CASES])
        more = ", ..." if len(group.cases) > _MOST_CASES else ""
        lines.append(
            f"- {code_span(group.heading)} in {counted(group.cells, 'cell')}: {cases}{more}"
        )
        lines += [f"  - Hint: {code_span(hint, 400)}" for hint in group.example.hints]
    lines += _rest(len(tally.groups) - _MOST_GROUPS, "group")

    if idle := tally.idle_backends():
        lines += ["", "### Not run", ""]
        lines += [f"- {code_span(name)}: {code_span(reason)}" for name, reason in idle.items()]
    return "\n".join(lines) + "\n"


def reach_lines(reach: Reach) -> list[str]:
    done, *gaps = reach.lines(_MOST_GAPS)
    return [done, "", *(f"- {code_span(gap, 400)}" for gap in gaps)]


def _rest(count: int, noun: str) -> list[str]:
    return ["", f"report.html has {counted(count, f'more {noun}')}."] if count > 0 else []
