"""Show one link on many targets, with runs of equal behaviour as ranges."""

import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence

from conformance.binaries.names import demangle_text
from conformance.cli.output import say
from conformance.model.inputs import Compiled, StepInput
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result
from conformance.model.text import counted
from conformance.model.versions import minor, spans
from conformance.runs.reach import Lack
from conformance.runs.tally import Tally
from conformance.toolkits.catalogue import stored_releases

_MOST_LOG_LINES = 40
_COMPILERS = {"nvrtc": "NVRTC", "nvvm": "libNVVM"}

_Span = Callable[[Sequence[Result]], str]


def say_what_is_compiled(inputs: Sequence[StepInput], producers: Sequence[str]) -> None:
    made: dict[str, list[str]] = {}
    for item in inputs:
        if isinstance(item.recipe, Compiled):
            compiler = _COMPILERS.get(item.recipe.producer, item.recipe.producer)
            made.setdefault(f"{item.kind} by {compiler}", []).append(item.name)
    whose = producers[0] if len(set(producers)) == 1 else "of each toolkit"
    for how, names in made.items():
        say(f"Compiled first, to {how} {whose}: {', '.join(names)}", err=True)


def say_one(label: str, result: Result) -> None:
    """Prints one line on stderr for a link that has just ended."""
    seconds = f"  {result.steps[-1].seconds:.2f} s" if result.steps else ""
    ending = result.steps[-1].result if result.steps else result.outcome
    say(f"  {label} {result.arch}: {ending}{seconds}", err=True)


def say_what_was_screened(results: Sequence[Result]) -> None:
    tally = Tally.of(results)
    unchecked = [gap.why for gap in tally.reach.gaps if gap.lack == Lack.SCREEN]
    lines = [tally.about_kernels, *(f"Unchecked: {why}." for why in unchecked)]
    for line in filter(None, [*lines, tally.reach.about_emulation]):
        say(line, err=True)


def say_time(results: Sequence[Result], seconds: float) -> None:
    inside = sum(step.seconds for result in results for step in result.steps)
    say(
        f"{counted(len(results), 'link')} in {seconds:.1f} s; {inside:.2f} s in the linker",
        err=True,
    )


def show(results: Sequence[Result]) -> None:
    series: dict[str, list[Result]] = {}
    for result in results:
        series.setdefault(_series(result, results), []).append(result)
    indent = "  " if len(series) > 1 else ""
    for heading, members in series.items():
        if indent:
            say(heading)
        span = _spanner(members)
        for behaviour, grouped in itertools.groupby(members, _behaviour):
            alike = list(grouped)
            colour = "green" if alike[0].outcome == Outcome.PASS else "red"
            say(demangle_text(f"{indent}{span(alike)} {behaviour}"), colour)
            if details := "\n".join([*_logs(alike, span), *_remarks(alike, span)]):
                say(textwrap.indent(demangle_text(details), f"{indent}    "))


def _spanner(series: Sequence[Result]) -> _Span:
    versions = {result.toolkit for result in series}
    by_minor = len(versions) > 1 and len(set(map(minor, versions))) == len(versions)
    return lambda some: spans([result.toolkit for result in some], stored_releases(), by_minor)


def _series(result: Result, results: Sequence[Result]) -> str:
    """A heading that tells the result's target from the others, the linker's release aside."""
    parts = [result.backend, result.arch, *(f"{k}=={v}" for k, v in result.pins.items())]
    if any(other.producer != other.toolkit_name for other in results):
        parts.append(f"producer {result.producer}")
    return ", ".join(parts)


def _behaviour(result: Result) -> str:
    if not result.steps:
        return f"{result.outcome}: {result.reason.strip().splitlines()[0]}"
    step = result.steps[-1]
    words = step.describe() + (f" ({result.rate})" if result.rate else "")
    if step.result != StepResult.SUCCEEDED:
        return words
    if result.outcome != Outcome.PASS:
        return f"{words}, but {result.signature}"
    return f"{words}, with messages on stderr" if step.stderr.strip() else words


def _logs(alike: Sequence[Result], span: _Span) -> list[str]:
    """The logs of the last result, under its release unless all the results say the same."""
    lines = _log_lines(alike[-1])
    if lines and any(_log_lines(other) != lines for other in alike):
        return [f"{span(alike[-1:])} says:", *(f"  {line}" for line in lines)]
    return lines


def _log_lines(result: Result) -> list[str]:
    if not result.steps:
        return result.reason.strip().splitlines()[1:][:_MOST_LOG_LINES]
    step = result.steps[-1]
    parts = [f"at {step.crash_site}"] if step.crash_site else []
    # A refusal, and an error that was printed, are in the logs.
    parts += [
        f.seen
        for f in result.failures
        if f.seen and f.check not in ("result", "no_error") and not step.result.died
    ]
    for log in (step.error_log, step.info_log, step.stderr, step.stdout):
        lines = log.strip().splitlines()
        parts += lines[:_MOST_LOG_LINES]
        if len(lines) > _MOST_LOG_LINES:
            parts.append(f"({len(lines) - _MOST_LOG_LINES} more lines; --json has them)")
    return parts


def _remarks(alike: Sequence[Result], span: _Span) -> Iterator[str]:
    """Each hint and warning once. One that holds for only a part of the range names that part."""
    holders: dict[tuple[str, str], list[Result]] = {}
    for result in alike:
        said = [("hint", step.hint) for step in result.steps[-1:] if step.hint]
        warnings = (warning for step in result.steps[-1:] for warning in step.warnings)
        for remark in [*said, *(("warning", one) for one in (*result.notes, *warnings))]:
            holders.setdefault(remark, []).append(result)
    for (label, text), some in holders.items():
        part = f" ({span(some)})" if len(some) < len(alike) else ""
        yield f"{label}{part}: {text}"
