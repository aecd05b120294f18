"""The parts of a fault's record by which it is recognised, and avoided."""

from collections.abc import Set
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from conformance.model.options import Options


class FaultyStage(StrEnum):
    """The part of the toolkit that a fault lies in."""

    COMPILER = "compiler"
    LTO = "LTO"
    ASSEMBLER = "assembler"
    LINKER = "linker"

    @property
    def reach(self) -> str:
        """Who is affected by a fault in it."""
        return _REACH[self]


_REACH = {
    FaultyStage.COMPILER: (
        "Code that NVRTC or libNVVM compiles, whether or not it is linked afterwards."
    ),
    FaultyStage.LTO: "Links with link-time optimisation.",
    FaultyStage.ASSEMBLER: (
        "All PTX that the release assembles, in nvJitLink or in NVRTC's own cubins."
    ),
    FaultyStage.LINKER: "Links of several modules.",
}


class Shape(StrEnum):
    """What a link asks for, as far as that is known before it runs."""

    LTO = "lto"
    MIXED = "mixed"
    """Some of an LTO link's inputs hold no LTO-IR."""
    INCREMENTAL = "incremental"
    SPLIT = "split"
    CACHEABLE = "cacheable"
    NAMES_WHAT_IS_USED = "names what is used"
    O0 = "-O0"
    O3 = "-O3"


def shape_of(options: Options, mixed: bool = False) -> set[Shape]:
    """`mixed` says that some inputs hold no LTO-IR."""
    asked = options.effective
    holds = {
        Shape.LTO: asked.lto,
        Shape.MIXED: asked.lto and mixed,
        Shape.INCREMENTAL: asked.incremental,
        Shape.SPLIT: asked.split_compile_extended not in (None, 1),
        Shape.CACHEABLE: not asked.no_cache,
        Shape.NAMES_WHAT_IS_USED: asked.kernels_used or asked.variables_used,
        Shape.O0: asked.opt_level == 0,
        Shape.O3: asked.opt_level == 3,
    }
    return {shape for shape, does in holds.items() if does}


class LinkAnswer(StrEnum):
    """What a finished link, with its inputs, shows."""

    LINKED = "linked"
    CRASH_IN_ADD = "crash in add"
    CRASH_IN_COMPLETE = "crash in complete"
    CACHE_ACTIVE = "cache active"
    ARCHIVE = "has an archive"
    UNPACKED = "unpacked machine code"
    OPTION_REFUSED = "libNVVM refused an option"
    DEFINED_TWICE = "says a symbol is defined twice"
    MISSED_NATIVE_VARIABLE = "misses a variable of a native input"
    MISSED_VARIABLE = "misses a variable that no input has"


@dataclass(frozen=True, kw_only=True)
class Workaround:
    """A change of options that avoids a fault, and leaves the meaning of the link alone."""

    says: str
    turn_on: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()


def is_named(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split("|"))


@dataclass(frozen=True, kw_only=True)
class Mark:
    """How a fault looks in a program that a hunt has reduced."""

    harms: tuple[str, ...] = ("wrong value",)
    says: str = ""
    """Part of the symptom."""
    stages: tuple[str, ...] = ()
    traits: tuple[str, ...]
    """All are needed. In `a|b*`, `a` will do, or any that starts with `b`."""

    def fits(self, harm: str, symptom: str, stage: str, traits: Set[str]) -> bool:
        return (
            harm in self.harms
            and self.says in symptom
            and stage in (self.stages or [stage])
            and all(any(is_named(trait, wanted) for trait in traits) for wanted in self.traits)
        )
