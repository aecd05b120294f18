"""The identity of a vendor library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    path: str
    """Absolute, with symbolic links resolved."""
    version: str
    sha256: str
