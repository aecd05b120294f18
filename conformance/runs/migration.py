"""Bring what earlier releases stored up to date, as it is read. No other code knows of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from conformance.checks import rules
from conformance.model.failure import BLOCKING, DEATHS, Failure
from conformance.model.known import KnownIssue
from conformance.model.launch import Evidence
from conformance.model.result import Result

_LINKERS = {"nvjitlink", "driver"}
# Format 1 stored failures as sentences, so these patterns are frozen.
_STARTS = r"step \d+: |must |launch of |\S+ (?:computes wrong|must print)"
_CHECKS = {
    "crash": r"crashed(?: in (?P<where>.+?))?(?: with (?P<code>.+))?",
    "exit": r"exited(?: in (?P<where>.+?))?(?: with (?P<code>.+))?",
    "timeout": r"timeout(?: in (?P<where>.+))?",
    "result": r"rejected with (?P<code>.+)|linked, but must be (?P<wanted>rejected)",
    "input": r"lacks an earlier step's output",
    "format": r"gave output that is not (?P<wanted>.+)",
    "architecture": r"gave output for another architecture",
    "launch": r"launch of (?P<where>.+) ends with (?P<code>.+?)(?: instead of (?P<wanted>.+))?",
    "prints": r"(?P<where>\S+) must print (?P<wanted>.+)",
    "values": r"(?P<where>\S+) computes wrong values",
}
_EXPECT_KEYS = {
    "if_rejected": r".* if it refuses",
    "either": r".* or (not|have|give|return|define|omit|leave|resolve|pass|target|initialise) .*",
    "not": r"not .*",
    "returns": r"return .* from call -?\d+",
    "code": r"return .*",
    "ptx_has": r"have /.*/ in its PTX",
    "ptx_lacks": r"have no /.*",
    "says": r"have /.*",
    "has_sections": r"have the section .*",
    "lacks_sections": r"have no section .*",
    "facts_at_most": r"have \S+ <= \d+",
    "facts": r"have .*",
    "silent": r"leave \w+ empty",
    "undefined": r"leave .*",
    "passes": r"pass .*",
    "elf_type": r"give an ET_\w+ cubin",
    "same_as": r"give the same .*",
    "differs_from": r"give other .* than step \d+",
    "symbols": r"give \S+ the .*",
    "resources": r"give .*",
    "target": r"target .*",
    "defines": r"define .*",
    "omits": r"omit .*",
    "resolved": r"resolve .*",
    "holds": r".*",
}
_CHECKS |= {key: f"must (?P<wanted>{words})" for key, words in _EXPECT_KEYS.items()}


def readable(record: dict[str, Any]) -> dict[str, Any]:
    """A stored result or execution, in the shape of today's records."""
    if record.get("format") == 1 and isinstance(steps := record.get("steps"), list):
        # Format 2 wrote null, when it merged such a result, for what format 1 did not say.
        for step in (one for one in steps if isinstance(one, dict)):
            step.update({name: step.get(name) or [] for name in ("compiled", "prebuilt")})
    return with_failures(record)


def with_failures(record: dict[str, Any]) -> dict[str, Any]:
    """Gives a stored result, attempt or execution the records that its sentences stand for."""
    reason, signature = record.get("reason", ""), record.get("signature", "")
    if "failures" in record or not isinstance(reason, str) or not isinstance(signature, str):
        return record
    added: dict[str, Any] = {"format": 1, "failures": list(_failures(signature, reason))}
    if found := re.match(r"(.+) did not compile (\((?s:.*))", reason):
        added["failures"] = [{"check": "compiles", "where": found[1], "seen": found[2]}]
    if found := re.fullmatch(r"needs (\S+) (.+)", reason):
        added["unmet"] = {found[1]: found[2]}
    added["inexpressible"] = " cannot express " in reason
    if isinstance(attempts := record.get("attempts"), list):
        added["attempts"] = [
            with_failures(one) if isinstance(one, dict) else one for one in attempts
        ]
    return record | added


def up_to_date(result: Result) -> Result:
    """Fills in the fields that the result's format lacked."""
    if result.evidence == Evidence.UNCHECKED and not result.why_unchecked:
        result.why_unchecked = "no GPU ran it, and no launch record is of the same machine code"
    if not (result.suite or result.drawn_by) and result.source.startswith("conformance hunt "):
        result.drawn_by = tuple(result.source.split()[1:])
    if result.format == 1:
        # Only its libraries show that a compiler was used.
        for step in result.steps if result.libraries.keys() - _LINKERS else ():
            step.compiled = step.inputs
        result.unjudged_steps = tuple(_unjudged_steps(result))
        result.unjudged_failures = tuple(_broken_rules(result))
    return result


def issue_files(issues: Sequence[KnownIssue], suites: Sequence[str]) -> list[str]:
    """Formats 1 and 2 named these files only where each known issue says where it came from."""
    files = (re.sub(r"(, fault .*)?, issue \d+$", "", issue.origin) for issue in issues)
    return [file for file in dict.fromkeys(files) if file and file not in suites]


def _unjudged_steps(result: Result) -> Iterator[int]:
    """Format 1 judged nothing after a blocking failure, or before a crash."""
    blockers = [failure for failure in result.failures if failure.check in BLOCKING]
    for number in range(1, len(result.steps) + 1):
        if any(number > b.step or (number < b.step and b.check in DEATHS) for b in blockers):
            yield number


def _broken_rules(result: Result) -> Iterator[Failure]:
    """Format 1 had no rules. These are the ones that its records can show to be broken."""
    blocked = {failure.step for failure in result.failures if failure.check in BLOCKING}
    for number, step in enumerate(result.steps, 1):
        if number not in blocked:
            broken = [*rules.reported_errors(step), *rules.invented_variables(step)]
            if "cubin" in step.artifacts and step.defined:
                broken += rules.missing_kernels(step.launches, step.defined)
            yield from (replace(failure, step=number) for failure in broken)


def _failures(signature: str, reason: str) -> Iterator[dict[str, Any]]:
    for part in filter(None, re.split(f"; (?={_STARTS})", signature)):
        numbered = re.match(r"step (\d+): ", part)
        words = part[numbered.end() :] if numbered else part
        seen = re.search(f"^{re.escape(part)}: (.*)", reason, re.MULTILINE)
        failure = {"step": int(numbered[1]) if numbered else 1, "seen": seen[1] if seen else ""}
        yield failure | _fields(words)


def _fields(words: str) -> dict[str, str]:
    for check, pattern in _CHECKS.items():
        if found := re.fullmatch(pattern, words, re.DOTALL):
            given = {name: text for name, text in found.groupdict().items() if text}
            return {"check": check, "wanted": "linked" if check == "result" else ""} | given
    return {"check": "unknown", "wanted": words}
