"""Checks on the code that a link made, alone or against a control step."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from conformance.binaries.elf import Elf
from conformance.binaries.resources import Resources
from conformance.checks.outputs import (
    NoOutput,
    cubin_of,
    listed,
    module_of,
    named,
    output,
    possibly_named,
    ptx_of,
    the_one_named,
)
from conformance.model import tables
from conformance.model.arch import parse_arch
from conformance.model.check import Check, Place
from conformance.model.errors import UsageError, unknown
from conformance.model.kinds import Kind
from conformance.model.observation import Observation

Aspect = Literal["cubin", "ltoir", "ptx", "code", "symbols"]
"""The bytes of an output, PTX without comments, machine code by function, or symbol names."""

RELATIONS = {
    "==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_BOUND = re.compile(r"\s*(==|<=|>=|<|>)?\s*(?:step\s*(\d+)\s*(?:([-+])\s*(\d+))?|(\d+))\s*")

# The sections that mirror another, or that hold its relocations.
_PREFIX = r"(?:\.nv\.(?:cap)?merc)?(?:\.rela?)?"
_OF_A_FUNCTION = re.compile(
    rf"({_PREFIX}\.(?:text|nv\.(?:info|shared|local|constant\d+))\.)(?!reserved)(.+)"
)
_DWARF = "abbrev aranges frame info line loc macinfo pubnames pubtypes ranges str"
_SECTIONS = [
    *(f".debug_{part}" for part in _DWARF.split()),
    *(f".nv_debug_{part}" for part in ("info_reg_sass", "info_reg_type", "line_sass", "ptx_txt")),
    *(f".nv.{part}" for part in ("callgraph", "compat", "info", "prototype", "rel.action")),
    *(f".nv.{part}" for part in ("global", "global.init", "shared.reserved.0", "uft", "udt")),
    *(f".nv.constant{bank}" for bank in (*range(18), ".pic", ".user")),
    *(f".note.nv.{part}" for part in ("cuinfo", "cuver", "tkinfo")),
    *(".nv.metadata", ".nv_debug.shared", ".shstrtab", ".strtab", ".symtab"),
]
_SAMPLE_SECTIONS = [
    *_SECTIONS,
    *(f".{kind}.f" for kind in ("text", "nv.shared", "nv.local", "nv.constant0")),
]


@dataclass(frozen=True)
class ElfType(Check, key="elf_type"):
    type: Literal["exec", "rel"]
    item = staticmethod(tables.one_of("ELF type", ("exec", "rel")))

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = cubin_of(step).type
        return None if found == self.type else f"it is ET_{found.upper()}"

    def __str__(self) -> str:
        return f"give an ET_{self.type.upper()} cubin"


@dataclass(frozen=True)
class Targets(Check, key="target"):
    arch: str
    item = staticmethod(parse_arch)

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        module = module_of(step)
        found = module.arch if hasattr(module, "arch") else module.target
        return None if found == self.arch else f"it targets {found}"

    def __str__(self) -> str:
        return f"target {self.arch}"


@dataclass(frozen=True)
class _OfSection(Check):
    name: str

    def _present(self, step: Observation) -> list[str]:
        """The sections that have a size. Shared memory has one, but no room in the file."""
        return [section.name for section in Elf(output(step, Kind.CUBIN)).sections if section.size]

    def _possibly_meant(self, step: Observation) -> list[str]:
        present = self._present(step)
        if not (own := _OF_A_FUNCTION.fullmatch(self.name)):
            numbered = [name for name in present if re.sub(r"\.\d+$", "", name) == self.name]
            return named(self.name, present) or numbered
        functions = [name.removeprefix(own[1]) for name in present if name.startswith(own[1])]
        return [own[1] + function for function in possibly_named(own[2], functions)]

    def _function(self) -> list[str]:
        """The function that it is about, if any. A section that no cubin has is refused."""
        if own := _OF_A_FUNCTION.fullmatch(self.name):
            return [own[2]]
        spellings = {self.name, re.sub(rf"^{_PREFIX}|\.[\d*]+$", "", self.name)}
        if not any(fnmatchcase(known, one) for known in _SAMPLE_SECTIONS for one in spellings):
            raise unknown("section", self.name, _SECTIONS)
        return []


class HasSection(_OfSection, key="has_sections"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return None if named(self.name, self._present(step)) else "it is missing or empty"

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return self._function() if negated else ()

    def as_denied(self, step: Observation) -> Iterable[Check]:
        return map(HasSection, self._possibly_meant(step) or [self.name])

    def __str__(self) -> str:
        return f"have the section {self.name}"


class LacksSection(_OfSection, key="lacks_sections"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = self._possibly_meant(step)
        return f"it has {listed(found)}" if found else None

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        return () if negated else self._function()

    def __str__(self) -> str:
        return f"have no section {self.name}"


@dataclass(frozen=True)
class _OfPtx(Check):
    pattern: str
    """A regular expression, matched against the PTX without its comments."""
    item = staticmethod(tables.selective_pattern)

    def ptx_needed_from(self, own_step: int) -> set[int]:
        return {own_step}


class PtxHas(_OfPtx, key="ptx_has"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return (
            None if re.search(self.pattern, ptx_of(step).text, re.MULTILINE) else "nothing matches"
        )

    def __str__(self) -> str:
        return f"have /{self.pattern}/ in its PTX"


class PtxLacks(_OfPtx, key="ptx_lacks"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = re.search(self.pattern, ptx_of(step).text, re.MULTILINE)
        return f"found {found[0]!r}" if found else None

    def __str__(self) -> str:
        return f"have no /{self.pattern}/ in its PTX"


@dataclass(frozen=True)
class _AgainstStep(Check):
    other: int
    aspect: Aspect = "code"
    function: str | None = None
    """Compare the machine code of this function alone."""

    def ptx_needed_from(self, own_step: int) -> set[int]:
        return {own_step, self.other} if self.aspect == "ptx" else set()

    def _view(self, step: Observation) -> object:
        if self.aspect == "code":
            code = cubin_of(step).code
            return code.get(the_one_named(self.function, code)) if self.function else code
        if self.aspect == "symbols":
            return module_of(step).defined, module_of(step).undefined
        return ptx_of(step).text if self.aspect == "ptx" else output(step, Kind(self.aspect))

    def _same(self, step: Observation, steps: Sequence[Observation]) -> bool:
        mine, theirs = self._view(step), self._view(steps[self.other])
        if not (mine and theirs):
            raise NoOutput(f"there is no {self._what()} to compare")
        return mine == theirs

    def _what(self) -> str:
        return f"code for {self.function}" if self.function else self.aspect

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        def comparison(item: Any) -> Check:
            keys = ("step", "aspect", "function")
            given = tables.Table(item if isinstance(item, dict) else {"step": item}, keys)
            aspect: Any = given.get("aspect", tables.one_of("aspect", get_args(Aspect)), "code")
            function = given.get("function", tables.text, None)
            if function and aspect != "code":
                raise UsageError("'function' goes with the aspect 'code' only")
            return cls(given.require("step", tables.earlier_step(place.step)), aspect, function)

        return tables.some(comparison)(value)

    def written(self) -> Any:
        function = {"function": self.function} if self.function else {}
        return {"step": self.other + 1, "aspect": self.aspect, **function}


class SameAs(_AgainstStep, key="same_as"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return None if self._same(step, steps) else "they differ"

    def __str__(self) -> str:
        return f"give the same {self._what()} as step {self.other + 1}"


class DiffersFrom(_AgainstStep, key="differs_from"):
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        return "they are equal" if self._same(step, steps) else None

    def __str__(self) -> str:
        return f"give other {self._what()} than step {self.other + 1}"


@dataclass(frozen=True)
class Uses(Check, key="resources"):
    """A kernel's resource against a number, or against another step's figure plus that number."""

    resource: str
    """A field of `binaries.resources.Resources`."""
    relation: str
    amount: int = 0
    other: int | None = None
    kernel: str = "entry"

    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        found = self._figure(step)
        base = 0 if self.other is None else self._figure(steps[self.other])
        if found is None or base is None:
            raise NoOutput(f"the cubin does not state it for {self.kernel}")
        bound = base + self.amount
        return None if RELATIONS[self.relation](found, bound) else f"{found} against {bound}"

    def _figure(self, step: Observation) -> int | None:
        resources = cubin_of(step).resources
        kernels = named(self.kernel, resources)
        return cubin_of(step).figure(kernels[0], self.resource) if len(kernels) == 1 else None

    def __str__(self) -> str:
        bound = str(self.amount)
        if self.other is not None:
            bound = f"step {self.other + 1}'s" + (f" + {self.amount}" if self.amount else "")
        return f"give {self.kernel} {self.resource} {self.relation} {bound}"

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        def bound(item: Any) -> tuple[str, int, int | None]:
            match = _BOUND.fullmatch(str(item))
            if not match:
                raise UsageError(
                    f"cannot read {item!r}; write it like 0, '<= 32' or '<= step 1 + 8'"
                )
            relation, step, sign, offset, amount = match.groups()
            other = tables.earlier_step(place.step)(int(step)) if step else None
            if relation == ">=" and amount and not int(amount):
                raise UsageError(f"{item!r} holds for every kernel")
            return relation or "==", int(amount or f"{sign or ''}{offset or 0}"), other

        figures = tables.fields(**{field.name: tables.some(bound) for field in fields(Resources)})
        for kernel, given in tables.by_name(figures)(value).items():
            for resource, bounds in given.items():
                for relation, amount, other in bounds:
                    yield cls(resource, relation, amount, other, kernel)

    def written(self) -> Any:
        bound = self.amount if self.other is None else f"step {self.other + 1} {self.amount:+}"
        return {self.kernel: {self.resource: f"{self.relation} {bound}"}}
