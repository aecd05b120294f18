"""The end of `diff` and `upgrade`: reports, one screen of findings, an exit status."""

import shutil
import textwrap
from pathlib import Path

from conformance.cli.output import STATUS_COLOURS, emit, say
from conformance.compare.changes import Change
from conformance.compare.comparison import Comparison, Finding
from conformance.model.text import counted, one_line
from conformance.reporting import kernel_words
from conformance.reporting.diff import folder
from conformance.reporting.diff.records import records

_MOST_LINES = 12
"""The lines that findings may take. With the verdict and its reach, that fills a screen."""
_MOST_GAPS = 3
_MOST_NOTES = 3
_MOST_WITNESSES = 2
_TOLD_BY_THEIR_CAUSE = (
    Change.REGRESSED,
    Change.NEW_FAILURE,
    Change.FIXED,
    Change.WORSE_MESSAGE,
    Change.NOT_JUDGED,
)
_INDENT = max(map(len, Change)) + 2


def conclude(comparison: Comparison, out: Path | None, as_json: bool) -> int:
    status, sentence = comparison.verdict()
    if not as_json:
        show(comparison, out)
        if out:
            _report(comparison, out)
        return status
    if out:
        folder.write_reports(comparison, out)
    for record in records(comparison):
        emit(record | {"folder": out and str(out)} if record["type"] == "summary" else record)
    if status == 2:
        say(f"error: {one_line(sentence, 1000)}", err=True)
    return status


def conclude_timing(before: Comparison, timed: Comparison, out: Path) -> int:
    """What timing adds to a verdict that has been shown already."""
    if timed.verdict()[0] != before.verdict()[0] or timed.reach.gaps != before.reach.gaps:
        say("\nA link failed while it was timed, which changes the verdict.")
        return conclude(timed, out, as_json=False)
    changed = [one for one in timed.findings if one.change in (Change.SLOWER, Change.FASTER)]
    say(f"\nTimed {counted(len(timed.timings), 'cell')}{':' if changed else '; no change.'}")
    _show_findings(changed, _width() - _INDENT)
    for note in timed.notes[len(before.notes) :]:
        say(one_line(note, 400))
    _report(timed, out)
    return timed.verdict()[0]


def _report(comparison: Comparison, out: Path) -> None:
    """Comes after the verdict, since disassembling for the page takes seconds."""
    folder.write_reports(comparison, out)
    say(f"Report: {out / 'report.html'}")


def show(comparison: Comparison, out: Path | None) -> None:
    status, sentence = comparison.verdict()
    where = "The report" if out else "The output of --json"
    say(one_line(comparison.title))
    say(one_line(sentence, 1000), STATUS_COLOURS[status])
    if comparison.findings:
        counts = [f"{count:,} {change}" for change, count in comparison.counts.items()]
        width = _width()
        say(textwrap.fill(f"{comparison.compared:,} compared; {', '.join(counts)}", width) + "\n")
        if hidden := _show_findings(comparison.findings, width - _INDENT):
            say(f"{where} has {counted(hidden, 'more finding')}.")
    say()
    _show_kernels(comparison)
    checked, *gaps = comparison.reach.lines(_MOST_GAPS)
    say(textwrap.fill(checked, _width()))
    for note in gaps + comparison.notes[:_MOST_NOTES]:
        say(one_line(note, 400))
    if (unsaid := len(comparison.notes) - _MOST_NOTES) > 0:
        say(f"{where} has {counted(unsaid, 'more note')}.")


def _show_kernels(comparison: Comparison) -> None:
    if counts := kernel_words.counts_line(comparison):
        say(counts)
    differing = [one for one in kernel_words.lines(comparison) if one.kernel.found.answer.witness]
    for line in differing[:_MOST_WITNESSES]:
        first, *rest = (one_line(one, 400) for one in kernel_words.about_witness(line))
        say("\n    ".join([f"  {first}", *rest]))


def _width() -> int:
    return max(shutil.get_terminal_size((100, 24)).columns, 60)


def _show_findings(findings: list[Finding], width: int) -> int:
    """The gravest first. Gives the number that did not fit."""
    room = _MOST_LINES
    for shown, finding in enumerate(findings):
        status = finding.change.exit_status
        # What makes an upgrade unsafe is worth more lines: it may end in the cure.
        words = textwrap.wrap(one_line(finding.heading, width * (3 if status else 1)), width)
        if (room := room - len(words) - 1) < 0:
            return len(findings) - shown
        colour = STATUS_COLOURS[status] if status else None
        say(f"{finding.change:{_INDENT}}" + f"\n{' ' * _INDENT}".join(words), colour)
        size = f"  {counted(len(finding.cells), 'cell')}"
        say(f"{size:{_INDENT}}{_cases(finding, width)}")
    return 0


def _cases(finding: Finding, width: int) -> str:
    """The first cell's particulars, or else as many whole names as fit."""
    (_, detail), *others = finding.cells
    names = [one_line(case) for case in finding.cases]
    if detail and (not others or finding.change not in _TOLD_BY_THEIR_CAUSE):
        name = one_line(names[0], width // 2)
        return f"{name}: {one_line(detail, width - len(name) - 2)}"
    count = 1
    while count < len(names) and len(", ".join(names[: count + 1])) <= width - len(" and 999 more"):
        count += 1
    rest = f" and {len(names) - count:,} more" if count < len(names) else ""
    return ", ".join(names[:count]) + rest
