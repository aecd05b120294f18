"""One finished link, and what its inputs hold. They are read only if advice needs them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from conformance.binaries.describe import Description, describe
from conformance.binaries.errors import FormatError
from conformance.engine.matrix import Cell
from conformance.engine.post_lto import holds_ltoir
from conformance.engine.staging import Stage
from conformance.model.arch import parse_arch, runs_on, split_arch
from conformance.model.case import Step
from conformance.model.errors import ConformanceError, UsageError
from conformance.model.inputs import Compiled
from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.observation import Account, Observation
from conformance.model.options import Options
from conformance.model.signs import Shape, shape_of

_CONTAINERS = (Kind.FATBIN, Kind.OBJECT, Kind.ARCHIVE)
DEFINED_TWICE = re.compile(r"(?:Multiple definition of|Linking globals named) '(.+?)'")
_UNDEFINED = re.compile(
    r"(?:Undefined reference to|Unresolved extern (?:function|variable)"
    r"|Cannot take address of function) '([^'\n]+)'"
)
# The same large input often meets many linkers in a row.
_describe = lru_cache(maxsize=16)(describe)


@dataclass(frozen=True)
class Link:
    cell: Cell
    step: Step
    request: Request
    seen: Observation

    @property
    def versions(self) -> Mapping[str, str]:
        return self.cell.target.versions

    @cached_property
    def options(self) -> Options:
        return self.request.options.effective

    @property
    def arch(self) -> str | None:
        spelled = self.options.arch or ""
        return spelled if re.fullmatch(r"(sm|compute)_\d+[af]?", spelled) else None

    @cached_property
    def shape(self) -> frozenset[Shape]:
        mixed = self.options.lto and not all(map(holds_ltoir, self.request.inputs))
        return frozenset(shape_of(self.request.options, bool(mixed)))

    @property
    def said(self) -> str:
        return all_logs(self.seen)

    @property
    def undefined(self) -> list[str]:
        return undefined_in(self.seen)

    @cached_property
    def inputs(self) -> list[Description]:
        """Descriptions of the inputs that can be read."""
        return list(_described(self.request))

    @cached_property
    def inputs_with_symbols(self) -> list[Description]:
        """LTO-IR lists no symbols, so a source that was compiled to it is compiled to PTX too."""
        again = [
            replace(item, recipe=replace(item.recipe, kind=Kind.PTX))
            for item in self.step.inputs
            if isinstance(item.recipe, Compiled) and item.kind == Kind.LTOIR
        ]
        case = replace(self.cell.case, steps=(Step(inputs=tuple(again)),))
        with suppress(ConformanceError):
            (staged,) = Stage(replace(self.cell, case=case)).job().steps
            return [*self.inputs, *_described(staged.request)]
        return self.inputs

    def serving(self, entries: list[Description]) -> list[Description]:
        """The images of one module that fit the architecture of this link."""
        return [entry for entry in entries if serves(entry, self.arch)]


def undefined_in(seen: Account) -> list[str]:
    """The symbols that the linker complains of."""
    return list(dict.fromkeys(_UNDEFINED.findall(all_logs(seen))))


def all_logs(seen: Account) -> str:
    return f"{seen.error_log}\n{seen.stderr}\n{seen.info_log}"


def modules(item: Description) -> Iterator[list[Description]]:
    """The images that a linker can choose from, for each module in an input."""
    if item.kind == Kind.ARCHIVE:
        for member in item.entries:
            yield from modules(member)
    elif item.relocatable:
        yield [e for e in item.entries if e.relocatable] if item.kind in _CONTAINERS else [item]


def serves(entry: Description, arch: str | None) -> bool:
    """Machine code serves its own family; PTX and LTO-IR serve every later architecture too."""
    if not arch or not entry.architectures:
        return True
    with suppress(UsageError):  # an architecture that is not known proves nothing
        built = parse_arch(entry.architectures[0])
        (number, suffix), (wanted, wanted_suffix) = split_arch(built), split_arch(arch)
        if suffix == "a":
            return (number, suffix) == (wanted, wanted_suffix)
        return runs_on(built, arch) if suffix or entry.kind == Kind.CUBIN else number <= wanted
    return True


def _described(request: Request) -> Iterator[Description]:
    for payload in request.inputs:
        with suppress(FormatError):
            if payload.by in ("data", "file"):
                yield _describe(payload.data, payload.name)
