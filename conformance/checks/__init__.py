"""Private: pure functions that judge observations."""

from conformance.checks.calls import Code, Fact, FactAtMost, Passes, Returns, Says, Silent
from conformance.checks.code import (
    DiffersFrom,
    ElfType,
    HasSection,
    LacksSection,
    PtxHas,
    PtxLacks,
    SameAs,
    Targets,
    Uses,
)
from conformance.checks.logic import Either, IfRejected, Not
from conformance.checks.symbols import Defines, Holds, LeavesUndefined, Omits, Resolved, SymbolIs

__all__ = [
    "Code",
    "Defines",
    "DiffersFrom",
    "Either",
    "ElfType",
    "Fact",
    "FactAtMost",
    "HasSection",
    "Holds",
    "IfRejected",
    "LacksSection",
    "LeavesUndefined",
    "Not",
    "Omits",
    "Passes",
    "PtxHas",
    "PtxLacks",
    "Resolved",
    "Returns",
    "SameAs",
    "Says",
    "Silent",
    "SymbolIs",
    "Targets",
    "Uses",
]
