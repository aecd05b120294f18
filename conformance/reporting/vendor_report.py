"""The text of a bug report about one known fault, as its vendor would want to get it."""

import re
from collections.abc import Iterator, Sequence

from conformance.binaries.releases import first_to_know
from conformance.cases.faults import Fault, of_toolkit
from conformance.model.case import Case
from conformance.model.inputs import texts_in
from conformance.model.launch import Evidence, Launch
from conformance.model.result import Result
from conformance.model.versions import numbers, spans

NAME = "REPORT.md"
LISTING = "listing.sass"
_MOST_VALUES = 32
_SEEN_BY = {
    Evidence.LAUNCHED: "The kernel was launched on a GPU.",
    Evidence.RECORDED: "The very same machine code was launched on a GPU.",
    Evidence.EMULATED: "These values are from an emulator of the machine code, not from a GPU.",
}


def text(fault: Fault, case: Case, result: Result, releases: Sequence[str], listed: bool) -> str:
    """`fault` has all its entries. `listed` says that the machine code stands beside the report."""
    return "\n\n".join(filter(None, _paragraphs(fault, case, result, releases, listed))) + "\n"


def _paragraphs(
    fault: Fault, case: Case, result: Result, releases: Sequence[str], listed: bool
) -> Iterator[str]:
    yield f"# CUDA {result.toolkit}, {result.arch}: {fault.name.replace('-', ' ')}"
    yield result.known_issue
    yield "## Program"
    for step in case.steps:
        for name, source in texts_in(step.inputs):
            yield f"`{name}`:\n\n{_fenced(source)}"
        options = " ".join(f"{name}={value}" for name, value in step.options.given().items())
        yield f"Linked with `{options}`." if options else ""
        yield from map(_launch, step.launches)
    yield f"## Expected\n\n{case.rule} {fault.promise}"
    yield f"## Seen\n\n{_fenced(result.reason)}"
    yield _SEEN_BY.get(result.evidence or Evidence.UNCHECKED, "") * bool(result.launched)
    if instruction := fault.issues[0].instruction:
        yield f"## The wrong instruction\n\n{instruction}"
        yield f"`{LISTING}` has all of this release's code. Its registers may be others." * listed
    having = [r for r in releases if any(one.is_in(of_toolkit(r)) for one in fault.issues)]
    takes_it = (one for one in releases if numbers(one) >= numbers(first_to_know(result.arch)))
    spared = [release for release in takes_it if release not in having]
    yield f"## Releases\n\nSeen on {spans(having, releases)}."
    yield f"Not seen on {spans(spared, releases)}." if spared else ""
    yield f"Seen for {archs}." if (archs := fault.archs) else ""
    yield f"It affects: {fault.stage.reach}" if fault.stage else ""
    yield f"## Workaround\n\n{fault.cure}" if fault.cure else ""
    yield "## To reproduce\n\n`README.md` says how to run the stand-alone programs in this folder."
    yield "\n".join(f"- <{address}>" for address in fault.references)


def _launch(launch: Launch) -> str:
    lines = [
        f"Launch `{launch.kernel}` with a grid of {launch.grid} and blocks of {launch.block}:\n"
    ]
    for place, one in enumerate(launch.arguments, 1):
        for verb, values in (("is", one.values), ("must become", one.expect)):
            if values:
                shown = ", ".join(map(str, values[:_MOST_VALUES])) + ", ..." * (
                    len(values) > _MOST_VALUES
                )
                lines.append(f"- {one.title(place)} ({one.dtype}) {verb} {shown}")
    return "\n".join(lines)


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code.strip()}\n{fence}"
