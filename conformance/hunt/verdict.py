"""How a hunt ended, and how far that reaches."""

from collections import Counter
from collections.abc import Sequence

from conformance.hunt.recipe import program_of
from conformance.model.launch import Evidence
from conformance.model.result import Outcome
from conformance.model.text import counted, one_line
from conformance.runs.findings import HuntFinding
from conformance.runs.run_folder import Run


def of(run: Run, found: Sequence[HuntFinding]) -> tuple[int, str, dict[str, int]]:
    """The exit status, a few sentences, and their figures."""
    programs, figures = set(), Counter[str]()
    trouble = run.shortfall and "The hunt was cut short; --resume goes on with it."
    gaps, has_values = Counter[str](), False
    idle: dict[str, str] = {}
    for result in run.results():
        programs.add(program_of(result.case))
        figures["cells"] += result.outcome.is_verdict
        figures["launched"] += result.executed
        figures["emulated"] += result.evidence == Evidence.EMULATED
        if result.evidence == Evidence.UNCHECKED:
            figures["unchecked"] += 1
            gaps[result.why_unchecked] += 1
        has_values = has_values or result.has_values
        if result.outcome == Outcome.UNSUPPORTED:
            figures["unsupported"] += 1
            idle.setdefault(result.backend, result.reason)
        # A source that does not compile is a finding.
        elif result.outcome == Outcome.ERROR and not result.failures:
            figures["errors"] += 1
            trouble = trouble or f"{result.cell} ended in an error: {one_line(result.reason, 300)}"
    new = sum(not finding.fault for finding in found)
    cells = figures["cells"]
    sentences = [
        f"{counted(new, 'new finding') if new else 'Nothing new'} and "
        f"{counted(len(found) - new, 'known fault')} in {counted(len(programs), 'program')}, "
        f"linked by {counted(cells, 'route')} in all."
    ]
    if checked := [f"{figures[how]:,} {how}" for how in ("launched", "emulated") if figures[how]]:
        sentences.append(f"Kernels: {' and '.join(checked)}.")
    for why, _ in gaps.most_common(1):
        sentences.append(f"{figures['unchecked']:,} are unchecked, most often because {why}.")
    sentences += [f"{name} could not link some: {why}." for name, why in idle.items()]
    if not has_values:
        lack = "No value was checked." if cells else "Nothing was linked."
        trouble, sentences = (trouble, [*sentences, lack]) if trouble or new else (lack, sentences)
    names = ("cells", "launched", "emulated", "unchecked", "unsupported", "errors")
    counts = {name: figures[name] for name in names}
    counts |= {"programs": len(programs), "findings": len(found), "new": new}
    return 2 if trouble else int(bool(new)), " ".join(filter(None, [trouble, *sentences])), counts
