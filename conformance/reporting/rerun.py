"""The command that runs one cell again, to the same status."""

import os
import shlex
from collections.abc import Iterable, Iterator

from conformance.model.case import CAPTURED, GIVEN_AS_FILES
from conformance.model.failure import OF_LAUNCHES
from conformance.model.result import DRIVER, Result
from conformance.model.text import printable
from conformance.runs.run_folder import Header

_INSTALLED = "installed"


def rerun_command(result: Result, header: Header) -> str:
    """The command that runs the cell alone. Files given with no suite have none."""
    is_one_link = result.case.partition("/arch=")[0] == "link" and not result.suite
    if is_one_link or result.source == GIVEN_AS_FILES:
        return ""
    if result.drawn_by:
        words = list(result.drawn_by)
        flags = [*_target(result), ("--arch", result.arch)]
    else:
        words = ["run"]
        flags = [*_files(result, header), *_case(result), *_target(result)]
        # Where its values cannot be checked, a cell that only its launch failed would pass.
        if any(failure.check in OF_LAUNCHES for failure in result.failures):
            flags.append(("--require", "values"))
    words += [word for flag, value in flags if value for word in (flag, value)]
    for name, setting in result.conditions.differences().items():
        words += [f"--{name.replace('_', '-')}", *([] if setting is True else [str(setting)])]
    return command_line(words)


def command_line(arguments: Iterable[str]) -> str:
    return " ".join(["conformance", *map(_quoted, arguments)])


def _files(result: Result, header: Header) -> Iterator[tuple[str, str]]:
    """A known issue must name cases that exist, so a run that has any brings every suite along."""
    if result.suite:
        for suite in dict.fromkeys([*(header.suites if header.known_issues else ()), result.suite]):
            yield "--suite", suite
    if any(issue.applies_to(result) for issue in header.known_issues):
        yield from (("--known-issues", file) for file in header.issue_files)


def _case(result: Result) -> list[tuple[str, str]]:
    if result.case.startswith(CAPTURED):  # `--arch` may have moved it
        return [("--case", result.case.partition("/arch=")[0]), ("--arch", result.arch)]
    return [("--case", result.case)]


def target_words(result: Result) -> list[str]:
    """The flags that choose a result's linker, compiler and wrappers."""
    return [word for flag, value in _target(result) if value for word in (flag, value)]


def _target(result: Result) -> Iterator[tuple[str, str]]:
    """Another machine has another toolkit installed, so that one goes by its release."""
    producer, toolkit = result.producer, result.toolkit_name
    if producer == _INSTALLED:
        producer = result.versions.get("producer", producer)
    if toolkit == _INSTALLED:
        follows_producer = result.producer == _INSTALLED or result.toolkit == DRIVER
        toolkit = producer if follows_producer else result.toolkit
    yield "--toolkit", toolkit
    yield "--backend", result.backend
    # A linker that follows no toolkit would otherwise be free to choose another producer.
    if producer != toolkit or result.toolkit != toolkit:
        yield "--producer", producer
    for name, version in result.pins.items():
        yield "--with", f"{name}=={version}"


def _quoted(word: str) -> str:
    """What cannot be shown is spelled in bytes, so that the command survives being copied."""
    if word.isprintable() and printable(word) == word:
        return shlex.quote(word)
    try:
        data = os.fsencode(word)
    except UnicodeEncodeError:
        data = word.encode(errors="replace")
    plain = set(range(0x20, 0x7F)) - set(b"'\\")
    return "$'" + "".join(chr(b) if b in plain else f"\\x{b:02x}" for b in data) + "'"
