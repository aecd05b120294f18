"""The table of a user's kernels in the page of an upgrade, and what a difference opens to."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.binaries.names import demangle
from conformance.cases import faults
from conformance.compare.comparison import Comparison
from conformance.compare.pairing import Pair
from conformance.model.screening import Values, Witness
from conformance.reporting import kernel_words
from conformance.reporting.kernel_words import KernelLine
from conformance.reporting.page.blocks import clipped
from conformance.reporting.page.excerpts import parting_of
from conformance.reporting.page.looks import Look
from conformance.reporting.page.programs import launch_of, spelled
from conformance.reporting.page.values import wrong_places
from conformance.reporting.rerun import command_line, target_words
from conformance.suites.writer import SUITE

_MOST_TRACED = 12
"""Each takes a second or two, mostly to build and to disassemble."""
_MOST_ELEMENTS, _MOST_OF_A_NAME = 5, 2000
_LOOKS = [
    Look("kernel", Values.DIFFERENT, "≠", "bad"),
    Look("kernel", Values.UNCHECKED, "◌", "unsure"),
    Look("kernel", Values.ROUNDING, "≈", "info"),
    Look("kernel", Values.SAME, "=", "quiet"),
    Look("kernel", Values.IDENTICAL, "≡", "none"),
]


def table_of(comparison: Comparison, cell_of: Callable[[Pair], int]) -> dict[str, Any]:
    """`cell_of` gives the number that a pair's cell has in the page."""
    namesakes: Counter[str] = Counter()
    keys = {}
    for pair, kernel in comparison.kernels:  # an order that no verdict changes
        name = f"{pair.row}:{KernelLine(pair, kernel, None).name}"
        namesakes[name] += 1
        keys[id(kernel)] = name + f":{namesakes[name]}" * (namesakes[name] > 1)
    rows = [
        {"key": keys[id(line.kernel)], "cell": cell_of(line.pair), **_row(line, at < _MOST_TRACED)}
        for at, line in enumerate(kernel_words.lines(comparison))
    ]
    return {
        "looks": [look._asdict() for look in _LOOKS],
        "headings": kernel_words.HEADINGS,
        "about": kernel_words.ABOUT_THE_TABLE,
        "rows": rows,
    }


def _row(line: KernelLine, is_traced: bool) -> dict[str, Any]:
    found = line.kernel.found
    witness = found.answer.witness
    return {
        "name": line.name,
        "whole": clipped(demangle(found.kernel), _MOST_OF_A_NAME),
        "values": line.values,
        "cured": line.is_cured,
        "evidence": line.evidence,
        "ran": line.ran,
        "inputs": found.answer.inputs,
        "remarks": line.remarks,
        "figures": line.figures,
        "witness": witness and _witness(line, witness, is_traced),
    }


def _witness(line: KernelLine, witness: Witness, is_traced: bool) -> dict[str, Any]:
    kernel, pair = line.kernel, line.pair
    suspect = pair.old if line.is_cured else pair.new
    assert suspect and pair.new
    fitting = filter(None, (faults.named(name, suspect.versions) for name in kernel.found.faults))
    # With a reason, the other build is the new release's own, and not the old side's.
    other = f"old {pair.old.toolkit}" if pair.old and not kernel.found.answer.reason else ""
    commands = {}
    if folder := kernel.witness_folder:
        commands["Confirm it on a GPU"] = ["execute", folder]
    # The programs of `repro` do not judge what a kernel prints.
    is_in_values = witness.old.ending != witness.new.ending or any(
        one.expect for one in witness.launch.arguments
    )
    if folder and kernel.builds and is_in_values:
        name = Path(folder).name
        words = ["--suite", str(Path(folder, SUITE)), *target_words(suspect)]
        commands["Write a report that stands alone"] = ["repro", *words, "--out", f"repro-{name}"]
    return {
        "sides": [other or "unoptimised", f"new {pair.new.toolkit}"],
        "wrong": kernel.found.wrong,
        "faults": [{"name": one.name, "reason": one.reason, "cure": one.cure} for one in fitting],
        "launch": launch_of(witness.launch),
        **_both_values(witness),
        "parting": parting_of(kernel) if is_traced else None,
        "commands": {title: command_line(words) for title, words in commands.items()},
    }


def _both_values(witness: Witness) -> dict[str, Any]:
    """The first places at which the builds differ, and how many there are."""
    old, new = witness.old, witness.new
    rows = [["ends with", old.ending or "success", new.ending or "success"]]
    rows += [["prints", clipped(old.printed, 400), clipped(new.printed, 400)]]
    rows = [row for row in rows if row[1] != row[2]]
    count = len(rows)
    arguments = zip(witness.launch.arguments, old.computed, new.computed, strict=False)
    for place, (given, before, after) in enumerate(arguments, 1):
        differing = list(wrong_places(given, after))
        count += len(differing)
        for at in differing[:_MOST_ELEMENTS]:
            both = (spelled((one.values or ())[at], given.dtype) for one in (before, after))
            rows.append([f"{given.title(place)}[{at}]", *both])
    return {"values": rows[:_MOST_ELEMENTS], "moreValues": max(count - _MOST_ELEMENTS, 0)}
