"""One `[[case]]` table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from conformance import toolkits
from conformance.backends import registry
from conformance.model import tables
from conformance.model.arch import parse_arch
from conformance.model.case import Case, Linker, Step
from conformance.model.conditions import Cache, Conditions
from conformance.model.errors import ConformanceError, UsageError
from conformance.model.tables import Table, boolean, fields, one_of, text, whole
from conformance.model.versions import possible_range
from conformance.runs.reach import Lack
from conformance.suites import steps, variants
from conformance.suites.inputs import InputReader
from conformance.suites.launches import LaunchReader

SHARED_KEYS = (
    *steps.KEYS,
    "arch", "matrix", "rule", "source", "linker", "backends", "needs", "conditions", "record_ptx",
    "unsupported", "allow",
)  # fmt: skip
LONGEST_ID = 500

_KEYS = frozenset({"id", "step", *SHARED_KEYS})
_CUDA_RELEASE = re.compile(r"(?<![\d.])\d+\.\d+\.\d(?![\d.])")
"""The third number of a component's version is a build number, which is never so low."""
_read_linker = one_of("linker", get_args(Linker))
_condition_fields = fields(
    cache=one_of("cache", list(Cache)),
    poison=boolean,
    threads=whole(1),
    repeat=whole(1),
    timeout=tables.number,
    memory_limit=whole(1),
)


class Definition:
    """Knows its id and its number of cases before any of its files is read."""

    def __init__(self, data: Any, defaults: Table) -> None:
        self.table = Table(data, _KEYS, defaults)
        self.id = self.table.require("id", _id)
        self.axes = variants.read_axes(self.table)

    def cases(self, reader: InputReader, launches: LaunchReader, suite: str) -> Iterator[Case]:
        for suffix, given in variants.expand(self.table, self.axes):
            arch = given.get("arch", parse_arch, None)
            own_steps = _steps(given, reader, launches)
            first = Table(given.get("step", tables.some(tables.table), [{}])[0], steps.KEYS, given)
            if arch is None and own_steps[0].options.arch and "linker_arch" not in first.stated:
                arch, own_steps = _with_arch_lifted(own_steps)
            yield Case(
                id=self.id + suffix,
                steps=own_steps,
                rule=given.get("rule", text, ""),
                source=given.get("source", text, ""),
                arch=arch,
                linker=given.get("linker", _read_linker, None),
                backends=given.get("backends", _backends, ()),
                needs=given.merged("needs", _needs),
                unsupported=given.get("unsupported", text, None),
                conditions=given.merged("conditions", _conditions),
                allow=given.merged("allow", _allow) or None,
                record_ptx=given.get("record_ptx", boolean, True),
                suite=suite,
            )


def _id(value: Any) -> str:
    case_id = text(value)
    if len(case_id) > LONGEST_ID:
        raise UsageError(f"{len(case_id):,} characters are past the limit of {LONGEST_ID}")
    parts = case_id.replace("\\", "/").split("/")
    if not case_id.isprintable() or any(part.strip() in ("", ".", "..") for part in parts):
        raise UsageError(
            "write printable names joined by '/', none of them empty, '.' or '..', "
            "such as 'mylib/scale'"
        )
    return case_id


def _steps(case: Table, reader: InputReader, launches: LaunchReader) -> tuple[Step, ...]:
    listed = case.get("step", tables.some(tables.table), None)
    if listed is None:
        return (steps.read_step(case, (), reader, launches),)
    made: list[Step] = []

    def read(data: Any) -> Step:
        return steps.read_step(Table(data, steps.KEYS, case), made, reader, launches)

    for number, data in enumerate(listed, 1):
        made.append(tables.within(f"step {number}", read, data))
    return tuple(made)


def _with_arch_lifted(given: tuple[Step, ...]) -> tuple[str | None, tuple[Step, ...]]:
    """Moves an `arch` from the options to the case, so that it holds for the compilers too."""
    arch = given[0].options.arch
    return arch, tuple(
        step.but(options=replace(step.options, arch=None)) if step.options.arch == arch else step
        for step in given
    )


def _adapters() -> list[str]:
    return [name for name in registry.names() if name != registry.AUTO]


def _backends(value: Any) -> tuple[str, ...]:
    # Looking for installed adapters is slow, and most suites name none.
    names = tables.each(text)(value)
    if set(names) <= set(registry.BUILT_IN):
        return names
    return tables.each(one_of("backend", _adapters()))(value)


def _needs(value: Any) -> dict[str, str]:
    """A range for an absent component holds trivially, so a misspelt name must not get through."""
    components = [*get_args(Linker), "producer"]
    if not tables.table(value).keys() <= set(components):
        components += [p for name in _adapters() for p in registry.capabilities(name).packages]
    read_name = one_of("component", dict.fromkeys(components))
    return {
        read_name(name): tables.within(name, partial(_range, read_name(name)), wanted)
        for name, wanted in value.items()
    }


def _range(component: str, value: Any) -> str:
    if component in ("nvjitlink", "producer"):
        value = _CUDA_RELEASE.sub(_linker_version, text(value))
    return possible_range(text(value))


def _linker_version(release: re.Match[str]) -> str:
    """CUDA 12.9.1 is nvJitLink 12.9.86, here as under `--toolkit`."""
    try:
        return toolkits.resolve([release[0]])[0].version
    except ConformanceError:  # it stays a plain bound, and a run says if no release fits it
        return release[0]


def _allow(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise UsageError('give each gap with its reason, as in { values = "uses tensor cores" }')
    return fields(**dict.fromkeys(map(str, Lack), _reason))(value)


def _reason(value: Any) -> str:
    if not text(value).strip():
        raise UsageError("give the reason")
    return text(value)


def _conditions(value: Any) -> dict[str, Any]:
    given = _condition_fields(value)
    Conditions(**given)  # checks the ranges
    return given
