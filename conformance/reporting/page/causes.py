"""A line in the page's lists of findings, and of reasons for not running."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from conformance.binaries.names import demangle_text
from conformance.model.digest import digest
from conformance.model.grade import Grade
from conformance.reporting.page.looks import GRADES, Look


@dataclass
class Cause:
    """Cells that ended or changed alike, by their numbers in the page."""

    look: Look
    cause: str
    grade: Grade | None = None
    fault: str = ""
    cells: list[int] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    """What is particular to each cell, if anything is."""
    name: str = ""
    """Its name in addresses, where the cause alone does not tell it from others."""
    hunted: dict[str, Any] | None = None

    def described(self, looks: Mapping[Look, int]) -> dict[str, Any]:
        """The key names it in addresses, and stays the same from one run to the next."""
        identity = f"{self.look.group}:{self.look.name}", self.cause, self.fault
        return {
            "key": self.name or digest(identity)[:8],
            "look": looks[self.look],
            "grade": self.grade and looks[GRADES[self.grade]],
            "cause": demangle_text(self.cause),
            "fault": self.fault,
            "cells": self.cells,
            "details": [demangle_text(one).replace(" -> ", " → ") for one in self.details],
            "hunted": self.hunted,
        }
