"""Show one link on many targets, with runs of equal behaviour as ranges."""

import itertools
import textwrap
from collections.abc import Sequence

from conformance.cli.output import say
from conformance.model.observation import StepResult
from conformance.model.result import Outcome, Result
from conformance.model.versions import minor, spans
from conformance.toolkits.catalogue import stored_releases

_MOST_LOG_LINES = 40


def show(results: Sequence[Result]) -> None:
    series: dict[str, list[Result]] = {}
    for result in results:
        series.setdefault(_series(result, results), []).append(result)
    for heading, members in series.items():
        if len(series) > 1:
            say(heading)
        versions = {result.toolkit for result in members}
        by_minor = len(versions) > 1 and len(set(map(minor, versions))) == len(versions)
        for behaviour, grouped in itertools.groupby(members, _behaviour):
            alike = list(grouped)
            span = spans([result.toolkit for result in alike], stored_releases(), by_minor)
            indent = "  " if len(series) > 1 else ""
            say(
                f"{indent}{span} {behaviour}",
                "green" if alike[0].outcome == Outcome.PASS else "red",
            )
            if details := _details(alike[-1]):
                say(textwrap.indent(details, f"{indent}    "))


def _series(result: Result, results: Sequence[Result]) -> str:
    """All that tells targets apart, but for the linker's release."""
    parts = [result.backend, result.arch, *(f"{k}=={v}" for k, v in result.pins.items())]
    if any(other.producer != other.toolkit_name for other in results):
        parts.append(f"producer {result.producer}")
    return ", ".join(parts)


def _behaviour(result: Result) -> str:
    if not result.steps:
        return f"{result.outcome}: {result.reason.strip().splitlines()[0]}"
    step = result.steps[-1]
    words = step.describe() + (f" ({result.rate})" if result.rate else "")
    if step.result != StepResult.LINKED:
        return words
    if result.outcome != Outcome.PASS:
        return f"{words}, but {result.reason}"
    return f"{words}, with messages on stderr" if step.stderr.strip() else words


def _details(result: Result) -> str:
    if not result.steps:
        rest = result.reason.strip().splitlines()[1:][:_MOST_LOG_LINES]
        return "\n".join([*rest, *result.notes])
    step = result.steps[-1]
    parts = [f"at {step.fault}"] if step.fault else []
    for log in (step.error_log, step.info_log, step.stderr, step.stdout):
        lines = log.strip().splitlines()
        parts += lines[:_MOST_LOG_LINES]
        if len(lines) > _MOST_LOG_LINES:
            parts.append(f"({len(lines) - _MOST_LOG_LINES} more lines; --json has them)")
    parts += [f"hint: {step.hint}"] if step.hint else []
    parts += [f"warning: {warning}" for warning in (*result.notes, *step.warnings)]
    return "\n".join(parts)
